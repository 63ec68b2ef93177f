"""A run with all that its process needs to know, and the words for its errors."""

import os
import signal
import socket
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...studies.records.run import Run, digest
from ...studies.spec.options import Options
from ...trainers.config.settings import PLUGINS
from ...trainers.errors import InputError
from ...trainers.plugins.usercode import UserCode

MEMORY_ADVICE = (
    "Out of memory: lower batch_size, or run fewer at once (--parallel, gpus_per_run); "
    "the same command then resumes."
)
_DISK_ADVICE = "The disk is full: free some space, and the same command resumes."


@dataclass(frozen=True)
class Job:
    run: Run
    options: Options
    files: Path  # where checkpoints, kept weights and the runs' own folders go
    prunable: bool = False
    needs_gpu: bool = False
    is_stored: bool = True  # else nothing will resume or reuse it

    @property
    def checkpoint(self) -> Path | None:
        return self.files / "checkpoints" / f"{self.run.id}.pt" if self.is_stored else None

    @property
    def weights_file(self) -> Path | None:
        is_kept = self.options.keep_weights and self.run.split == "test"
        return weights_file(self.files, self.run.id) if is_kept else None

    @property
    def out(self) -> Path:
        """For the user's code to write to. It outlasts the run."""
        return self.files / "out" / self.run.id

    @property
    def file_log(self) -> Path | None:
        """The files opened by all its attempts. Without user code, the id covers every input."""
        has_user_code = self.options.program or any(
            f"{owner}_source" in self.run.content for owner in PLUGINS
        )
        is_recorded = self.is_stored and self.run.split != "timing"
        is_needed = has_user_code or self.options.inputs
        return self._of_attempts("files") if is_recorded and is_needed else None

    @property
    def journal(self) -> Path:
        """The epochs that a user's program has reported."""
        return self._of_attempts("epochs")

    def _of_attempts(self, suffix: str) -> Path:
        return self.files / "checkpoints" / f"{self.run.id}.{suffix}"


def weights_file(files: Path, run_id: str) -> Path:
    return files / "weights" / f"{run_id}.pt"


def local(files: Path) -> Path:
    """The folder as this machine names it. Two databases of one name must not share it."""
    if parent := os.environ.get("BANDSWEEP_FILES"):
        return Path(parent).expanduser() / f"{files.name}-{digest(str(files))[:9]}"
    return files.expanduser()


def provenance(job: Job, code: UserCode) -> dict[str, Any]:
    found: dict[str, Any] = {"host": socket.gethostname()}
    if files := code.files():
        found["code"] = sorted(os.path.relpath(path, code.root) for path in files)
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        found["threads"] = int(threads)
    if not job.options.program:
        from ...trainers.training.device import device, device_name

        if job.needs_gpu or device().type == "cuda":
            require_gpu()
        found["device"] = device_name()
    if job.weights_file:
        found["weights"] = str(job.weights_file)
    return found


def require_gpu() -> None:
    from ...trainers.training.device import gpu_fault

    if fault := gpu_fault():
        raise InputError(
            f"the GPU on {socket.gethostname()} cannot be used: {fault}. "
            "To train on the CPU, set gpus_per_run: 0"
        )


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


def ending(who: str, code: int) -> tuple[str, str]:
    """The state and the error of a process that ended too soon. Killed ones are tried again."""
    number = -code if code < 0 else code - 128  # a shell reports a signal so
    if number not in set(signal.Signals):
        return "failed", f"{who} exited with code {code}."
    said = f"{who} was ended by {signal.Signals(number).name} ({signal.strsignal(number)})."
    if number == signal.SIGKILL:
        said += " If the system killed it for memory, lower batch_size or --parallel."
    is_from_outside = number in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
    return "killed" if is_from_outside else "failed", said
