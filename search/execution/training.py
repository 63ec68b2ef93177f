"""Calling the trainer, whether ours, a user's function or a command, and hearing its epochs."""

import inspect
import json
import socket
import sys
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any

from ...studies.records.run import Metrics
from ...studies.records.winner import missing_metric
from ...trainers.config.resolve import identity
from ...trainers.errors import InputError
from ...trainers.plugins import logged
from ...trainers.plugins.usercode import UserCode
from .job import Job, require_gpu
from .script import run_script

MAX_EPOCHS = 100_000

Tell = Callable[[Metrics], None]


def train(job: Job, code: UserCode, tell: Tell) -> None:
    """`tell` gets each epoch's numbers, with None for one that is not finite."""
    if not job.options.program:
        for record in _ours(job, code):
            tell(logged.numbers(record))
        return
    epochs = _Epochs(job, tell)
    if job.options.command:
        run_script(job, epochs.name, epochs.hear)
    else:
        _call(job, code, epochs)
    if not epochs.count:
        raise InputError(missing_metric(epochs.name, epochs.pending))


class _Epochs:
    """What a user's program reports. Numbers that come without the metric join the next epoch."""

    def __init__(self, job: Job, tell: Tell) -> None:
        self._job, self._tell = job, tell
        self.name = job.options.metric_names.get(job.run.split, job.run.metric)
        self.pending: Metrics = {}
        self.count = 0

    def hear(self, record: Mapping[Any, Any]) -> None:
        self.pending |= logged.numbers(record)
        if self.name not in self.pending:
            return
        metrics, self.pending = self.pending, {}
        if self._job.run.split == "validation":  # a search shows nothing of the test set
            metrics.pop(self._job.options.metric_names.get("test", ""), None)
        metrics[self._job.run.metric] = metrics[self.name]
        for each in [metrics] if self.count else [*self._before(metrics), metrics]:
            self.count += 1
            if self.count > MAX_EPOCHS:
                raise InputError(f"{self.name} came more than the limit of {MAX_EPOCHS:,} times")
            if self._job.is_stored:
                with self._job.journal.open("a") as journal:
                    print(json.dumps(each), file=journal)
            self._tell(each)

    def _before(self, first: Metrics) -> list[Metrics]:
        """The epochs of an earlier attempt, if the program goes on from a checkpoint of its own."""
        journal, now = self._job.journal, _epoch_number(first)
        if not journal.exists():
            return []
        earlier = [json.loads(line) for line in journal.read_text().split("\n")[:-1]]
        journal.unlink()
        return [each for each in earlier if _epoch_number(each) < now]


def _epoch_number(metrics: Metrics) -> float:
    number = metrics.get("epoch", metrics.get("Epoch"))
    return float("nan") if number is None else number


def _call(job: Job, code: UserCode, epochs: _Epochs) -> None:
    assert job.options.trainer
    function = code.load(job.options.trainer)
    if job.needs_gpu and "torch" in sys.modules:
        require_gpu()
    given: dict[str, Any] = {"seed": job.run.seed, "split": job.run.split}
    if "out" in inspect.signature(function).parameters:
        job.out.mkdir(parents=True, exist_ok=True)
        given["out"] = job.out
    logged.listen(epochs.hear)
    try:
        result = function(deepcopy(job.run.content["settings"]), **given)
        if isinstance(result, Mapping):
            epochs.hear(result)
            return
        if epochs.count or result is None:  # it has called `log`
            return
        for record in result if isinstance(result, Iterable) else [result]:
            if not isinstance(record, Mapping):
                raise InputError(
                    f"{job.options.trainer} must yield a dict for each epoch, as in "
                    f"`yield {{{epochs.name!r}: 91.2}}`; got {type(record).__name__}"
                )
            epochs.hear(record)
            if epochs.pending and not job.options.metric_names:
                raise InputError(missing_metric(epochs.name, epochs.pending))
    except SystemExit as leaving:
        if leaving.code:
            raise


def _ours(job: Job, code: UserCode) -> Iterable[Mapping[str, float]]:
    if job.run.reference:
        from ...trainers.training.speed import step_ratio

        return [{"ttm": step_ratio(job.run.settings, job.run.reference, code)}]
    from ...trainers.training.loop import train as our_train

    _require_same_data(job, code)
    return our_train(
        job.run.settings,
        seed=job.run.seed,
        split=job.run.split,
        code=code,
        checkpoint=job.checkpoint,
        weights_file=job.weights_file,
    )


def _require_same_data(job: Job, code: UserCode) -> None:
    here, there = identity(job.run.settings, code, job.run.split), job.run.content
    if differing := [key for key in here | there if here.get(key) != there.get(key)]:
        raise InputError(
            f"the worker on {socket.gethostname()} differs from the driver in "
            f"{', '.join(differing)}; give both the same data, weights and bandsweep release"
        )
