"""What a user's function and a user's command have in common as trainers."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ..declarations.setting import Settings
from ..errors import InputError, SettingError, missing_metric
from ..plugins import logged
from ..plugins.logged import Metrics
from ..plugins.usercode import UserCode
from .trainer import Order, Tell, Trainer

MAX_EPOCHS = 100_000


class Program(Trainer):
    def resolve(self, given: Settings, code: UserCode, precision: str) -> dict[str, Any]:
        return {**given, **nested(given)}  # tables name a nested setting by its dotted name

    def train(self, order: Order, code: UserCode, tell: Tell) -> None:
        epochs = Epochs(self, order, tell)
        self._start(order, code, epochs)
        if not epochs.count:
            raise InputError(missing_metric(epochs.name, epochs.pending))

    @abstractmethod
    def _start(self, order: Order, code: UserCode, epochs: "Epochs") -> None: ...


class Epochs:
    """What a user's program reports. Numbers that come without the metric join the next epoch."""

    def __init__(self, program: Program, order: Order, tell: Tell) -> None:
        self._program, self._order, self._tell = program, order, tell
        self.name = program.metric_names.get(order.split, program.metric_label)
        self.pending: Metrics = {}
        self.count = 0

    def hear(self, record: Mapping[Any, Any]) -> None:
        self.pending |= logged.numbers(record)
        if self.name not in self.pending:
            return
        metrics, self.pending = self.pending, {}
        if self._order.split == "validation":  # a search shows nothing of the test set
            metrics.pop(self._program.metric_names.get("test", ""), None)
        metrics[self._program.metric_label] = metrics[self.name]
        for each in [metrics] if self.count else [*self._before(metrics), metrics]:
            self.count += 1
            if self.count > MAX_EPOCHS:
                raise InputError(f"{self.name} came more than the limit of {MAX_EPOCHS:,} times")
            if self._order.journal:
                with self._order.journal.open("a") as journal:
                    print(json.dumps(each), file=journal)
            self._tell(each)

    def _before(self, first: Metrics) -> list[Metrics]:
        """The epochs of an earlier attempt, if the program goes on from a checkpoint of its own."""
        journal, now = self._order.journal, _epoch_number(first)
        if not (journal and journal.exists()):
            return []
        earlier = [json.loads(line) for line in journal.read_text().split("\n")[:-1]]
        journal.unlink()
        return [each for each in earlier if _epoch_number(each) < now]


def _epoch_number(metrics: Metrics) -> float:
    number = metrics.get("epoch", metrics.get("Epoch"))
    return float("nan") if number is None else number


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`optimizer.lr` moved into `optimizer`, if that can hold it. Other names stay as written."""
    result: dict[str, Any] = {}
    for key in sorted(settings, key=len):  # a mapping comes before the names that reach into it
        owners = (name for name in result if key.startswith(f"{name}."))
        owner = next((name for name in owners if isinstance(result[name], dict | list)), None)
        if owner is None:
            result[key] = settings[key]
            continue
        inner = result[owner] = deepcopy(result[owner])
        *path, last = key.removeprefix(f"{owner}.").split(".")
        for name in path:
            place = _place(inner, name, key)
            inner = inner.setdefault(place, {}) if isinstance(inner, dict) else inner[place]
        inner[_place(inner, last, key)] = settings[key]
    return {key: result[key] for key in settings if key in result}


def holds(value: Any, path: str) -> bool:
    """Whether there is something at a dotted path within a value."""
    for name in path.split("."):
        try:
            value = value[_place(value, name, path)]
        except (SettingError, KeyError):
            return False
    return True


def _place(inner: Any, name: str, key: str) -> Any:
    if isinstance(inner, dict):
        return name
    if isinstance(inner, list) and name.isdecimal() and int(name) < len(inner):
        return int(name)
    raise SettingError(key, f"{inner!r} is not a mapping, nor a list with an item {name}")
