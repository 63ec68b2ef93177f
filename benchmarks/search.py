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

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from simulate import simulate

from bandsweep.studies.database import Database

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


def regret(db, surface, noise, sampler, name):
    truth = dict(zip(POINTS, surface, strict=True))

    def objective(settings, seed, split):
        point = tuple(settings[key] for key in AXES)
        return [truth[point] + random.Random(f"{name} {point} {seed}").gauss(0, noise)]

    text = (
        f"name: {name} {sampler}\ntrainer: json:loads\nseeds: 1\nsampler: {sampler}\n"
        f"budget: {SAMPLERS[sampler]}\narms: {{a: {{surface: {name} {sampler}, search: {AXES}}}}}"
    )
    row = simulate(text, db, objective, slots=2, mirror=False).rows[0]
    assert len(row.search) == SAMPLERS[sampler]
    return surface.max() - truth[tuple(row.winner[key] for key in AXES)]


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
            surfaces = [make(rng) for _ in range(options.surfaces)]
            for sampler, budget in SAMPLERS.items():
                names = (f"{kind} {options.seed} {number}" for number in itertools.count())
                found = [regret(db, each, noise, sampler, next(names)) for each in surfaces]
                error = np.std(found, ddof=1) / np.sqrt(len(found))
                print(
                    f"{kind:10} {sampler:7}{budget:4} runs: {np.mean(found):.3f} ± {error:.3f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
