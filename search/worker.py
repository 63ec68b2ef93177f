"""The Ray Tune trainable. A run trains in a thread, so the worker always answers the driver."""

import os
import pickle
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import ray
from ray import tune

from ..studies.run import Report
from ..trainers.usercode import UserCode
from .cards import Card
from .job import Job, epochs, error_text, provenance, settle_in
from .watchdog import Effort

ANSWER_SECONDS = 0.5


@dataclass
class News(Report):
    """A report with signs of life, for the watchdog."""

    cpu_seconds: float = 0.0
    resumed: bool = False


class Worker(tune.Trainable):
    """Its config has a share, and a pickled Job, which Tune cannot take apart, or None to wait."""

    def setup(self, config: dict[str, Any], code: UserCode) -> None:  # type: ignore[override]
        self._code = code
        self._training: _Training | None = None
        # One thread for all runs: malloc gives each new thread a heap of its own, and keeps it.
        self._queue: SimpleQueue[_Training] = SimpleQueue()
        self._effort = Effort()
        threading.Thread(target=self._work, daemon=True).start()
        self._card, threads = _card(), config["share"].threads
        settle_in(code, has_gpu=self._card is not None)
        os.environ["OMP_NUM_THREADS"] = str(threads)
        if "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(threads)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self._job, self._training = new_config["job"], None
        self._untold_card = self._card
        return True

    def step(self) -> dict[str, Any]:
        if self._job is None:
            time.sleep(0.05)
            return {}
        if card := self._untold_card:  # the driver may want the run on another
            self._untold_card = None
            return {"card": card}
        # Not before the first step: until then Tune may still move the trial to another worker.
        if self._training is None:
            self._training = _Training(pickle.loads(self._job), self._code)
            self._queue.put(self._training)
        news = self._training.news()
        if news.state == "running":
            news.cpu_seconds = self._effort.seconds()
        return {"news": news}

    def cleanup(self) -> None:
        if self._training:
            self._training.abandon()

    def _work(self) -> None:
        while True:
            self._queue.get().run()


class _Training:
    def __init__(self, job: Job, code: UserCode) -> None:
        if job.files:
            parent = Path(os.environ.get("BANDSWEEP_FILES") or job.files.parent).expanduser()
            job = replace(job, files=parent / job.files.name)
        self._job, self._code = job, code
        self._news = News()
        self._resumed = bool(job.checkpoint and job.checkpoint.exists())
        self._changed = threading.Condition()
        self._is_held = self._is_abandoned = False
        self._seconds: float | None = None
        self._started = time.monotonic()

    def news(self) -> News:
        with self._changed:
            if self._is_held and not self._news.epochs:  # the driver saw the epoch and goes on
                self._is_held = False
                self._changed.notify_all()
            self._changed.wait_for(
                lambda: self._is_held or self._news.state != "running", ANSWER_SECONDS
            )
            news, self._news = self._news, News()
        news.seconds = self._seconds or time.monotonic() - self._started
        news.resumed = self._resumed
        return news

    def abandon(self) -> None:
        with self._changed:
            self._is_abandoned = True
            self._changed.notify_all()

    def run(self) -> None:
        try:
            state, error = self._train(), None
        except BaseException as raised:  # sys.exit() in a user's trainer included
            state, error = "failed", error_text(raised)
        if state == "pruned" and self._job.prunable and self._job.checkpoint:
            with suppress(OSError):
                self._job.checkpoint.unlink()
        with self._changed:
            self._seconds = time.monotonic() - self._started
            self._news.state, self._news.error = state, error
            self._changed.notify_all()

    def _train(self) -> str:
        origin = provenance(self._job, self._code)
        with self._changed:
            self._news.provenance = origin
            self._started = time.monotonic()  # importing torch is no part of the run
        with closing(epochs(self._job, self._code)) as records:
            for metrics in records:
                has_score = metrics[self._job.run.metric] is not None
                with self._changed:
                    self._news.epochs.append(metrics)
                    if self._job.prunable and has_score:
                        self._is_held = True
                        self._changed.notify_all()
                        self._changed.wait_for(lambda: self._is_abandoned or not self._is_held)
                    if self._is_abandoned:
                        return "pruned"
        return "done" if has_score else "diverged"


def _card() -> Card | None:
    if not (ids := ray.get_gpu_ids()):
        return None
    name = f"GPU {', '.join(map(str, ids))} on {socket.gethostname()}"
    return Card(ray.get_runtime_context().get_node_id(), name)
