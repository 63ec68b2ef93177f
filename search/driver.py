"""Running one study to its end: the lease, the planner, and Ray only if something is missing."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..studies.records.run import Versions
from ..studies.spec.study import Study
from ..studies.storage import leases, store
from ..studies.storage.database import Database
from ..trainers.errors import StoreError
from . import pinning
from .mirror import Mirror
from .planning.planner import Planner
from .preflight import preflight
from .scheduling import cluster, signals
from .scheduling.resources import Pool


@dataclass(frozen=True)
class Request:
    """How the command asks for a study to be run."""

    ray_address: str | None = None
    parallel: int | None = None
    retrain_older: bool = False


def run_study(study: Study, db: Database, request: Request, on_tick: Callable[[], None]) -> int:
    """Train what is missing, and return how many runs that was. The outcome is in the store."""
    driver, is_over = leases.new_driver(), threading.Event()

    def keep_renewing() -> None:
        while not is_over.wait(leases.LEASE_SECONDS / 6):
            with suppress(StoreError):  # the main thread will meet it too
                leases.renew(db, driver)

    leases.release_dead(db)
    leases.renew(db, driver)
    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        with signals.deadline(lambda: leases.release(db, driver)):
            store.take_study(db, study.name, study.source, driver)
            return _Driver(study, db, driver, request, on_tick).run()
    finally:
        is_over.set()
        with suppress(StoreError):  # then it is freed as a dead driver's
            leases.release(db, driver)


class _Driver:
    def __init__(
        self, study: Study, db: Database, driver: str, request: Request, on_tick: Callable[[], None]
    ) -> None:
        self.study, self.db, self.id = study, db, driver
        self.request, self.on_tick = request, on_tick
        self.pins = pinning.stored_pins(study, db)
        self.place = pinning.place(study, request.ray_address)
        self.planner = self.plan()
        self.is_paused = self.gpus_came = False
        self.stored: dict[str, object] = {}
        self.synced_at = 0.0

    def run(self) -> int:
        trained, error = 0, None
        if self.needs_workers():
            preflight(self.study, download=self.planner.trains or self.request.retrain_older)
            with cluster.connected(self.request.ray_address) as scratch:
                self.pool = Pool(self.study.options, self.request.parallel, cluster.nodes())
                trained = self.work(scratch)
                if self.gpus_came:  # they change the precision and the device, so plan again
                    trained += self.work(scratch)
            error = self.planner.give_up or (None if self.is_paused else self.changes_meanwhile())
            error = error or self.planner.measurings.error
        else:
            with self.started():  # the tables still follow the latest file
                pass
        if not self.is_paused:
            self.update(state=self.planner.state, error=error)
        return trained

    def needs_workers(self) -> bool:
        has_moved = self.planner.timings.of_rows and self.pins.place != self.place
        # Under schema 0001, no worker was asked for its hardware.
        is_unchecked = self.study.trainer.minds_hardware(has_gpu=False) and not self.pins.place
        return any((has_moved, is_unchecked, self.request.retrain_older, not self.planner.finished))

    def changes_meanwhile(self) -> str | None:
        """If an input was edited meanwhile, take the earlier runs out of the table, and say so."""
        if not self.study.reads_files or not (planner := self.plan()).finder.outdated:
            return None
        self.planner = planner
        with self.started():
            reason = planner.finder.reasons[min(planner.finder.outdated)]
        return (
            f"while it ran, {reason}. The same command then trains the runs that this spoilt. "
            "If that file cannot change a score, list it under `ignore`."
        )

    def plan(self, versions: Versions | None = None) -> Planner:
        return Planner(self.study.pinned(self.pins), self.db, versions)

    def update(self, **values: object) -> None:
        """Store what differs from the last time."""
        if changed := {k: v for k, v in values.items() if (k, v) not in self.stored.items()}:
            store.update_study(self.db, self.study.name, self.id, **changed)
            self.stored |= changed

    def ask_the_workers(self) -> Versions | None:
        """Renew the pins, and return the versions that stored runs must have, if any."""
        retrains = self.request.retrain_older
        if not (retrains or self.study.trainer.minds_hardware(self.had_gpus)):
            return None
        found = cluster.survey(self.study.trainer, self.study.code, self.pool)
        pins = pinning.renewed(self.pins, found.hardware, self.study, self.db)
        self.pins = replace(pins, place=self.place)
        return pinning.present_versions(self.plan(), found.versions) if retrains else None

    @contextmanager
    def started(self) -> Iterator[None]:
        pins = asdict(self.pins)
        self.update(precision=pins.pop("precision"), pins=pins)
        self.planner.start(self.id)
        self.mirror = Mirror(self.planner)
        try:
            yield
        finally:
            with suppress(StoreError):
                self.planner.requeue_live()
                self.mirror.sync()

    def work(self, scratch: Path) -> int:
        from .scheduling.dispatcher import Dispatcher

        self.had_gpus, self.gpus_came = self.pool.share.gpus > 0, False
        versions = self.ask_the_workers()
        self.planner = self.plan(versions)  # much may have been stored or deleted meanwhile
        with self.started(), signals.deferred() as was_signalled:

            def go_on() -> bool:
                return not was_signalled() and self.tick()

            while go_on():
                if self.planner.has_work:
                    Dispatcher(self.planner, self.pool, go_on).run(scratch)
                else:
                    time.sleep(0.1)
            self.update(notice=self.pool.cards.notice)
        return self.planner.trained

    def tick(self) -> bool:
        if time.monotonic() - self.synced_at > 1:
            self.pool.update(cluster.nodes())
            self.gpus_came = self.pool.share.gpus > 0 and not self.had_gpus
            self.update(slots=self.pool.slots, notice=self.pool.cards.notice)
            stored = store.study_state(self.db, self.study.name)
            if stored is None or stored.driver != self.id:
                raise StoreError("this process lost its lease on the study; run it again")
            self.is_paused = stored.state == "paused"
            self.planner.poll()
            self.mirror.sync()
            self.synced_at = time.monotonic()
            self.on_tick()
        is_over = self.planner.finished or self.planner.give_up or self.is_paused
        return not (is_over or self.gpus_came)
