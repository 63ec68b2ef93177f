"""From the settings that were given to all the settings of a run, and to its identity."""

from pathlib import Path
from typing import Any

from ..cache import Files, remembered
from ..data import DATASETS, open_data
from ..data.normalisation import is_named_as_kept, recorded
from ..data.parts import Data, streams
from ..data.voc import is_export
from ..declarations.known import (
    METHODS,
    MODELS,
    RECIPES,
    SMALL_IMAGE,
    Settings,
    arguments,
    detects,
    meets_narrow_fault,
)
from ..declarations.wavelets import check_bands
from ..errors import InputError, SettingError
from ..plugins.usercode import UserCode, is_callable_name
from .settings import NAMES, PLUGINS

# Raise this whenever a change moves seeded results, so that stored runs are not reused.
TRAINING_VERSION = 1

SWITCHES = ("method", "model", "dataset", "recipe", "optimizer", "schedule", "crop")

_NO_EFFECT_ON_RESULTS = ("data_dir", "recipe", "loader_workers", "checkpoint_seconds")


class _Run(dict[str, Any]):
    """The settings taken so far. A given one that nothing takes is thereby dropped."""

    def __init__(self, given: Settings) -> None:
        self.given = given

    def take(self, key: str, default: Any) -> Any:
        self[key] = self.given.get(key, default)
        return self[key]

    def take_given(self, *keys: str) -> None:
        self.update({key: self.given[key] for key in keys if key in self.given})


def resolve(given: Settings, code: UserCode) -> dict[str, Any]:
    """Fill in defaults, drop what does nothing, and refuse what does not go together."""
    run = _Run(given)
    run.take("dataset", "digits")
    usual = {"voc": "faster_rcnn", "imagenet": "resnet50"}
    run.take("model", usual.get(run["dataset"], "resnet18"))
    run.take("method", "none")
    for owner in PLUGINS:
        if is_callable_name(run[owner]):
            try:
                code.digest(run[owner])
            except InputError as error:
                raise SettingError(owner, str(error)) from None
            run.take_given(*(f"{owner}.{name}" for name in arguments(given, owner)))
    data = _data(run, code)
    recipe = _recipe(run, data)
    _model(run, code)
    _method(run)
    _optimisation(run, recipe)
    _input(run, recipe, data)
    _normalisation(run, code)
    ordered = {name: run.pop(name) for name in NAMES if name in run}
    return ordered | dict(sorted(run.items()))


def _data(run: _Run, code: UserCode) -> Data:
    if detects(run) and run["dataset"] != "voc":
        raise SettingError("model", f"faster_rcnn needs dataset voc, not {run['dataset']}")
    if run["dataset"] == "voc":
        if not detects(run):
            raise SettingError("model", f"voc is for faster_rcnn alone, not {run['model']}")
        if not is_export(Path(run.given.get("data_dir", ""))):
            run.take("years", [2007, 2012])
    if run["dataset"] != "digits":
        run.take_given("data_dir")
    run.take_given("train_size")
    run.take("validation_fraction", 0.1)
    data = open_data(run, code)
    if run.get("train_size", 0) > len(data.train):
        raise SettingError(
            "train_size",
            f"expected at most {len(data.train)}, the number of training images, "
            f"not {run['train_size']}",
        )
    return data


def _recipe(run: _Run, data: Data) -> Settings:
    model, dataset = MODELS.get(run["model"]), DATASETS.get(run["dataset"])
    name = run.given.get("recipe") or (model and model.recipe) or (dataset and dataset.recipe)
    if not name:
        small = (run.given.get("image_size") or data.size) <= SMALL_IMAGE
        name = "cifar10" if small else "imagenet"
    if (name == "voc") != detects(run):
        accepted = [other for other in RECIPES if (other == "voc") == detects(run)]
        raise SettingError("recipe", f"{run['model']} takes {', '.join(accepted)}, not {name}")
    run["recipe"] = name

    smallest = model.smallest_image if model else 4
    size = run.given.get("image_size") or RECIPES[name].get("image_size")
    if not size:
        size = max(smallest, data.size if data.size <= SMALL_IMAGE else 32)
    if size < smallest:
        raise SettingError("image_size", f"{run['model']} needs at least {smallest}, not {size}")
    run["image_size"] = size
    return RECIPES[name]


def _model(run: _Run, code: UserCode) -> None:
    name, model = run["model"], MODELS.get(run["model"])
    if model:
        run.take("width", model.width)
    weights = run.take("weights", "imagenet" if detects(run) else "none")
    if name.startswith("resnet") and model:
        small = run["image_size"] <= SMALL_IMAGE and weights != "imagenet"
        run.take("stem", "cifar" if small else "imagenet")
    if detects(run):  # freezing random weights would only keep them random
        run.take("frozen_stages", int(weights != "none"))
        run.take("frozen_bn", weights != "none")

    if weights == "imagenet":
        if not (model and model.pretrained):
            raise SettingError("weights", f"{name} has no imagenet weights; give none or a file")
        for key, needed in (("width", model.width), ("stem", "imagenet")):
            if run.get(key, needed) != needed:
                raise SettingError(
                    key,
                    f"the imagenet weights need {needed}, not {run[key]}; "
                    "set weights to none for a random start",
                )
    elif weights != "none":
        _weights_file(weights, code)


def _weights_file(name: str, code: UserCode) -> Files:
    def find() -> Files:
        path = Path(name)
        if not path.is_file():
            raise SettingError("weights", f"expected none, imagenet or a file; {path} is no file")
        return Files([("weights", path)])

    return remembered(code, ("weights", name), find)


