"""Whether a stored run's result still follows from the project's files, and if not, why."""

from functools import lru_cache

from ...studies.records.inputs import ABSENT, LISTED, READ_BACK, READ_FIRST, Inputs, Project
from ...studies.storage import queries
from ...studies.storage.database import Database
from ...studies.storage.queries import Candidate, Writer

_CHECKPOINTS = (".pt", ".pth", ".ckpt", ".tar", ".safetensors")
_USE_OUT = "Have each run write to its own folder, {out}"

Written = dict[str, list[Writer]]


class Staleness:
    """A file that the study's runs write is no input, but what it was made from is."""

    def __init__(self, db: Database, project: Project) -> None:
        self._db, self._project = db, project
        self._changes: dict[str | None, dict[str, tuple[str, str]]] = {None: {}}
        self._writers: dict[frozenset[str], tuple[Written, dict[str, dict[str, Writer]]]] = {}
        self._files = lru_cache(maxsize=4)(self._load)  # each may list 100,000 files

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
                is_gone = self._project.mark(path) == ABSENT
                return (
                    f"{name} {'is gone' if is_gone else 'is new' if was == ABSENT else 'changed'}"
                )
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
        """By file and by run, in the studies that have this one. Another's output is an input."""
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

    def _load(self, inputs_id: str) -> Inputs:
        return Inputs.unpack(queries.packed_inputs(self._db, inputs_id))
