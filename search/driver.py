"""Running one study to its end: the lease, the planner, and Ray only if something is missing."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..studies import leases, store
from ..studies.database import Database
from ..studies.run import Run, digest
from ..studies.study import Study
from ..trainers.errors import StoreError
from . import cluster
from .job import Job
from .mirror import Mirror
from .planner import Planner
from .preflight import local_precision, needs_precision, preflight
from .resources import Share, share_out


def run_study(
    study: Study,
    db: Database,
    *,
    ray_address: str | None = None,
    parallel: int | None = None,
    on_tick: Callable[[], None] = lambda: None,
) -> int:
    """Train what is missing, and return how many runs that was. The outcome is in the store."""
    with _lease(db) as driver:
        store.take_study(db, study.name, study.source, driver)
        return _Driver(study, db, driver, ray_address, parallel, on_tick).run()


class _Driver:
    def __init__(
        self,
        study: Study,
        db: Database,
        driver: str,
        ray_address: str | None,
        parallel: int | None,
        on_tick: Callable[[], None],
    ) -> None:
        self.study, self.db, self.id = study, db, driver
        self.ray_address, self.parallel, self.on_tick = ray_address, parallel, on_tick
        self.stack = ExitStack()
        self.ray: tuple[Path, Share] | None = None
        self.is_paused = False
        self.slots = 0
        self.synced_at = 0.0

    def run(self) -> int:
        with self.stack:
            study = self.with_precision()
            planner = Planner(study, self.db)
            if not planner.finished:
                self.connect()
                planner = Planner(study, self.db)  # much may have been stored or deleted meanwhile
            self.planner = planner
            planner.start(self.id)
            self.mirror = Mirror(planner)
            try:
                if not planner.finished:
                    self.train()
            finally:
                with suppress(StoreError):
                    planner.requeue_live()
                    self.mirror.sync()
        if not self.is_paused:
            self.update(state=planner.state, error=planner.give_up)
        return planner.trained

    def update(self, **values: object) -> None:
        store.update_study(self.db, self.study.name, self.id, **values)

    def connect(self) -> tuple[Path, Share]:
        if self.ray is None:
            preflight(self.study)
            scratch = self.stack.enter_context(cluster.connected(self.ray_address))
            self.ray = scratch, share_out(self.study.options, cluster.nodes(), self.parallel)
        return self.ray

    def with_precision(self) -> Study:
        """`auto` is settled once for a study, so that its rows never mix precisions."""
        if not needs_precision(self.study):
            return self.study
        stored = store.study_state(self.db, self.study.name)
        precision = stored.precision if stored else None
        if precision is None:
            if self.ray_address:
                precision = cluster.workers_precision(self.connect()[1].gpus)
            else:
                precision = local_precision(self.study)
            self.update(precision=precision)
        return self.study.with_precision(precision)

    def train(self) -> None:
        from .tuning import Dispatcher

        scratch, share = self.connect()
        options, files = self.study.options, files_folder(self.db)

        def make_job(run: Run, prunable: bool) -> Job:
            return Job(
                run,
                options.trainer,
                prunable=prunable,
                needs_gpu=share.gpus > 0,
                files=files,
                keep_weights=options.keep_weights,
            )

        with _signals_deferred() as was_signalled:

            def go_on(slots: int) -> bool:
                return not was_signalled() and self.tick(slots)

            while go_on(self.slots):
                if self.planner.has_work:
                    Dispatcher(self.planner, share, make_job, go_on).run(scratch)
                else:
                    time.sleep(0.1)

    def tick(self, slots: int) -> bool:
        if time.monotonic() - self.synced_at > 1:
            if slots != self.slots:
                self.slots = slots
                self.update(slots=slots)
            stored = store.study_state(self.db, self.study.name)
            if stored is None or stored.driver != self.id:
                raise StoreError("this process lost its lease on the study; run it again")
            self.is_paused = stored.state == "paused"
            self.planner.poll()
            self.mirror.sync()
            self.synced_at = time.monotonic()
            self.on_tick()
        return not (self.planner.finished or self.planner.give_up or self.is_paused)


def files_folder(db: Database) -> Path:
    """For checkpoints and kept weights. On a worker, BANDSWEEP_FILES replaces its parent."""
    if db.file:
        return db.file.with_name(f"{db.file.name}.files")
    name = digest([db.url.host, db.url.port, db.url.database])
    return Path("~/.local/state/bandsweep") / name


@contextmanager
def _lease(db: Database) -> Iterator[str]:
    driver, is_over = leases.new_driver(), threading.Event()

    def keep_renewing() -> None:
        while not is_over.wait(leases.LEASE_SECONDS / 6):
            with suppress(StoreError):  # the main thread will meet it too
                leases.renew(db, driver)

    leases.release_dead(db)
    leases.renew(db, driver)
    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield driver
    finally:
        is_over.set()
        with suppress(StoreError):  # then it is freed as a dead driver's
            leases.release(db, driver)


@contextmanager
def _signals_deferred() -> Iterator[Callable[[], bool]]:
    """Ctrl-C and SIGTERM wait for the end of Tune's step. A second one does not wait."""
    caught: list[int] = []

    def note(number: int, frame: object) -> None:
        if caught:
            raise KeyboardInterrupt
        caught.append(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield lambda: bool(caught)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        raise KeyboardInterrupt
