"""A user's `module:callable`: a layer or, with `placement: step`, an object with our hooks."""

from dataclasses import replace
from typing import Any

from ..declarations.setting import arguments
from ..errors import SettingError
from ..lazily import nn
from ..plugins.usercode import as_module, call
from .layer_method import PLACEMENT, STAGES, LayerMethod

_HOOKS = ("on_model", "on_batch", "on_loss")


class OwnMethod(LayerMethod):
    settings = (
        replace(STAGES, applies=lambda run: run["placement"] != "step"),
        replace(PLACEMENT, check=None),
    )

    def layer(self) -> Any:
        spec = self.values["method"]
        layer = call(self.code, "method", spec, **arguments(self.values, "method"))
        if hooks := [name for name in _HOOKS if hasattr(layer, name)]:
            raise SettingError("method", f"{spec} has {hooks[0]}, so it needs `placement: step`")
        return as_module(layer, "method", spec)

    def on_model(self, model: Any) -> None:
        if self.values["placement"] != "step":
            super().on_model(model)
            return
        spec = self.values["method"]
        theirs = call(self.code, "method", spec, **arguments(self.values, "method"))
        hooks = {name: getattr(theirs, name) for name in _HOOKS if hasattr(theirs, name)}
        if not hooks:
            raise SettingError("placement", f"for `step`, {spec} needs one of {', '.join(_HOOKS)}")
        if isinstance(theirs, nn.Module):
            self.module = theirs
        vars(self).update(hooks)  # in place of ours
        if "on_model" in hooks:
            theirs.on_model(model)
