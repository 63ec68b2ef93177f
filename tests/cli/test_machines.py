"""Machines as users have them. GPUs and Macs are declared to a real Ray, and are not there."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from lab import wait_until

from bandsweep.search.scheduling.health import Effort, Watchdog
from bandsweep.studies.storage import queries, schema
from bandsweep.studies.storage.database import Database

TINY = "base: {width: 16, model: lenet, epochs: 1, train_size: 100}\nseeds: 1\n"


def stored(lab):
    return queries.load(Database(lab.folder / "bandsweep.db"), "study")


def most_at_once(lab):
    """The cards of the runs that were under way at the busiest moment."""
    ends = {line["run"]: line["time"] for line in lab.log("end")}
    moments = (
        [s["gpus"] for s in lab.log() if s["time"] <= start["time"] < ends.get(s["run"], 0)]
        for start in lab.log()
    )
    return Counter(max(moments, key=len))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="CPU affinity is absent")
def test_only_the_allowed_cores_are_used_and_at_a_normal_priority(lab):
    study, cores = lab.write("base: {sleep: 0.3}\narms: {a: {}}"), os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        driver = lab.start("run", study)
    finally:
        os.sched_setaffinity(0, cores)
    worker = wait_until(lab.log)[0]["host"]
    assert os.getpriority(os.PRIO_PROCESS, worker) == os.getpriority(os.PRIO_PROCESS, 0)
    lab.finish(driver)
    assert stored(lab).slots == most_at_once(lab).total() == 1
    lab.env["SLURM_CPUS_ON_NODE"] = "1"
    assert "1 at a time" in lab.run("plan", study, "--set", "seeds=9").out


def test_a_mac_trains_on_its_cpu_and_precision_is_chosen_again_until_a_run_ends(lab, cluster):
    cluster.add(num_cpus=1, num_gpus=1, resources={"accelerator_type:M2-Pro": 1})
    (lab.folder / "study.yaml").write_text(TINY + "arms: {a: {}}")
    db = Database(lab.folder / "bandsweep.db", create=True)
    with db.engine.begin() as connection:  # as an attempt on other hardware would leave it
        first = {"name": "study", "source": {}, "state": "incomplete", "precision": "float16"}
        connection.execute(schema.studies.insert(), first)
    lab.run("run", "study.yaml", "--ray", cluster.address)
    (run,) = stored(lab).rows[0].confirm
    assert run.provenance["device"].startswith("CPU")
    assert run.settings["precision"] != "float16"


def test_an_unusable_gpu_gives_one_message_before_any_run(lab, cluster):
    import torch

    if torch.cuda.is_available():
        pytest.skip("this needs a GPU that is declared but absent")
    cluster.add(num_cpus=1, num_gpus=2)
    (lab.folder / "study.yaml").write_text(TINY + "arms: {a: {}}")
    said = lab.run("run", "study.yaml", "--ray", cluster.address, code=2).err
    assert said.count("cannot be used") == 1
    assert queries.study_names(Database(lab.folder / "bandsweep.db")) == []


def test_a_faulty_card_of_four_is_set_aside_and_named(lab, cluster):
    cluster.add(num_cpus=4, num_gpus=4)
    study = lab.write("base: {sleep: 0.5, bad_card: '2'}\nseeds: 8\narms: {a: {}, b: {x: 1}}")
    said = lab.run("run", study, "--ray", cluster.address).err
    assert lab.table("study", "results")["n"].tolist() == [8, 8]
    assert [line["gpus"] for line in lab.log()].count("2") == 1
    for text in (said, lab.run("status").out):
        assert text.count("was set aside") == 1
        assert "GPU 2 on" in text and "this card is broken" in text


@pytest.mark.slow
def test_a_faulty_arm_fails_and_no_card_is_blamed(lab, cluster):
    cluster.add(num_cpus=2, num_gpus=2)
    study = lab.write("seeds: 3\narms: {a: {}, b: {fault: raise}, c: {x: 1}}")
    said = lab.run("run", study, "--ray", cluster.address, code=1).err
    assert lab.table("study", "results", code=1)["failed"].tolist() == [0, 3, 0]
    assert "set aside" not in said


@pytest.mark.slow
def test_a_run_without_a_gpu_sees_none_and_six_runs_use_four_cards(lab, cluster):
    cluster.add(num_cpus=4, num_gpus=4)
    command = ("run", lab.write("seeds: 1\narms: {a: {}}"), "--ray", cluster.address)
    lab.run(*command, "--set", "gpus_per_run=0")
    assert [line["gpus"] for line in lab.log()] == [""]
    driver = lab.start(*command, "--parallel", "6", "--set", "seeds=9", "--set", "fault=hang")
    wait_until(lambda: len(lab.log()) == 7)
    assert sorted(Counter(line["gpus"] for line in lab.log()[1:]).values()) == [1, 1, 2, 2]
    driver.terminate()
    lab.finish(driver, 130)
    assert len(lab.log()) == 7


@pytest.mark.slow
def test_cards_that_join_after_a_cpu_node_take_over(lab, cluster):
    cluster.add(num_cpus=1)
    study = lab.write("seeds: 2000\nbase: {sleep: 0.1}\narms: {a: {}}")
    driver = lab.start("run", study, "--ray", cluster.address)
    wait_until(lab.log)
    cluster.add(num_cpus=2, num_gpus=2)
    wait_until(lambda: {line["gpus"] for line in lab.log()} == {"", "0", "1"})
    lab.run("stop", "study")
    lab.finish(driver, 1)


@pytest.mark.parametrize(
    "number", [pytest.param(signal.SIGTERM, marks=pytest.mark.slow), signal.SIGHUP]
)
def test_a_signal_to_the_whole_group_ends_it_and_one_file_holds_the_runs(lab, number):
    study = lab.write("seeds: 12\nbase: {sleep: 0.3}\narms: {a: {}}")
    before = signal.signal(number, signal.SIG_DFL)  # under nohup the driver would ignore it too
    driver = lab.start("run", study, "--parallel", "1")
    signal.signal(number, before)
    wait_until(lambda: len(lab.log()) >= 3)
    os.killpg(driver.pid, number)
    driver.wait(40)  # a call to a dead Ray takes 60 s
    lab.finish(driver, 130)
    wait_until(lambda: not lab.processes(), 30)
    (lab.folder / "copy.db").write_bytes((lab.folder / "bandsweep.db").read_bytes())
    finished = lab.table("study", "results", "--db", "copy.db", code=1)["n"][0]
    assert finished >= 2
    if number == signal.SIGTERM:
        assert f"Trained {12 - finished} runs" in lab.run("run", study, "--db", "copy.db").err


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="CPU affinity is absent")
def test_a_run_that_waits_for_a_core_counts_as_working():
    def spin(niceness):
        process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])
        os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
        return process

    def is_hung(process):
        effort, watchdog = Effort(process.pid), Watchdog(1, time.monotonic())
        for _ in range(10):
            time.sleep(0.25)
            watchdog.hear(time.monotonic(), epochs=0, cpu_seconds=effort.seconds(), is_paced=True)
        return watchdog.verdict(time.monotonic()) is not None

    rival, run = spin(os.getpriority(os.PRIO_PROCESS, 0)), spin(19)
    try:
        assert not is_hung(run)
        run.send_signal(signal.SIGSTOP)
        assert is_hung(run)
    finally:
        for process in (rival, run):
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_ttm_is_measured_again_on_another_device_and_nothing_is_trained(lab):
    import torch

    if torch.backends.cpu.get_cpu_capability() == "DEFAULT":
        pytest.skip("vector instructions are absent")
    arms = "gpus_per_run: 0\narms: {a: {}, b: {method: dropout2d}}"
    (lab.folder / "study.yaml").write_text(TINY + arms)
    lab.run("run", "study.yaml")
    before = stored(lab).rows[1]
    lab.env["ATEN_CPU_CAPABILITY"] = "default"
    assert "Nothing to train" in lab.run("run", "study.yaml").err
    after = stored(lab).rows[1]
    assert after.confirm == before.confirm
    assert after.timing.device.endswith("DEFAULT)")
    assert after.timing.id != before.timing.id


def test_runs_under_another_library_version_give_no_verdict_until_retrained(lab):
    site = lab.folder / "site-packages"

    def install(version):
        (site / "lib-0.dist-info").mkdir(parents=True, exist_ok=True)
        (site / "lib-0.dist-info/METADATA").write_text(f"Name: lib\nVersion: {version}\n")
        (site / "lib-0.dist-info/top_level.txt").write_text("lib")
        (site / "lib.py").write_text(f"GAIN = {version}")

    lab.env["PYTHONPATH"] = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    (lab.folder / "quick.py").write_text(
        "import random, lib\ndef train(settings, *, seed, split):\n"
        "    yield {'accuracy': lib.GAIN + random.Random(f'{settings}{seed}').gauss(0, 0.1)}"
    )
    install(1)
    lab.run("run", lab.write("arms: {a: {}}", "first"))
    first = lab.table("first", "results")
    install(20)
    study = lab.write("arms: {a: {}, placebo: {x: 1}}")
    said = " ".join(lab.run("run", study).out.split())
    assert "under lib 20 and the reference under lib 1; run --retrain-older" in said
    assert lab.table("study", "results")[["p_value", "ci_low"]].isna().all(axis=None)
    assert lab.table("study", "runs")["versions"].str.endswith("lib 1").sum() == 5

    assert "Trained 5 runs" in lab.run("run", study, "--retrain-older").err
    assert "Nothing to train" in lab.run("run", study).err
    results = lab.table("study", "results")
    assert abs(results["delta"][1]) < 1 and results["p_value"][1] > 0
    assert lab.table("first", "results").equals(first)
