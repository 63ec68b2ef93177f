import pickle
import shutil
import sys

import pytest

from bandsweep import InputError
from bandsweep.trainers.plugins.usercode import UserCode


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    root = tmp_path / "project"
    (root / "parts").mkdir(parents=True)
    (root / "mine.py").write_text(
        "import json\ndef f():\n    from parts import a\n    return a.X\n"
    )
    (root / "parts/a.py").write_text("from .b import X\n")
    (root / "parts/b.py").write_text("X = 1\n")
    (root / "unrelated.py").write_text("")
    return root


def test_the_digest_follows_imported_files_alone(project):
    first = UserCode(project).digest("mine:f")
    (project / "unrelated.py").write_text("Y = 2\n")
    moved = shutil.move(project, project.with_name("moved"))
    assert UserCode(moved).digest("mine:f") == first
    (moved / "parts/b.py").write_text("X = 2\n")
    assert UserCode(moved).digest("mine:f") != first


def test_the_source_that_was_hashed_is_what_runs(project):
    before = UserCode(project)
    before.digest("mine:f")
    (project / "parts/b.py").write_text("X = 2\n")
    assert UserCode(project).load("mine:f")() == 2
    shutil.rmtree(project)  # as on a worker that has no copy
    assert pickle.loads(pickle.dumps(before)).load("mine:f")() == 1


def test_a_library_anywhere_on_the_path_is_not_the_user_s_code(project, tmp_path):
    (tmp_path / "target/lib-1.dist-info").mkdir(parents=True)
    (tmp_path / "target/lib.py").write_text("X = 1")
    (project / "mine.py").write_text("import lib")
    sys.path.append(str(tmp_path / "target"))
    first = UserCode(project).digest("mine:f")
    (tmp_path / "target/lib.py").write_text("X = 2")
    assert UserCode(project).digest("mine:f") == first


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def f(:", "line 1"),
        ("import absent_one", "absent_one"),
        ("f = 3", "not a function"),
        ("", "no attribute 'f'"),
    ],
)
def test_broken_code_is_bad_input(project, text, words):
    (project / "mine.py").write_text(text)
    with pytest.raises(InputError, match=words):
        UserCode(project).load("mine:f")
