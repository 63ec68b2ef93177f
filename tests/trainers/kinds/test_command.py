import json
import sys

import pytest
from simulate import execute, study_of

from bandsweep import InputError
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database
from bandsweep.trainers.kinds.command import arguments

BOTH = "metric: {validation: val_acc, test: test_acc}\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("command: p {seed} {split}\narms: {a: {lr: 1}}", "lr: the command never receives it"),
        (
            "command: p {seed} {split} {lr}\narms: {a: {}}",
            "lr: the command takes it, but it has no",
        ),
        ("command: p {split}\narms: {a: {}}", "never receives {seed}"),
        ("command: p {seed}\narms: {a: {}}", "nothing tells its validation score"),
        ("command: p {seed}\nmetric: {validation: acc, test: acc}\narms: {a: {}}", "two different"),
        ("command: p {seed} {split}\narms: {a: {seed: 1}}", "rename the setting"),
        ("command: p {seed} {split} | tee log\narms: {a: {}}", "no shell runs it"),
        ("command: A=1 p {seed} {split}\narms: {a: {}}", "as in `env A=1"),
        ("command: p '{seed} {split}\narms: {a: {}}", "no closing quotation"),
        ("command: p {seed} {split} {x?--x}\narms: {a: {x: 3}}", "needs true or false"),
        ("command: p {seed} {split}\ninputs: .\narms: {a: {}}", "holds the study itself"),
        ("command: p {seed} {split}\ntrainer: json:loads\narms: {a: {}}", "keep one of the two"),
        ("command: p {seed} {split}\ninputs: [nothing]\narms: {a: {}}", "there is no nothing"),
    ],
)
def test_a_command_that_would_mislead_is_refused(text, words):
    with pytest.raises(InputError, match=f"^study.yaml, line .*{words}"):
        study_of(text)


def test_a_value_is_one_argument_whatever_it_holds():
    values = {
        "a": "x y; $(rm) '{b}'",
        "b": [1, 2],
        "c": 1e-5,
        "o.k": None,
        "on": True,
        "off": False,
    }
    command = (
        "p {a} --b={b} \\\n {c} o.k={o.k} {on?--on} {off?--off} {on} ${HOME} {{a}} 'two words'"
    )
    assert arguments(command, values) == [
        *("p", values["a"], "--b=[1, 2]", "1e-05", "o.k=null", "--on", "true"),
        *("${HOME}", "{a}", "two words"),
    ]


SCRIPT = """
import json, os, sys
import helper, psutil
seed, x, out = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
gain = json.load(open("conf/gain.json"))
open(os.path.join(out, "model"), "w").close()
open("log.txt", "a").write("trained\\n")
for epoch in range(3):
    print(f"epoch {epoch} val_acc={x + epoch} test_acc={x + gain + helper.BONUS + epoch}")
"""


@pytest.mark.parametrize("start", ["python train.py", "sh run.sh"])
def test_a_script_is_swept_and_its_imports_and_files_are_recorded(project, monkeypatch, start):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    text = f"command: {start} {{seed}} {{x}} {{out}}\n{BOTH}seeds: 1\n"
    files = {"train.py": SCRIPT, "helper.py": "BONUS = 0", "conf/gain.json": "10"}
    files["run.sh"] = 'python train.py "$@"'
    file = project(files | {"study.yaml": text + "arms: {a: {search: {x: [1, 2]}}}"})
    (row,) = execute(file)[0].rows
    assert (row.metric, row.winner, row.confirm[0].score) == ("acc", {"x": 2}, 14)
    found = queries.details(Database(file.with_name("bandsweep.db")), row.search[0].id)
    assert found.curve[-1] == {"epoch": 2, "val_acc": 3, "acc": 3}
    assert found.inputs.files.keys() == files.keys() - {"run.sh"} | {start.split()[1]}
    assert "psutil" in found.run.provenance["versions"]
    assert execute(file)[1] == 0
    edits = {"helper.py": "BONUS = 100", "conf/gain.json": "20", start.split()[1]: None}
    for name, new in edits.items():
        project({name: new or files[name] + "\n# edited"})
        study, trained = execute(file)
        assert trained == 3
    assert study.rows[0].confirm[0].score == 124


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (
            "print('accuracy=1'); sys.exit('out of luck')",
            "| out of luck\nThe command exited with code 1",
        ),
        ("print('accuracy=1'); os.abort()", "ended by SIGABRT"),
        ("print('top1: 3')", "no number named 'accuracy', only: top1"),
    ],
)
def test_a_script_that_fails_has_no_score(project, code, words):
    command = json.dumps(f"{sys.executable} s.py {{split}}")
    file = project(
        {
            "s.py": f"import os, sys; {code}",
            "study.yaml": f"command: {command}\nseeds: 1\narms: {{a: {{}}}}",
        }
    )
    (run,) = execute(file)[0].rows[0].confirm
    assert (run.state, run.score) == ("failed", None)
    assert words in run.error


def test_a_helper_that_a_script_leaves_behind_does_not_hold_the_run_up(project):
    file = project(
        {
            "run.sh": "sleep 999 &\necho accuracy=1",
            "study.yaml": "command: sh run.sh {split}\nseeds: 1\narms: {a: {}}",
        }
    )
    assert execute(file)[0].rows[0].confirm[0].score == 1


@pytest.mark.parametrize(
    ("start", "name"),
    [("env PYTHONPATH=. python t.py", "g"), ("sh run.sh", "m.py"), ("sh run.sh", "env.sh")],
)
def test_a_command_that_sets_its_own_path_still_has_its_inputs(project, start, name):
    files = {"t.py": "import m; print('accuracy=' + open('g').read())", "m.py": "", "g": "1"}
    files |= {"run.sh": f". ./env.sh\n{sys.executable} t.py", "env.sh": "export PYTHONPATH=."}
    file = project(
        files | {"study.yaml": f"command: {start} {{split}}\nseeds: 1\narms: {{a: {{}}}}"}
    )
    assert [execute(file)[1] for _ in range(2)] == [1, 0]
    project({name: files[name] + "\n"})
    assert execute(file)[1] == 1
