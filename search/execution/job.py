"""A run or a timing with all that its process needs to know, and the words for its errors."""

import os
import random
import socket
import sys
import traceback
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from ...studies.records.run import Provenance, Run, Timing
from ...studies.spec.options import Options
from ...studies.storage.files import weights_file
from ...trainers import kinds
from ...trainers.errors import InputError
from ...trainers.kinds.trainer import Order, Tell, Trainer
from ...trainers.plugins.logged import Metrics, numbers
from ...trainers.plugins.usercode import UserCode
from .hook import sitecustomize

MEMORY_ADVICE = (
    "Out of memory: lower batch_size, or run fewer at once (--parallel, gpus_per_run); "
    "the same command then resumes."
)
_PLUMBING = Path(__file__).parent, Path(kinds.__file__).parent  # left out of tracebacks
_DISK_ADVICE = "The disk is full: free some space, and the same command resumes."


@dataclass(frozen=True)
class Job(ABC):
    """The defaults suit work that leaves no files and runs to its end."""

    options: Options
    files: Path  # where checkpoints, kept weights and the runs' own folders go
    _: KW_ONLY
    needs_gpu: bool = False
    prunable: bool = False
    is_stored: bool = True  # else nothing will resume or reuse it
    needs_whole_card: ClassVar[bool] = False

    @cached_property
    def trainer(self) -> Trainer:
        return self.options.make_trainer()

    @abstractmethod
    def perform(self, code: UserCode, tell: Tell) -> None:
        """Called in the job's own process."""

    @abstractmethod
    def has_diverged(self, metrics: Metrics) -> bool: ...

    def set_up(self) -> None:  # noqa: B027
        """Called in the job's own process, before any of the user's code is loaded."""

    def left_by_attempts(self) -> list[Path]:
        """The files from which a later attempt goes on."""
        return []

    def provenance(self, code: UserCode) -> Provenance:
        found = Provenance(host=socket.gethostname())
        if files := code.files():
            found["code"] = sorted(os.path.relpath(path, code.root) for path in files)
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            found["threads"] = int(threads)
        if device := self.trainer.hardware(code, self.needs_gpu).device:
            found["device"] = device
        return found


@dataclass(frozen=True)
class TimingJob(Job):
    timing: Timing
    needs_whole_card = True

    def perform(self, code: UserCode, tell: Tell) -> None:
        from ...trainers.training.speed import step_ratio

        tell(numbers({"ttm": step_ratio(self.timing.settings, self.timing.reference, code)}))

    def has_diverged(self, metrics: Metrics) -> bool:
        return metrics["ttm"] is None  # it was too unsteady to measure


@dataclass(frozen=True)
class TrainingJob(Job):
    run: Run

    @cached_property
    def order(self) -> Order:
        run, is_kept = self.run, self.options.keep_weights and self.run.split == "test"
        return Order(
            run.settings,
            run.content,
            run.seed,
            run.split,
            out=self.files / "out" / run.id,
            checkpoint=self._of_attempts("pt"),
            journal=self._of_attempts("epochs"),
            weights_file=weights_file(self.files, run.id) if is_kept else None,
        )

    @property
    def file_log(self) -> Path | None:
        """The files opened by all its attempts. Without user code, the id covers every input."""
        is_needed = self.trainer.runs_user_code(self.run.settings) or self.options.inputs
        return self._of_attempts("files") if is_needed else None

    def perform(self, code: UserCode, tell: Tell) -> None:
        self.trainer.train(self.order, code, tell)

    def has_diverged(self, metrics: Metrics) -> bool:
        return metrics[self.run.metric] is None

    def set_up(self) -> None:
        """Every run starts alike, even one whose trainer seeds nothing."""
        random.seed(self.run.seed)
        np.random.seed(self.run.seed)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(self.run.seed)
        if self.file_log:
            path = [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")]
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
            os.environ[sitecustomize.LOG] = str(self.file_log)
            if not self.trainer.words:  # a command's own Python finds it on that path
                sitecustomize.install(str(self.file_log))

    def left_by_attempts(self) -> list[Path]:
        return [file for file in (self.order.checkpoint, self.order.journal, self.file_log) if file]

    def provenance(self, code: UserCode) -> Provenance:
        found = super().provenance(code)
        if self.order.weights_file:
            found["weights"] = str(self.order.weights_file)
        return found

    def _of_attempts(self, suffix: str) -> Path | None:
        return self.files / "checkpoints" / f"{self.run.id}.{suffix}" if self.is_stored else None


def job_for(work: Run | Timing, options: Options, files: Path, **how: bool) -> Job:
    if isinstance(work, Timing):
        return TimingJob(options, files, work, **how)
    return TrainingJob(options, files, work, **how)


def error_text(error: BaseException) -> str:
    """The traceback, and last a line that stands for it in summaries."""
    message = " ".join(str(error).split())[:1000]
    if isinstance(error, InputError):
        return message
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent not in _PLUMBING]
    summary = f"{type(error).__name__}: {message}".rstrip(": ")
    if isinstance(error, MemoryError) or "out of memory" in message or "allocate memory" in message:
        summary = f"{MEMORY_ADVICE} ({type(error).__name__})"
    elif "No space left on device" in message or "Disk quota exceeded" in message:
        summary = f"{_DISK_ADVICE} ({summary})"
    return "".join(traceback.format_list(own[-15:])) + summary
