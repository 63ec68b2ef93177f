"""Our own trainer. Its parts are imported when needed, as a table should load no torch."""

import socket
from functools import partial
from pathlib import Path
from typing import Any

from ..config.identity import NEUTRAL, identity, own_callables
from ..config.resolve import resolve
from ..config.scopes import respelt
from ..config.settings import CALLABLES, METHOD, SETTINGS, check_value, declaration, having
from ..data import open_data
from ..data.pretraining import is_timm
from ..declarations.setting import OFF_THE_TEST, Setting, Settings, Trait
from ..errors import InputError
from ..metrics import LABELS, SCORES
from ..models import model_of
from ..plugins.logged import numbers
from ..plugins.usercode import UserCode
from .trainer import Hardware, Order, Tell, Trainer, require_gpu

_OUTSIDE_THE_ID = (*having(OFF_THE_TEST | Trait.PATH), *NEUTRAL)


class BuiltIn(Trainer):
    declared, metric_labels, can_be_timed = SETTINGS, LABELS, True

    def setting(self, key: str) -> Setting | None:
        return declaration(key)

    def read(self, key: str, value: Any, folder: Path) -> Any:
        return check_value(key, value, folder)

    def resolve(self, given: Settings, code: UserCode, precision: str) -> dict[str, Any]:
        settings = resolve(given, code)
        code.wanted |= self.libraries(settings)
        if settings["precision"] == "auto":
            settings["precision"] = precision
        return settings

    def content(self, settings: Settings, code: UserCode, split: str) -> dict[str, Any]:
        return identity(settings, code, split)

    def as_given(self, stored: dict[str, Any], given: Settings) -> dict[str, Any]:
        settings = respelt(stored, given)
        for key in _OUTSIDE_THE_ID:
            if key in given:
                settings[key] = given[key]
            elif SETTINGS[key].default is None:  # so only the other row gave it
                settings.pop(key, None)
        return settings

    def shared_form(self, key: str) -> str | None:
        owner, _, name = key.partition(".")
        if not name or owner in CALLABLES:
            return None
        return f"method.{name}" if declaration(key) is METHOD else name

    def metric(self, settings: Settings) -> str:
        return "loss" if self.metric_label == "loss" else SCORES[model_of(settings).task]

    def first_judged_epoch(self, settings: Settings) -> int:
        milestones = settings.get("milestones") or [max(1, settings["epochs"] // 2)]
        return int(milestones[0]) + 1

    def test_set(self, settings: Settings, code: UserCode) -> tuple[str, int]:
        from ..data.overlap import shared_images

        return open_data(settings, code).test.fingerprint, shared_images(settings, code)

    def runs_user_code(self, settings: Settings) -> bool:
        return bool(own_callables(settings))

    def libraries(self, settings: Settings) -> set[str]:
        return {"timm"} if is_timm(settings["model"]) else set()

    def prepare(self, settings: Settings, code: UserCode, *, download: bool) -> None:
        from ..training.prepare import prepare

        prepare(settings, code, download=download)

    def preloaded(self, code: UserCode) -> list[str]:
        ours = ("layers", "training.loop", "training.measuring", "training.speed")
        modules = [f"bandsweep.trainers.{name}" for name in ours]
        return [*super().preloaded(code), *modules, *sorted(code.wanted)]

    def minds_hardware(self, has_gpu: bool) -> bool:
        return True

    def hardware(self, code: UserCode, has_gpu: bool) -> Hardware:
        from ..training.device import best_precision, device, device_name

        if has_gpu or device().type == "cuda":
            require_gpu()
        return Hardware(best_precision(), device_name())

    def train(self, order: Order, code: UserCode, tell: Tell) -> None:
        from ..training.loop import train
        from ..training.measuring import measure

        require_content(order.settings, code, order.split, order.content)
        for record in train(
            order.settings,
            seed=order.seed,
            split=order.split,
            code=code,
            checkpoint=order.checkpoint,
            weights_file=order.weights_file,
            measure=partial(measure, names=order.measures) if order.split == "test" else None,
        ):
            tell(numbers(record))


def require_content(settings: Settings, code: UserCode, split: str, there: Settings) -> None:
    """Refuse to work on other data or code than the driver found `there`."""
    here = identity(settings, code, split)
    if differing := [key for key in {**here, **there} if here.get(key) != there.get(key)]:
        raise InputError(
            f"the worker on {socket.gethostname()} differs from the driver in "
            f"{', '.join(differing)}; give both the same data, weights and bandsweep release"
        )
