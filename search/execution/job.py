"""A run, a timing or a measuring, with all that its process needs to know, and what that does."""

import atexit
import gc
import io
import logging
import os
import random
import socket
import sys
import traceback
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import numpy as np

from ...studies.records.run import Measuring, Provenance, Run, Timing
from ...studies.spec.options import Options
from ...studies.storage.files import weights_file
from ...trainers import kinds
from ...trainers.errors import InputError, Killed
from ...trainers.kinds.built_in import require_content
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

    @cached_property
    def trainer(self) -> Trainer:
        return self.options.make_trainer()

    @abstractmethod
    def perform(self, code: UserCode, tell: Tell) -> None:
        """Called in the job's own process."""

    @abstractmethod
    def has_diverged(self, metrics: Metrics) -> bool: ...

    def left_by_attempts(self) -> list[Path]:
        """The files from which a later attempt goes on."""
        return []

    def provenance(self, code: UserCode) -> Provenance:
        found = Provenance(host=socket.gethostname())
        if files := code.files():
            found["code"] = sorted(os.path.relpath(path, code.root) for path in files)
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            found["threads"] = int(threads)
        if self.trainer.minds_hardware(
            has_gpu=False
        ):  # a user's trainer has no device that we know
            found["device"] = self.trainer.hardware(code, self.needs_gpu).device
        return found


@dataclass(frozen=True)
class TimingJob(Job):
    timing: Timing

    def perform(self, code: UserCode, tell: Tell) -> None:
        from ...trainers.training.speed import step_ratio

        _seed(0)
        tell(numbers({"ttm": step_ratio(self.timing.settings, self.timing.reference, code)}))

    def has_diverged(self, metrics: Metrics) -> bool:
        return metrics["ttm"] is None  # it was too unsteady to measure


@dataclass(frozen=True)
class MeasuringJob(Job):
    measuring: Measuring

    def perform(self, code: UserCode, tell: Tell) -> None:
        from ...trainers.training.measuring import measure_kept

        _, run, recorded, names, accuracy = self.measuring
        require_content(run.settings, code, run.split, run.content)
        file = next(filter(Path.exists, (weights_file(self.files, run.id), recorded)), None)
        if file is None:
            raise InputError(f"its weights, {recorded}, are not on {socket.gethostname()}")
        tell(numbers(measure_kept(run.settings, run.seed, code, file, names, accuracy)))

    def has_diverged(self, metrics: Metrics) -> bool:
        return False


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
            self.needs_gpu,
            out=self.files / "out" / run.id,
            checkpoint=self._of_attempts("pt"),
            journal=self._of_attempts("epochs"),
            weights_file=weights_file(self.files, run.id) if is_kept else None,
            measures=self.options.measure,
        )

    @property
    def file_log(self) -> Path | None:
        """The files opened by all its attempts. Without user code, the id covers every input."""
        is_needed = self.trainer.runs_user_code(self.run.settings) or self.options.inputs
        return self._of_attempts("files") if is_needed else None

    def perform(self, code: UserCode, tell: Tell) -> None:
        _seed(self.run.seed)
        if self.file_log:
            path = [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")]
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
            os.environ[sitecustomize.LOG] = str(self.file_log)
            if not self.trainer.words:  # a command's own Python finds it on that path
                sitecustomize.install(str(self.file_log))
        self.trainer.train(self.order, code, tell)

    def has_diverged(self, metrics: Metrics) -> bool:
        return metrics[self.run.metric] is None

    def left_by_attempts(self) -> list[Path]:
        return [file for file in (self.order.checkpoint, self.order.journal, self.file_log) if file]

    def provenance(self, code: UserCode) -> Provenance:
        found = super().provenance(code)
        if self.order.weights_file:
            found["weights"] = str(self.order.weights_file)
        return found

    def _of_attempts(self, suffix: str) -> Path | None:
        return self.files / "checkpoints" / f"{self.run.id}.{suffix}" if self.is_stored else None


def job_for(work: Run | Timing | Measuring, options: Options, files: Path, **how: bool) -> Job:
    if isinstance(work, Timing):
        return TimingJob(options, files, work, **how)
    if isinstance(work, Measuring):
        return MeasuringJob(options, files, work, **how)
    return TrainingJob(options, files, work, **how)


def _seed(seed: int) -> None:
    """Every run starts alike, even one whose trainer seeds nothing."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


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


class _Stop(BaseException):
    """Unwinds a run that was pruned or has diverged, past any `except Exception`."""


def live(channel_descriptor: int, stdin: int, output: int) -> NoReturn:
    """The life of a job's process. It tells its news over the channel, as (kind, value)."""
    atexit.register(_wind_up)
    try:
        for source, target in ((stdin, 0), (output, 1), (output, 2)):
            os.dup2(source, target)
        os.close(stdin)
        os.close(output)
        os.set_inheritable(channel_descriptor, False)
        channel = Connection(channel_descriptor)
        channel.send(("end", _run(channel, *channel.recv())))
    finally:
        sys.exit()


def _wind_up() -> None:
    """Flush files and exit at once, after Python has run the user's threads and exit handlers.

    Handlers run newest first, so this skips the preloaded libraries' and the slow unload of torch.
    """
    try:
        logging.shutdown()
        for each in (*gc.get_objects(), sys.stdout, sys.stderr):
            if issubclass(type(each), io.IOBase):
                with suppress(Exception):  # it is closed already
                    each.flush()
    finally:
        os._exit(0)


def _run(channel: Connection, job: Job, code: UserCode) -> tuple[str, str | None]:
    """Its last state, and its error."""

    def tell(metrics: Metrics) -> None:
        try:
            channel.send(("epoch", metrics))
            if job.prunable and not job.has_diverged(metrics):
                channel.recv()  # the channel is closed if the run is not to go on
        except (EOFError, OSError):
            raise _Stop from None
        if job.has_diverged(metrics):
            raise _Stop

    try:
        channel.send(("provenance", job.provenance(code)))
        with suppress(OSError):  # another machine may not have the study's folder
            os.chdir(code.root)
        sys.argv = [job.options.trainer or "bandsweep"]
        job.perform(code, tell)
    except _Stop:
        return "diverged", None
    except Killed as killed:
        return "killed", str(killed)
    except BaseException as error:  # sys.exit(1) in a user's trainer included
        return "failed", error_text(error)
    return "done", None
