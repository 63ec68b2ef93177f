"""The model behind `sampler: auto`: a Gaussian process for a few noisy results.

With twenty noisy points, fitted length scales are mostly luck. So the process is averaged over
many length scales and noise levels, each weighted by how well it explains the results.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from ...studies.records.winner import sign
from .axes import Params

Array = NDArray[np.float64]
Distributions = dict[str, Any]  # Optuna's, by setting

MAX_RESULTS = 100  # the cost is cubic; beyond this, TPE has enough to go on
_STARTUP = 6
_MODELS = 96


class Cube:
    """Parameters as points of the unit cube. Different categories are 1 apart."""

    def __init__(self, distributions: Distributions) -> None:
        self.distributions = distributions
        kinds = [isinstance(each, CategoricalDistribution) for each in distributions.values()]
        self._is_category = np.array(kinds)

    def encode(self, params: Sequence[Params]) -> Array:
        columns = []
        for key, each in self.distributions.items():
            column = np.array([each.to_internal_repr(one[key]) for one in params], dtype=float)
            if not isinstance(each, CategoricalDistribution):
                scale = np.log if each.log else np.asarray
                low, high = scale(each.low), scale(each.high)
                column = (scale(column) - low) / ((high - low) or 1)
            columns.append(column)
        return np.stack(columns, axis=1)

    def gaps(self, a: Array, b: Array) -> Array:
        """Squared distances along each axis: [len(a), len(b), axes]."""
        gaps = (a[:, None] - b[None]) ** 2
        return np.where(self._is_category, gaps > 0, gaps)

    def draw(self, rng: np.random.Generator, count: int) -> list[Params]:
        """Distinct random points."""
        columns = [_draw(each, rng, count) for each in self.distributions.values()]
        distinct = dict.fromkeys(zip(*columns, strict=True))
        return [dict(zip(self.distributions, values, strict=True)) for values in distinct]


def predict(cube: Cube, known: Array, gains: Array, wanted: Array) -> tuple[Array, Array]:
    """The mean and deviation at `wanted`, in units of the gains' own deviation."""
    y = _standardised(gains)
    rng = np.random.default_rng(0)
    by_axis = rng.normal(0, 0.5, (_MODELS, known.shape[1]))
    lengths = 0.9 * np.exp(by_axis + rng.normal(0, 0.3, (_MODELS, 1)))
    noise = 10 ** rng.uniform(-2.5, 0, _MODELS)

    def kernel(points: Array) -> Array:  # [models, known, points]; the 1 is the unknown mean
        distances = np.moveaxis(cube.gaps(known, points) @ lengths.T**-2, -1, 0)
        return np.asarray(1 + np.exp(-0.5 * distances))

    factor = np.linalg.cholesky(kernel(known) + noise[:, None, None] * np.eye(len(y)))
    whiten = np.linalg.inv(factor)
    z, cross = whiten @ y, whiten @ kernel(wanted)
    amplitude = (z**2).mean(axis=1) + 1e-9
    evidence = -0.5 * len(y) * np.log(amplitude) - np.log(factor.diagonal(0, 1, 2)).sum(axis=1)
    weights = np.exp(evidence - evidence.max())
    weights /= weights.sum()
    means = np.einsum("mk,mkp->mp", z, cross)
    variances = amplitude[:, None] * np.maximum(2 - (cross**2).sum(axis=1), 0)
    mean = weights @ means
    return mean, np.sqrt(weights @ (variances + (means - mean) ** 2))


class AutoSampler(BaseSampler):
    """Spreads its first points out, then takes the untried one with the best upper bound."""

    def __init__(self, distributions: Distributions, seed: int) -> None:
        self._cube = Cube(distributions)
        self._rng = np.random.default_rng(seed)
        self._tpe = TPESampler(seed=seed, multivariate=False)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        return self._cube.distributions

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: object) -> Params:
        tried = [t for t in study.get_trials(deepcopy=False) if t.number != trial.number]
        results = [t for t in tried if t.state in (TrialState.COMPLETE, TrialState.PRUNED)]
        if len(results) > MAX_RESULTS:
            return {}
        candidates = self._cube.draw(self._rng, 600)
        if not tried:
            return candidates[0]
        points = self._cube.encode(candidates)
        room = self._room(points, tried)
        if len(results) < _STARTUP:
            return candidates[(room * self._rng.random(len(room))).argmax()]
        up = sign(study.direction.name.lower())
        gains = np.array([up * t.values[0] if t.values else -np.inf for t in results])
        known = self._cube.encode([t.params for t in results])
        mean, deviation = predict(self._cube, known, gains, points)
        if running := [t for t in tried if t.state == TrialState.RUNNING]:
            deviation *= 1 - np.exp(-4 * self._room(points, running))  # their results come soon
        return candidates[np.where(room > 0, mean + deviation, -np.inf).argmax()]

    def sample_independent(self, *args: Any, **kwargs: Any) -> Any:
        return self._tpe.sample_independent(*args, **kwargs)

    def _room(self, points: Array, trials: list[FrozenTrial]) -> Array:
        """Each point's squared distance to the nearest trial."""
        others = self._cube.encode([t.params for t in trials])
        return np.asarray(self._cube.gaps(points, others).sum(axis=-1).min(axis=1).round(12))


def _standardised(gains: Array) -> Array:
    """A collapsed or diverged run counts as merely bad, or it would flatten all the rest."""
    finite = gains[np.isfinite(gains)]
    if len(finite) == 0:
        return np.zeros_like(gains)
    best, middle = finite.max(), np.median(finite)
    floor = max(middle - 4 * (best - middle), finite.min()) if best > middle else finite.min()
    clipped = np.maximum(gains, floor)
    return np.asarray((clipped - clipped.mean()) / (clipped.std() or 1))


def _draw(each: Any, rng: np.random.Generator, count: int) -> list[Any]:
    if isinstance(each, CategoricalDistribution):
        return [each.choices[index] for index in rng.integers(len(each.choices), size=count)]
    if each.log:
        values = np.exp(rng.uniform(np.log(each.low), np.log(each.high), count))
    elif each.step:
        steps = round((each.high - each.low) / each.step)
        values = each.low + each.step * rng.integers(steps + 1, size=count)
    else:
        values = rng.uniform(each.low, each.high, count)
    values = values.clip(each.low, each.high)
    whole = isinstance(each, IntDistribution)
    return [round(value) if whole else value for value in values.tolist()]
