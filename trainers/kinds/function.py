"""A study's `trainer`: a function of the user's, called in the run's process."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from ..declarations.setting import Settings
from ..errors import InputError, missing_metric
from ..plugins import logged
from ..plugins.usercode import UserCode
from .program import Epochs, Program, nested
from .trainer import Hardware, Order, require_gpu

_BUILT_ON_TORCH = {"torch", "torchvision", "timm", "lightning", "pytorch_lightning"}


class Function(Program):
    def content(self, settings: Settings, code: UserCode, split: str) -> dict[str, Any]:
        found = {"trainer": [self.name, code.digest(self.name)], "settings": nested(settings)}
        if self.metric_names:  # it decides which reports are epochs
            found["metric"] = [self.metric_names[split], self.metric_label]
        return found

    def check(self, code: UserCode) -> None:
        try:
            signature = inspect.signature(code.load(self.name))
            out = {"out": None} if "out" in signature.parameters else {}
            signature.bind({}, seed=0, split="test", **out)
        except TypeError:
            raise InputError(f"{self.name} must accept (settings, *, seed, split)") from None

    def preloaded(self, code: UserCode) -> list[str]:
        modules = super().preloaded(code)
        if code.libraries() & _BUILT_ON_TORCH:
            modules += ["torch", "torch._dynamo"]  # which the first optimiser would load
        return modules

    def minds_hardware(self, has_gpu: bool) -> bool:
        return has_gpu and "torch" in sys.modules  # `check` has imported the function

    def hardware(self, code: UserCode, has_gpu: bool) -> Hardware:
        if has_gpu:
            code.load(self.name)
            if "torch" in sys.modules:
                require_gpu()
        return Hardware()

    def _start(self, order: Order, code: UserCode, epochs: Epochs) -> None:
        function = code.load(self.name)
        self.hardware(code, order.needs_gpu)  # or it might train on the CPU unnoticed
        given: dict[str, Any] = {"seed": order.seed, "split": order.split}
        if "out" in inspect.signature(function).parameters:
            order.out.mkdir(parents=True, exist_ok=True)
            given["out"] = order.out
        logged.listen(epochs.hear)
        try:
            result = function(deepcopy(order.content["settings"]), **given)
            if isinstance(result, Mapping):
                epochs.hear(result)
                return
            if epochs.count or result is None:  # it has called `log`
                return
            for record in result if isinstance(result, Iterable) else [result]:
                if not isinstance(record, Mapping):
                    raise InputError(
                        f"{self.name} must yield a dict for each epoch, as in "
                        f"`yield {{{epochs.name!r}: 91.2}}`; got {type(record).__name__}"
                    )
                epochs.hear(record)
                if epochs.pending and not self.metric_names:
                    raise InputError(missing_metric(epochs.name, epochs.pending))
        except SystemExit as leaving:
            if leaving.code:
                raise
