"""Runs as real processes, with no Ray."""

import json
import os
import random
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace

import psutil
import pytest
from click.testing import CliRunner
from lab import wait_until
from simulate import execute, study_of

import bandsweep
from bandsweep.cli.main import main
from bandsweep.search.execution import output
from bandsweep.search.execution.job import TrainingJob
from bandsweep.search.execution.process import follow, new_host
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database

ONE = "trainer: t:train\nseeds: 1\narms: {a: {}}\n"


def trainer(*lines):
    head = "import os, sys, time, bandsweep\ndef train(settings, *, seed, split, out):\n"
    return head + "".join(f"    {line}\n" for line in lines)


@pytest.fixture
def only_run(project):
    def run(*lines, keys=""):
        file = project({"t.py": trainer(*lines), "study.yaml": ONE + keys})
        (run,) = execute(file)[0].rows[0].confirm
        return queries.details(Database(file.with_name("bandsweep.db")), run.id)

    return run


def train_alone(folder, monkeypatch, *arguments):
    monkeypatch.chdir(folder)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    result = CliRunner().invoke(main, ["train", *arguments], catch_exceptions=False)
    return float(result.stdout)


UNTIDY = """
import argparse, builtins, functools, os, random, sys
import numpy as np

CONFIG = {"bonus": 0}
options = argparse.ArgumentParser().parse_args()

@functools.cache
def weights():
    return np.ones(1)

def train(settings, *, seed, split):
    CONFIG.update(settings)
    weights()[0] += settings["x"]
    left = [os.environ.get("LEFT", 0), getattr(builtins, "left", 0), sys.getrecursionlimit()]
    os.environ["LEFT"] = builtins.left = str(settings["x"])
    sys.setrecursionlimit(500 + settings["x"])
    unseeded = random.random() + np.random.rand() + len(next(iter({"a", "bb", "ccc", "dddd"})))
    score = CONFIG["bonus"] + weights()[0] + sum(map(float, left)) + len(os.listdir()) * 0
    os.chdir("/")
    settings.clear()
    yield {"accuracy": score + unseeded + os.path.exists("t.py")}
"""


def test_each_run_of_an_untidy_trainer_is_as_if_alone_in_any_order(project, monkeypatch):
    arms = {f"arm {x}": {"x": x} | ({"bonus": 5} if x % 2 else {}) for x in range(4)}
    tables = []
    for order in range(2):
        shuffled = dict(random.Random(order).sample(list(arms.items()), len(arms)))
        text = json.dumps({"trainer": "t:train", "seeds": 2, "arms": shuffled})
        file = project({"t.py": UNTIDY, "study.yaml": text}, f"order {order}")
        rows = execute(file)[0].rows
        tables.append({(row.arm, run.seed): run.score for row in rows for run in row.confirm})
    assert tables[0] == tables[1]
    for (arm, seed), score in tables[0].items():
        pins = [
            f"--set={key}={value}" for key, value in (arms[arm] | {"trainer": "t:train"}).items()
        ]
        assert train_alone(file.parent, monkeypatch, f"--seed={seed}", *pins) == score


def test_a_cached_backbone_and_a_changed_dtype_reach_no_other_run(project):
    model = """
import functools, torch
@functools.cache
def body():
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(768, 16))
def net(classes, tag):
    assert torch.get_default_dtype() == torch.float32
    built = torch.nn.Sequential(body(), torch.nn.Linear(16, classes))
    torch.set_default_dtype(torch.float64 if tag == 1 else torch.float32)
    return built
"""
    text = "base: {model: 'm:net', epochs: 1, train_size: 200}\nseeds: 1\n"
    text += "arms: {a: {model.tag: 0}, b: {model.tag: 1}, placebo: {model.tag: 2}}"
    first, _, placebo = execute(project({"m.py": model, "study.yaml": text}))[0].rows
    assert first.confirm[0].score == placebo.confirm[0].score > 0


