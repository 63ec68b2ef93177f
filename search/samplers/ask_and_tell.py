"""Optuna's ask and tell: choosing a row's next setting, and stopping its weak runs early."""

import inspect
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from statistics import fmean
from typing import Any, cast

import numpy as np
import optuna
from optuna import pruners, samplers
from optuna.trial import Trial, TrialState

from ...studies.records import space
from ...studies.records.run import Run
from ...studies.records.space import Point
from ...studies.records.winner import Outcome, Standing, sign
from ...studies.spec.row import Row
from ...trainers.errors import InputError
from ...trainers.plugins.logged import Metrics
from ...trainers.plugins.usercode import UserCode
from .axes import Axes, Params
from .surrogate import MAX_RESULTS, AutoSampler, Cube, predict


class Sampler:
    """Never chooses a point twice. `past` is how many were chosen before a resume."""

    def __init__(self, row: Row, past: int) -> None:
        self._row, self._axes = row, Axes(row.space)
        self._cube = Cube(self._axes.distributions)
        self._rng = np.random.default_rng(past)
        name = row.options.sampler
        # A model gives the same answer if asked again. Others may just be replaying a sequence.
        self._asks = 1 if name in ("auto", "gp") else 4 if name == "tpe" else past + 20
        self._tried: set[str] = set()
        self.started = 0  # how many points
        self.untold: dict[int, Trial] = {}  # those whose results it has not heard, by number
        self._offered: tuple[Point, Trial] | None = None
        with quiet(name):
            sampler = self._build(name, seed=past)
            self._study = optuna.create_study(direction=row.options.direction, sampler=sampler)

    def propose(self) -> Point | None:
        """An untried point, or None if there is none."""
        with quiet(self._row.options.sampler):
            for _ in range(self._asks):
                trial = self._study.ask(self._axes.distributions)
                point = self._axes.point(trial.params)
                if self._is_new(point):
                    self._offered = point, trial
                    return point
                self._study.tell(trial, state=TrialState.FAIL)
        return next(filter(self._is_new, self._nearest_first(trial.params)), None)

    def start(self, point: Point) -> None:
        """Note that `point` is being tried, whoever chose it."""
        offered, trial = self._offered or (None, None)
        self._offered = None
        with quiet(self._row.options.sampler):
            if trial is None or offered != point:
                if trial is not None:
                    self._study.tell(trial, state=TrialState.FAIL)
                self._study.enqueue_trial(self._axes.params(point))
                trial = self._study.ask(self._axes.distributions)
        self.untold[self.started] = trial
        self.started += 1
        self._tried.add(self._row.search_run(point, 0).id)

    def tell(self, number: int, outcomes: list[Outcome]) -> None:
        trial = self.untold.pop(number)
        states = {each.state for each in outcomes}
        scores = [each.score for each in outcomes if each.score is not None]
        with quiet(self._row.options.sampler):
            if "diverged" in states:
                self._study.tell(trial, -sign(self._row.options.direction) * math.inf)
            elif "pruned" in states:
                self._study.tell(trial, state=TrialState.PRUNED)
            elif scores:
                self._study.tell(trial, fmean(scores))
            else:
                self._study.tell(trial, state=TrialState.FAIL)

    def _is_new(self, point: Point) -> bool:
        return self._row.search_run(point, 0).id not in self._tried

    def _nearest_first(self, params: Params) -> Iterator[Point]:
        near = self._cube.draw(self._rng, 600)
        gaps = self._cube.gaps(self._cube.encode([params]), self._cube.encode(near))
        order = gaps[0].sum(axis=-1).argsort(kind="stable")
        rest = space.grid(self._row.space) if space.size(self._row.space) < 1e7 else ()
        return chain((self._axes.point(near[index]) for index in order), rest)

    def _build(self, name: str, seed: int) -> samplers.BaseSampler:
        match name:
            case "auto":
                return AutoSampler(self._axes.distributions, seed)
            case "random":
                return samplers.RandomSampler(seed=seed)
            case "qmc":  # one sequence, however often the search is resumed
                return samplers.QMCSampler(scramble=True, seed=0, warn_independent_sampling=False)
            case "tpe":
                return samplers.TPESampler(seed=seed, constant_liar=True)
            case "gp":
                return samplers.GPSampler(seed=seed)
        return cast(samplers.BaseSampler, from_factory(self._row.code, name, "sampler", seed))


class Pruner:
    def __init__(self, row: Row, name: str) -> None:
        self._row, self._name = row, name
        self._live: dict[str, tuple[Trial, Iterator[int]]] = {}
        self._grace(row.search_run(row.first_point, 0))  # raises now if it cannot be known
        built_in = {
            "median": pruners.MedianPruner(n_startup_trials=3),
            "percentile": pruners.PercentilePruner(75, n_startup_trials=3),  # the worst quarter
            "halving": pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=2),
        }
        with quiet(name):
            pruner = built_in.get(name) or from_factory(row.code, name, "pruner", 0)
            self._study = optuna.create_study(direction=row.options.direction, pruner=pruner)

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


def finalists(row: Row, standings: list[Standing], places: int) -> list[Point]:
    """The leaders, judged with their neighbours' results too, since one run each is noisy."""
    sound = [each for each in standings if not each.diverged][:MAX_RESULTS]
    if len(sound) < 2:
        return []
    axes = Axes(row.space)
    cube = Cube(axes.distributions)
    known = cube.encode([axes.params(each.point) for each in sound])
    gains = np.array([sign(row.options.direction) * fmean(each.scores) for each in sound])
    smoothed, _ = predict(cube, known, gains, known)
    chosen = (-smoothed).round(9).argsort(kind="stable")[:places].tolist()
    if 0 not in chosen:  # the best score so far must be beaten on new seeds, not by a model
        chosen[-1] = 0
    return [sound[index].point for index in chosen]


def from_factory(code: UserCode, spec: str, role: str, seed: int) -> Any:
    kind = samplers.BaseSampler if role == "sampler" else pruners.BasePruner
    factory = code.load(spec)
    made = factory(seed=seed) if "seed" in inspect.signature(factory).parameters else factory()
    if not isinstance(made, kind):
        raise InputError(f"{spec} must return an Optuna {kind.__name__}, not {type(made).__name__}")
    return made


@contextmanager
def quiet(name: str) -> Iterator[None]:
    """Hide Optuna's chatter. A fault in a user's sampler or pruner is bad input."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        if ":" not in name or isinstance(error, InputError):
            raise
        raise InputError(f"{name} failed: {type(error).__name__}: {error}") from error
    finally:
        optuna.logging.set_verbosity(level)
