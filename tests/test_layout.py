"""Rules of the source that import-linter cannot check."""

import ast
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
