"""What recording a run's files costs, and what a flood of output does to memory.

Usage: python benchmarks/recording.py [--files 100000] [--epochs 0 3]

With 0 epochs the trainer only reads its files, which shows the whole cost with the least noise.
"""

import argparse
import io
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from bandsweep.search.execution.job import TrainingJob
from bandsweep.search.execution.process import follow, new_host
from bandsweep.studies.records.inputs import Inputs, Project
from bandsweep.studies.spec import source
from bandsweep.studies.spec.study import load

TRAINER = """
from pathlib import Path
import numpy as np
import torch
from PIL import Image
from bandsweep.trainers.models.lenet import lenet

def train(settings, *, seed, split):
    files = sorted(Path("images").glob("*/*.jpg"))
    model = lenet({"model": "lenet", "width": 6, "image_size": 32}, 10)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    if not settings["epochs"]:
        yield {"accuracy": sum(len(file.read_bytes()) for file in files)}
    for _ in range(settings["epochs"]):
        for start in range(0, len(files), 100):
            batch = np.stack([np.asarray(Image.open(f)) for f in files[start : start + 100]])
            optimizer.zero_grad()
            model(torch.from_numpy(batch).permute(0, 3, 1, 2) / 255).square().mean().backward()
            optimizer.step()
        yield {"accuracy": 0}
"""


def study_in(folder, text):
    (folder / "study.yaml").write_text(f"{text}\nseeds: 1\narms: {{a: {{}}}}")
    return load(source.read(folder / "study.yaml"))


def run(study, host, *, is_stored=True, each=lambda: None):
    (only,) = study.rows[0].confirm_runs({})
    job = TrainingJob(study.options, study.code.root / "files", only, is_stored=is_stored)
    start, last_epoch = time.perf_counter(), 0
    for news in follow(host, job, study.code):
        each()
        last_epoch = news.seconds or last_epoch
    assert news.state == "done", news.error
    return time.perf_counter() - start, last_epoch, news


def time_files(folder, count, epochs):
    rng = np.random.default_rng(0)
    for number in range(count):
        Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype="u1")).save(
            jpeg := io.BytesIO(), "JPEG"
        )
        (folder / f"images/{number % 100}").mkdir(parents=True, exist_ok=True)
        (folder / f"images/{number % 100}/{number}.jpg").write_bytes(jpeg.getvalue())
    (folder / "reader.py").write_text(TRAINER)
    for each in epochs:
        study = study_in(folder, f"trainer: reader:train\nbase: {{epochs: {each}}}")
        with closing(new_host(study.options, study.code, 1)) as host:
            time.sleep(8)  # for its imports
            if each == epochs[0]:
                whole, training, _ = run(study, host)
                print(f"The first record, with its hashing: {whole - training:.2f} s")
            plain = run(study, host, is_stored=False)[0]
            whole, training, news = run(study, host)
        print(
            f"{each} epochs of {count:,} files: {plain:.1f} s plain, {whole:.1f} s recorded "
            f"({whole / plain - 1:+.1%}), of which {whole - training:.2f} s after the last epoch"
        )
    start = time.perf_counter()
    assert not list(Project(folder, ()).changes(Inputs.unpack(news.inputs)))
    print(
        f"Checking them: {time.perf_counter() - start:.2f} s; "
        f"stored in {len(news.inputs) / 1e6:.1f} MB"
    )


def watch_output(folder):
    script = (
        "import sys\nfor _ in range(int(sys.argv[1])): print('step loss=0.5 lr=0.1\\n' * 50_000)"
    )
    (folder / "flood.py").write_text(f"{script}\nprint('accuracy=1')")
    for megabytes in (500, 2000):
        study = study_in(folder, f"command: {sys.executable} flood.py {megabytes} {{split}}")
        with closing(new_host(study.options, study.code, 1)) as host:
            sizes, server = [0], psutil.Process(host.pid)

            def note(sizes=sizes, server=server):
                family = [psutil.Process(), server, *server.children()]
                sizes.append(sum(process.memory_info().rss for process in family))

            seconds = run(study, host, each=note)[0]
        print(f"{megabytes} MB of output: {seconds:.1f} s; {max(sizes) / 1e6:.0f} MB at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--epochs", type=int, nargs="+", default=[0, 3])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["BANDSWEEP_CACHE"] = f"{temporary}/.cache"
        watch_output(Path(temporary))
        time_files(Path(temporary), options.files, options.epochs)


if __name__ == "__main__":
    main()
