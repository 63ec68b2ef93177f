"""Each kind of table in the shape that the Spectral Wavelet Dropout paper gives it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from ...studies.records.space import canonical
from ...studies.records.stored import RunRecord
from ..analysis import comparability, names, rounding, scores
from ..analysis.entries import Column, Entry, grouped, merged
from ..analysis.rounding import BLANK, Scale, known
from ..analysis.scores import Result, Score
from ..analysis.statistics import ALPHA
from ..prose import notes
from . import papers
from .sheet import Cell, Cells, Grid, Group, Header, Sheet, pivot

Lines = list[dict[Header, Cell]]

_N = Header("n")
_SETTINGS_WIDTH = 36


def results(entries: list[Entry], published: bool) -> Sheet:
    found = scores.results(entries)
    scales = scales_of((entry, result["mean"]) for entry, result in found.items())
    best = _best(found)
    seeds = {_seeds(entry) for entry in entries}
    same_seeds = len(seeds) == 1 and min(seeds).isdecimal()
    show_n = len(scales) == 1 or not same_seeds
    timed = any(entry.ttm and not entry.row.is_reference for entry in entries)

    def main(entry: Entry) -> Lines:
        result = found[entry]
        text = scales[entry.column].score(result["mean"], result["std"])
        cell = Cell(text, entry in best, "*" * (result["p_value"] < ALPHA))
        line = {_N: Cell(_seeds(entry))} if show_n else {}
        line[Header(f"Test {entry.column.metric}")] = cell
        if timed and not entry.row.trainer:
            line[Header("TTM")] = Cell(f"{entry.ttm:.2f}×" if entry.ttm else BLANK)
        return [line]

    def differences(entry: Entry) -> Lines:
        if entry.row.is_reference:
            return []
        result, scale = found[entry], scales[entry.column]
        return [
            {
                Header("Δ"): Cell(scale.number(result["delta"], sign=True)),
                Header("95% CI"): Cell(scale.interval(result["ci_low"], result["ci_high"])),
                Header("p-value"): Cell(rounding.p_value(result["p_value"])),
            }
        ]

    def theirs(entry: Entry) -> Lines:
        return [main(entry)[0] | papers.result_cells(entry.row, entry.settings)]

    if published and any(papers.result(e.row, e.settings) for e in entries):
        grids = pivot(entries, theirs, abreast=1) + pivot(entries, differences)
    else:
        grids = _panels(entries, main, differences)
    over = names.count(int(min(seeds)), "seed") if same_seeds else "n seeds"
    caption = f"Test {_subject(entries)}: mean ± sample standard deviation over {over}."
    return Sheet(
        caption,
        grids,
        "marks the best mean, which alone is no evidence of a difference",
        notes.findings(found, scales),
        [
            *notes.statistics(found),
            *comparability.differences(entries),
            *notes.timing(entries),
            *notes.edges(entries),
        ],
    )


def hyperparameters(entries: list[Entry], published: bool) -> Sheet:
    won = {e: scores.winning(e) for e in entries}
    scales = scales_of((entry, score.mean) for entry, score in won.items())
    write = setting_writer(entries)

    def settings(entry: Entry) -> Lines:
        pairs = [f"{names.symbol(k)} = {write(entry, k, v)}" for k, v in entry.winner.items()]
        lines = [{Header("Chosen", left=True): Cell(text)} for text in _wrapped(pairs or [BLANK])]
        if published:
            lines[0] |= papers.setting_cells(entry.row, entry.settings, "hyperparameters")
        return lines

    def evidence(entry: Entry) -> Lines:
        score = won[entry]
        return [
            {
                Header(f"Validation {entry.column.metric}"): Cell(
                    scales[entry.column].score(score.mean)
                ),
                _N: Cell(_count(score)),
                Header("Runs"): Cell(str(scores.spent(entry))),
            }
        ]

    grids = (
        pivot(entries, settings, abreast=1) + pivot(entries, evidence)
        if published
        else _panels(entries, settings, evidence)
    )
    legend = (
        "Validation scores chose these settings, so they are optimistic and are not results. "
        "n counts the chosen setting's seeds, and Runs the whole search's."
    )
    caption = f"Hyperparameters chosen by validation {_subject(entries)}."
    return Sheet(caption, grids, notes=[legend, *notes.edges(entries)])


def positions(entries: list[Entry], published: bool) -> Sheet:
    def winner(entry: Entry) -> Lines:
        keys = [key for key in scores.VARIED["positions"] if key in entry.row.space]
        line = {
            Header(f"Chosen {key}"): Cell(names.text(entry.winner.get(key, BLANK), entry.row))
            for key in keys
        }
        if published:
            line |= papers.setting_cells(entry.row, entry.settings, "positions")
        return [line] if line else []

    sheet = _varied(entries, "positions")
    sheet.grids[:0] = pivot(entries, winner, abreast=1 if published else 2)
    sheet.caption = f"Position in the network: {_subject(entries)} by stage and placement."
    return sheet


def bands(entries: list[Entry], published: bool) -> Sheet:
    sheet = _varied(entries, "bands", published)
    sheet.caption = f"Frequency bands that may drop: {_subject(entries)}."
    sheet.notes += notes.bands(entries)
    return sheet


def runs(entries: list[Entry], published: bool) -> Sheet:
    scales = scales_of((entry, run.score) for entry in entries for run in entry.row.runs)
    write = setting_writer(entries)

    def line(entry: Entry, run: RunRecord) -> list[Cell]:
        point = (f"{names.symbol(k)} = {write(entry, k, v)}" for k, v in run.point.items())
        texts = [run.id[:9], "validation" if run.phase == "search" else "test", run.seed, run.state]
        texts += [scales[entry.column].score(run.score), run.epochs_done]
        texts += [Scale(1).number(run.seconds), ", ".join(point)]
        return [Cell(str(text)) for text in texts]

    titles = ("Run", "Split", "Seed", "State", "Score", "Epochs", "Seconds", "Searched")
    headers = [Header(t, left=t in ("Run", "Split", "State", "Searched")) for t in titles]
    groups = [Group(e.title, [line(e, run) for run in e.row.runs]) for e in entries if e.row.runs]
    legend = "Run ids are shortened. The CSV form has them in full, with every setting."
    caption = f"Every run, with its last epoch's {_subject(entries)}."
    return Sheet(caption, [Grid(headers, groups)], notes=[legend])


def scales_of(means: Iterable[tuple[Entry, float | None]]) -> dict[Column, Scale]:
    return {
        column: rounding.scale_of((mean for _, mean in group), percent=not group[0][0].row.trainer)
        for column, group in grouped(means, lambda pair: pair[0].column).items()
    }


def setting_writer(entries: Sequence[Entry]) -> Callable[[Entry, str, Any], str]:
    """Writes a searched value, with enough digits to tell it from every other that was tried."""
    points = (run.point for entry in entries for run in entry.row.search)
    floats = {pair for point in points for pair in point.items() if isinstance(pair[1], float)}
    tried = grouped(floats, lambda pair: pair[0])
    labels = {key: rounding.setting_labels({v for _, v in pairs}) for key, pairs in tried.items()}

    def write(entry: Entry, key: str, value: Any) -> str:
        cut = labels.get(key, {}).get(value) if isinstance(value, float) else None
        return cut or names.text(value, entry.row)

    return write


def _varied(entries: list[Entry], kind: str, published: bool = False) -> Sheet:
    """One line per stage or set of bands, and one column per placement."""
    keys = scores.VARIED[kind]
    down, *side = keys
    found = {
        label: [(entry, score) for entry in alike for score in scores.varied(entry, keys)]
        for label, alike in merged(entries, keys).items()
    }
    scales = scales_of(
        [(entry, None) for entry in entries]
        + [(entry, score.mean) for pairs in found.values() for entry, score in pairs]
    )

    def cells(entry: Entry, score: Score) -> dict[Header, Cell]:
        value = names.text(score.settings.get(down, BLANK), entry.row)
        header = Header(f"{score.split.capitalize()} {entry.column.metric}")
        if side and side[0] in score.settings:
            header = Header(names.text(score.settings[side[0]], entry.row), over=header.text)
        text = f"{scales[entry.column].score(score.mean, score.std)} ({_count(score, entry)})"
        line = {Header(down.capitalize(), left=True): Cell(value)}
        line[header] = Cell(text, bold=score.chosen and not score.diverged)
        if published:
            line |= papers.result_cells(entry.row, score.settings, ttm=False)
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
        if panels := pivot(list(found), partial(lines, split), 1 if side or published else 2):
            grids += panels
            legend.append(meaning)
    if any(_uneven([s for _, s in pairs]) for pairs in found.values()):
        legend.append("A setting with more seeds outranks one with fewer, whatever their means.")
    return Sheet("", grids, "marks the value chosen on validation", notes=legend)


def _uneven(found: list[Score]) -> bool:
    return len({len(score.seeds) for score in found if score.split == "validation"}) > 1


def _panels(entries: list[Entry], first: Cells, second: Cells) -> list[Grid]:
    """One grid for one data set. With more it would be too wide, so `second` goes below."""
    if len({entry.column for entry in entries}) > 1:
        return pivot(entries, first) + pivot(entries, second)

    def both(entry: Entry) -> Lines:
        empty: dict[Header, Cell] = {}
        return [a | b for a, b in zip_longest(first(entry), second(entry), fillvalue=empty)]

    return pivot(entries, both)


def _best(found: dict[Entry, Result]) -> set[Entry]:
    best = set()
    for members in grouped(found, lambda entry: entry.comparison).values():
        sign = 1 if members[0].row.direction == "maximize" else -1
        scored = [entry for entry in members if known(found[entry]["mean"])]
        means = {e: sign * found[e]["mean"] for e in scored if not found[e]["diverged"]}
        is_fair = not any(found[entry]["obstacle"] for entry in members)
        if means and is_fair and len(scored) > 1:
            top = max(means.values())
            best |= {entry for entry, mean in means.items() if top - mean <= 1e-12 * abs(top)}
    return best


def _seeds(entry: Entry) -> str:
    """How many finished, and what became of the others: 3 (1 diverged, 1 missing)."""
    done, *trouble = _seed_counts(entry)
    return f"{done} ({', '.join(trouble)})" if trouble else done


def _seed_counts(entry: Entry) -> list[str]:
    states = [run.state for run in entry.row.confirm]
    counts = {state: states.count(state) for state in ("diverged", "failed")}
    counts["missing"] = entry.row.planned_seeds - states.count("done") - sum(counts.values())
    return [str(states.count("done")), *(f"{n} {state}" for state, n in counts.items() if n)]


def _count(score: Score, entry: Entry | None = None) -> str:
    if entry and score.split == "test":
        return ", ".join(_seed_counts(entry))
    return f"{len(score.seeds)}" + f", {score.diverged} diverged" * bool(score.diverged)


def _subject(entries: list[Entry]) -> str:
    metrics = names.listing(
        e.column.metric + " (lower is better)" * (e.column.direction == "minimize") for e in entries
    )
    datasets = names.listing(e.column.dataset for e in entries if e.column.dataset)
    return f"{metrics} on {datasets}" if datasets else metrics


def _wrapped(pairs: list[str]) -> list[str]:
    lines = pairs[:1]
    for pair in pairs[1:]:
        if len(lines[-1]) + len(pair) + 2 <= _SETTINGS_WIDTH:
            lines[-1] += f", {pair}"
        else:
            lines[-1] += ","
            lines.append(pair)
    return lines
