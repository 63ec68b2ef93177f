"""Running a planner's runs as Ray Tune trials on reused workers."""

import logging
import pickle
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from ...studies.records.run import Report, Timing
from ...studies.storage.files import files_folder
from ..execution.job import MEMORY_ADVICE, job_for
from ..execution.process import News
from ..planning.planner import Planner
from . import cluster
from .health import Card, Watchdog
from .resources import Pool
from .worker import Worker

_STAND_BY_SECONDS = 30  # an idle worker is kept this long, since a new one must import torch
# Tune keeps every ended trial in memory, so after this many we let the live runs end and return.
_TRIALS_PER_TUNER = 5000
_DRAIN_PATIENCE = 0.02  # the longest wait for those runs, as a fraction of the Tuner's age
_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "10",  # or a worker that dies as it stops keeps its share for 600
    "TUNE_GLOBAL_CHECKPOINT_S": str(10**12),  # SQL is the only state
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # `suggest` sets the real limit
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}


class _Over(Exception):
    """Leaves Tune's loop. A normal end would first write a snapshot of every trial."""


class _Stuck(Exception):
    """A worker hung before it sent its handle, so only the end of the Tuner can kill it."""


@dataclass
class _Assignment:
    run_id: str
    watchdog: Watchdog | None = None  # from the moment it has a worker
    actor: Any = None  # the worker's handle, from its latest result
    card: Card | None = None
    has_epochs: bool = False
    seconds: float = 0.0


