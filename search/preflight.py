"""What is checked or made ready once, before Ray starts, rather than failing in every run."""

from ..studies.records.space import canonical
from ..studies.spec.study import Study
from ..trainers.declarations.setting import Trait
from ..trainers.errors import SettingError


def preflight(study: Study, *, download: bool = True) -> None:
    for key in ("sampler", "pruner"):
        if ":" in (spec := getattr(study.options, key) or ""):
            from .samplers.ask_and_tell import from_factory, quiet

            with study.entries[key].blamed(key), quiet(spec):
                from_factory(study.code, spec, key, 0)
    for key in ("trainer", "command"):
        if getattr(study.options, key):
            with study.entries[key].blamed(key):
                study.trainer.check(study.code)
    seen = set()
    for row in study.rows:
        for settings in map(row.settings, row.probes()):
            # A regulariser is tried once it is on, whatever its strength.
            on = [key for key, x in study.trainer.having(Trait.REGULARISES, settings).items() if x]
            if (key := canonical([study.trainer.lacking(Trait.FREE, settings), on])) not in seen:
                seen.add(key)
                try:
                    study.trainer.prepare(settings, study.code, download=download)
                except SettingError as error:
                    raise row.blame(error) from None
