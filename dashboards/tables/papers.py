"""The papers' own figures, matched to our rows, and how our settings differ from theirs."""

import csv
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from ...studies.records.stored import RowRecord
from ...trainers.config.recipes import RECIPES
from ...trainers.declarations.setting import Settings
from ...trainers.methods import METHODS
from ...trainers.models import MODELS
from ..analysis import names
from ..analysis.entries import Entry, grouped
from ..analysis.rounding import BLANK
from .sheet import Cell, Header

_PAPERS = {
    "swd": "Cakaj, Mehnert and Yang (2024)",
    "gain": "Cotter and Kingsbury (2018)",
}
# Each doubt, and the settings that it touches.
_DOUBTS = {
    "labels": ("p eta", "our copy of Table IX has no row labels, so Table VIII's order is assumed"),
    "grid": ("eta", "η = 0.5 lies outside the grid that the paper states"),
    "duplicate": ("p", "our copy of Table IX also pairs η = 0.3 with p = 0.2"),
    "text": ("p", "p = 0.5 disagrees with the paper's text, which favours 0.1 and 0.2"),
    "block": ("stages", "the paper's third block of the backbone is taken to be stage 3"),
}
_LEVEL_DOUBT = "the paper is ambiguous on whether its level 3 is the coarsest band, as our L3 is"
_DETAIL_BANDS = {("L1", "L2", "L3"), ("LH", "HL", "HH")}
_CIFAR_SIZE = 50_000

Figure = dict[str, str]


def result(row: RowRecord, settings: Settings) -> Figure | None:
    chosen = tuple(settings.get("bands") or ()) if not row.trainer else ()
    bands = "all" if chosen in _DETAIL_BANDS else "+".join(chosen)
    size = str(settings.get("train_size", _CIFAR_SIZE))
    for figure in _matches("results", row, settings):
        if figure["bands"] == bands and figure["train_size"] in ("", size):
            return figure
    return None


def chosen(row: RowRecord, settings: Settings) -> tuple[dict[str, Any], list[str]]:
    """The paper's p, eta and stages for a row like this, and the names of the doubts on them."""
    figure = result(row, settings)
    if figure and figure["bands"] == "L3":  # tuned apart, and only the stages are given
        return {"stages": [int(stage) for stage in figure["stages"].split("+")]}, []
    for line in _matches("settings", row, settings):
        values: dict[str, Any] = {key: float(line[key]) for key in ("p", "eta") if line[key]}
        values |= {"stages": [int(line["stages"])]} if line["stages"] else {}
        return values, line["doubts"].split()
    return {}, []


def differences(row: RowRecord, settings: Settings) -> list[str]:
    """Where the paper is silent, our recipe for its experiment stands for it."""
    if not _matches("results", row, settings):
        return []
    dataset, model, method = _key(settings)
    recipe = RECIPES[MODELS[model].recipe or dataset]
    theirs = {key: list(v) if isinstance(v, tuple) else v for key, v in recipe.items()}
    theirs |= {"width": MODELS[model].width, "weights": "imagenet" if dataset == "voc" else "none"}
    if dataset.startswith("cifar"):
        theirs |= {"image_size": 32, "stem": "cifar", "crop_padding": 4}
    if dataset == "voc":
        theirs |= {"years": [2007, 2012], "max_size": 1000, "frozen_stages": 1, "frozen_bn": True}
    if not MODELS[model].recipe:
        theirs["train_size"] = _CIFAR_SIZE if dataset.startswith("cifar") else "all"
    if method.startswith("swd"):
        theirs |= {key: METHODS[method].defaults[key] for key in ("wavelet", "levels")}
        after = method == "swd1d" and dataset.startswith("cifar")
        theirs["placement"] = "after_conv" if after else "before_conv"
    theirs |= chosen(row, settings)[0]
    return [
        f"{names.symbol(key)} {names.text(settings[key], row)} ({names.text(value, row)})"
        for key, value in theirs.items()
        if key in settings and settings[key] != value
    ]


def columns(kind: str, row: RowRecord, settings: Settings) -> dict[str, Any]:
    """The `published_…` columns of a tidy table."""
    found: dict[str, Any]
    if kind in ("results", "bands"):
        figure = result(row, settings) or {}
        found = {key: float(figure.get(key) or "nan") for key in ("mean", "std", "ttm")}
        found["source"] = _source(figure) if figure else None
    else:
        values = chosen(row, settings)[0]
        found = {k: names.plain(values[k], row) if k in values else None for k in _keys(kind)}
        found["source"] = _PAPERS["swd"] if values else None
    found["doubt"] = "; ".join(_doubts(kind, row, settings)) or None
    found["differs"] = ", ".join(differences(row, settings) if found["source"] else []) or None
    return {f"published_{key}": value for key, value in found.items()}


