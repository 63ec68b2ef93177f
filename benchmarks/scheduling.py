"""What scheduling costs: runs that do nothing, or sleep, beside a careful use of the stock stack.

Usage: python benchmarks/scheduling.py [--large 10000] [--db URL]

A stock Ray head queries cloud metadata addresses, so run this where it has loopback only.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from measure import measure

TRAINER = """
import os, time
import torch  # as any real trainer does

WORKER = os.getppid if "BANDSWEEP_FILE_LOG" in os.environ else os.getpid

def train(settings, *, seed, split):
    start = time.time()
    time.sleep(settings.get("sleep", 0))
    with open(os.environ["TIMES"], "a") as times:
        times.write(f"{start} {time.time()} {WORKER()}\\n")
    yield {"accuracy": settings["x"] + settings["y"]}
"""
STOCK = """
import json, sys
from idle import train
from ray import tune
import optuna, stock_study

def trainable(config):
    for metrics in train(config, seed=0, split="test"):
        tune.report(metrics)

stock_study.start()
# Optuna's cheapest sampler: its grid sampler slows down as trials pile up.
stock_study.grid_search(trainable, json.loads(sys.argv[1]), True, optuna.samplers.RandomSampler())
"""


def run(scratch, name, count, sleep=0, db="runs.db"):
    folder, grid = scratch / name, {"x": list(range(count // 10)), "y": list(range(10))}
    folder.mkdir()
    (folder / "idle.py").write_text(TRAINER)
    if name == "stock":
        (folder / "stock.py").write_text(STOCK)
        command = [sys.executable, "stock.py", json.dumps(grid)]
    else:
        study = {"name": name, "trainer": "idle:train", "sampler": "grid", "seeds": 1}
        study["arms"] = {"a": {"search": grid, "sleep": sleep, "nonce": str(folder)}}
        (folder / "study.yaml").write_text(json.dumps(study))
        command = [sys.executable, "-m", "bandsweep.cli", "run", "study.yaml", "--db", db]
    env = {"TIMES": str(folder / "times"), "PYTHONPATH": str(Path(__file__).resolve().parent)}
    cost = measure(command, folder, **env)
    lines = (folder / "times").read_text().splitlines()
    starts, ends, pids = zip(*(map(float, line.split()) for line in lines), strict=True)
    span = max(ends) - min(starts)
    busy = (sum(ends) - sum(starts)) / span / len(os.sched_getaffinity(0))
    print(
        f"{name:8} {len(lines):6} runs on {len(set(pids))} workers: "
        f"{len(lines) / span:6.1f} a second, {busy:4.0%} busy; "
        f"first after {min(starts) - cost.started:.1f} s, all after {cost.seconds:.1f} s; "
        f"driver {cost.driver_gb:.2f} GB"
    )
    if name != "stock":
        size = sum(path.stat().st_size for path in folder.glob("runs.db")) / len(lines)
        again = measure(command, folder, **env).seconds
        print(f"{'':8} run again in {again:.2f} s" + f"; {size / 1000:.1f} kB a run" * bool(size))
    return len(lines) / span


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--large", type=int, default=10_000, help="0 leaves it out")
    parser.add_argument("--db", help="also time this PostgreSQL database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        stock, ours = (run(scratch, name, options.runs) for name in ("stock", "empty"))
        print(f"bandsweep / careful stock: {ours / stock:.2f}")
        run(scratch, "1s", 60, sleep=1)
        if options.large:
            run(scratch, "large", options.large)
        if options.db:
            run(scratch, "postgres", options.runs, db=options.db)
        seconds = measure([sys.executable, "-m", "bandsweep.cli", "--help"], scratch).seconds
        print(f"--help: {seconds:.2f} s")


if __name__ == "__main__":
    main()
