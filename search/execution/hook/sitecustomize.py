"""Notes the files that a process opens, in the log that BANDSWEEP_FILE_LOG names.

A run's PYTHONPATH leads here, so each Python that it starts takes part. That may be any Python from
3.8 on, without bandsweep. An entry is `TIME KIND PATH`, ended by a zero byte.
"""

from __future__ import annotations

import genericpath
import os
import sys
from functools import wraps
from pathlib import Path
from time import time
from typing import Any

LOG = "BANDSWEEP_FILE_LOG"
READ, WRITE, APPEND, UPDATE, MISS, LIST, LIBRARIES = KINDS = "rwaumld"


class _Recorder:
    def __init__(self, log: str) -> None:
        self.log = os.open(log, os.O_RDWR | os.O_APPEND)
        self.seen: set[str] = set()
        self.offset, self.folder, self.sees_torch = 0, "", False

    def catch_up(self) -> None:
        """Learn what other processes noted, or each epoch's data loaders would note it again."""
        new = os.pread(self.log, os.fstat(self.log).st_size - self.offset, self.offset)
        whole = new[: new.rfind(b"\0") + 1]
        self.offset += len(whole)
        self.seen.update(entry.partition(" ")[2] for entry in os.fsdecode(whole).split("\0"))

    def note(self, kind: str, path: Any) -> None:
        if type(path) is not str:
            if not isinstance(path, (bytes, str, os.PathLike)):
                return
            path = os.fsdecode(path)
        if kind != LIBRARIES and ("/site-packages/" in path or "/dist-packages/" in path):
            self.see_torch()
            return
        try:
            if path[:1] != "/":
                self.folder = self.folder or os.getcwd()
                path = f"{self.folder}/{path}"
            entry = f"{kind} {path}"
            if entry not in self.seen and "\0" not in path:
                self.seen.add(entry)
                os.write(self.log, os.fsencode(f"{time():.6f} {entry}\0"))
        except FileNotFoundError:  # the working folder is gone, so the opening will fail too
            pass

    def hear(self, event: str, args: Any) -> None:
        if event == "open":
            path, mode, flags = args
            if flags & (os.O_WRONLY | os.O_CREAT):
                self.note(APPEND if flags & os.O_APPEND else WRITE, path)
            elif mode:  # `os.open` has none, and its path may start at another folder
                self.note(UPDATE if flags & os.O_RDWR else READ, path)
        elif event in ("os.rename", "os.link", "os.symlink"):
            self.note(WRITE, args[1])
        elif event in ("os.listdir", "os.scandir"):
            if "importlib" not in sys._getframe(2).f_code.co_filename:
                self.note(LIST, "." if args[0] is None else args[0])
        elif event == "os.chdir":
            self.folder = ""

    def see_misses(self, *owners: Any) -> None:
        """Asking whether a file exists raises no event, yet decides whether it is read."""

        def wrapped(ask: Any) -> Any:
            @wraps(ask)
            def noted(path: Any, **options: Any) -> Any:
                if not (exists := ask(path, **options)):
                    self.note(MISS, path)
                return exists

            return noted

        for name in ("exists", "isfile", "is_file"):
            if hasattr(owners[0], name):
                noted = wrapped(getattr(owners[0], name))
                for owner in owners:
                    setattr(owner, name, noted)

    def see_torch(self) -> None:
        """`torch.save` writes from C++, unheard, while `torch.load` is heard."""
        save = not self.sees_torch and vars(sys.modules.get("torch", os)).get("save")
        if save:

            @wraps(save)
            def noted(obj: Any, f: Any, *args: Any, **kwargs: Any) -> Any:
                self.note(WRITE, f)
                return save(obj, f, *args, **kwargs)

            vars(sys.modules["torch"])["save"] = noted
            vars(sys.modules["torch.serialization"])["save"] = noted  # where pickle looks for it
            self.sees_torch = True


def install(log: str) -> None:
    recorder = _Recorder(log)
    recorder.catch_up()
    recorder.see_torch()
    recorder.see_misses(os.path, genericpath)  # the second is where pickle looks for them
    recorder.see_misses(Path)
    for folder in sys.path:
        recorder.note(LIBRARIES, folder)
    os.register_at_fork(before=recorder.catch_up)
    events = {"open", "os.rename", "os.link", "os.symlink", "os.listdir", "os.scandir", "os.chdir"}

    def hook(event: str, args: Any) -> None:
        if event in events:
            recorder.hear(event, args)

    sys.addaudithook(hook)


def _start_up() -> None:
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if os.path.exists(os.environ.get(LOG, "")):  # it may not be, in a container that the run starts
        install(os.environ[LOG])
    hidden = PathFinder.find_spec("sitecustomize")  # this Python's own, if it has one
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    _start_up()
