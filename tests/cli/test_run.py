"""The real command on a real embedded Ray."""

import ipaddress
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from lab import wait_until
from simulate import simulate

import bandsweep
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database

GRID = """sampler: grid
seeds: 3
base: {sleep: 0.25}
arms: {a: {}, b: {search: {x: {low: 0, high: 13}}}}
"""


def runs(lab, name="study"):
    study = queries.load(Database(lab.folder / "bandsweep.db"), name)
    return [run for row in study.rows for run in row.runs]


def test_a_study_outlives_each_signal_and_trains_nothing_twice(lab):
    study, finished = lab.write(GRID), {}
    for number, code in ((signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)):
        seen = len(lab.log("end"))
        driver = lab.start("run", study)
        wait_until(lambda: len(lab.log("end")) >= seen + 3)  # noqa: B023
        # Ctrl-C reaches the whole process group.
        (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)
        lab.finish(driver, code)
        wait_until(lambda: not lab.processes(), 30)
        assert "running" not in {run.state for run in runs(lab)}
        finished |= {
            run.id: run for run in runs(lab) if run.state == "done" and run.id not in finished
        }
    assert "interrupted" in lab.run("status").out
    done = lab.run("run", study)
    assert 3 <= len(finished) < 20
    assert all(run == finished.get(run.id, run) for run in runs(lab))

    namespace = {"__file__": str(lab.folder / "undisturbed" / "quick.py")}
    (lab.folder / "undisturbed").mkdir()
    exec((lab.folder / "quick.py").read_text(), namespace)

    def objective(settings, seed, split):
        epochs = namespace["train"](settings | {"sleep": 0}, seed=seed, split=split)
        return [each["accuracy"] for each in epochs]

    simulate((lab.folder / study).read_text(), lab.folder / "other.db", objective)
    tables = [bandsweep.table("study", db=lab.folder / db) for db in ("bandsweep.db", "other.db")]
    pd.testing.assert_frame_equal(*tables)

    script = "import bandsweep, sys; print(len(bandsweep.run('study.yaml')), 'ray' in sys.modules)"
    again = subprocess.run(
        [sys.executable, "-c", script], cwd=lab.folder, capture_output=True, text=True
    )
    assert again.stdout == "2 False\n"
    assert lab.run("run", study).out == done.out


def test_faulty_runs_are_recorded_and_mended_ones_retried_one_at_a_time(lab):
    faults = "[none, raise, nan, omit, memory, disk]"
    study = lab.write(f"seeds: 2\narms: {{a: {{search: {{fault: {faults}}}}}}}")
    result = lab.run("run", study, "--parallel", "1", code=1)
    by_fault = {run.point["fault"]: run for run in runs(lab)}
    assert Counter(run.state for run in runs(lab)) == {"done": 3, "diverged": 1, "failed": 4}
    assert "quick.py" in by_fault["raise"].error
    assert by_fault["none"].provenance["versions"]["ray"]
    for text in (result.err, lab.run("status", "study").out):
        for words in ("broken at seed", "only: other", "lower batch_size", "free some space"):
            assert text.count(words) >= 1
    before = len(lab.log())
    (lab.folder / "mended").touch()
    lab.run("run", study, "--parallel", "1")
    starts, ends = lab.log()[before:], lab.log("end")[before - len(lab.log()) :]
    assert len(starts) == 4
    assert all(end["time"] <= start["time"] for end, start in zip(ends, starts[1:], strict=False))


def test_runs_that_all_fail_alike_stop_the_study_with_one_message(lab):
    study = lab.write("base: {fault: raise}\narms: {a: {search: {x: {low: 0, high: 19}}}}")
    result = lab.run("run", study, code=1)
    assert result.err.count("ValueError: broken") == 1
    assert "failed alike" in result.err
    assert len(lab.log()) <= 7


def test_the_embedded_ray_is_private_quiet_and_reuses_its_workers(lab):
    body = "pruner: median\nbudget: 20\nbase: {sleep: 0.05, epochs: 6}\n"
    study = lab.write(body + "arms: {a: {search: {x: [3, 2, 4, 9, 8, 7], y: [1, 2]}}}")
    driver = lab.start("run", study, "--parallel", "3")
    wait_until(lab.log)
    heads = [p for p in lab.processes() if p.name() in ("gcs_server", "raylet")]
    assert len(heads) == 2
    for head in heads:
        environment = head.environ()
        assert Path(environment["HOME"]).name.startswith("bsw-")
        assert (Path(environment["HOME"]) / "ray_bootstrap_config.yaml").exists()
        assert environment["RAY_AUTH_MODE"] == "token"
    for process in lab.processes():
        with suppress(psutil.NoSuchProcess):  # a run that has ended
            for connection in process.net_connections():
                for address in filter(None, (connection.laddr, connection.raddr)):
                    ip = ipaddress.ip_address(address.ip)
                    assert (getattr(ip, "ipv4_mapped", None) or ip).is_loopback, process
    assert "being run by process" in lab.run("run", study, code=2).err
    result = lab.finish(driver)
    assert all(
        line.startswith(("study: ", "Trained", "Next", "  "))
        for line in result.err.split("\n")
        if line
    )
    assert len({line["host"] for line in lab.log()}) <= 3
    assert len({line["pid"] for line in lab.log()}) == len(lab.log())
    assert {line["home"] for line in lab.log()} == {str(Path.home())}
    states = Counter((run.state, run.epochs_done) for run in runs(lab))
    assert states["pruned", 4] >= 4
    assert states.keys() <= {("pruned", 4), ("pruned", 5), ("done", 6)}
    assert not Path(environment["HOME"]).exists()


