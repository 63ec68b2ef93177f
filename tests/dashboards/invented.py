"""Studies with invented scores, built without a database."""

import random
from dataclasses import replace
from itertools import count

from bandsweep.dashboards import KINDS
from bandsweep.studies.records import space as spaces
from bandsweep.studies.records.stored import RowRecord, RunRecord, Source, StudyRecord, TimingRecord
from bandsweep.studies.spec.designs import rows_of
from bandsweep.trainers.config.recipes import RECIPES
from bandsweep.trainers.kinds import BuiltIn, Function

KINDS_OF_ARMS = [kind for kind in KINDS if kind not in ("overall", "components", "curves")]
_ids = count()


def run(phase, settings, seed, result, point=None):
    """`result` is a score, or the name of a state that has none."""
    state, score = (result, None) if isinstance(result, str) else ("done", result)
    return RunRecord(
        id=f"r{next(_ids):08x}{'0' * 15}",
        phase=phase,
        point=point or {},
        settings=settings,
        seed=seed,
        state=state,
        score=score,
        epochs_done=3 * (state == "done"),
        seconds=1.5,
        error="Traceback\nRuntimeError: <boom>" if state == "failed" else None,
        provenance={"device": "Test CPU", "host": "here", "versions": {"torch": "2.14"}},
        started_at=None,
        finished_at=None,
    )


def row(arm, scores, *, space=None, objective=None, ttm=None, ours=False, **fields):
    """`scores` are the confirming runs'; `objective(point)` scores a grid over `space`."""
    across, ablate = fields.setdefault("across", {}), fields.setdefault("ablate", {})
    settings = fields.pop("settings", {}) | across | ablate
    points = (
        list(spaces.grid(space)) if space and "points" not in fields else fields.pop("points", [])
    )
    search = [run("search", settings | p, 1_000_000, objective(p), p) for p in points]
    values = {
        "arm": arm,
        "title": ", ".join(
            [arm, *(f"{k}={spaces.label(v)}" for k, v in (across | ablate).items())]
        ),
        "is_reference": False,
        "space": space or {},
        "settings": settings,
        "trainer": BuiltIn() if ours else Function("mine:train"),
        "metric": "accuracy",
        "direction": "maximize",
        "sampler": "grid",
        "pruner": None,
        "search_runs": len(search),
        "seeds": len(scores),
        "settled": True,
        "search": search,
    } | fields
    ranked = RowRecord(**values | {"winner": None}).standings()
    winner = values.setdefault("winner", ranked[0].point if ranked else {})
    confirm = [run("confirm", settings | winner, i, s, winner) for i, s in enumerate(scores)]
    timing = TimingRecord("r0", "done", ttm, "Test CPU", None) if ttm else None
    return RowRecord(**values, confirm=confirm, timing=timing)


def study(*rows, name="toy"):
    """The first row at each `across` combination is the reference."""
    seen, marked = [], []
    for each in rows:
        marked.append(replace(each, is_reference=each.across not in seen))
        seen.append(each.across)
    return StudyRecord(
        name, "done", None, 1, Source("name: toy\n", "toy.yaml", ".", [], "."), marked
    )


def designed(names, score, design="factorial", seeds=4, name="toy"):
    """`score(components, seed)` is a confirming run's result."""
    rows = [
        row(
            arm,
            [score(on, seed) for seed in range(seeds)],
            design=design,
            components={n: n in on for n in names},
        )
        for arm, on in rows_of(design, names)
    ]
    return study(*rows, name=name)


def paper(datasets=("cifar10", "cifar100"), models=("resnet18", "resnet50"), name="paper"):
    """In the shape of the paper's Table I, with its searches behind it."""
    noise = random.Random(0).gauss
    rates, stages = [0.1, 0.2, 0.3, 0.4], [[2], [3], [4], [3, 4]]
    rows = []
    for dataset in datasets:
        for model in models:
            level = 94.0 if dataset == "cifar10" else 76.5
            base = {k: list(v) if isinstance(v, tuple) else v for k, v in RECIPES[dataset].items()}
            base |= {"width": 64, "validation_fraction": 0.1}
            shared = {"across": {"dataset": dataset, "model": model}, "ours": True}

            def objective(point, level=level):
                misses = abs(point["p"] - 0.2) + abs(point.get("eta", 0.1) - 0.1)
                misses += 0.2 * (point.get("stages", [4]) != [4])
                return level - 3 * misses + noise(0, 0.03)

            def seeds(gain, level=level):
                return [level + gain + noise(0, 0.15) for _ in range(5)]

            sfd = base | {"method": "sfd1d", "stages": [4], "placement": "after_conv"}
            swd = base | {"method": "swd1d", "bands": ["L1", "L2", "L3"], "wavelet": "db3"}
            sfd_space = {"p": rates, "eta": [0.0, 0.1, 0.2, 0.3]}
            swd_space = {"p": rates, "stages": stages, "placement": ["before_conv", "after_conv"]}
            rows.append(row("baseline", seeds(0), settings=base | {"method": "none"}, **shared))
            shared["objective"] = objective
            rows.append(
                row("1D-SFD", seeds(0.15), settings=sfd, space=sfd_space, ttm=1.15, **shared)
            )
            rows.append(
                row("1D-SWD", seeds(0.6), settings=swd, space=swd_space, ttm=1.04, **shared)
            )
    return study(*rows, name=name)