def test_numbers_of_any_kind_are_kept_and_a_run_ends_when_it_diverges(only_run):
    found = only_run(
        "import numpy as np",
        "yield {'accuracy': np.float32(1), 'note': '7', 'list': [1, 2], 'loss': np.inf}",
        "yield {'accuracy': np.nan}",
        "yield {'accuracy': 2}",
    )
    assert found.curve == [{"accuracy": 1, "loss": None}, {"accuracy": None}]
    assert found.run.state == "diverged"


def test_a_trainer_may_call_log_on_the_main_thread_and_then_exit(only_run):
    found = only_run(
        "import signal; signal.signal(signal.SIGALRM, print)",
        "bandsweep.log({'loss': 3}); bandsweep.log({'accuracy': 1})",
        "bandsweep.log({'accuracy': 2}); sys.exit(0)",
    )
    assert (found.run.state, found.curve) == ("done", [{"loss": 3, "accuracy": 1}, {"accuracy": 2}])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("return 91.2", "must yield a dict"),
        ("bandsweep.log({'acc': 1})", "no number named 'accuracy', only: acc"),
        ("sys.exit('no data')", "SystemExit: no data"),
        ("os._exit(3)", "exited with code 3"),
        ("import ctypes; ctypes.string_at(0)", "ended by SIGSEGV"),
        ("os.kill(os.getpid(), 9)", "for memory, lower batch_size or --parallel. Tried 4 times"),
        ("while True: pass", "time_limit of 1 s"),
    ],
)
def test_a_failure_has_its_cause_and_the_end_of_the_output(only_run, line, words):
    found = only_run("print('last words', file=sys.stderr)", line, keys="time_limit: 1")
    assert found.run.state == "failed"
    assert "| last words" in found.run.error and words in found.run.error.split("\n")[-1]


@pytest.mark.parametrize("study", [ONE.replace("t:", "__main__:"), None])
def test_a_function_of_the_calling_script_is_to_be_moved_to_a_file(project, tmp_path, study):
    given = project({"study.yaml": study}) if study else {"trainer": trainer, "arms": {"a": {}}}
    with pytest.raises(bandsweep.InputError, match="Move it to a file"):
        bandsweep.run(given, db=tmp_path / "r.db")