def test_two_drivers_share_a_new_database_and_their_runs(lab):
    body = "base: {sleep: 0.2}\narms: {a: {search: {x: {low: 0, high: 9}}}}"
    for driver in [lab.start("run", lab.write(body, name)) for name in ("one", "two")]:
        lab.finish(driver)
    assert len(lab.log()) == len({line["run"] for line in lab.log()}) == 15
    assert runs(lab, "one") == runs(lab, "two")


@pytest.mark.slow
def test_crashes_and_hangs_are_retried_a_few_times_and_a_slow_epoch_is_spared(lab):
    study = lab.write(
        "hang_seconds: 2\nseeds: 1\narms: {a: {}, b: {ablate: {fault: [die, hang, slow]}}}"
    )
    lab.run("run", study, code=1)
    _, died, hung, slow = runs(lab)
    assert "SIGKILL" in died.error
    assert "hung" in hung.error
    assert slow.state == "done"
    assert sorted(Counter(line["run"] for line in lab.log()).values()) == [1, 1, 4, 4]
    wait_until(lambda: not lab.processes(), 30)


def test_built_in_training_through_ray_matches_train(lab):
    pins = ["width=4", "epochs=2", "train_size=300", "method=swd1d", "stages=2"]
    (lab.folder / "s.yaml").write_text(
        "base: {width: 4, epochs: 2, train_size: 300}\nseeds: 2\nkeep_weights: true\n"
        "arms: {a: {}, b: {method: swd1d, search: {stages: [2]}}}"
    )
    lab.env["BANDSWEEP_FILES"] = ""
    result = lab.run("run", "s.yaml")
    assert "The weights of 4 runs are in" in result.err
    files = lab.folder / "bandsweep.db.files"
    assert [len(list(files.glob(f"{kind}/*"))) for kind in ("weights", "checkpoints")] == [4, 0]
    alone = lab.run("train", "--seed", "1", *(f"--set={pin}" for pin in pins))
    assert float(alone.out.splitlines()[-1]) == runs(lab, "s")[-1].score
    assert lab.table("s", "results")["ttm"].gt(0).all()
    assert "5 stored, 0 to train" in lab.run("plan", "s.yaml").out


def test_a_caller_s_own_ray_is_used_and_runs_get_its_gpus(lab):
    lab.write("gpus_per_run: 0.5\nbase: {sleep: 0.3}\nseeds: 12\narms: {a: {}}")
    script = (
        "import bandsweep, ray\n"
        "from bandsweep.search.scheduling import cluster\n"
        "from unittest.mock import patch\n"
        "init = ray.init\n"
        "declared = patch('ray.init', lambda **k: init(**k | dict(num_gpus=2, num_cpus=4)))\n"
        "with declared, cluster.connected(None):\n"
        "    assert bandsweep.run('study.yaml')['n'][0] == 12 and ray.is_initialized()\n"
    )
    subprocess.run([sys.executable, "-c", script], cwd=lab.folder, check=True)
    assert {line["gpus"] for line in lab.log()} == {"0", "1"}


def test_the_terminal_and_status_show_what_trains_and_an_edit_meanwhile_is_caught(lab):
    (lab.folder / "gain").write_text("1")
    (lab.folder / "quick.py").write_text(
        "import os\ndef train(settings, *, seed, split):\n"
        "    yield {'accuracy': int(open('gain').read()) + 0.5}\n"
        "    while not os.path.exists('go on'): pass"
    )
    study = lab.write("seeds: 1\nbase: {epochs: 3}\narms: {a: {search: {x: [7]}}}")
    driver = lab.start("run", study)
    line = r"  r\w{8} a: epoch 2/3 for \d+ s, validation accuracy 1.5, x=7\n"
    wait_until(lambda: re.search(line, driver.files[1].read_text()))
    assert re.search(line, lab.run("status").out)
    (lab.folder / "gain").write_text("2")
    (lab.folder / "go on").touch()
    assert "while it ran, gain changed" in lab.finish(driver, 1).err
    assert lab.table("study", "results", code=1)["n"].tolist() == [0]
    assert "1 stored run cannot be reused: gain changed" in lab.run("plan", study).out


def test_runs_that_share_a_checkpoint_at_once_make_no_table(lab):
    (lab.folder / "quick.py").write_text(
        "import glob, time\ndef train(settings, *, seed, split):\n"
        "    open('best.json', 'w').write(str(seed)); open(f'began{seed}', 'w')\n"
        "    while len(glob.glob('began*')) < 2: time.sleep(0.05)\n"
        "    yield {'accuracy': int(open('best.json').read() or 0)}"
    )
    study = lab.write("seeds: 2\narms: {a: {}}")
    assert "at once shared best.json" in lab.run("run", study, "--parallel=2", code=1).err
    assert lab.table("study", "results", code=1)["n"].tolist() == [0]
