"""Renewing the Tuner and killing frozen workers, on a real embedded Ray."""

import os
import subprocess
import sys
from collections import Counter

import pytest
from lab import TRAINER, wait_until
from raycluster import is_actor

# The first run lasts until the last has ended.
ONE_LONG_RUN = """
quick = train
def train(settings, *, seed, split):
    while seed == 0 and not (HERE / "last").exists():
        time.sleep(0.05)
    yield from quick(settings, seed=seed, split=split)
    if seed == 11:
        (HERE / "last").touch()
"""
# The second run stops its worker, once.
FREEZING = """
import signal
quick = train
def train(settings, *, seed, split):
    while not (HERE / "worker").exists():
        note("wait", settings, seed, split)
        time.sleep(0.1)
    if seed == 1 and not (HERE / "frozen").exists():
        (HERE / "frozen").touch()
        time.sleep(settings["delay"])
        os.kill(int((HERE / "worker").read_text()), signal.SIGSTOP)
        time.sleep(1e6)
    yield from quick(settings, seed=seed, split=split)
"""


def run_with_short_lived_tuners(lab, patience):
    """Twelve runs on two workers. Return how many workers there were in all."""
    lab.write("seeds: 12\nbase: {sleep: 0.05}\narms: {a: {}}")
    script = (
        "from bandsweep.cli.main import main\n"
        "from bandsweep.search.scheduling import cluster\n"
        "with cluster.connected(None):\n"
        "    from bandsweep.search.scheduling import dispatcher\n"
        f"    dispatcher._TRIALS_PER_TUNER, dispatcher._DRAIN_PATIENCE = 5, {patience}\n"
        "    main(['run', 'study.yaml', '--parallel', '2'])\n"
    )
    command = [sys.executable, "-P", "-c", script]
    subprocess.run(command, cwd=lab.folder, env=os.environ | lab.env, check=True, timeout=180)
    assert list(Counter(line["run"] for line in lab.log()).values()) == [1] * 12
    return len({line["host"] for line in lab.log()})


def test_a_new_tuner_takes_over_and_no_run_is_cut_short(lab):
    assert run_with_short_lived_tuners(lab, patience=100) > 2


def test_a_long_run_puts_the_new_tuner_off_and_the_idle_worker_is_kept(lab):
    (lab.folder / "quick.py").write_text(TRAINER + ONE_LONG_RUN)
    assert run_with_short_lived_tuners(lab, patience=0.2) == 2


@pytest.mark.parametrize(
    "delay", [1.5, pytest.param(0, marks=pytest.mark.slow)], ids=["later", "before its first word"]
)
def test_a_frozen_worker_is_killed_and_its_run_is_tried_again(lab, delay):
    (lab.folder / "quick.py").write_text(TRAINER + FREEZING)
    study = lab.write(f"hang_seconds: 3\nseeds: 3\nbase: {{delay: {delay}}}\narms: {{a: {{}}}}")
    driver = lab.start("run", study, "--parallel", "1")
    wait_until(lambda: lab.log("wait"))
    (worker,) = filter(is_actor, lab.processes())
    (lab.folder / "worker").write_text(str(worker.pid))
    driver.wait(120)
    lab.finish(driver)
    assert len(lab.log("end")) == 3
    assert not worker.is_running()
