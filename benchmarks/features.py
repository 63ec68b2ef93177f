"""Each model, method, data reader, sampler and table, small and large, from Python and the CLI.

Usage: OMP_NUM_THREADS=1 python benchmarks/features.py FOLDER [train] [data] [samplers] [tables]

FOLDER holds cifar10-jpeg/ and voc-sample/. Times are seconds. tables.py has the large database.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from simulate import simulate, study_of

import bandsweep
from bandsweep.dashboards import KINDS
from bandsweep.search.preflight import preflight
from bandsweep.search.single import single_study
from bandsweep.trainers.methods import METHODS
from bandsweep.trainers.models import MODELS
from bandsweep.trainers.training.loop import train as train_here


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def command(*arguments):
    line = [sys.executable, "-m", "bandsweep.cli", *arguments]
    return timed(subprocess.run, line, check=True, capture_output=True)


def show(name, *times):
    print(f"{name:32}" + "".join(f"{each:14.2f}" for each in times), flush=True)


def heading(*names):
    print(f"\n{names[0]:32}" + "".join(f"{name:>14}" for name in names[1:]))


def train(data):
    def once(pins):
        study = single_study(pins)
        list(train_here(study.rows[0].settings({}), seed=0, split="validation", code=study.code))

    heading("one epoch", "Python small", "Python large", "CLI small")
    cifar = ["dataset=parquet", f"data_dir={data}/cifar10-jpeg", "epochs=1"]
    voc = ["dataset=voc", f"data_dir={data}/voc-sample", "years=2007", "weights=none", "epochs=1"]
    cases = {name: [*cifar, f"model={name}"] for name in MODELS if name != "faster_rcnn"}
    cases |= {name: [*cifar, f"method={name}", "stages=2"] for name in METHODS}
    once([*cifar, "width=4", "train_size=20"])
    for name, pins in cases.items():
        small, large = ([*pins, "width=12", f"train_size={size}"] for size in (300, 3000))
        cli = command("train", "--split=validation", *(f"--set={pin}" for pin in small))
        show(name, timed(once, small), timed(once, large), cli)
    small, large = ([*voc, "width=12", "train_size=20", f"image_size={s}"] for s in (64, 300))
    cli = command("train", "--split=validation", *(f"--set={pin}" for pin in small))
    show("faster_rcnn", timed(once, small), timed(once, large), cli)


def data(data):
    heading("checking and decoding", "Python first", "Python again", "CLI plan")
    cases = {"digits": [], "parquet, 60,000": ["dataset=parquet", f"data_dir={data}/cifar10-jpeg"]}
    cases["voc, 71"] = ["dataset=voc", f"data_dir={data}/voc-sample", "years=2007", "weights=none"]
    rng = np.random.default_rng(0)
    for count, side in ((200, 48), (20_000, 48), (1000, 400)):
        folder = Path(f"images-{count}").absolute()
        for number in range(count):
            (folder / str(number % 5)).mkdir(parents=True, exist_ok=True)
            pixels = Image.fromarray(rng.integers(256, size=(12, 12, 3), dtype="u1"))
            pixels.resize((side, side)).save(folder / str(number % 5) / f"{number}.jpg")
        cases[f"folder, {count:,} of {side} px"] = ["dataset=folder", f"data_dir={folder}"]
    text = "arms: {a: {}}"
    Path("data.yaml").write_text(text)
    os.environ["BANDSWEEP_CACHE"] = str(Path("cold").absolute())
    for name, pins in cases.items():
        times = [timed(lambda p: preflight(study_of(text, overrides=p)), pins) for _ in range(2)]
        show(
            name, *times, command("plan", "data.yaml", "--no-timing", *(f"--set={p}" for p in pins))
        )
    show("plan cifar, counts only", command("plan", "cifar", "--no-timing"))


def samplers(data):
    def search(sampler, budget):
        space = "{a: {low: 0.0, high: 1.0}, b: {low: 1, high: 9}, c: [u, v, w]}"
        text = f"trainer: json:loads\nsampler: {sampler}\nbudget: {budget}\n"
        text += f"arms: {{a: {{search: {space}}}}}"
        simulate(text, f"{sampler}{budget}.db", lambda s, *_: [s["b"] / 9 - (s["a"] - 0.3) ** 2])

    heading("a whole search, stored", "25 runs", "150 runs")
    search("gp", 11)
    for sampler in ("random", "qmc", "tpe", "auto", "gp"):
        show(sampler, *(timed(search, sampler, budget) for budget in (25, 150)))


def tables(data):
    text = "name: s\narms: {a: {}, b: {method: swd1d}}\nsearch: {stages: [3, 4], bands: [L1, L3]}"
    simulate(text, "bandsweep.db", lambda settings, seed, split: [90 + seed % 7] * 20)
    heading("a study of 14 runs", "Python", "CLI")
    bandsweep.table("s")
    for kind in (kind for kind in KINDS if kind != "components"):
        show(kind, timed(bandsweep.table, "s", kind), command("table", "s", kind))
    show("report (CLI)", command("report", "s", "-o", "report"))


def main():
    parts = {part.__name__: part for part in (train, data, samplers, tables)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    options = parser.parse_args()
    folder = options.folder.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["BANDSWEEP_CACHE"] = scratch
        for name in options.parts or parts:
            parts[name](folder)


if __name__ == "__main__":
    main()
