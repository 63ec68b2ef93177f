"""How settings, models, data sets and metrics are written for a reader."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...studies.records.space import label
from ...studies.records.stored import RowRecord, RunRecord
from ...trainers.config.settings import SETTINGS
from ...trainers.data import DATASETS

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def dataset(settings: Mapping[str, Any]) -> str:
    """For our trainer. Without `years`, voc is the user's own data in that format."""
    name = str(settings.get("dataset", ""))
    if name == "voc" and "years" not in settings:
        return "VOC-format data"
    return DATASETS[name].label if name in DATASETS else name


def known_metric(row: RowRecord) -> str:
    """Our trainer's label for the row's metric, or for the measure that it is a part of."""
    return row.trainer.metric_labels.get(row.metric.partition(".")[0], "")


def metric(row: RowRecord) -> str:
    text, part = known_metric(row), row.metric.partition(".")[2]
    if not (text and part):
        return text or row.metric
    words, bracket, unit = text.partition(" (")
    return f"{words}: {part}{bracket}{unit}"


def is_percent(row: RowRecord) -> bool:
    return known_metric(row).endswith(("(%)", "(points)"))


def plain(value: Any, row: RowRecord) -> Any:
    """A setting as one cell: numbers, flags and words stay; the rest is written as typed.

    Our trainer stores `stages: 3` as [3]. To a user's trainer, [3] and 3 are different things.
    """
    if isinstance(value, list) and len(value) == 1 and row.trainer.declared:
        value = value[0]
    return value if isinstance(value, (str, int, float)) else _typed(value)


def _typed(value: Any) -> str:
    return f"[{', '.join(map(_typed, value))}]" if isinstance(value, list) else label(value)


def text(value: Any, row: RowRecord) -> str:
    return label(plain(value, row))


def symbol(key: str) -> str:
    return (SETTINGS[key].label or key) if key in SETTINGS else key


def assignments(values: Mapping[str, Any], row: RowRecord) -> list[str]:
    return [f"{symbol(key)} = {text(value, row)}" for key, value in values.items()]


def listing(words: Iterable[str]) -> str:
    """The distinct words, as "a, b and c"."""
    *rest, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def slug(text: str) -> str:
    """Safe as a file name and as a LaTeX label."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower())[:80].strip("_")


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def versions(run: RunRecord) -> str:
    return ", ".join(map(" ".join, run.provenance.get("versions", {}).items()))


def printable(text: str) -> str:
    """Control characters, which could move a terminal's cursor, are spelt out."""
    if text.isprintable():
        return text
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def span(least: object, most: object) -> str:
    return str(least) if least == most else f"{least} to {most}"
