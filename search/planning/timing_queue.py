"""The TTMs that a study lacks. One takes seconds, so two drivers may both measure it."""

from collections import deque

from ...studies.records.run import Report, Timing
from ...studies.storage import store
from ...studies.storage.database import Database


class TimingQueue:
    def __init__(self, db: Database | None) -> None:
        self._db = db
        self.of_rows: dict[int, Timing] = {}  # by the row's position
        self.waiting: deque[Timing] = deque()
        self.live: dict[str, tuple[Timing, Report]] = {}  # with what it has reported so far
        self.has_failed = False
        self._seen: set[str] = set()

    def add(self, position: int, timing: Timing) -> None:
        self.of_rows[position] = timing
        if timing.id not in self._seen and not (
            self._db and store.is_measured(self._db, timing.id)
        ):
            self.waiting.append(timing)
        self._seen.add(timing.id)

    def take(self) -> Timing:
        timing = self.waiting.popleft()
        self.live[timing.id] = timing, Report()
        return timing

    def report(self, db: Database, id: str, news: Report) -> bool:
        """Say whether this attempt is over."""
        timing, whole = self.live[id]
        whole.epochs += news.epochs
        whole.provenance = news.provenance or whole.provenance
        whole.state, whole.error = news.state, news.error
        if news.state == "running":
            return False
        if news.state == "queued":
            self.waiting.appendleft(timing)
        else:
            store.save_timing(db, id, whole)
            self.has_failed |= news.state == "failed"
        del self.live[id]
        return True
