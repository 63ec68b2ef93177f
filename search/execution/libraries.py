"""The versions of the libraries that a run uses."""

import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions

from ...trainers.kinds import Trainer
from ...trainers.plugins.usercode import UserCode

_OURS = ("bandsweep", "torch", "torchvision", "numpy", "pillow", "optuna", "ray")


def versions(trainer: Trainer, code: UserCode, wanted: Iterable[str]) -> dict[str, str]:
    """Of our libraries, of those `wanted`, and of those that the user's code imports.

    A command may have a Python of its own, so only its record tells the libraries that it used.
    """
    path = tuple(sys.path)
    if trainer.words:
        return dict(_named(("bandsweep",), path))
    found = {"python": platform.python_version()} | _named((*_OURS, *sorted(wanted)), path)
    return found | of_modules(code.libraries() - {*_OURS, "PIL"}, path)


def of_modules(modules: Iterable[str], path: tuple[str, ...]) -> dict[str, str]:
    return dict(pair for module in sorted(modules) for pair in _installed(path).get(module, []))


@cache
def _named(names: tuple[str, ...], path: tuple[str, ...]) -> dict[str, str]:
    firsts = {name: next(iter(distributions(name=name, path=list(path))), None) for name in names}
    return {name: found.version for name, found in firsts.items() if found}


@cache
def _installed(path: tuple[str, ...]) -> dict[str, list[tuple[str, str]]]:
    """Each top-level module's distributions. The standard library's map is of this Python alone."""
    found: dict[str, list[tuple[str, str]]] = {}
    for each in reversed(list(distributions(path=list(path)))):  # the first on the path counts
        listed = each.read_text("top_level.txt") or each.read_text("RECORD") or ""
        modules = {line.split("/")[0].split(".")[0].strip() for line in listed.splitlines()}
        metadata = each.metadata
        for module in modules:
            found.setdefault(module, []).append((metadata["Name"], metadata["Version"]))
    return found
