"""Carrying out one run in this process, for a Ray worker or for `bandsweep train`."""

import math
import os
import platform
import socket
import sys
import traceback
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from ..studies.run import Metrics, Run
from ..studies.winner import missing_metric
from ..trainers.errors import InputError
from ..trainers.usercode import UserCode

# A private Ray starts with a false HOME. Its workers take the real one from this variable.
REAL_HOME = "BANDSWEEP_REAL_HOME"
MEMORY_ADVICE = (
    "Out of memory: lower batch_size, or run fewer at once (--parallel, gpus_per_run); "
    "the same command then resumes."
)
_DISK_ADVICE = "The disk is full: free some space, and the same command resumes."


@dataclass(frozen=True)
class Job:
    run: Run
    trainer: str | None
    prunable: bool = False
    needs_gpu: bool = False
    files: Path | None = None  # where checkpoints and kept weights go
    keep_weights: bool = False

    @property
    def checkpoint(self) -> Path | None:
        return self.files and self.files / "checkpoints" / f"{self.run.id}.pt"

    @property
    def weights_file(self) -> Path | None:
        is_kept = self.keep_weights and self.run.split == "test"
        return self.files / "weights" / f"{self.run.id}.pt" if self.files and is_kept else None


def epochs(job: Job, code: UserCode) -> Generator[Metrics, None, None]:
    """Each epoch's numbers, with None for one that is not finite. Ends if the score is such."""
    metrics = None
    for record in _records(job, code):
        if not isinstance(record, Mapping):
            raise InputError(
                f"{job.trainer} must yield a dict for each epoch, as in "
                f"`yield {{{job.run.metric!r}: 91.2}}`; got {type(record).__name__}"
            )
        metrics = _numbers(record)
        if job.run.metric not in metrics:
            raise InputError(missing_metric(job.run.metric, metrics))
        yield metrics
        if metrics[job.run.metric] is None:
            return
    if metrics is None:
        raise InputError(f"{job.trainer} yielded no epoch")


def settle_in(code: UserCode, has_gpu: bool) -> None:
    """Make a new Ray worker the place that a run expects."""
    if REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ[REAL_HOME]
    if not has_gpu:  # Ray leaves all the node's cards in view
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with suppress(OSError):  # another machine may not have the study's folder
        os.chdir(code.root)


def versions(code: UserCode) -> dict[str, str]:
    """Of our libraries, and of those that the user's code imports."""
    return {"python": platform.python_version()} | _versions(code.libraries())


def provenance(job: Job, code: UserCode) -> dict[str, Any]:
    found = {"host": socket.gethostname(), "versions": versions(code)}
    if not job.trainer:
        from ..trainers.device import device_name

        import_module("..trainers.loop", __package__)  # slow once, and no part of a run's time
        found["device"] = device_name()
    if job.weights_file:
        found["weights"] = str(job.weights_file)
    return found


def error_text(error: BaseException) -> str:
    """The traceback, and last a line that stands for it in summaries."""
    message = " ".join(str(error).split())[:1000]
    if isinstance(error, InputError):
        return message
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
    summary = f"{type(error).__name__}: {message}".rstrip(": ")
    if isinstance(error, MemoryError) or "out of memory" in message or "allocate memory" in message:
        summary = f"{MEMORY_ADVICE} ({type(error).__name__})"
    elif "No space left on device" in message or "Disk quota exceeded" in message:
        summary = f"{_DISK_ADVICE} ({summary})"
    return "".join(traceback.format_list(own[-15:])) + summary


def _records(job: Job, code: UserCode) -> Iterable[Any]:
    if job.trainer:
        train = code.load(job.trainer)
        if job.needs_gpu and "torch" in sys.modules:
            require_gpu()
        given = train(dict(job.run.content["settings"]), seed=job.run.seed, split=job.run.split)
        return () if given is None else given if isinstance(given, Iterable) else [given]
    if job.needs_gpu:
        require_gpu()
    if job.run.reference:
        from ..trainers.timing import step_ratio

        return [{"ttm": step_ratio(job.run.settings, job.run.reference, code)}]
    from ..trainers.loop import train as our_train

    _require_same_data(job, code)
    for file in filter(None, (job.checkpoint, job.weights_file)):
        file.parent.mkdir(parents=True, exist_ok=True)
    return our_train(
        job.run.settings,
        seed=job.run.seed,
        split=job.run.split,
        code=code,
        checkpoint=job.checkpoint,
        weights_file=job.weights_file,
    )


def require_gpu() -> None:
    from ..trainers.device import gpu_fault

    if fault := gpu_fault():
        raise InputError(
            f"the GPU on {socket.gethostname()} cannot be used: {fault}. "
            "To train on the CPU, set gpus_per_run: 0"
        )


def _require_same_data(job: Job, code: UserCode) -> None:
    from ..trainers.resolve import identity

    here = identity(job.run.settings, code, job.run.split)
    if differing := [
        key for key in here | job.run.content if here.get(key) != job.run.content.get(key)
    ]:
        raise InputError(
            f"the worker on {socket.gethostname()} differs from the driver in "
            f"{', '.join(differing)}; give both the same data, weights and bandsweep release"
        )


def _numbers(record: Mapping[Any, Any]) -> Metrics:
    metrics: Metrics = {}
    for key, value in record.items():
        if not isinstance(value, str):
            with suppress(TypeError, ValueError, RuntimeError):  # not one number: a note or a list
                number = float(value)
                metrics[str(key)] = number if math.isfinite(number) else None
    return metrics


@cache
def _versions(modules: frozenset[str]) -> dict[str, str]:
    names = ["bandsweep", "torch", "torchvision", "numpy", "pillow", "optuna", "ray"]
    if others := sorted(modules - {*names, "PIL"}):
        installed = packages_distributions()
        names += [name for module in others for name in installed.get(module, [])]
    return {name: version(name) for name in names}
