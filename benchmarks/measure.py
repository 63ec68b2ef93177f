"""Running a command while watching its time and memory."""

import os
import subprocess
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass
class Cost:
    started: float
    seconds: float
    all_gb: float  # peak proportional set size of the command and its children
    driver_gb: float  # peak resident size of the command itself


def _family_bytes(mark):
    total = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("BENCHMARK") == mark:
                total += process.memory_full_info().pss
    return total


def measure(command, folder, **env):
    folder.mkdir(exist_ok=True)
    started, peak, own = time.time(), 0, 0
    env["BENCHMARK"] = mark = uuid.uuid4().hex  # a fork server is no child of its worker
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=os.environ | env, stdout=output, stderr=output
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                driver = psutil.Process(process.pid)
                own = max(own, driver.memory_info().rss)
            peak = max(peak, _family_bytes(mark))
            with suppress(subprocess.TimeoutExpired):
                process.wait(3)
    if process.returncode:
        raise SystemExit((folder / "output.txt").read_text()[-3000:])
    return Cost(started, time.time() - started, peak / 1e9, own / 1e9)
