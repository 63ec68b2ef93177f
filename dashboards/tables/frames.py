"""Building a tidy table: one line per observation, nothing rounded."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ..analysis import names
from ..analysis.entries import Entry, union
from . import papers

_FLOATS = ("mean", "std", "score", "seconds", "ttm")


class Observation(NamedTuple):
    entry: Entry
    settings: dict[str, Any]
    values: Sequence[Any]  # one for each measured column


def measured(entries: list[Entry], found: list[Observation], columns: list[str]) -> pd.DataFrame:
    """`study` if there are several, `arm`, and the measured `columns`."""
    data = {"study": [each.entry.study for each in found]} if entries[0].study else {}
    data["arm"] = [each.entry.row.arm for each in found]
    data |= {key: [each.values[i] for each in found] for i, key in enumerate(columns)}
    return pd.DataFrame(data).astype({key: float for key in _FLOATS if key in columns})


def tidy(
    entries: list[Entry],
    found: list[Observation],
    columns: list[str],
    quote: papers.Quoter | None,
    keys: Sequence[str] = (),
) -> pd.DataFrame:
    """`measured`, with the papers' figures and the settings `keys`, by default those searched."""
    frame, rows = measured(entries, found, columns), [entry.row for entry in entries]
    if quote:
        theirs = [papers.columns(quote, e.row, e.settings | shown) for e, shown, _ in found]
        frame = frame.join(pd.DataFrame(theirs))
    across = union(row.across for row in rows)
    keys = union([across, *(row.ablate for row in rows), keys or union(row.space for row in rows)])
    shown = settings(found, keys, taken=list(frame))
    arm, n = list(frame).index("arm"), len(across)
    parts = [frame.iloc[:, :arm], shown.iloc[:, :n], frame[["arm"]], shown.iloc[:, n:]]
    return pd.concat([*parts, frame.iloc[:, arm + 1 :]], axis=1)


def settings(found: list[Observation], keys: list[str], taken: Sequence[object]) -> pd.DataFrame:
    """A setting named like one of the `taken` columns becomes `setting.NAME`."""
    values = [(e.row, e.row.across | e.row.ablate | shown) for e, shown, _ in found]
    columns = {}
    for key in keys:
        name = key
        while name in taken or (name != key and name in keys):
            name = f"setting.{name}"
        cells = [names.plain(each[key], row) if key in each else None for row, each in values]
        columns[name] = pd.Series(cells, dtype=object).infer_objects()
    return pd.DataFrame(columns, index=range(len(found)))
