"""Which stored run, if any, may stand for one that a study needs.

The content finds the candidates, and each one's recorded files decide. If none will do, the run is
trained under a new id, since another study's table may be made of the old ones.
"""

from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

from ...studies.records.inputs import Project
from ...studies.records.run import Run, Versions, differing, id_of
from ...studies.records.space import Point
from ...studies.spec.row import Row
from ...studies.spec.study import Study
from ...studies.storage import queries, store
from ...studies.storage.database import Database
from ...studies.storage.files import kept_weights
from .staleness import Staleness

_OVER = ("done", "diverged")


class Finder:
    """With `versions`, confirming runs under other library versions will not do."""

    def __init__(self, study: Study, db: Database | None, versions: Versions | None = None) -> None:
        self._study, self._db, self._versions = study, db, versions or {}
        self._project = Project(study.code.root, study.options.ignore)
        self._ids: dict[str, str] = {}
        self._staleness = db and Staleness(db, self._project)
        self.reasons: dict[str, str] = {}  # for each run to train that has a stored forerunner
        self.outdated: set[str] = set()  # those of them that nothing has begun on

    def locate(self, runs: list[Run]) -> list[Run]:
        """The runs under the ids that they have in the store, or will have."""
        if not (self._db and runs):
            return runs
        new = {run.id: run for run in runs if run.id not in self._ids}
        stored = queries.candidates(self._db, new, self._study.name, self._study.source.folder)
        for id, run in new.items():
            self._ids[id] = self._choose(run, stored.get(id, []))
        self._project.save()
        return [replace(run, id=self._ids[run.id], origin=run.id) for run in runs]

    def search(self, row: Row) -> tuple[str, list[Point]]:
        """The id of a row's search, and its points so far.

        If a sampler chose its points by results that are now outdated, the search starts afresh.
        """
        if row.grid is not None:
            return row.search_id, row.grid
        limit = row.budget.explored
        stored = store.past_trials(self._db, row.search_id, limit) if self._db else {}
        for id in sorted(stored, key=lambda id: (id not in self._searches, id)):
            runs = self.locate([row.search_run(point, 0) for point in stored[id]])
            if self.outdated.isdisjoint(run.id for run in runs):
                return id, stored[id]
        ids = (f"{row.search_id}x{number}" if number else row.search_id for number in count())
        return next(id for id in ids if id not in stored), []

    def _choose(self, run: Run, stored: list[queries.Candidate]) -> str:
        def rank(each: queries.Candidate) -> Any:
            return each.state in _OVER, each.state == "pruned", each.is_ours, each.finished_at or 0

        reasons = []
        for each in sorted(stored, key=rank, reverse=True):
            # What another project is about to train will be made of that project's files.
            if each.state in _OVER or not (each.is_foreign and self._study.reads_files):
                reasons.append(self._objection(run, each))
                if not reasons[-1]:
                    if reasons[0] and each.state not in (*_OVER, "pruned"):
                        self.reasons[each.id] = reasons[0]
                    return each.id
        ids = (id_of([run.id, number]) if number else run.id for number in count())
        id = next(id for id in ids if all(each.id != id for each in stored))
        if reasons and reasons[0]:
            self.reasons[id] = reasons[0]
            self.outdated.add(id)
        return id

    def _objection(self, run: Run, stored: queries.Candidate) -> str | None:
        if self._staleness and (reason := self._staleness.reason(stored)):
            return reason
        if run.split != "test" or stored.state not in _OVER:
            return None
        if libraries := differing(stored.provenance.get("versions", {}), self._versions):
            return f"the version of {libraries[0]} changed"
        needs_weights = self._study.options.keep_weights and stored.state == "done"
        if needs_weights and self._db and not kept_weights(self._db, stored.id, stored.provenance):
            return "keep_weights is set, and their weights are not kept"
        return None

    @cached_property
    def _searches(self) -> set[str]:
        return set(store.searches(self._db, self._study.name).values() if self._db else ())
