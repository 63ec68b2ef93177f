"""The peer of study.py and scheduling.py: Ray Tune's OptunaSearch, as its tutorials write it.

`careful` reuses actors and keeps the data as tensors in memory, augmented in batches.
"""

import json
import math
import sys
from functools import partial
from pathlib import Path

import optuna
import ray
from ray import tune
from ray.tune.search.optuna import OptunaSearch


def start():
    ray.init(include_dashboard=False, runtime_env={"env_vars": {"PYTHONPATH": sys.path[0]}})


def grid_search(trainable, grid, careful, sampler=None):
    """One Optuna grid, on SQLite. Returns each trial's config and last accuracy."""
    search = OptunaSearch(
        {key: optuna.distributions.CategoricalDistribution(v) for key, v in grid.items()},
        sampler=sampler or optuna.samplers.GridSampler(grid),
        storage=optuna.storages.RDBStorage("sqlite:///optuna.db"),
        study_name="-".join(grid),
        metric="accuracy",
        mode="max",
    )
    count = math.prod(map(len, grid.values()))
    # GridSampler stops the study after its last trial, which raises outside `optimize`.
    optuna.Study.stop = lambda self: None
    tuner = tune.Tuner(
        trainable,
        tune_config=tune.TuneConfig(
            search_alg=search,
            num_samples=count,
            reuse_actors=careful,
            max_concurrent_trials=int(ray.cluster_resources()["CPU"]),
        ),
        run_config=tune.RunConfig(storage_path=str(Path("ray_results").absolute()), verbose=0),
    )
    results = tuner.fit()
    with Path("seconds.txt").open("a") as file:
        print(sum(result.metrics["time_total_s"] for result in results), file=file)
    return [(result.config, result.metrics["accuracy"]) for result in results]


def main():
    import stock_training  # as a script would, it imports torch before it starts Ray

    spec, careful = json.loads(sys.argv[1]), sys.argv[2] == "careful"
    start()
    data = stock_training.read(Path(spec["folder"]), as_tensors=True) if careful else None
    train = partial(stock_training.train, spec=spec)
    trainable = tune.with_parameters(lambda config, data: train(config, data), data=data)
    methods = list(spec["arms"])
    tried = grid_search(trainable, {"method": methods[1:], "p": spec["p"]}, careful)
    spec["winners"] = {
        method: max((score, c["p"]) for c, score in tried if c["method"] == method)[1]
        for method in methods[1:]
    }
    confirmed = grid_search(trainable, {"method": methods, "seed": spec["seeds"]}, careful)
    scores = [score for _, score in confirmed]
    Path("scores.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    main()
