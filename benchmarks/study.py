"""One study on real CIFAR images, run by the stock stack, by a careful use of it, and by bandsweep.

Usage: python benchmarks/study.py FOLDER [--width 16] [--train-size 2000] [--epochs 4] ...

FOLDER holds CIFAR-10 as train.parquet and test.parquet, with rows that cycle through the classes.
A stock Ray head queries cloud metadata addresses, so run this where it has loopback only.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from measure import measure
from pyarrow import parquet

import bandsweep

HERE = Path(__file__).resolve().parent
ARMS = {  # where the paper puts them in ResNet-18 on CIFAR-10
    "none": {},
    "swd1d": {"stages": 3, "placement": "after_conv"},
    "swd2d": {"stages": 3, "placement": "before_conv"},
    "sfd1d": {"stages": 4, "placement": "after_conv", "eta": 0.1},
    "sfd2d": {"stages": 4, "placement": "before_conv", "eta": 0.2},
}
WAYS = ["stock", "careful", "bandsweep", "float32"]


def run_stock(spec, folder, way):
    cost = measure([sys.executable, HERE / "stock_study.py", json.dumps(spec), way], folder)
    inside = sum(map(float, (folder / "seconds.txt").read_text().split()))
    return cost, inside, json.loads((folder / "scores.json").read_text())


def run_ours(spec, folder, way):
    base = {key: spec[key] for key in ("width", "epochs", "milestones")}
    base |= {"dataset": "parquet", "data_dir": spec["folder"]}
    base |= {"precision": "float32"} if way == "float32" else {}
    arms = {method: {"method": method, **arm} for method, arm in ARMS.items()}
    study = {"base": base, "arms": arms, "search": {"p": spec["p"]}, "seeds": len(spec["seeds"])}
    folder.mkdir()
    (folder / "study.yaml").write_text(json.dumps(study))
    command = [sys.executable, "-m", "bandsweep.cli", "run", "study.yaml", "--db", "runs.db"]
    cost = measure(command, folder, BANDSWEEP_CACHE=str(folder / "cache"))
    runs = bandsweep.table("study", "runs", folder / "runs.db")
    return cost, runs["seconds"].sum(), runs.query("phase == 'confirm'")["score"].tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sizes = {"width": 16, "train-size": 2000, "test-size": 500, "epochs": 4, "seeds": 2}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--p", type=float, nargs="+", default=[0.1, 0.2])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    spec = vars(parser.parse_args())
    print(spec)
    with tempfile.TemporaryDirectory() as temporary:
        scratch, epochs = Path(temporary), spec["epochs"]
        (scratch / "data").mkdir()
        for name in ("train", "test"):
            rows = parquet.read_table(spec["folder"] / f"{name}.parquet")[: spec[f"{name}_size"]]
            parquet.write_table(rows, scratch / "data" / f"{name}.parquet")
        drops = sorted({epochs // 2, 3 * epochs // 4} - {0})
        spec |= {"folder": str(scratch / "data"), "arms": ARMS, "milestones": drops}
        spec["seeds"] = list(range(spec["seeds"]))
        seconds = {}
        for way in spec["ways"]:
            cost, inside, scores = (run_stock if way in WAYS[:2] else run_ours)(
                spec, scratch / way, way
            )
            seconds[way] = cost.seconds
            print(
                f"{way:10} {cost.seconds:6.1f} s  {cost.all_gb:.2f} GB  "
                f"{inside / cost.seconds:.2f} runs at a time  test accuracy "
                f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f}",
                flush=True,
            )
    for way in seconds.keys() - {"bandsweep"} if "bandsweep" in seconds else ():
        print(f"{way} / bandsweep: {seconds[way] / seconds['bandsweep']:.2f}")


if __name__ == "__main__":
    main()
