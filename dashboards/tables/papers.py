"""The papers' own figures, matched to our rows, and how our settings differ from theirs."""

import csv
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from ...studies.records.stored import RowRecord
from ...trainers.config.identity import regularisers_on
from ...trainers.config.recipes import RECIPES
from ...trainers.declarations.setting import Settings
from ...trainers.metrics import SCORES
from ...trainers.models import MODELS
from ..analysis import names
from ..analysis.entries import Entry, grouped, union
from ..analysis.rounding import BLANK
from .sheet import Cell, Header

_PAPERS = {"swd": "Cakaj, Mehnert and Yang (2024)", "gain": "Cotter and Kingsbury (2018)"}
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

_CsvLine = dict[str, str]


class Quote(NamedTuple):
    """What a paper says about one of our rows."""

    values: dict[str, Any]  # for a tidy table
    source: str | None  # None if no paper has such a row
    doubts: list[str]
    cells: dict[Header, Cell]  # for a layout


Quoter = Callable[[RowRecord, Settings], Quote]


def result(row: RowRecord, settings: Settings) -> _CsvLine:
    """Empty if no paper has such a row."""
    chosen = tuple(settings.get("bands") or ()) if row.trainer.declared else ()
    bands = "all" if chosen in _DETAIL_BANDS else "+".join(chosen)
    size = str(settings.get("train_size", _CIFAR_SIZE))
    lines = _matches("paper_scores", row, settings)
    return next((x for x in lines if x["bands"] == bands and x["train_size"] in ("", size)), {})


def _chosen(row: RowRecord, settings: Settings) -> tuple[dict[str, Any], list[str]]:
    """The paper's p, eta and stages for a row like this, and the names of the doubts on them."""
    figure = result(row, settings)
    if figure.get("bands") == "L3":  # tuned apart, and only the stages are given
        return {"stages": [int(stage) for stage in figure["stages"].split("+")]}, []
    for line in _matches("paper_settings", row, settings):
        values: dict[str, Any] = {key: float(line[key]) for key in ("p", "eta") if line[key]}
        values |= {"stages": [int(line["stages"])]} if line["stages"] else {}
        return values, line["doubts"].split()
    return {}, []


def _differences(row: RowRecord, settings: Settings) -> list[str]:
    """Where the paper is silent, our recipe for its experiment stands for it."""
    if not _matches("paper_scores", row, settings):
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
        theirs |= {"wavelet": "db3", "levels": 3 if method == "swd1d" else 1}
        after = method == "swd1d" and dataset.startswith("cifar")
        theirs["placement"] = "after_conv" if after else "before_conv"
    theirs |= _chosen(row, settings)[0]
    return [
        f"{names.symbol(key)} {names.text(settings[key], row)} ({names.text(value, row)})"
        for key, value in theirs.items()
        if key in settings and settings[key] != value
    ]


def score(row: RowRecord, settings: Settings) -> Quote:
    """The test score that a paper reports for a row like this."""
    line = result(row, settings)
    values = {key: float(line.get(key) or "nan") for key in ("mean", "std", "ttm")}
    source = f"{_PAPERS[line['paper']]}, Table {line['table']}" if line else None
    doubts = [_LEVEL_DOUBT] if line.get("bands") == "L3" else []
    text = " ± ".join(filter(None, [line.get("mean"), line.get("std")]))
    return Quote(values, source, doubts, {Header("Published (test)"): _cell(text, doubts)})


def choice(*keys: str) -> Quoter:
    """Quotes the values of `keys` that a paper chose."""

    def quote(row: RowRecord, settings: Settings) -> Quote:
        theirs, doubted = _chosen(row, settings)
        shown = {key: theirs[key] for key in keys if key in theirs}
        values = dict.fromkeys(keys) | {k: names.plain(value, row) for k, value in shown.items()}
        source = _PAPERS["swd"] if theirs else None
        doubts = [_DOUBTS[name][1] for name in doubted if set(_DOUBTS[name][0].split()) & set(keys)]
        text = ", ".join(names.assignments(shown, row))
        return Quote(values, source, doubts, {Header("Published", left=True): _cell(text, doubts)})

    return quote


def columns(quote: Quoter, row: RowRecord, settings: Settings) -> dict[str, Any]:
    """The `published_…` columns of a tidy table."""
    found = quote(row, settings)
    differs = ", ".join(_differences(row, settings)) if found.source else ""
    about = {"source": found.source, "doubt": "; ".join(found.doubts) or None}
    values = found.values | about | {"differs": differs or None}
    return {f"published_{key}": value for key, value in values.items()}


def notes(entries: Sequence[Entry], quote: Quoter) -> list[str]:
    matched = {e: found for e in entries if (found := quote(e.row, e.settings)).source}
    said = []
    if matched:
        cited = [str(each.source).partition(", Table") for each in matched.values()]
        sources = "; ".join(
            ", ".join(dict.fromkeys([paper, *(f"Table{table}" for *_, table in parts if table)]))
            for paper, parts in grouped(cited, lambda parts: parts[0]).items()
        )
        said.append(f"Published figures are not ours; they are from {sources}.")
    if doubts := union(each.doubts for each in matched.values()):
        said.append(f"? marks a doubtful figure: {'; '.join(doubts)}.")
    said += _difference_notes(list(matched))
    vague = [entry.known.get("dataset") for entry in entries]
    if vague := [name for name in vague if name in ("parquet", "folder")]:
        said.append(
            f"Data given as {names.listing(map(str, vague))} is not known to be one of the papers' "
            "data sets, so no published figure stands beside it."
        )
    elif not matched and all(e.known and e.row.metric not in SCORES.values() for e in entries):
        said.append("The papers give no figure for this metric.")
    elif not matched:
        said.append("The papers give no figure for these data sets, models and methods.")
    return said


def _difference_notes(entries: list[Entry]) -> list[str]:
    each = {entry: _differences(entry.row, entry.settings) for entry in entries}
    lists = list(each.values())
    common = [item for item in lists[0] if all(item in other for other in lists)] if lists else []
    said = [f"Every row: {', '.join(common)}."] if common else []
    own = grouped(entries, lambda entry: ", ".join(d for d in each[entry] if d not in common))
    said += [f"{'; '.join(e.title for e in who)}: {text}." for text, who in own.items() if text]
    lead = "Our settings differ from the paper's (in brackets; our recipe's where it is silent)."
    return [lead, *said] if said else []


def _cell(text: str, doubts: list[str]) -> Cell:
    return Cell(text or BLANK, mark="?" if doubts else "")


def _key(settings: Settings) -> tuple[str, ...]:
    return tuple(str(settings.get(key)) for key in ("dataset", "model", "method"))


def _matches(name: str, row: RowRecord, settings: Settings) -> list[_CsvLine]:
    """A user's trainer may mean anything by `resnet18`, and may score on another scale."""
    is_export = settings.get("dataset") == "voc" and "years" not in settings
    is_their_score = row.trainer.declared and row.metric in SCORES.values()
    if is_export or not is_their_score or regularisers_on(settings):
        return []
    is_scoped = any(map(row.trainer.shared_form, settings))  # we would miss how it differs
    return [] if is_scoped else _read(name).get(_key(settings), [])


@cache
def _read(name: str) -> dict[tuple[str, ...], list[_CsvLine]]:
    text = (files(__package__) / "paper_data" / f"{name}.csv").read_text(encoding="utf-8")
    return grouped(csv.DictReader(text.splitlines()), _key)
