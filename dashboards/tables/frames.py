"""The tidy tables: one line per observation, nothing rounded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from ...studies.records.stored import StudyRecord
from ...trainers.errors import InputError
from .. import KINDS
from ..analysis import names, scores
from ..analysis.entries import Entry, entries_of
from . import papers

_RESULTS = (
    "n",
    "mean",
    "std",
    "delta",
    "ci_low",
    "ci_high",
    "p_value",
    "ttm",
    "diverged",
    "failed",
)
_HYPERPARAMETERS = ("mean", "n", "runs", "pruned", "diverged", "failed", "tied")
_VARIED = ("split", "n", "mean", "std", "chosen", "diverged")
_RUNS = (
    "phase",
    "seed",
    "state",
    "score",
    "epochs_done",
    "seconds",
    "row",
    "ttm",
    "device",
    "versions",
)
_FLOATS = ("mean", "std", "score", "seconds", "ttm")

# A row, some of its settings, and what was measured.
Line = tuple[Entry, dict[str, Any], dict[str, Any]]


def table(studies: Sequence[StudyRecord], kind: str, *, published: bool = False) -> pd.DataFrame:
    entries = select(studies, kind, published)
    named = len(studies) > 1
    if kind == "runs":
        return _runs(entries, named)
    columns: Sequence[str]
    if kind == "results":
        lines, columns = _results(entries), _RESULTS
    elif kind == "hyperparameters":
        lines, columns = _hyperparameters(entries), _HYPERPARAMETERS
    else:
        lines, columns = _varied(entries, scores.VARIED[kind]), _VARIED
    measured = _measured(lines, columns)
    if published:
        theirs = [papers.columns(kind, e.row, e.settings | shown) for e, shown, _ in lines]
        measured = measured.join(pd.DataFrame(theirs))
    who = pd.DataFrame(
        {"study": [e.study for e, *_ in lines], "arm": [e.row.arm for e, *_ in lines]}
    )
    across = _union(e.row.across for e in entries)
    shown = scores.VARIED.get(kind) or _union(e.row.space for e in entries)
    keys = _union([across, *(e.row.ablate for e in entries), shown])
    settings = _settings(lines, keys, taken=["arm", *["study"] * named, *measured])
    parts = [settings.iloc[:, : len(across)], who[["arm"]], settings.iloc[:, len(across) :]]
    return pd.concat([who[["study"] * named], *parts, measured], axis=1)


def select(studies: Sequence[StudyRecord], kind: str, published: bool = False) -> list[Entry]:
    """The rows that a kind of table has something to say about."""
    if kind not in KINDS:
        raise InputError(f"there is no table {kind!r}; the tables are {', '.join(KINDS)}")
    if published and kind == "runs":
        raise InputError("the papers list no runs; --published goes with the other tables")
    entries = entries_of(studies)
    who = names.listing(study.name for study in studies)
    if not entries:
        raise InputError(f"{who} has not started yet, so it has no tables")
    if found := [entry for entry in entries if concerns(entry, kind)]:
        return found
    what = " or ".join(scores.VARIED.get(kind, ["a search"]))
    raise InputError(f"there is no {kind} table, as no row of {who} has {what}")


def concerns(entry: Entry, kind: str) -> bool:
    if kind in scores.VARIED:
        return any(key in entry.settings or key in entry.row.space for key in scores.VARIED[kind])
    return kind != "hyperparameters" or bool(entry.row.space)


def _results(entries: list[Entry]) -> list[Line]:
    return [(e, e.settings, found | {"ttm": e.ttm}) for e, found in scores.results(entries).items()]


def _hyperparameters(entries: list[Entry]) -> list[Line]:
    lines = []
    for entry in entries:
        won = scores.winning(entry)
        states = Counter(run.state for run in entry.row.search)
        measured: dict[str, Any] = {key: states[key] for key in ("pruned", "diverged", "failed")}
        measured |= {"mean": won.mean, "n": len(won.seeds)}
        measured |= {"runs": scores.spent(entry), "tied": scores.tied(entry)}
        lines.append((entry, entry.winner, measured))
    return lines


def _varied(entries: list[Entry], keys: Sequence[str]) -> list[Line]:
    return [
        (
            entry,
            {key: s.settings[key] for key in keys if key in s.settings},
            dict(
                zip(
                    _VARIED,
                    (s.split, len(s.seeds), s.mean, s.std, s.chosen, s.diverged),
                    strict=True,
                )
            ),
        )
        for entry in entries
        for s in scores.varied(entry, keys)
    ]


def _runs(entries: list[Entry], named: bool) -> pd.DataFrame:
    lines: list[Line] = []
    for entry in entries:
        shared = {
            "study": entry.study,
            "arm": entry.row.arm,
            "row": entry.row.title,
            "ttm": entry.ttm,
        }
        for run in entry.row.runs:
            versions = ", ".join(map(" ".join, run.provenance.get("versions", {}).items()))
            origin = {"device": run.provenance.get("device"), "versions": versions or None}
            lines.append((entry, run.settings, vars(run) | shared | origin | {"run_id": run.id}))
    measured = _measured(lines, [*["study"] * named, "run_id", "arm", *_RUNS])
    keys = _union([*(e.row.across | e.row.ablate for e in entries), *(s for _, s, _ in lines)])
    return measured.join(_settings(lines, keys, taken=list(measured.columns)))


def _measured(lines: list[Line], columns: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame({key: [measured[key] for *_, measured in lines] for key in columns})
    return frame.astype({key: float for key in _FLOATS if key in columns})


def _settings(lines: list[Line], keys: list[str], taken: list[str]) -> pd.DataFrame:
    """A setting named like one of the `taken` columns becomes `setting.NAME`."""
    values = [(e.row, e.row.across | e.row.ablate | settings) for e, settings, _ in lines]
    columns = {}
    for key in keys:
        name = key
        while name in taken or (name != key and name in keys):
            name = f"setting.{name}"
        cells = [names.plain(each[key], row) if key in each else None for row, each in values]
        columns[name] = pd.Series(cells, dtype=object).infer_objects()
    return pd.DataFrame(columns, index=range(len(lines)))


def _union(groups: Iterable[Iterable[str]]) -> list[str]:
    return list({key: None for group in groups for key in group})
