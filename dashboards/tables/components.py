"""The results, with a check mark for each component that a row has, and any main effects."""

from pandas import DataFrame, concat

from ..analysis import names, scores
from ..analysis.effects import Effect, main_effects
from ..analysis.entries import Entry, union
from ..analysis.rounding import BLANK, scales_of
from ..prose import notes
from . import papers, results
from .kinds import Kind
from .sheet import CHECK, Cell, Grid, Header, Lines, Sheet, Stub, pivot

_EFFECT = ("main_effect_n", "main_effect", "main_effect_ci_low", "main_effect_ci_high")
_TAKEN = ("study", "arm", "metric", *results.COLUMNS, *_EFFECT)


def _frame(entries: list[Entry], quote: papers.Quoter | None) -> DataFrame:
    marks = {
        _column(name): [entry.row.components.get(name) for entry in entries]
        for name in union(entry.row.components for entry in entries)
    }
    parts = [DataFrame(marks), results.frame(entries, quote, taken=[*marks, *_EFFECT])]
    if effects := main_effects(entries):
        lines = {i: effects[entry][:4] for i, entry in enumerate(entries) if entry in effects}
        parts.append(DataFrame(list(lines.values()), list(lines), list(_EFFECT)))
    return concat(parts, axis=1)


def _column(name: str) -> str:
    is_taken = name in _TAKEN or name.startswith(("published_", "component."))
    return f"component.{name}" if is_taken else name


def _layout(entries: list[Entry], quote: papers.Quoter | None) -> Sheet:
    components = union(entry.row.components for entry in entries)

    def marks(entry: Entry) -> dict[Header, Cell]:
        texts = dict.fromkeys(components, BLANK)  # stays for those of another study
        texts |= {name: CHECK if has else "" for name, has in entry.row.components.items()}
        return {Header(name, centred=True): Cell(text) for name, text in texts.items()}

    sheet = results.layout(entries, quote, _after_model(entries, marks))
    designs = names.listing(str(entry.row.design) for entry in entries)
    sheet.caption = f"Components ({designs} design). {sheet.caption}"
    if effects := main_effects(entries):
        sheet.grids += _effect_grids(entries, effects)
        sheet.notes.append(notes.MAIN_EFFECT)
        sheet.findings += [
            f"{entry.title}: no main effect is given, as {effect.obstacle}."
            for entry, effect in effects.items()
            if effect.obstacle
        ]
    return sheet


def _effect_grids(entries: list[Entry], effects: dict[Entry, Effect]) -> list[Grid]:
    scales = scales_of((entry, scores.confirmed(entry).mean) for entry in entries)

    def component(entry: Entry) -> dict[Header, Cell]:
        return {Header("Component", left=True): Cell(entry.row.arm)}

    def cells(entry: Entry) -> Lines:
        effect, scale = effects[entry], scales[entry.column]
        texts = {"n": str(effect.n), "Main effect": scale.number(effect.size, sign=True)}
        texts["95% CI"] = scale.interval(effect.ci_low, effect.ci_high)
        return [{Header(title): Cell(text) for title, text in texts.items()}]

    return pivot(list(effects), cells, stub=_after_model(entries, component))


def _after_model(entries: list[Entry], stub: Stub) -> Stub:
    if not any(entry.model for entry in entries):
        return stub
    return lambda entry: {Header("Model", left=True): Cell(entry.model)} | stub(entry)


KIND = Kind(
    _frame,
    _layout,
    lambda entry: bool(entry.row.design),
    "components",
    papers.score,
    takes=("metric",),
)
