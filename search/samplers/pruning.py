"""Stopping a row's weak search runs early, by one of Optuna's pruners."""

from collections.abc import Iterable, Iterator
from itertools import count

import optuna
from optuna.trial import Trial, TrialState

from ...studies.records.run import Run
from ...studies.spec.row import Row
from ...trainers.plugins.logged import Metrics
from .sampling import from_factory, quiet


class Pruner:
    def __init__(self, row: Row, name: str) -> None:
        self._row, self._name = row, name
        self._live: dict[str, tuple[Trial, Iterator[int]]] = {}
        self._grace(row.search_run(row.first_point, 0))
        with quiet(name):
            self._study = optuna.create_study(direction=row.options.direction, pruner=self._build())

    def should_stop(self, run: Run, epochs: Iterable[Metrics]) -> bool:
        """Hear a run's next epochs. A run is never stopped at its last one."""
        stop = False
        with quiet(self._name):
            if run.id not in self._live:
                self._live[run.id] = self._study.ask(), count(1)
            trial, counter = self._live[run.id]
            for metrics, epoch in zip(epochs, counter, strict=False):
                # Earlier epochs are withheld: Optuna's pruners judge a run by its best so far.
                if epoch >= self._grace(run) and (score := metrics[run.metric]) is not None:
                    trial.report(score, epoch - self._grace(run) + 1)
                    stop = trial.should_prune() and epoch != run.settings.get("epochs")
        return stop

    def finish(self, run: Run, score: float | None) -> None:
        if live := self._live.pop(run.id, None):
            with quiet(self._name):
                state = TrialState.FAIL if score is None else TrialState.COMPLETE
                self._study.tell(live[0], score, state=state)

    def _grace(self, run: Run) -> int:
        """The first epoch to judge."""
        return self._row.options.prune_after or self._row.trainer.first_judged_epoch(run.settings)

    def _build(self) -> optuna.pruners.BasePruner:
        pruners = optuna.pruners
        match self._name:
            case "median":
                return pruners.MedianPruner(n_startup_trials=3)
            case "percentile":  # the worst quarter only
                return pruners.PercentilePruner(75, n_startup_trials=3)
            case "halving":
                return pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=2)
        own: optuna.pruners.BasePruner = from_factory(self._row.code, self._name, "pruner", 0)
        return own
