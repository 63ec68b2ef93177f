"""Writes the tables of settings.md from the settings' declarations: `make docs`."""

import ast
import json
import re
from itertools import pairwise
from pathlib import Path

from bandsweep.trainers.config.settings import SECTIONS, having
from bandsweep.trainers.declarations.setting import Trait

PAGE = Path(__file__).with_name("settings.md")


def docstrings():
    """By the name of the setting that is declared just above each."""
    found = {}
    for file in (PAGE.parents[1] / "trainers").rglob("*.py"):
        for above, below in pairwise(ast.parse(file.read_bytes()).body):
            match above, below:
                case ast.Assign(value=ast.Call(args=[ast.Constant(name), *_])), ast.Expr(
                    ast.Constant(text)
                ):
                    found[name] = " ".join(text.split())
    return found


def line(setting, docstring):
    meaning, _, default = (
        part.strip().removesuffix(".") for part in docstring.partition("Default:")
    )
    value = setting.neutral if setting.default is None else setting.default
    default = default or (f"`{value}`" if type(value) is str else json.dumps(value))
    accepts = setting.accepts.words.replace("list of these in brackets", "list")
    return f"| `{setting.name}` | {accepts} | {default} | {meaning} |"


def page():
    parts, texts = [], docstrings()
    for section, settings in SECTIONS.items():
        head = ["| Setting | Accepts | Default | Meaning |", "|---|---|---|---|"]
        lines = (line(setting, texts[name]) for name, setting in settings.items())
        parts += [f"## {section}", "\n".join([*head, *lines])]
    inert = ", ".join(f"`{name}`" for name in having(Trait.INERT))
    parts.append(f"These do not change a result, so changing them trains nothing again: {inert}.")
    tables = "\n\n".join(parts)
    return re.sub(r"(?s)## Data\n.*(?=\n\n## Arguments)", lambda _: tables, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
