"""A stored run serves only while the files that it used are unchanged."""

import shutil

import pytest
from simulate import execute, simulate

from bandsweep.search.estimate import Estimate
from bandsweep.studies.spec import source
from bandsweep.studies.spec.study import load
from bandsweep.studies.storage import queries, queue
from bandsweep.studies.storage.database import Database

TWO = "name: s\ntrainer: t:train\nseeds: 2\narms: {a: {}}\n"


def trainer(*lines):
    head = "import glob, importlib, json, os, sys\nfrom pathlib import Path\n"
    body = "".join(f"    {line}\n" for line in lines)
    return f"{head}def train(settings, *, seed, split):\n{body}    yield {{'accuracy': score}}\n"


def reasons(file):
    return set(Estimate(load(source.read(file)), str(file.with_name("bandsweep.db"))).reasons)


def scores(study):
    return [run.score for row in study.rows for run in row.confirm]


FROM_C = "score = int(os.popen('cat {}').read())"


@pytest.mark.parametrize(
    ("line", "keys", "name", "why"),
    [
        ("score = json.load(open('gain.json'))", "", "gain.json", "changed"),
        ("score = importlib.import_module('plug').G", "", "plug.py", "changed"),
        (
            "sys.path.insert(0, '../src'); score = __import__('far').G",
            "",
            "../src/far.py",
            "changed",
        ),
        ("import numpy; score = numpy.memmap('gain.json')[0] - 48", "", "gain.json", "changed"),
        ("score = 1 + os.path.exists('more.cfg')", "", "more.cfg", "is new"),
        ("score = 1 + Path('more.cfg').is_file()", "", "more.cfg", "is new"),
        (
            "score = json.load(open('gain.json')); json.dump(score, open('gain.json', 'w'))",
            "",
            "gain.json",
            "changed",
        ),
        (FROM_C.format("gain.json"), "base: {file: gain.json}", "gain.json", "changed"),
        (FROM_C.format("data/a/1.txt"), "base: {where: [data]}", "data/a/1.txt", "changed"),
        (FROM_C.format("data/a/1.txt"), "inputs: data", "data/a/1.txt", "changed"),
        (
            "score = int(os.popen('cat data/*/*|tail -c1').read())",
            "inputs: data",
            "data/b/2.txt",
            "is new",
        ),
        (
            "score = max(int(open(f).read()) for f in glob.glob('data/*/*'))",
            "",
            "data/a/2.txt",
            "is new",
        ),
        (
            "score = max(int(open(f).read()) for f in glob.glob('data/*/*'))",
            "",
            "data/b/2.txt",
            None,
        ),
        (
            "score = 1\n    try: score = int(open('x').read())\n    except OSError: pass",
            "",
            "x",
            "is new",
        ),
    ],
)
def test_an_edit_trains_again_and_plan_names_the_file(project, line, keys, name, why):
    files = {"gain.json": "1", "plug.py": "G = 1", "../src/far.py": "G = 1", "data/a/1.txt": "1"}
    file = project(files | {"t.py": trainer(line), "study.yaml": TWO + keys})
    assert scores(execute(file)[0]) == [1, 1]
    project({"notes.txt": "unread", "report/table.csv": "", "gain.json": "1"})
    assert not reasons(file)
    project({name: "G =  2" if name.endswith(".py") else "2"})
    assert reasons(file) == {f"{name} {why}" if why else "data/b is new"}
    assert scores(execute(file)[0]) == [2, 2]
    assert execute(file)[1] == 0


def test_undoing_an_edit_brings_the_old_runs_back_and_another_study_keeps_its_own(project):
    file = project({"t.py": trainer("score = int(open('g').read())"), "g": "1", "study.yaml": TWO})
    first, _ = execute(file)
    other, _ = execute(file, overrides=["name=other"])
    project({"g": "2"})
    execute(file)
    db = Database(file.with_name("bandsweep.db"))
    assert queries.load(db, "other") == other
    project({"g": "1"})
    assert execute(file) == (first, 0)
    project({"g": "2"})
    queue.delete(db, "other")
    assert execute(file)[1] == 0


OUTPUTS = (
    "import logging; logging.basicConfig(filename='log.txt'); logging.error('x')",
    "Path('log.txt').read_text()",
    "best = json.load(open('best.json')) if os.path.exists('best.json') else -1",
    "if seed % 2 and seed > best: json.dump(seed, open('best.json', 'w'))",
    "os.makedirs('results', exist_ok=True); Path(f'results/{seed}.txt').write_text('')",
    "[open(f).read() for f in glob.glob('results/*.txt')]",
    "os.system(f'mkdir -p shell; echo {seed} > shell/{seed}; echo {seed} > made'); open('made')",
    "if not os.path.exists('prepared'): Path('prepared').write_text(open('raw').read())",
    "score = int(open('prepared').read())",
)


def test_logs_and_caches_never_make_a_run_stale_but_what_a_cache_was_made_of_does(project):
    keys = "base: {results: results, log: log.txt, shell: shell, here: .}"
    file = project({"t.py": trainer(*OUTPUTS), "raw": "1", "study.yaml": TWO + keys})
    assert execute(file, overrides=["seeds=5"])[1] == 5
    assert execute(file, overrides=["seeds=5"])[1] == 0
    for name in ("log.txt", "best.json", "prepared", "made"):
        file.with_name(name).unlink()
    shutil.rmtree(file.with_name("results"))
    assert execute(file, overrides=["seeds=5"])[1] == 0
    project({"raw": "2"})
    assert reasons(file) == {
        "raw changed",
        "raw changed, from which prepared was made. Delete that cache",
    }
    assert scores(execute(file)[0]) == [2, 2]
    project({"prepared": "3"})  # by hand, so no run left it so
    assert scores(execute(file)[0])[1] == 3


