"""What is checked or made ready once, before Ray starts, rather than failing in every run."""

import inspect
import shutil

from ..studies.records.space import canonical
from ..studies.spec.command import search_path, words
from ..studies.spec.study import Study
from ..trainers.config.resolve import SWITCHES
from ..trainers.errors import InputError, SettingError
from ..trainers.training.prepare import prepare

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
    if study.options.command:
        _check_command(study, study.options.command)
    if study.options.program:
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
            from .samplers.sampling import from_factory, quiet

            with study.entries[key].blamed(key), quiet(spec):
                from_factory(study.code, spec, key, 0)


def _check_trainer(study: Study, trainer: str) -> None:
    with study.entries["trainer"].blamed("trainer"):
        try:
            signature = inspect.signature(study.code.load(trainer))
            signature.bind(
                {}, seed=0, split="test", **dict.fromkeys({"out"} & {*signature.parameters})
            )
        except TypeError:
            raise InputError(f"{trainer} must accept (settings, *, seed, split)") from None


def _check_command(study: Study, command: str) -> None:
    program, *rest = words(command)
    script = [word for word in rest[:1] if word.endswith((".py", ".sh")) and "{" not in word]
    root = study.code.root
    with study.entries["command"].blamed("command"):
        found = shutil.which(root / program if "/" in program else program, path=search_path())
        if not found and "{" not in program:
            raise InputError(
                f"there is no program {program} that may be run. A script in {root} is started as "
                "in `python train.py`, `sh train.sh` or `./train.sh`"
            )
        if script and not (root / script[0]).is_file():
            raise InputError(f"there is no {script[0]} in {root}")
