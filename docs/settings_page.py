"""Writes the tables of settings.md from the settings' declarations: `make docs`."""

import json
import re
from pathlib import Path

from ..trainers.config.settings import SECTIONS, having
from ..trainers.declarations.setting import Trait

PAGE = Path(__file__).with_name("settings.md")


def line(setting):
    value = setting.default
    default = setting.default_words or (f"`{value}`" if type(value) is str else json.dumps(value))
    accepts = setting.accepts.words.replace("list of these in brackets", "list")
    return f"| `{setting.name}` | {accepts} | {default} | {setting.meaning} |"


def page():
    parts = []
    for section, settings in SECTIONS.items():
        head = ["| Setting | Accepts | Default | Meaning |", "|---|---|---|---|"]
        parts += [f"## {section}", "\n".join([*head, *map(line, settings.values())])]
    inert = ", ".join(f"`{name}`" for name in having(Trait.INERT))
    parts.append(f"These do not change a result, so changing them trains nothing again: {inert}.")
    tables = "\n\n".join(parts)
    return re.sub(r"(?s)## Data\n.*(?=\n\n## Arguments)", lambda _: tables, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
