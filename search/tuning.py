"""Running a planner's runs as Ray Tune trials on reused workers."""

import logging
import pickle
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from ..studies.run import Run
from . import cluster
from .job import MEMORY_ADVICE, Job
from .planner import Planner
from .resources import Share
from .watchdog import Watchdog
from .worker import News, Worker

_STAND_BY_SECONDS = 30  # an idle worker is kept this long, since a new one must import torch
_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": str(10**12),  # SQL is the only state
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # `suggest` sets the real limit
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}


class _Over(Exception):
    """Leaves Tune's loop, and spares the snapshot of every trial that it would end with."""


@dataclass
class _Assignment:
    run_id: str
    watchdog: Watchdog | None = None  # from the moment it has a worker
    seconds: float = 0.0


class Dispatcher:
    """Joins Tune's hooks to the planner. `tick` is called often; it returns whether to go on."""

    def __init__(
        self,
        planner: Planner,
        share: Share,
        make_job: Callable[[Run, bool], Job],
        tick: Callable[[int], bool],
    ) -> None:
        self._planner, self._share, self._make_job, self._tick = planner, share, make_job, tick
        self._assigned: dict[str, _Assignment] = {}  # by Tune's trial id
        self._standing_by: set[str] = set()
        self._freed_at = -float("inf")
        self._checked_at = -float("inf")
        self._slots = 0
        self._error: Exception | None = None

    def run(self, scratch: Path) -> None:
        request = {"CPU": self._share.cpus, "GPU": self._share.gpus}
        code, threads = self._planner.study.code, self._share.threads
        worker = tune.with_parameters(Worker, code=code, threads=threads)
        logging.getLogger("ray").setLevel(logging.CRITICAL)
        with cluster.environment(_TUNE), warnings.catch_warnings(action="ignore"):
            tuner = tune.Tuner(
                tune.with_resources(worker, tune.PlacementGroupFactory([request])),
                tune_config=tune.TuneConfig(
                    search_alg=_Searcher(self),
                    scheduler=_Scheduler(self),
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
            except Exception as error:
                if self._error or not isinstance(error, _Over):
                    raise self._error or error from None

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if len(self._assigned) + len(self._standing_by) >= max(self._slots, 1):
            return None
        if claimed := self._planner.next_run(max(self._slots, 1)):
            self._assigned[trial_id] = _Assignment(claimed[0].id)
            return {"job": pickle.dumps(self._make_job(*claimed))}
        if self._should_stand_by():
            self._standing_by.add(trial_id)
            return {"job": None}
        if not (self._assigned or self._standing_by):
            raise _Over  # what is left waits for another driver, which may need our workers
        return None

    def on_result(self, trial: Trial, news: News | None) -> bool:
        """Say whether the trial is over."""
        if news is None:
            if self._planner.has_work or not self._should_stand_by():
                self._standing_by.discard(trial.trial_id)
            return trial.trial_id not in self._standing_by
        assignment = self._assigned.get(trial.trial_id)
        if assignment is None:  # its worker is being killed
            return False
        assignment.seconds = news.seconds
        self._watchdog(assignment).hear(
            time.monotonic(),
            epochs=len(news.epochs),
            cpu_seconds=news.cpu_seconds,
            resumed=news.resumed,
        )
        if not (news.epochs or news.provenance or news.state != "running"):
            return False
        try:
            is_over = self._planner.report(assignment.run_id, news)
        except Exception as error:  # Tune would turn it into text
            self._error = error
            raise
        if is_over:
            del self._assigned[trial.trial_id]
            self._freed_at = time.monotonic()
        if news.state == "failed" and self._share.gpus:  # a CUDA error spoils the whole process
            _kill(trial)
            return False
        return is_over

    def on_step_end(self, trials: list[Trial]) -> None:
        now = time.monotonic()
        if now - self._checked_at > 1:
            self._checked_at = now
            self._slots = self._share.slots(cluster.nodes())
            self._end_hung_runs(trials, now)
        for trial in trials:
            if trial.is_finished():
                self._standing_by.discard(trial.trial_id)
                if lost := self._assigned.pop(trial.trial_id, None):
                    self._planner.crashed(lost.run_id, _crash_text(trial), lost.seconds)
        # This is Tune's own list, which it scans at every step.
        trials[:] = [trial for trial in trials if not trial.is_finished()]
        if not self._tick(self._slots):
            raise _Over

    def _should_stand_by(self) -> bool:
        is_recent = time.monotonic() - self._freed_at < _STAND_BY_SECONDS
        return is_recent and self._planner.expects_more and bool(self._assigned)

    def _watchdog(self, assignment: _Assignment) -> Watchdog:
        if assignment.watchdog is None:
            patience = self._planner.study.options.hang_seconds
            assignment.watchdog = Watchdog(patience, time.monotonic())
        return assignment.watchdog

    def _end_hung_runs(self, trials: list[Trial], now: float) -> None:
        for trial in trials:
            assignment = self._assigned.get(trial.trial_id)
            if assignment is None or trial.status != Trial.RUNNING:
                continue
            if verdict := self._watchdog(assignment).verdict(now):
                del self._assigned[trial.trial_id]
                _kill(trial)
                self._planner.crashed(assignment.run_id, verdict, assignment.seconds)


def _kill(trial: Trial) -> None:
    if actor := trial.temporary_state.ray_actor:
        ray.kill(actor)


def _crash_text(trial: Trial) -> str:
    cause = trial.get_pickled_error()
    if isinstance(cause, ray.exceptions.OutOfMemoryError):
        return MEMORY_ADVICE
    return (
        f"{cause or ''}\nThe worker died. If the system killed it for memory, lower batch_size "
        "or --parallel."
    ).lstrip()


class _Hook:
    """Tune pickles its hooks to disk, and the dispatcher can reach the database's password."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Searcher(_Hook, Searcher):
    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        return self.dispatcher.suggest(trial_id)

    def on_trial_complete(self, *args: Any, **kwargs: Any) -> None:
        """Not told of every end, so `on_step_end` looks for itself."""


class _Scheduler(_Hook, FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        return self.STOP if self.dispatcher.on_result(trial, result.get("news")) else self.CONTINUE

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        """Tune keeps every ended trial for a snapshot that is never taken."""
        tune_controller._tune_controller._stopped_trials.clear()
        tune_controller._tune_controller._trials_to_cache.clear()

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """The newest: an older one would take a freed worker and kill its own, still booting."""
        newest_first = reversed(tune_controller.get_trials())
        return next((trial for trial in newest_first if trial.status == Trial.PENDING), None)


class _Callback(_Hook, TrialProgressCallback):
    """Takes the place of Tune's own progress callback, which holds on to every trial."""

    def log_result(self, *args: Any, **kwargs: Any) -> None:
        pass

    def on_trial_complete(self, *args: Any, **kwargs: Any) -> None:
        pass

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        self.dispatcher.on_step_end(trials)
