"""Which stored run, if any, may stand for one that a study needs.

The content finds the candidates, and each one's recorded files decide. If none will do, the run is
trained under a new id, since another study's table may be made of the old ones.
"""

from dataclasses import replace
from functools import lru_cache
from itertools import count

from ...studies.records.inputs import ABSENT, LISTED, READ_BACK, READ_FIRST, Inputs, Project
from ...studies.records.run import Run, Versions, differing, id_of
from ...studies.records.space import Point
from ...studies.spec.row import Row
from ...studies.spec.study import Study
from ...studies.storage import queries, store
from ...studies.storage.database import Database
from ...studies.storage.files import kept_weights
from ...studies.storage.queries import Candidate, Writer

_OVER = ("done", "diverged")
_CHECKPOINTS = (".pt", ".pth", ".ckpt", ".tar", ".safetensors")
_USE_OUT = "Have each run write to its own folder, {out}"

Written = dict[str, list[Writer]]


class Finder:
    """With `versions`, confirming runs under other library versions will not do."""

    def __init__(self, study: Study, db: Database | None, versions: Versions | None = None) -> None:
        self._study, self._db, self._versions = study, db, versions or {}
        self._project = Project(study.code.root, study.options.ignore)
        self._ids: dict[str, str] = {}
        self._staleness = db and _Staleness(db, self._project)
        self._own_searches = set(store.searches(db, study.name).values() if db else ())
        self.reasons: dict[str, str] = {}  # by a new run's id: why the stored one will not do
        self.outdated: set[str] = set()  # those of these ids that are not in the store yet
        self.spoilt: set[str] = set()  # stored runs whose files have changed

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
        for id in sorted(stored, key=lambda id: (id not in self._own_searches, id)):
            runs = self.locate([row.search_run(point, 0) for point in stored[id]])
            if self.outdated.isdisjoint(run.id for run in runs):
                return id, stored[id]
        ids = (f"{row.search_id}x{number}" if number else row.search_id for number in count())
        return next(id for id in ids if id not in stored), []

    def _choose(self, run: Run, stored: list[Candidate]) -> str:
        def rank(each: Candidate) -> tuple[bool, bool, bool, float]:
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

    def _objection(self, run: Run, stored: Candidate) -> str | None:
        if self._staleness and (reason := self._staleness.reason(stored)):
            self.spoilt.add(stored.id)
            return reason
        if run.split != "test" or stored.state not in _OVER:
            return None
        if libraries := differing(stored.provenance.get("versions", {}), self._versions):
            return f"the version of {libraries[0]} changed"
        needs_weights = self._study.options.keep_weights and stored.state == "done"
        if needs_weights and self._db and not kept_weights(self._db, stored.id, stored.provenance):
            return "keep_weights is set, and their weights are not kept"
        return None


class _Staleness:
    """Whether a stored run's result still follows from the project's files, and if not, why.

    A file that the study's runs write is no input, but what it was made from is.
    """

    def __init__(self, db: Database, project: Project) -> None:
        self._db, self._project = db, project
        self._changes: dict[str | None, dict[str, tuple[str, str]]] = {None: {}}
        self._writers: dict[frozenset[str], tuple[Written, dict[str, dict[str, Writer]]]] = {}
        remembered = lru_cache(maxsize=4)  # so few, as each record may list 100,000 files
        self._files = remembered(lambda id: Inputs.unpack(queries.packed_inputs(db, id)))

    def reason(self, run: Candidate) -> str | None:
        if not (run.inputs or run.has_written):
            return None
        written, by_run = self._written(run.id)
        return (
            self._changed_input(run, written)
            or self._changed_source(run, written)
            or self._misused_output(by_run.get(run.id, {}), written)
        )

    def _changed_input(self, run: Candidate, written: Written) -> str | None:
        for name, (path, was) in self._changes_of(run.inputs).items():
            was_read = was not in (ABSENT, LISTED)
            if name not in written or (was_read and self._is_edited(path, written[name])):
                if self._project.mark(path) == ABSENT:
                    return f"{name} is gone"
                return f"{name} is new" if was == ABSENT else f"{name} changed"
        return None

    def _changed_source(self, run: Candidate, written: Written) -> str | None:
        files = self._files(run.inputs).files if run.inputs and written else {}
        for name in sorted(files.keys() & written.keys()):
            earlier = [each for each in written[name] if each.started_at <= (run.finished_at or 0)]
            if earlier and files[name] not in (ABSENT, LISTED):
                maker = max(earlier, key=lambda each: each.started_at)
                for source in self._changes_of(maker.inputs):
                    if source not in written and source not in files:
                        return f"{source} changed, from which {name} was made. Delete that cache"
        return None

    def _misused_output(self, own: dict[str, Writer], written: Written) -> str | None:
        for name, ours in own.items():
            others = [each for each in written[name] if each.run != ours.run] if ours.use else []
            if ours.use == READ_BACK and any(ours.overlaps(each) for each in others):
                return f"runs that went on at once shared {name}. {_USE_OUT}"
            if ours.use != READ_FIRST:
                continue
            is_not_first = any(each.started_at < ours.started_at for each in others)
            if is_not_first and name.endswith(_CHECKPOINTS):
                return f"a run went on from another's {name}. {_USE_OUT}"
            is_configuration = any(each.mark == ours.mark for each in others)  # a log would grow
            if is_configuration and self._is_edited(f"{self._project.root}/{name}", written[name]):
                return f"{name} changed"
        return None

    def _is_edited(self, path: str, writers: list[Writer]) -> bool:
        mark = self._project.mark(path)
        return mark != ABSENT and all(each.mark != mark for each in writers)

    def _written(self, run_id: str) -> tuple[Written, dict[str, dict[str, Writer]]]:
        """What the studies that have this run wrote, by file and by run. All else is an input."""
        studies = queries.studies_of(self._db, run_id)
        if studies not in self._writers:
            by_name, by_run = self._writers[studies] = {}, {}
            for name, writer in queries.writers(self._db, studies):
                if not self._project.ignores(f"{self._project.root}/{name}"):
                    by_name.setdefault(name, []).append(writer)
                    by_run.setdefault(writer.run, {})[name] = writer
        return self._writers[studies]

    def _changes_of(self, inputs_id: str | None) -> dict[str, tuple[str, str]]:
        """Each changed file's path and former state, by its name."""
        if inputs_id not in self._changes and inputs_id:
            inputs = self._files(inputs_id)
            found = self._project.changes(inputs)
            self._changes[inputs_id] = {n: (path, inputs.files.get(n, ABSENT)) for n, path in found}
        return self._changes[inputs_id]
