"""Each row against its reference: the paired t-test, with Holm's correction."""

import math
from bisect import bisect_left

import pandas as pd
from scipy import special  # has the distributions of scipy.stats, and loads much faster

ALPHA = 0.05
POWER = 0.8
MOST_SEEDS = 1000

# Below this share of the scores, a difference is floating-point error: equal counts of right
# answers do not always subtract to exactly zero.
_NOISE = 1e-12


def compare(rows: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """One line of statistics for each of `rows`.

    `rows` has `comparison`, `is_reference` and perhaps `obstacle`, a reason to give no verdict.
    `runs` has `row` (a label of `rows`), `seed`, `state` and `score`.
    """
    done = runs[runs["state"] == "done"].astype({"score": float})
    scores = done.groupby("row")["score"]
    found = rows.assign(n=scores.size(), mean=scores.mean())
    found["std"] = _denoised(scores.std(), scores.mean().abs())
    for state in ("diverged", "failed"):
        found[state] = runs[runs["state"] == state].groupby("row").size()
    found = found.join(_paired(done.join(rows, on="row")))
    counts = ["n", "diverged", "failed", "pairs"]
    found[counts] = found[counts].fillna(0).astype(int)

    # The seeds that survived are no fair sample, on either side of a difference.
    unstable = found["diverged"] > 0
    unstable |= (unstable & found["is_reference"]).groupby(found["comparison"]).transform("any")
    found["unstable"] = unstable
    found["p_value"] = found["p_value"].mask(unstable)
    if "obstacle" in found:
        found.loc[found["obstacle"].astype(bool), ["p_value", "ci_low", "ci_high"]] = math.nan
    arms = found[~found["is_reference"]]
    found["p_value"] = holm(arms["p_value"], arms["comparison"])
    found["tests"] = arms.groupby("comparison")["comparison"].transform("size")
    return found


def holm(p_values: "pd.Series[float]", families: "pd.Series[int]") -> "pd.Series[float]":
    """An untested row still counts, so that a failed arm does not lower the others' p-values."""
    ordered = p_values.fillna(1).sort_values()
    remaining = ordered.groupby(families).cumcount(ascending=False) + 1
    adjusted = (ordered * remaining).groupby(families).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index).where(p_values.notna())


def seeds_needed(delta: float, spread: float, pairs: int, tests: int) -> int | None:
    """How many paired seeds would detect `delta` with POWER, at Holm's strictest level."""

    def enough(seeds: int) -> bool:
        critical = special.stdtrit(seeds - 1, 1 - ALPHA / tests / 2)
        missed = special.nctdtr(seeds - 1, abs(delta) / spread * math.sqrt(seeds), critical)
        return not missed > 1 - POWER  # NaN where the chance of a miss underflows

    seeds = bisect_left(range(MOST_SEEDS + 1), True, lo=pairs + 1, key=enough)
    return seeds if seeds <= MOST_SEEDS else None


def _paired(done: pd.DataFrame) -> pd.DataFrame:
    references = done.loc[done["is_reference"], ["comparison", "seed", "score"]]
    pairs = done[~done["is_reference"]].merge(
        references, on=["comparison", "seed"], suffixes=("", "_reference")
    )
    differences = (pairs["score"] - pairs["score_reference"]).groupby(pairs["row"])
    scale = pairs["score"].abs().groupby(pairs["row"]).max()
    n = differences.size()
    delta, spread = _denoised(differences.mean(), scale), _denoised(differences.std(), scale)
    # Scores on a small test set tie by chance, and with no spread the test would give p = 0.
    error = spread.where(spread > 0) / n**0.5
    margin = special.stdtrit(n - 1, 1 - ALPHA / 2) * error
    p_value = 2 * special.stdtr(n - 1, -(delta / error).abs())
    found = pd.DataFrame({"pairs": n, "delta": delta, "spread": spread, "p_value": p_value})
    return found.assign(ci_low=delta - margin, ci_high=delta + margin)


def _denoised(values: "pd.Series[float]", scale: "pd.Series[float]") -> "pd.Series[float]":
    return values.mask(values.abs() < _NOISE * scale, 0.0)
