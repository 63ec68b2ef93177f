"""The channel means and deviations that do not come from a run's own images.

Kept weights record theirs in the comment of their zip archive. That leaves the file a plain
`state_dict` for `torch.load`, and a study can be checked without torch.
"""

import json
import re
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from ..declarations.setting import Settings
from .pretraining import is_timm, pretraining


class Statistics(NamedTuple):
    mean: list[float]
    deviation: list[float]


_FIXED = {
    "imagenet": Statistics([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "none": Statistics([0.0] * 3, [1.0] * 3),
}


def fixed_statistics(settings: Settings) -> Statistics:
    """For any `normalize` but `data`. A detector with no such setting takes ImageNet's."""
    name = settings.get("normalize", "imagenet")
    if name != "weights":
        return _FIXED[name]
    file = Path(settings["weights"])
    statistics = (file.is_absolute() and recorded(file)) or of_tag(settings)
    assert statistics  # `resolve` found them
    return statistics


def of_tag(settings: Settings) -> Statistics | None:
    """Those of the weights that a timm model's name stands for, if the run starts from them."""
    model, weights = settings["model"], settings["weights"]
    if is_timm(model) and (weights == "pretrained" or (weights != "none" and "." in model)):
        return Statistics(pretraining(model).mean, pretraining(model).deviation)
    return None


def record(statistics: Statistics, weights: IO[bytes]) -> None:
    with ZipFile(weights, "a") as archive:
        archive.comment = json.dumps(statistics._asdict()).encode()


def recorded(weights: Path) -> Statistics | None:
    try:
        with ZipFile(weights) as archive:
            return Statistics(**json.loads(archive.comment))
    except (OSError, BadZipFile, ValueError, TypeError):
        return None


def is_named_as_kept(weights: str) -> bool:
    return re.search(r"(^|/)r[0-9a-f]{23}\.pt$", weights) is not None
