"""A user's `module:callable` that makes a layer."""

from typing import Any

from ..declarations.setting import arguments
from ..plugins.usercode import build_module
from .layer_method import PLACEMENT, STAGES, LayerMethod


class OwnMethod(LayerMethod):
    settings = STAGES, PLACEMENT

    def layer(self) -> Any:
        return build_module(
            self.code, "method", self.values["method"], arguments(self.values, "method")
        )