def _method(run: _Run) -> None:
    if run["method"] == "none":
        return
    method, small = METHODS.get(run["method"]), run["image_size"] <= SMALL_IMAGE
    _stages(run)
    run.take("placement", "after_conv" if method and method.dims == 1 and small else "before_conv")
    if not method:
        return
    for key, default in method.defaults.items():
        run.take(key, default)
    if "block_size" in run:
        run.take("block_size", 3 if small else 7)
    if "bands" in run:
        try:
            run["bands"] = list(check_bands(run["bands"], method.dims, run["levels"]))
        except ValueError as error:
            raise SettingError("bands", f"for {run['method']}, {error}") from None


def _stages(run: _Run) -> None:
    name, model = run["model"], MODELS.get(run["model"])
    if not model:
        if not run.take("stages", None):
            raise SettingError("stages", f"name the submodules of {name} that get the method")
    else:
        count = len(model.stages)
        for stage in run.take("stages", [model.default_stage]):
            if stage not in range(1, count + 1):
                raise SettingError("stages", f"{name} has stages 1 to {count}, not {stage!r}")


def _optimisation(run: _Run, recipe: Settings) -> None:
    for key in ("epochs", "batch_size", "optimizer", "weight_decay", "schedule", "warmup_steps"):
        run.take(key, recipe[key])
    if run["batch_size"] < 2 and run["model"] in MODELS and not detects(run):
        raise SettingError("batch_size", "batch normalisation needs at least 2, not 1")
    # SGD's rate would wreck Adam, and the reverse.
    usual = RECIPES["cifar10" if run["optimizer"] == "sgd" else "lenet"]
    same_family = (run["optimizer"] == "sgd") == (recipe["optimizer"] == "sgd")
    run.take("lr", (recipe if same_family else usual)["lr"])
    if run["optimizer"] == "sgd":
        run.take("momentum", recipe["momentum"])
    if run["schedule"] == "step":
        epochs = run["epochs"]
        scaled = [int(epoch * epochs / recipe["epochs"] + 0.5) for epoch in recipe["milestones"]]
        milestones = run.take("milestones", [epoch for epoch in scaled if 0 < epoch < epochs])
        if milestones and milestones[-1] >= epochs:
            raise SettingError("milestones", f"expected epochs below {epochs}, not {milestones}")
        run.take("lr_drop", recipe["lr_drop"])
    run.take("precision", "auto")
    if not detects(run):  # its shapes change with every batch
        run.take("compile", False)
    # Many hand-written models call `view` on a feature map, which channels-last breaks.
    run.take("channels_last", run["model"] in MODELS)
    run.take("checkpoint_seconds", 60.0)


def _input(run: _Run, recipe: Settings, data: Data) -> None:
    size = run["image_size"]
    run.take("flip", recipe["flip"] and run["dataset"] != "digits")
    if detects(run):
        if run.take("max_size", round(size * 1000 / 600)) < size:
            raise SettingError("max_size", f"expected at least {size}, not {run['max_size']}")
    else:
        if run.take("crop", recipe["crop"]) == "pad":
            run.take("crop_padding", min(4, round(size / 8)))
    if streams(run, data):
        run.take("loader_workers", 4)


def _normalisation(run: _Run, code: UserCode) -> None:
    file = None if run["weights"] in ("none", "imagenet") else Path(run["weights"])
    if file and remembered(code, ("statistics", file), lambda: recorded(file)):
        run.take("normalize", "weights")
    elif run.given.get("normalize") == "weights":
        raise SettingError(
            "normalize",
            "only a file from keep_weights records its normalisation, "
            f"and weights is {run['weights']}; give data, imagenet or none",
        )
    elif file and is_named_as_kept(file):
        if not run.take("normalize", None):
            raise SettingError(
                "weights",
                f"{file} does not record its normalisation, so set normalize to that of the run "
                f"{file.stem}: data, imagenet or none",
            )
    elif not detects(run):
        photos = run["recipe"] == "imagenet" or run["weights"] != "none"
        run.take("normalize", "imagenet" if photos else "data")
    if detects(run) and run.get("normalize") == "data":
        raise SettingError("normalize", "faster_rcnn takes imagenet, weights or none, not data")


def identity(settings: Settings, code: UserCode, split: str | None = None) -> dict[str, Any]:
    """All that decides a run's result, besides its seed and split.

    With `split`, what only the other split uses is left out: a search run then owes nothing to
    the test set, and a confirming run nothing to `validation_fraction`.
    """
    result = {key: value for key, value in settings.items() if key not in _NO_EFFECT_ON_RESULTS}
    data = open_data(settings, code)
    result["train_data"] = data.train.fingerprint
    if split != "validation":
        result["test_data"] = data.test.fingerprint
    if split == "test":
        del result["validation_fraction"]
    if settings["weights"] not in ("none", "imagenet"):
        result["weights"] = _weights_file(settings["weights"], code).fingerprint
    for owner in PLUGINS:
        if is_callable_name(settings[owner]):
            result[f"{owner}_source"] = code.digest(settings[owner])
    if meets_narrow_fault(settings):
        result["narrow_guard"] = True  # a stored run from before it may have had wrong gradients
    return result | {"training_version": TRAINING_VERSION}


def metric_name(settings: Settings) -> str:
    return "map" if detects(settings) else "accuracy"


def first_drop(settings: Settings) -> int:
    """The number of epochs before the learning rate first drops; half the run if it never does."""
    milestones = settings.get("milestones")
    return int(milestones[0] if milestones else max(1, settings["epochs"] // 2))