def result_cells(row: RowRecord, settings: Settings, *, ttm: bool = True) -> dict[Header, Cell]:
    figure = result(row, settings) or {}
    text = " ± ".join(filter(None, [figure.get("mean"), figure.get("std")]))
    mark = "?" * bool(_doubts("results", row, settings))
    cells = {Header("Published (test)"): Cell(text or BLANK, mark=mark)}
    if ttm and figure.get("ttm"):
        cells[Header("Publ. TTM")] = Cell(f"{figure['ttm']}×")
    return cells


def setting_cells(row: RowRecord, settings: Settings, kind: str) -> dict[Header, Cell]:
    values = {key: v for key, v in chosen(row, settings)[0].items() if key in _keys(kind)}
    text = ", ".join(names.assignments(values, row)) or BLANK
    mark = "?" * bool(_doubts(kind, row, settings))
    return {Header("Published", left=True): Cell(text, mark=mark)}


def notes(entries: Sequence[Entry], kind: str) -> list[str]:
    found = {entry: columns(kind, entry.row, entry.settings) for entry in entries}
    matched = {entry: each for entry, each in found.items() if each["published_source"]}
    said = []
    if matched:
        cited = [each["published_source"].partition(", Table") for each in matched.values()]
        sources = "; ".join(
            ", ".join(dict.fromkeys([paper, *(f"Table{table}" for *_, table in parts if table)]))
            for paper, parts in grouped(cited, lambda parts: parts[0]).items()
        )
        said.append(f"Published figures are not ours; they are from {sources}.")
    doubts = [doubt for entry in matched for doubt in _doubts(kind, entry.row, entry.settings)]
    if doubts:
        said.append(f"? marks a doubtful figure: {'; '.join(dict.fromkeys(doubts))}.")
    said += _difference_notes(list(matched))
    vague = [e.settings.get("dataset") for e in entries if not e.row.trainer]
    if vague := [name for name in vague if name in ("parquet", "folder")]:
        said.append(
            f"Data given as {names.listing(map(str, vague))} is not known to be one of the papers' "
            "data sets, so no published figure stands beside it."
        )
    elif not matched:
        said.append("The papers give no figure for these data sets, models and methods.")
    return said


def _difference_notes(entries: list[Entry]) -> list[str]:
    each = {entry: differences(entry.row, entry.settings) for entry in entries}
    lists = list(each.values())
    common = [item for item in lists[0] if all(item in other for other in lists)] if lists else []
    said = [f"Every row: {', '.join(common)}."] if common else []
    own = grouped(entries, lambda entry: ", ".join(d for d in each[entry] if d not in common))
    said += [f"{'; '.join(e.title for e in who)}: {text}." for text, who in own.items() if text]
    lead = "Our settings differ from the paper's (in brackets; our recipe's where it is silent)."
    return [lead, *said] if said else []


def _doubts(kind: str, row: RowRecord, settings: Settings) -> list[str]:
    if kind in ("results", "bands"):
        figure = result(row, settings)
        return [_LEVEL_DOUBT] if figure and figure["bands"] == "L3" else []
    doubts = [_DOUBTS[name] for name in chosen(row, settings)[1]]
    return [why for keys, why in doubts if set(keys.split()) & set(_keys(kind))]


def _keys(kind: str) -> tuple[str, ...]:
    return ("stages",) if kind == "positions" else ("p", "eta", "stages")


def _source(figure: Figure) -> str:
    return f"{_PAPERS[figure['paper']]}, Table {figure['table']}"


def _key(settings: Settings) -> tuple[str, ...]:
    return tuple(str(settings.get(key)) for key in ("dataset", "model", "method"))


def _matches(name: str, row: RowRecord, settings: Settings) -> list[Figure]:
    """A user's trainer may mean anything by `resnet18`, and may score on another scale."""
    is_export = settings.get("dataset") == "voc" and "years" not in settings
    return [] if row.trainer or is_export else _read(name).get(_key(settings), [])


@cache
def _read(name: str) -> dict[tuple[str, ...], list[Figure]]:
    text = (files("bandsweep.dashboards") / "published" / f"{name}.csv").read_text(encoding="utf-8")
    return grouped(csv.DictReader(text.splitlines()), _key)