def test_a_checkpoint_that_torch_wrote_is_no_input(project):
    lines = ["import torch", "torch.save(seed, 'last.pt'); torch.load('last.pt')"]
    file = project(
        {"t.py": trainer(*lines, "torch.save(seed, 'last.pt'); score = 1"), "study.yaml": TWO}
    )
    execute(file)
    assert not reasons(file)


def test_ignore_leaves_a_file_out_even_afterwards(project):
    file = project(
        {"t.py": trainer("score = len(open('a/b.log').read())"), "a/b.log": "", "study.yaml": TWO}
    )
    execute(file)
    project({"a/b.log": "more"})
    assert reasons(file)
    project({"study.yaml": TWO + "ignore: ['*.log']"})
    assert not reasons(file)


@pytest.mark.parametrize("comes_along", [True, False])
def test_moving_the_folder_trains_nothing(project, tmp_path, comes_along):
    far = "../data" if comes_along else str(tmp_path / "old/data")
    line = f"score = sum(len(open(f).read()) for f in ['near', *glob.glob('{far}/*.txt')])"
    file = project(
        {"t.py": trainer(line), "near": "1", "../data/a.txt": "x", "study.yaml": TWO}, "old/exp"
    )
    execute(file)
    (tmp_path / "new").mkdir()
    for name in ["exp", "data"][: 1 + comes_along]:
        shutil.copytree(tmp_path / "old" / name, tmp_path / "new" / name, copy_function=shutil.copy)
        shutil.rmtree(tmp_path / "old" / name)
    moved = tmp_path / "new/exp/study.yaml"
    assert execute(moved)[1] == 0
    (tmp_path / ("new" if comes_along else "old") / "data/a.txt").write_text("xx")
    assert scores(execute(moved)[0]) == [3, 3]


def test_two_projects_in_one_database_each_get_their_own(project, location):
    code = trainer("import time; time.sleep(0.6 * (seed == 0)); score = int(open('data').read())")
    cats, dogs = (
        project(
            {"t.py": code, "data": data, "study.yaml": TWO.replace("name: s", f"name: {name}")},
            name,
        )
        for name, data in (("cats", "80"), ("dogs", "30"))
    )
    execute(dogs, location, stop_when=lambda news: True)
    assert scores(execute(cats, location)[0]) == [80, 80]
    assert scores(queries.load(Database(location), "dogs")) == [None, None]
    assert scores(execute(dogs, location)[0]) == [30, 30]
    assert [execute(file, location)[1] for file in (cats, dogs)] == [0, 0]


def test_a_sampled_search_starts_afresh_after_an_edit(project):
    text = TWO.replace("{a: {}}", "{a: {search: {x: {low: 0.0, high: 1.0}}}}") + "budget: 14"
    code = trainer("score = -abs(settings['x'] - float(open('best').read()))")
    file = project({"t.py": code, "best": "0.21", "study.yaml": text})
    first, _ = execute(file)
    project({"best": "0.77"})
    second, _ = execute(file)
    fresh, _ = execute(file, file.with_name("fresh.db"))
    assert [run.point for run in second.rows[0].search] == [
        run.point for run in fresh.rows[0].search
    ]
    assert execute(file) == (second, 0)
    project({"best": "0.21"})
    assert execute(file) == (first, 0)


def test_a_file_that_changes_after_a_run_has_read_it_is_not_taken_for_what_it_read(project):
    code = trainer("score = int(open('g').read()); import time; time.sleep(1.2)")
    file = project({"t.py": code, "g": "1", "study.yaml": TWO.replace("seeds: 2", "seeds: 1")})
    edited = []

    def edit(news):
        if news.seconds > 0.3 and not edited:
            edited.append(project({"g": "2"}))

    execute(file, stop_when=edit)
    assert scores(execute(file)[0]) == [2]


def test_runs_with_no_record_are_reused(project):
    file = project({"t.py": trainer("score = 0"), "g": "1", "study.yaml": TWO + "base: {file: g}"})
    simulate(file.read_text(), file.with_name("bandsweep.db"), lambda *_: [5.0])
    project({"g": "2"})
    assert execute(file)[1] == 0


def test_what_another_study_writes_is_an_input(project):
    make = trainer("Path('teacher').write_text(str(settings['k'])); score = 0")
    files = {"make.py": make, "t.py": trainer("score = int(open('teacher').read())")}
    file = project(files | {"study.yaml": TWO})
    for k in (1, 2):
        execute(file, overrides=["name=make", "trainer=make:train", f"k={k}"])
        assert scores(execute(file)[0]) == [k, k]


def test_a_cache_with_a_keyed_name_passes_its_sources_on(project):
    code = trainer(
        "cache = Path(f'.cache/{os.stat(\"raw\").st_size}'); cache.parent.mkdir(exist_ok=True)",
        "if not cache.exists(): cache.write_text(open('raw').read())",
        "score = int(cache.read_text())",
    )
    file = project({"t.py": code, "raw": "1", "study.yaml": TWO}, "ml-packages/p")
    execute(file)
    project({"raw": "22"}, "ml-packages/p")
    assert scores(execute(file)[0]) == [22, 22]
    assert not reasons(file)


def test_a_run_that_goes_on_from_another_s_checkpoint_does_not_stand(project):
    code = trainer(
        "score = 1 + (int(open('last.ckpt').read()) if os.path.exists('last.ckpt') else 0)",
        "open('last.ckpt', 'w').write(str(score))",
    )
    file = project({"t.py": code, "study.yaml": TWO})
    execute(file)
    (reason,) = reasons(file)
    assert "went on from another's last.ckpt" in reason and "{out}" in reason
