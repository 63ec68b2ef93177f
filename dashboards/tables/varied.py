"""What the positions and bands tables share: a score for each value of a setting or two."""

from collections.abc import Sequence
from functools import partial

from pandas import DataFrame

from ...studies.records.space import canonical
from ..analysis import names, scores
from ..analysis.entries import Entry, grouped, merged
from ..analysis.rounding import BLANK, scales_of
from ..prose import notes
from . import papers
from .kinds import Kind, Layout, Observation, tidy
from .sheet import Cell, Header, Lines, Sheet, pivot


def kind(keys: Sequence[str], layout: Layout, quote: papers.Quoter) -> Kind:
    def frame(entries: list[Entry], quote: papers.Quoter | None) -> DataFrame:
        found, columns = [], ["split", "n", "mean", "std", "chosen", "diverged"]
        for entry in entries:
            for s in scores.varied(entry, keys):
                shown = {key: s.settings[key] for key in keys if key in s.settings}
                values = [s.split, len(s.seeds), s.mean, s.std, s.chosen, s.diverged]
                found.append(Observation(entry, shown, values))
        return tidy(entries, found, columns, quote, keys)

    def concerns(entry: Entry) -> bool:
        return scores.has_any(entry, keys)

    def tries_several(entries: list[Entry]) -> bool:
        if any(key in e.row.space or key in e.row.across for e in entries for key in keys):
            return True
        methods = grouped(entries, lambda e: (e.comparison, canonical(e.settings.get("method"))))
        tried = ({canonical([*map(e.settings.get, keys)]) for e in m} for m in methods.values())
        return any(len(values) > 1 for values in tried)

    return Kind(frame, layout, concerns, " or ".join(keys), quote, suits_report=tries_several)


def layout(entries: list[Entry], keys: Sequence[str], quote: papers.Quoter | None) -> Sheet:
    """One line for each value of the first key, and one column for each value of the second."""
    down, *side = keys
    found = {
        label: [(entry, score) for entry in alike for score in scores.varied(entry, keys)]
        for label, alike in merged(entries, keys).items()
    }
    means = [(entry, score.mean) for pairs in found.values() for entry, score in pairs]
    scales = scales_of([(entry, None) for entry in entries] + means)

    def cells(entry: Entry, score: scores.Score) -> dict[Header, Cell]:
        value = names.text(score.settings.get(down, BLANK), entry.row)
        header = Header(f"{score.split.capitalize()} {entry.column.metric}")
        if side and side[0] in score.settings:
            header = Header(names.text(score.settings[side[0]], entry.row), over=header.text)
        mean = scales[entry.column].score(score.mean, score.std)
        text = f"{mean} ({notes.seeds_of(entry, score)})"
        line = {Header(down.capitalize(), left=True): Cell(value)}
        line[header] = Cell(text, bold=score.chosen and not score.diverged)
        if quote:
            line |= quote(entry.row, score.settings).cells
        return line

    def lines(split: str, label: Entry) -> Lines:
        shown = [(entry, score) for entry, score in found[label] if score.split == split]
        return [
            {header: cell for pair in group for header, cell in cells(*pair).items()}
            for group in grouped(shown, lambda pair: canonical(pair[1].settings.get(down))).values()
        ]

    grids, legend = [], ["Mean ± sample standard deviation (number of seeds)."]
    for split, meaning in (
        ("validation", "A searched value shows the validation score of its best setting."),
        ("test", "A fixed or ablated value shows its test score, and none of them is a winner."),
    ):
        if panels := pivot(list(found), partial(lines, split), 1 if side or quote else 2):
            grids += panels
            legend.append(meaning)
    seeds = ({len(s.seeds) for _, s in each if s.split == "validation"} for each in found.values())
    if any(len(counts) > 1 for counts in seeds):
        legend.append("A setting with more seeds outranks one with fewer, whatever their means.")
    return Sheet("", grids, "marks the value chosen on validation", notes=legend)
