"""What the rest of bandsweep asks of a trainer. The defaults suit one that we know nothing of."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ..declarations.setting import Setting, Settings, Trait
from ..errors import InputError
from ..plugins.logged import Metrics
from ..plugins.usercode import UserCode

Tell = Callable[[Metrics], None]
# Before a fork: they open no device, and read no setting that user code would make.
_SAFE_TO_PRELOAD = ("torch", "torchvision", "pandas", "sklearn")


@dataclass(frozen=True)
class Order:
    """One training, as a trainer is asked for it."""

    settings: Settings
    content: Settings  # as the driver worked it out
    seed: int
    split: str
    needs_gpu: bool
    out: Path  # for the user's code to write to
    checkpoint: Path | None
    journal: Path | None  # the epochs that a user's program has reported so far
    weights_file: Path | None
    measures: tuple[str, ...] = ()  # those that the study asks of its confirming runs


class Hardware(NamedTuple):
    precision: str = "auto"  # what `auto` stands for on it
    device: str = ""


@dataclass
class Trainer(ABC):
    name: str = ""  # as the study file gives it; ours has none
    metric_label: str = "accuracy"
    metric_names: Mapping[str, str] = field(default_factory=dict)  # by split, if they differ
    declared: ClassVar[Mapping[str, Setting]] = {}  # the settings whose meaning we know
    metric_labels: ClassVar[Mapping[str, str]] = {}  # of the metrics that we know
    can_be_timed: ClassVar[bool] = False  # step by step, for `plan` and for a TTM

    @property
    def words(self) -> list[str]:
        """Its command line, if it runs as a process of its own."""
        return []

    def setting(self, key: str) -> Setting | None:
        """Its declaration or, for an argument such as `model.depth`, that of its owner."""
        return None

    def having(self, traits: Trait, settings: Settings) -> dict[str, Any]:
        """Those of `settings` that are declared with any of `traits`."""
        declared = ((key, self.setting(key)) for key in settings)
        return {key: settings[key] for key, each in declared if each and each.traits & traits}

    def lacking(self, traits: Trait, settings: Settings) -> dict[str, Any]:
        others = self.having(traits, settings)
        return {key: value for key, value in settings.items() if key not in others}

    def read(self, key: str, value: Any, folder: Path) -> Any:
        """One value, as it was written in a file in `folder`, in its canonical form."""
        return value

    @abstractmethod
    def resolve(self, given: Settings, code: UserCode, precision: str) -> dict[str, Any]:
        """All the settings of a run. `precision` is what `auto` stands for."""

    @abstractmethod
    def content(self, settings: Settings, code: UserCode, split: str) -> dict[str, Any]:
        """What a run's result depends on, beside its seed and its split."""

    def as_given(self, stored: dict[str, Any], given: Settings) -> dict[str, Any]:
        """A run's settings as one row has them. Another, which trained it, may have differed."""
        return stored

    def shared_form(self, key: str) -> str | None:
        """The setting for all methods, if `key` is its form for one."""
        return None

    def metric(self, settings: Settings) -> str:
        return self.metric_label

    def first_judged_epoch(self, settings: Settings) -> int:
        """For a pruner. Regularised runs look worse until the learning rate has dropped."""
        if not isinstance(settings.get("epochs"), int):
            raise InputError("pruner: with your own trainer, give `prune_after` or `epochs`")
        return int(settings["epochs"]) // 2 + 1

    def test_set(self, settings: Settings, code: UserCode) -> tuple[str | None, int]:
        """Its fingerprint, and how many of its images are training images too."""
        return None, 0

    def runs_user_code(self, settings: Settings) -> bool:
        """If so, the files that a run opens are recorded."""
        return True

    def libraries(self, settings: Settings) -> set[str]:
        """Those that a run uses only because of these settings."""
        return set()

    def check(self, code: UserCode) -> None:  # noqa: B027
        """Refuse, before any run, a trainer that cannot be started."""

    def prepare(self, settings: Settings, code: UserCode, *, download: bool) -> None:  # noqa: B027
        """Do once what each run with these settings would otherwise do, or fail at."""

    def preloaded(self, code: UserCode) -> list[str]:
        """The modules to import once for all of a worker's runs."""
        return [name for name in _SAFE_TO_PRELOAD if name in code.libraries()]

    def minds_hardware(self, has_gpu: bool) -> bool:
        """Whether to ask a worker for `hardware` before any run."""
        return False

    def hardware(self, code: UserCode, has_gpu: bool) -> Hardware:
        """Called on a worker. A GPU that it cannot use is an error."""
        return Hardware()

    @abstractmethod
    def train(self, order: Order, code: UserCode, tell: Tell) -> None:
        """Called in the run's own process. `tell` gets each epoch's numbers."""


def require_gpu() -> None:
    from ..training.device import gpu_fault

    if fault := gpu_fault():
        raise InputError(
            f"the GPU on {socket.gethostname()} cannot be used: {fault}. "
            "To train on the CPU, set gpus_per_run: 0"
        )
