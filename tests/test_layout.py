"""Rules of the source that import-linter cannot check."""

import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROOMS = ("cli", "dashboards", "search", "studies", "trainers")
FILES = [file for room in ROOMS for file in (ROOT / room).rglob("*.py")]
NODES = [node for file in FILES for node in ast.walk(ast.parse(file.read_bytes()))]


def repeated(names):
    return sorted(name for name, count in Counter(names).items() if count > 1)


def test_no_two_files_share_a_name():
    assert repeated(file.name for file in FILES) == ["__init__.py"]


def test_no_two_classes_share_a_name():
    assert repeated(n.name.lstrip("_") for n in NODES if isinstance(n, ast.ClassDef)) == []


def test_the_architecture_page_names_tests_and_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    tests = "".join(file.read_text("utf-8") for file in (ROOT / "tests").rglob("*.py"))
    assert [name for name in re.findall(r"`(test_\w+)`", page) if f"def {name}(" not in tests] == []
    files = [file.as_posix() for file in (*FILES, *(ROOT / "tests").rglob("*.py"))]
    named = re.findall(r"`([\w/]+\.py)`", page)
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_nothing_is_mocked():
    assert [file.name for file in FILES if "unittest" in file.read_text("utf-8")] == []
