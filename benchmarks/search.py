"""How good a setting does each sampler find? Regret on invented surfaces, through the real planner.

Usage: OMP_NUM_THREADS=1 python benchmarks/search.py [--surfaces 100] [--seed 2027]

The space is the paper's for SFD: 5 p × 5 eta × 4 stages. Regret is the true score of the best
setting less that of the winner. Two runs are in flight at a time.
"""

import argparse
import itertools
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from simulate import simulate

from bandsweep.studies.storage.database import Database

AXES = {"p": [0.1, 0.2, 0.3, 0.4, 0.5], "eta": [0, 0.1, 0.2, 0.3, 0.4], "stages": [1, 2, 3, 4]}
POINTS = list(itertools.product(*AXES.values()))
UNIT = np.array(list(itertools.product(*(np.linspace(0, 1, len(v)) for v in AXES.values()))))
SAMPLERS = {"grid": 100, "auto": 25, "tpe": 25, "random": 25}


def smooth(rng):
    """One peak, steeper on one side of each axis, whose p moves with the stage, and a slow wave."""
    offset = UNIT - rng.uniform(0, 1, 3)
    offset[:, 0] += rng.normal(0, 0.3) * offset[:, 2]
    steepness = np.where(offset > 0, *rng.uniform(0.4, 2.5, (2, 3)))
    wave = np.sin(UNIT @ rng.normal(0, 2, 3) + rng.uniform(0, 7))
    return 0.15 * wave - (steepness * np.abs(offset) ** rng.uniform(1.5, 2.5)).sum(axis=1)


def rough(rng):
    return smooth(rng) + rng.normal(0, 0.3, len(UNIT))


KINDS = {"smooth": (smooth, 0.3), "rough": (rough, 0.3), "low noise": (smooth, 0.05)}


def regrets(db, surface, noise, name):
    truth = dict(zip(POINTS, surface, strict=True))

    def true_score(settings):
        return truth[tuple(settings[key] for key in AXES)]

    def objective(settings, seed, split=None):
        luck = random.Random(f"{name} {[float(settings[key]) for key in AXES]} {seed}")
        return [true_score(settings) + luck.gauss(0, noise)]

    rows = {}
    for sampler, budget in SAMPLERS.items():
        text = (
            f"name: {name} {sampler}\ntrainer: json:loads\nseeds: 1\nsampler: {sampler}\n"
            f"budget: {budget}\narms: {{a: {{surface: {name} {sampler}, search: {AXES}}}}}"
        )
        rows[sampler] = simulate(text, db, objective, slots=2, mirror=False).rows[0]
        assert len(rows[sampler].search) == budget
    winners = {f"{sampler}, {len(row.search)} runs": row.winner for sampler, row in rows.items()}
    # A simpler rival: TPE's first 19 runs, then two more seeds for each of its best three.
    leaders = sorted(rows["tpe"].search[:19], key=lambda run: -run.score)[:3]
    totals = [sum(objective(run.point, run.seed + n)[0] for n in range(3)) for run in leaders]
    winners["tpe and run-off, 25 runs"] = leaders[np.argmax(totals)].point
    return {label: surface.max() - true_score(point) for label, point in winners.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surfaces", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        db = Database(Path(folder, "search.db"), create=True)
        for kind in options.kinds:
            make, noise = KINDS[kind]
            rng = np.random.default_rng(options.seed)
            found = pd.DataFrame(
                regrets(db, make(rng), noise, f"{kind} {options.seed} {number}")
                for number in range(options.surfaces)
            )
            print(f"\n{kind}:\n{found.agg(['mean', 'sem']).T.round(3)}", flush=True)


if __name__ == "__main__":
    main()