class Dispatcher(FIFOScheduler):
    """One Tuner's scheduler, which asks the planner. It goes on for as long as `tick` says so."""

    def __init__(self, planner: Planner, pool: Pool, tick: Callable[[], bool]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._planner, self._pool, self._tick = planner, pool, tick
        self._trials: list[Trial] = []  # those that have not ended, oldest first
        self._assigned: dict[str, _Assignment] = {}  # by Tune's trial id
        self._standing_by: set[str] = set()
        # A parked trial only holds a part of a card, so that Ray puts no run there.
        self._parked: dict[Trial, object] = {}  # with the layout at the time of parking
        self._trial_count, self._drain_at_count = 0, _TRIALS_PER_TUNER
        self._freed_at = self._checked_at = self._drain_until = -float("inf")
        self._started_at = self._trained_at = time.monotonic()
        self._error: Exception | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Nothing: Tune saves its hooks to disk, and the planner has the database's password."""
        return {}

    def run(self, scratch: Path) -> None:
        """It may return with work left, which a new dispatcher then takes over."""
        study = self._planner.study
        worker = tune.with_parameters(Worker, options=study.options, code=study.code)
        logging.getLogger("ray").setLevel(logging.CRITICAL)
        with cluster.environment(_TUNE), warnings.catch_warnings(action="ignore"):
            tuner = tune.Tuner(
                tune.with_resources(worker, _request),
                tune_config=tune.TuneConfig(
                    search_alg=_Searcher(self),
                    scheduler=self,
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    name=scratch.name,
                    storage_path=str(scratch),
                    verbose=0,
                    callbacks=[_Callback(self)],
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                ),
            )
            try:
                tuner.fit()
            except _Stuck:
                self._planner.requeue_live()
            except Exception as error:
                if self._error or not isinstance(error, _Over):
                    raise self._error or error from None

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        share = self._pool.share
        slots = max(1, min(self._pool.slots, self._pool.fit - len(self._parked)))
        if len(self._assigned) + len(self._standing_by) >= slots:
            return None
        if not self._is_draining() and (claimed := self._planner.next_run(slots)):
            work, prunable = claimed
            self._assigned[trial_id] = _Assignment(work.id)
            options, files = self._planner.study.options, files_folder(self._planner.db)
            job = job_for(work, options, files, prunable=prunable, needs_gpu=share.gpus > 0)
            if share.gpus and isinstance(work, Timing):  # it needs a card to itself
                share = replace(share, gpus=1)
            return {"job": pickle.dumps(job), "share": share}
        if self._should_stand_by():
            self._standing_by.add(trial_id)
            return {"job": None, "share": share}
        if not (self._assigned or self._standing_by):
            raise _Over  # drained, or waiting for another driver that may need our workers
        return None

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self._trials.append(trial)
        self._trial_count += 1
        if self._trial_count == self._drain_at_count:
            now = time.monotonic()
            self._drain_until = now + _DRAIN_PATIENCE * (now - self._started_at)
            self._drain_at_count *= 2  # the next try, if a long run outlasts this one

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """The newest: an older one would take a freed worker, and kill its own, still starting."""
        # Only this hook can stop trials at every step. New ones are parked where needed.
        for outdated in [each for each, old in self._parked.items() if old != self._layout()]:
            del self._parked[outdated]
            tune_controller.stop_trial(outdated)
        return next((each for each in reversed(self._trials) if each.status == Trial.PENDING), None)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        """Say what Tune is to do with the trial."""
        try:
            if trial.trial_id in self._standing_by:
                has_work = self._planner.has_work and not self._is_draining()
                if has_work or not self._should_stand_by():
                    self._standing_by.remove(trial.trial_id)
                    return self.STOP
            elif trial.trial_id in self._assigned:  # else its worker is being killed
                self._assigned[trial.trial_id].actor = result.get("actor")
                if "card" in result:
                    return self._place(trial, result["card"])
                return self._hear(trial, result["news"])
        except Exception as error:  # Tune would turn it into text
            self._error = error
            raise
        return self.CONTINUE

    def on_step_end(self) -> None:
        now = time.monotonic()
        if now - self._checked_at > 1:
            self._checked_at = now
            self._end_hung_runs(now)
            if any(each.card for each in self._assigned.values()):
                self._trained_at = now
            elif now - self._trained_at > _STAND_BY_SECONDS:  # no other card is to be had
                self._trained_at = now
                self._pool.cards.wake()
        for trial in [each for each in self._trials if each.is_finished()]:
            self._trials.remove(trial)
            self._standing_by.discard(trial.trial_id)
            if lost := self._assigned.pop(trial.trial_id, None):
                self._report(lost, Report([], "killed", lost.seconds, _crash_text(trial)))
        if not self._tick():
            raise _Over

    def _is_draining(self) -> bool:
        return time.monotonic() < self._drain_until

    def _layout(self) -> object:
        return self._pool.share, self._pool.fit, self._pool.cards.resting

    def _place(self, trial: Trial, card: Card) -> str:
        """The worker has told its card, and starts the run at its next step."""
        pool = self._pool
        busy = Counter(each.card for each in self._assigned.values() if each.card)
        has_spare = len(self._parked) < pool.fit - pool.slots
        if card in pool.cards.resting or (has_spare and pool.is_crowded(card, busy)):
            self._planner.report(self._assigned.pop(trial.trial_id).run_id, Report(state="queued"))
            self._parked[trial] = self._layout()
            return self.NOOP
        self._assigned[trial.trial_id].card = card
        return self.CONTINUE

    def _hear(self, trial: Trial, news: News) -> str:
        assignment = self._assigned[trial.trial_id]
        assignment.seconds = news.seconds
        self._watchdog(assignment).hear(
            time.monotonic(),
            epochs=len(news.epochs),
            cpu_seconds=news.cpu_seconds,
            is_paced=news.is_paced,
        )
        if news.epochs and assignment.card and not assignment.has_epochs:
            assignment.has_epochs = True
            self._pool.cards.vouch(assignment.run_id, assignment.card)
        has_news = news.epochs or news.provenance or news.output or news.state != "running"
        if not (has_news and self._report(assignment, news)):
            return self.CONTINUE
        del self._assigned[trial.trial_id]
        self._freed_at = time.monotonic()
        return self.STOP

    def _report(self, assignment: _Assignment, report: Report, *, hung: bool = False) -> bool:
        """Tell the planner, and say whether this attempt is over."""
        run_id, card, pool = assignment.run_id, assignment.card, self._pool
        failed_at_once = (report.state == "failed" or hung) and not assignment.has_epochs
        if failed_at_once and card:
            error = self._planner.db.redacted(report.error or "")
            if pool.cards.excuse(run_id, card, error, pool.card_count):
                report.state, report.error = "queued", None
        if report.state == "killed":
            self._planner.crashed(run_id, report)
            return True
        return self._planner.report(run_id, report)

    def _should_stand_by(self) -> bool:
        is_recent = time.monotonic() - self._freed_at < _STAND_BY_SECONDS
        return is_recent and self._planner.expects_more and bool(self._assigned)

    def _watchdog(self, assignment: _Assignment) -> Watchdog:
        if assignment.watchdog is None:
            patience = self._planner.study.options.hang_seconds
            assignment.watchdog = Watchdog(patience, time.monotonic())
        return assignment.watchdog

    def _end_hung_runs(self, now: float) -> None:
        for trial in self._trials:
            assignment = self._assigned.get(trial.trial_id)
            if assignment is None or trial.status != Trial.RUNNING:
                continue
            if verdict := self._watchdog(assignment).verdict(now):
                del self._assigned[trial.trial_id]
                if assignment.actor is not None:
                    ray.kill(assignment.actor)
                report = Report([], "killed", assignment.seconds, verdict)
                self._report(assignment, report, hung=True)
                if assignment.actor is None:
                    raise _Stuck


def _request(config: dict[str, Any]) -> tune.PlacementGroupFactory:
    return tune.PlacementGroupFactory([{"CPU": config["share"].cpus, "GPU": config["share"].gpus}])


def _crash_text(trial: Trial) -> str:
    cause = trial.get_pickled_error()
    if isinstance(cause, ray.exceptions.OutOfMemoryError):
        return MEMORY_ADVICE
    advice = "If the system killed it for memory, lower batch_size or --parallel."
    return f"{cause or ''}\nThe worker died. {advice}".lstrip()


class _Hook:
    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher


class _Searcher(_Hook, Searcher):
    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        return self.dispatcher.suggest(trial_id)

    def on_trial_complete(self, *args: Any, **kwargs: Any) -> None:
        """Tune skips this for some trials, so `on_step_end` finds the ended ones."""


class _Callback(_Hook, tune.Callback):
    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        self.dispatcher.on_step_end()
