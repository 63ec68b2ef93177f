"""Asking the workers what they have, before any run: their device and their libraries."""

from typing import Any, NamedTuple

from ...studies.spec.study import Study
from ...trainers.errors import InputError
from ...trainers.kinds.trainer import Hardware, Trainer
from ...trainers.plugins.usercode import UserCode
from ..execution.libraries import versions
from .cluster import settle_in
from .resources import Pool

_PATIENCE_SECONDS = 60  # for a second opinion, from cards that others may be using


class Survey(NamedTuple):
    versions: dict[str, str]
    hardware: Hardware


def survey(study: Study, pool: Pool) -> Survey:
    """Of a worker that can be given a run. If no GPU is usable, that is the one error."""
    import ray

    def ask(gpus: float) -> Any:
        remote: Any = ray.remote(_Surveyor)
        actors.append(remote.options(num_cpus=0 if gpus else 0.01, num_gpus=gpus).remote())
        return actors[-1].look.remote(study.trainer, study.code, gpus > 0)

    actors: list[Any] = []
    try:
        found = first = ray.get(ask(min(pool.share.gpus, 1)))
        if isinstance(first, str):  # each actor keeps its card, so the next one gets another
            waiting = [ask(1) for _ in range(pool.card_count - 1)]
            while waiting and isinstance(found, str):
                ready, waiting = ray.wait(waiting, timeout=_PATIENCE_SECONDS)
                if not ready:
                    break
                found = ray.get(ready[0])
    except ray.exceptions.RayError as error:
        raise InputError(f"a worker failed before its first run: {error}") from None
    finally:
        for actor in actors:
            ray.kill(actor)
    if not isinstance(found, Survey):
        raise InputError(first)
    return found


class _Surveyor:
    def look(self, trainer: Trainer, code: UserCode, has_gpu: bool) -> Survey | str:
        settle_in(has_gpu=has_gpu)
        try:
            return Survey(versions(trainer, code, code.wanted), trainer.hardware(code, has_gpu))
        except InputError as error:
            return str(error)
