"""A user's folder with a quick trainer, and the real `bandsweep` command run in it."""

import io
import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import pandas as pd
import psutil

TRAINER = """
import json, os, random, time
from pathlib import Path

HERE = Path(__file__).parent


def note(event, settings, seed, split):
    line = dict(event=event, run=json.dumps([settings, seed, split], sort_keys=True),
                pid=os.getpid(), host=os.getppid(), time=time.time(),
                gpus=os.environ.get("CUDA_VISIBLE_DEVICES"),
                threads=os.environ.get("OMP_NUM_THREADS"), home=os.environ.get("HOME"))
    with open(os.environ.get("LAB_LOG") or HERE / "log", "a") as log:
        log.write(json.dumps(line) + "\\n")


def train(settings, *, seed, split):
    note("start", settings, seed, split)
    fault = None if (HERE / "mended").exists() else settings.get("fault")
    for epoch in range(1, settings.get("epochs", 2) + 1):
        time.sleep(settings.get("sleep", 0))
        if os.environ.get("CUDA_VISIBLE_DEVICES") == settings.get("bad_card", "none"):
            raise RuntimeError("this card is broken")
        if fault == "raise":
            raise ValueError(f"broken at seed {seed}")
        if fault == "memory":
            bytearray(2**60)
        if fault == "disk":
            Path("/dev/full").write_text("x")
        if fault == "die":
            os.kill(os.getpid(), 9)
        if fault == "hang":
            time.sleep(1e6)
        while fault == "slow" and epoch == 1 and time.thread_time() < 5:
            pass
        noise = random.Random(f"{settings.get('x')} {seed} {split}").gauss(0, 0.01)
        score = epoch - (settings.get("x", 0) - 3) ** 2 + noise
        name = "other" if fault == "omit" else "accuracy"
        yield {name: float("nan") if fault == "nan" else score}
    note("end", settings, seed, split)
"""


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


class Lab:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        self.env = {"LAB": uuid.uuid4().hex}  # marks every process that descends from ours
        (folder / "quick.py").write_text(TRAINER)

    def write(self, body, name="study"):
        (self.folder / f"{name}.yaml").write_text(f"trainer: quick:train\n{body}")
        return f"{name}.yaml"

    def start(self, *arguments):
        out, err = (self.folder / f"{kind}{len(self.started)}.txt" for kind in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "bandsweep.cli", *arguments],
                cwd=self.folder,
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        process.files = out, err
        self.started.append(process)
        return process

    def finish(self, process, code=0):
        process.wait(600)
        process.out, process.err = (file.read_text() for file in process.files)
        assert process.returncode == code, process.err
        assert "Traceback" not in process.err
        return process

    def run(self, *arguments, code=0):
        return self.finish(self.start(*arguments), code)

    def table(self, name, kind, *arguments, code=0):
        text = self.run("table", name, kind, "--format", "csv", *arguments, code=code).out
        return pd.read_csv(io.StringIO(text))

    def log(self, event="start"):
        path = self.folder / "log"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [line for line in map(json.loads, lines) if line["event"] == event]

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("LAB") == self.env["LAB"]:
                    found.append(process)
        return found

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
