"""What is checked or made ready once, before Ray starts, rather than failing in every run."""

import inspect

from ..studies.space import canonical
from ..studies.study import Study
from ..trainers.errors import InputError, SettingError
from ..trainers.prepare import prepare
from ..trainers.resolve import SWITCHES

# What `prepare` looks at, beside the arguments of a user's callables.
_MATTER = (
    *SWITCHES,
    *("data_dir", "image_size", "years", "train_size", "validation_fraction"),
    *("weights", "width", "stem", "stages", "placement", "channels_last"),
)


def preflight(study: Study, *, download: bool = True) -> None:
    _check_factories(study)
    if study.options.trainer:
        _check_trainer(study, study.options.trainer)
        return
    seen = set()
    for row in study.rows:
        for settings in map(row.settings, row.probes()):
            key = canonical({k: v for k, v in settings.items() if k in _MATTER or "." in k})
            if key not in seen:
                seen.add(key)
                try:
                    prepare(settings, study.code, download=download)
                except SettingError as error:
                    raise row.blame(error) from None


def _check_factories(study: Study) -> None:
    for key in ("sampler", "pruner"):
        if ":" in (spec := getattr(study.options, key) or ""):
            from .sampling import from_factory, quiet

            with study.entries[key].blamed(key), quiet(spec):
                from_factory(study.code, spec, key, 0)


def _check_trainer(study: Study, trainer: str) -> None:
    with study.entries["trainer"].blamed("trainer"):
        try:
            inspect.signature(study.code.load(trainer)).bind({}, seed=0, split="test")
        except TypeError:
            raise InputError(f"{trainer} must accept (settings, *, seed, split)") from None