def test_output_keeps_its_start_and_end_and_none_of_our_secrets(only_run, monkeypatch):
    secrets = {"RAY_AUTH_TOKEN": "t0ken-of-ray", "BANDSWEEP_DB": "postgresql://me:p%40ss-word@h/d"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    found = only_run(
        "print('\\x1b[31mfirst\\x1b[0m', os.environ.get('RAY_AUTH_TOKEN'), 'p@ss-word')",
        "os.system('yes middle | head -c 5000000; echo from a shell')",
        "print('10%\\r100%\\0')",
        "raise ValueError('t0ken-of-ray')",
    )
    assert found.output.startswith("first None [hidden]\nmiddle\n")
    assert found.output.endswith("from a shell\n100%\n") and "is left out" in found.output
    assert len(found.output) < output.FIRST_CHARACTERS + output.LAST_CHARACTERS + 100
    assert found.run.error.endswith("ValueError: [hidden]")


STRAYS = (
    "import subprocess",
    "strays = [subprocess.Popen(['sleep', '999'], start_new_session=new) for new in (0, 1)]",
    "orphan = subprocess.check_output('sleep 999 >/dev/null 2>&1 & echo $!', shell=True)",
    "open('pids', 'w').write(f'{os.getpid()} {strays[0].pid} {strays[1].pid} {int(orphan)} ')",
    "yield {'accuracy': 1}",
)


def survivors(file):
    found = []
    for pid in map(int, file.with_name("pids").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            found += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return found


@pytest.mark.parametrize("end", ["finishes", "is stopped"])
def test_no_process_outlives_its_run(project, end):
    file = project({"t.py": trainer(*STRAYS, f"time.sleep({999 * (end != 'finishes')})")})
    study = study_of(ONE, file.parent)
    job = TrainingJob(study.options, file.parent / "files", study.rows[0].confirm_runs({})[0])
    with closing(new_host(study.options, study.code, 1)) as host:
        with closing(follow(host, job, study.code)) as reports:
            next(n for n in reports if (n.state == "done" if end == "finishes" else n.epochs))
        assert not survivors(file)


def test_no_process_outlives_a_killed_owner(project):
    file = project({"t.py": trainer(*STRAYS, "time.sleep(999)")})
    command = [sys.executable, "-P", "-m", "bandsweep.cli", "train", "--set=trainer=t:train"]
    with subprocess.Popen(command, cwd=file.parent, stderr=subprocess.PIPE) as owner:
        assert owner.stderr.readline() == b"epoch 1: accuracy 1\n"
        assert len(survivors(file)) == 4
        owner.kill()
    wait_until(lambda: not survivors(file), 30)


def test_a_pruned_run_unwinds_and_has_a_record(project):
    code = trainer(
        "try:",
        "    for _ in range(4): yield {'accuracy': settings['x'] + int(open('gain').read())}",
        "finally:",
        "    open(f'unwound {settings[\"x\"]}', 'w').close()",
    )
    text = "trainer: t:train\nseeds: 1\npruner: median\nprune_after: 1\n"
    file = project(
        {"t.py": code, "gain": "0", "study.yaml": text + "arms: {a: {search: {x: [5, 6, 7, 1]}}}"}
    )
    assert execute(file)[0].rows[0].search[-1].state == "pruned"
    assert file.with_name("unwound 1").exists()
    assert execute(file)[1] == 0
    file.with_name("gain").write_text("10")
    assert execute(file)[1] == 5


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_run_goes_on_from_its_own_checkpoint_unless_a_file_has_changed(project, is_edited):
    code = trainer(
        "gain, saved = int(open('gain').read()), out / 'epoch'",
        "start = int(saved.read_text()) if saved.exists() else 0",
        "for epoch in range(start, 4):",
        "    if epoch == 2 and not os.path.exists('go on'): time.sleep(999)",
        "    saved.write_text(str(epoch + 1))",
        "    yield {'epoch': epoch, 'accuracy': gain, 'start': start}",
    )
    file = project({"t.py": code, "gain": "1", "study.yaml": ONE})
    execute(file, stop_when=lambda news: any(each["epoch"] == 1 for each in news.epochs))
    project({"go on": ""} | ({"gain": "2"} if is_edited else {}))
    (run,) = execute(file)[0].rows[0].confirm
    curve = queries.details(Database(file.with_name("bandsweep.db")), run.id).curve
    expected = [(2, 0)] * 4 if is_edited else [(1, 0), (1, 0), (1, 2), (1, 2)]
    assert [(each["accuracy"], each["start"]) for each in curve] == expected


def test_a_worker_whose_data_differs_says_so(tmp_path):
    study = study_of("arms: {a: {model: lenet, epochs: 1}}")
    run = study.rows[0].confirm_runs({})[0]
    run = replace(run, content=run.content | {"train_data": "the driver's"})
    with closing(new_host(study.options, study.code, 1)) as host:
        *_, last = follow(host, TrainingJob(study.options, tmp_path, run), study.code)
    assert "differs from the driver in train_data" in last.error


def test_log_outside_a_run_prints_a_line_that_a_command_s_reader_takes(capsys):
    bandsweep.log({"accuracy": 0.5, "note": "x", "cores": os.cpu_count()})
    assert json.loads(capsys.readouterr().out) == {"accuracy": 0.5, "cores": os.cpu_count()}


def test_a_returned_dict_is_an_epoch_and_the_run_winds_up_as_python_would(only_run, tmp_path):
    found = only_run(
        "import atexit, threading",
        "global file; file = open('open', 'w'); file.write('x')",
        "threading.Timer(1.6, lambda: open('thread', 'w').write('x')).start()",
        "atexit.register(lambda: open('handler', 'w').write('x'))",
        "return {'accuracy': 1}",
    )
    assert found.run.score == 1
    for name in ("open", "thread", "handler"):
        assert (tmp_path / "project" / name).read_text() == "x"
