"""Starting a private Ray or joining one, and asking what its workers have."""

import logging
import os
import secrets
import shutil
import signal
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ...studies.records.run import id_of
from ...studies.storage.leases import machine
from ...studies.storage.secrets import PASSWORDS
from ...trainers.errors import ClusterAway, InputError
from ...trainers.kinds.trainer import Hardware, Trainer
from ...trainers.plugins.usercode import UserCode
from ..execution.recording import versions
from . import signals
from .resources import Nodes, Pool, allowed_cores

# Ray reads several of these when it is imported.
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the working folder
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
}
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps Ray on loopback, on Linux too
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # made once, as Ray keeps a process's first token
    "RAY_worker_niceness": "0",  # at Ray's 15, any other job on the core starves a run
}
_REAL_HOME = "BANDSWEEP_REAL_HOME"  # for the workers, as a private Ray starts with a false HOME
_QUIET: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_PATIENCE_SECONDS = 60  # for a second opinion, from cards that others may be using


def nodes() -> Nodes:
    import ray

    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def settle_in(*, has_gpu: bool) -> None:
    """Give a new worker the environment that its runs expect."""
    if _REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ[_REAL_HOME]
    if not has_gpu:  # Ray leaves all the node's cards in view
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


@contextmanager
def connected(address: str | None) -> Iterator[Path]:
    """Connect to Ray, and give a scratch folder. A caller's own `ray.init` is used as it is."""
    is_initialised = "ray" in sys.modules and sys.modules["ray"].is_initialized()
    is_private = not (address or is_initialised)
    with environment(_ALWAYS | _PRIVATE if is_private else _ALWAYS), _scratch() as scratch:
        import ray

        if is_initialised:
            yield scratch
            return
        try:
            # Ray takes SIGTERM over as it starts, and `handled` gives it back.
            with _nameless(), signals.handled(signals.terminations(), signal.default_int_handler):
                if address:
                    _join(address)
                else:
                    _start_private(scratch)
            yield scratch
        finally:
            ray.shutdown()


@contextmanager
def _nameless() -> Iterator[None]:
    """Ray shows the cluster our command line, which may hold a password. No option stops that."""
    from ray._private import utils

    original = utils.get_entrypoint_name
    utils.get_entrypoint_name = lambda: "bandsweep"
    try:
        yield
    finally:
        utils.get_entrypoint_name = original


def _start_private(scratch: Path) -> None:
    import ray

    # Unless this file is in its home, a Ray head asks three cloud metadata addresses where it is.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    homes = {"HOME": str(scratch), _REAL_HOME: str(Path.home())}
    homes["PYTHONUSERBASE"] = site.getuserbase()  # else found through HOME
    with environment(homes | dict.fromkeys(PASSWORDS)):
        ray.init(
            address="local",
            num_cpus=allowed_cores(),
            include_dashboard=False,
            object_store_memory=100 * 2**20,
            _temp_dir=str(scratch),
            **_QUIET,
        )


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition(":")
    if address != "auto" and ("/" in address or not port.isdigit()):
        raise InputError(f"--ray: got {address!r}; accepted: the head's HOST:PORT, or auto")
    try:
        if address != "auto":  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address=address, **_QUIET)
    except (OSError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
        cause = " ".join(str(error).split())[:400]
        raise ClusterAway(f"cannot join the Ray cluster at {address}: {cause}") from None


@contextmanager
def environment(values: Mapping[str, str | None]) -> Iterator[None]:
    """Set or, with None, unset environment variables for a while."""
    before = {key: os.environ.pop(key) for key in values if key in os.environ}
    os.environ.update({key: value for key, value in values.items() if value is not None})
    try:
        yield
    finally:
        for key in values:
            os.environ.pop(key, None)
        os.environ.update(before)


@contextmanager
def _scratch() -> Iterator[Path]:
    """A folder with a short path, as Ray's socket paths stop at 107 bytes."""
    base = Path(tempfile.gettempdir())
    if len(os.fsencode(base)) > 16:
        base = Path("/tmp")
    mark = id_of(machine())  # containers may share the folder, but not their pids
    for old in base.glob("bsw-*-*"):  # left by killed drivers
        with suppress(OSError, ValueError):
            if (old / mark).exists() and not psutil.pid_exists(int(old.name.split("-")[1])):
                shutil.rmtree(old)
    prefix = f"bsw-{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=base, ignore_cleanup_errors=True) as folder:
        (Path(folder) / mark).touch()
        yield Path(folder)


class Survey(NamedTuple):
    versions: dict[str, str]
    hardware: Hardware


def survey(trainer: Trainer, code: UserCode, pool: Pool) -> Survey:
    """Ask a worker that can be given a run. If no GPU is usable, raise the first one's error."""
    import ray

    def ask(gpus: float) -> Any:
        remote: Any = ray.remote(_Surveyor)
        actors.append(remote.options(num_cpus=0 if gpus else 0.01, num_gpus=gpus).remote())
        return actors[-1].look.remote(trainer, code, gpus > 0)

    actors: list[Any] = []
    try:
        found = first = ray.get(ask(min(pool.share.gpus, 1)))
        if isinstance(first, str):  # each actor keeps its card, so the next one gets another
            waiting = [ask(1) for _ in range(pool.card_count - 1)]
            while waiting and isinstance(found, str):
                ready, waiting = ray.wait(waiting, timeout=_PATIENCE_SECONDS)
                if not ready:
                    break
                found = ray.get(ready[0])
    except ray.exceptions.RayError as error:
        raise InputError(f"a worker failed before its first run: {error}") from None
    finally:
        for actor in actors:
            ray.kill(actor)
    if not isinstance(found, Survey):
        raise InputError(first)
    return found


class _Surveyor:
    def look(self, trainer: Trainer, code: UserCode, has_gpu: bool) -> Survey | str:
        settle_in(has_gpu=has_gpu)
        try:
            return Survey(versions(trainer, code, code.wanted), trainer.hardware(code, has_gpu))
        except InputError as error:
            return str(error)
