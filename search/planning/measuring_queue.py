"""The measures that stored runs lack, and that their kept weights can give. None is claimed."""

from collections import deque

from ...studies.records.progress import error_summary
from ...studies.records.run import Measuring, Report, Run, unmeasured
from ...studies.storage import store
from ...studies.storage.database import Database
from ...studies.storage.files import kept_weights
from ...trainers.plugins.logged import Metrics


class MeasuringQueue:
    def __init__(self, db: Database | None, names: tuple[str, ...]) -> None:
        self._db, self._names = db, names
        self.waiting: deque[Measuring] = deque()
        self.live: dict[str, tuple[Measuring, Metrics]] = {}  # with what it has reported so far
        self.error: str | None = None  # of the first that failed
        self._seen: set[str] = set()

    def add(self, run: Run, stored: store.StoredRun) -> None:
        """Nothing is added for a run that needs no measuring."""
        if not (self._db and run.split == "test" and stored.state == "done" and stored.metrics):
            return
        names, accuracy = unmeasured(self._names, stored.metrics), stored.metrics.get("accuracy")
        if not names or accuracy is None or run.id in self._seen:
            return
        if weights := kept_weights(self._db, run.id, stored.provenance or {}):
            self._seen.add(run.id)
            self.waiting.append(Measuring(f"{run.id}-measures", run, weights, names, accuracy))

    def take(self) -> Measuring:
        measuring = self.waiting.popleft()
        self.live[measuring.id] = measuring, {}
        return measuring

    def report(self, db: Database, id: str, news: Report) -> bool:
        """Say whether this attempt is over."""
        measuring, found = self.live[id]
        found.update(*news.epochs)
        if news.state == "running":
            return False
        if news.state == "queued":
            self.waiting.appendleft(measuring)
        elif news.state == "done":
            store.add_metrics(db, measuring.run.id, found)
        elif not self.error:
            self.error = f"measuring {measuring.run.id} failed: {error_summary(news.error or '')}"
        del self.live[id]
        return True
