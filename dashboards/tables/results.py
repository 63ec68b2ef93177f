"""Each row's test score, and its difference from the reference."""

from collections.abc import Sequence

from pandas import DataFrame

from ...studies.records.winner import sign
from ..analysis import comparability, names, scores
from ..analysis.entries import Entry, grouped
from ..analysis.rounding import BLANK, known, p_value, scales_of
from ..prose import notes, verdicts
from . import papers
from .kinds import Kind, Observation, tidy
from .sheet import Cell, Header, Lines, Sheet, Stub, labelled, panels, pivot

_STATISTICS = ("n", "mean", "std", "delta", "ci_low", "ci_high", "p_value")
_OUTCOME = ("diverged", "failed", "verdict", "adjusted_low", "adjusted_high")
COLUMNS = (*_STATISTICS, "ttm", *_OUTCOME)


def frame(
    entries: list[Entry], quote: papers.Quoter | None, taken: Sequence[str] = ()
) -> DataFrame:
    found = []
    for entry, result in scores.results(entries).items():
        values = [*(getattr(result, key) for key in _STATISTICS), entry.ttm]
        values += [getattr(result, key) for key in _OUTCOME]
        found.append(Observation(entry, entry.settings, values))
    return tidy(entries, found, list(COLUMNS), quote, taken=taken)


def layout(entries: list[Entry], quote: papers.Quoter | None, stub: Stub = labelled) -> Sheet:
    found = scores.results(entries)
    scales = scales_of((entry, result.mean) for entry, result in found.items())
    best = _best(found)
    seeds = {_seeds(entry) for entry in entries}
    same_seeds = len(seeds) == 1 and min(seeds).isdecimal()
    show_n = len(scales) == 1 or not same_seeds
    timed = any(entry.ttm and not entry.row.is_reference for entry in entries)

    def main(entry: Entry) -> Lines:
        result = found[entry]
        text = scales[entry.column].score(result.mean, result.std)
        cell = Cell(text, entry in best, "*" if result.is_significant else "")
        line = {Header("n"): Cell(_seeds(entry))} if show_n else {}
        line[Header(entry.column.title)] = cell
        if timed and entry.row.trainer.can_be_timed:
            line[Header("TTM")] = Cell(f"{entry.ttm:.2f}×" if entry.ttm else BLANK)
        return [line]

    def differences(entry: Entry) -> Lines:
        if entry.row.is_reference:
            return []
        result, scale = found[entry], scales[entry.column]
        delta, p = scale.number(result.delta, sign=True), p_value(result.p_value)
        change = "Δ on removal" if entry.row.design == "leave-one-out" else "Δ"
        interval = scale.interval(result.adjusted_low, result.adjusted_high)
        texts = {
            change: delta,
            "95% CI": interval,
            "p-value": p,
            "Verdict": result.verdict or BLANK,
        }
        return [{Header(title): Cell(text) for title, text in texts.items()}]

    def theirs(entry: Entry) -> Lines:
        line = main(entry)[0] | papers.score(entry.row, entry.settings).cells
        if ttm := papers.result(entry.row, entry.settings).get("ttm"):
            line[Header("Publ. TTM")] = Cell(f"{ttm}×")
        return [line]

    if quote and any(papers.result(e.row, e.settings) for e in entries):
        grids = pivot(entries, theirs, abreast=1, stub=stub)
        grids += pivot(entries, differences, stub=stub)
    else:
        grids = panels(entries, main, differences, stub)
    over = names.count(int(min(seeds)), "seed") if same_seeds else "n seeds"
    whose = "Test" if all(entry.column.is_test for entry in entries) else "The confirming runs'"
    caption = f"{whose} {notes.subject(entries)}: mean ± sample standard deviation over {over}."
    bold_means = "marks the best mean, which alone is no evidence of a difference"
    said = verdicts.statistics(found) + notes.removals(entries) + comparability.differences(entries)
    said += notes.timing(entries) + notes.edges(entries)
    return Sheet(caption, grids, bold_means, verdicts.findings(found, scales), said)


def _best(found: dict[Entry, scores.Result]) -> set[Entry]:
    best = set()
    for members in grouped(found, lambda entry: entry.comparison).values():
        scored = [entry for entry in members if known(found[entry].mean) and entry.row.direction]
        means = {e: sign(e.row.direction) * found[e].mean for e in scored if not found[e].diverged}
        is_fair = not any(found[entry].obstacle for entry in members)
        if means and is_fair and len(scored) > 1:
            top = max(means.values())
            best |= {entry for entry, mean in means.items() if top - mean <= 1e-12 * abs(top)}
    return best


def _seeds(entry: Entry) -> str:
    done, *trouble = notes.seed_counts(entry)
    return f"{done} ({', '.join(trouble)})" if trouble else done


KIND = Kind(frame, layout, quote=papers.score, takes=("reference", "metric"))
