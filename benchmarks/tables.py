"""Time and memory of `table`, `status` and the overview page on 10,000 runs of 200 epochs.

python benchmarks/tables.py [DATABASE]

The database is filled with invented scores unless it exists. Exits 1 if a target is missed.
"""

import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

import psutil

EPOCHS, REPEATS = 200, 5
COMMAND_SECONDS, PAGE_SECONDS, MEGABYTES = 2, 1, 500
BANDSWEEP = [sys.executable, "-m", "bandsweep.cli"]
STUDY = f"""
name: big
base: {{dataset: digits, epochs: {EPOCHS}}}
across: {{model: [resnet18, resnet34, resnet50, vgg16], width: [32, 64]}}
arms:
  baseline: {{}}
  1D-SWD: {{method: swd1d, search: {{wavelet: [haar, db2, db3]}}}}
  2D-SWD: {{method: swd2d, search: {{wavelet: [haar, db2, db3]}}}}
  1D-SFD: {{method: sfd1d, search: {{eta: [0, 0.1, 0.2, 0.3, 0.4]}}}}
  2D-SFD: {{method: sfd2d, search: {{eta: [0, 0.1, 0.2, 0.3, 0.4]}}}}
search:
  p: {{low: 0.05, high: 0.5, step: 0.05}}
  stages: [1, 2, 3, 4]
  placement: [before_conv, after_conv]
sampler: grid
"""


def fill(db):
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from simulate import simulate

    noise = random.Random(0).gauss

    def objective(settings, seed, split):
        return [94 - 40 / epoch + noise(0, 0.2) for epoch in range(1, EPOCHS + 1)]

    # Optuna's copy of the runs is left out: nothing measured here reads it.
    record = simulate(STUDY, db, objective, mirror=False)
    print(f"stored {sum(len(row.runs) for row in record.rows):,} runs of {EPOCHS} epochs")


def finish(process):
    """Waits for the process to end. Gives its processor seconds and its peak megabytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    size = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, size / 1e6


def command(db, words):
    samples = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        process = subprocess.Popen([*BANDSWEEP, *words, "--db", db], stdout=subprocess.DEVNULL)
        cpu, megabytes = finish(process)
        samples.append((time.perf_counter() - start, cpu, megabytes))
        assert process.returncode == 0, words
    return samples


def page(db, path):
    words = [*BANDSWEEP, "dashboard", "--port", "0", "--db", db]
    server = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
    watched, samples = psutil.Process(server.pid), []
    try:
        (url,) = [word for word in server.stderr.readline().split() if word.startswith("http")]
        for _ in range(REPEATS):
            start, cpu = time.perf_counter(), sum(watched.cpu_times()[:2])
            build_opener(ProxyHandler({})).open(url + path).read()
            samples.append((time.perf_counter() - start, sum(watched.cpu_times()[:2]) - cpu))
    finally:
        server.terminate()
    _, megabytes = finish(server)
    return [(*sample, megabytes) for sample in samples]


def show(what, samples, limit):
    """Medians. On a busy machine the wall time exceeds the processor time."""
    wall, cpu, megabytes = zip(*samples, strict=True)
    met = median(wall) < limit and max(megabytes) < MEGABYTES
    times = f"{median(wall):.2f} s ({min(wall):.2f} to {max(wall):.2f}), CPU {median(cpu):.2f} s"
    print(f"{what:<30} {times}, {max(megabytes):.0f} MB  {'ok' if met else 'MISSED'}", flush=True)
    return met


def main(db):
    if not Path(db).exists():
        # In another process, since a child's peak memory starts from its parent's.
        filler = multiprocessing.Process(target=fill, args=[db])
        filler.start()
        filler.join()
    commands = [f"table big {kind}" for kind in ("results", "hyperparameters", "positions", "runs")]
    commands += ["table big runs --format csv", "status big"]
    met = [show(each, command(db, each.split()), COMMAND_SECONDS) for each in commands]
    met += [show(f"GET /{to}", page(db, to), PAGE_SECONDS) for to in ("", "overview?study=big")]
    return 0 if all(met) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(sys.argv[1] if sys.argv[1:] else f"{folder}/big.db"))
