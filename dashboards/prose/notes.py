"""The words of a table: its subject, its counts of seeds and the sentences under it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...studies.records.progress import progress
from ...studies.records.space import Dimension, Range, is_ordered, label
from ...studies.records.stored import StudyRecord
from ...trainers.errors import SettingError
from ...trainers.models import MODELS
from ..analysis import names
from ..analysis.entries import Entry, grouped
from ..analysis.scores import Score, tied

MAIN_EFFECT = (
    "A main effect is the mean score of the rows with a component minus that of the rows without "
    "it, taken for each seed, with an unadjusted t interval over the seeds."
)
_EDGE = 0.05  # a sampler never lands on the very end of a continuous range


def partial(studies: Sequence[StudyRecord]) -> str | None:
    """Why the tables may still change, if they may."""
    reasons = []
    for study in studies:
        done = progress(study)
        timings = Counter(row.timing.state for row in study.rows if row.timing)
        runs = {"not finished": done.total - done.finished, "failed": done.states["failed"]}
        parts = [f"{names.count(n, 'run')} {state}" for state, n in runs.items() if n]
        if untimed := timings["queued"] + timings["failed"]:
            parts.append(f"{names.count(untimed, 'TTM measurement')} missing")
        lacks_seeds = any(len(row.confirm) < row.planned_seeds for row in study.rows)
        if not study.rows or (lacks_seeds and not parts):
            parts = ["some rows have no results"]
        if not parts and any(row.is_open for row in study.rows):
            parts = ["some rows may get more seeds"]
        if parts:
            reasons.append(f"in {study.name}, {names.listing(parts)}")
    return f"PARTIAL: {'; '.join(reasons)}." if reasons else None


def seed_counts(entry: Entry) -> list[str]:
    """How many confirming runs finished, then what became of the others."""
    states = [run.state for run in entry.row.confirm]
    counts = {state: states.count(state) for state in ("diverged", "failed")}
    counts["missing"] = entry.row.planned_seeds - states.count("done") - sum(counts.values())
    return [str(states.count("done")), *(f"{n} {state}" for state, n in counts.items() if n)]


def seeds_of(entry: Entry, score: Score) -> str:
    if score.split == "test":
        return ", ".join(seed_counts(entry))
    finished = str(len(score.seeds))
    return f"{finished}, {score.diverged} diverged" if score.diverged else finished


def subject(entries: list[Entry]) -> str:
    columns = [entry.column for entry in entries]
    metrics = names.listing(
        f"{c.metric} (lower is better)" if c.direction == "minimize" else c.metric for c in columns
    )
    datasets = names.listing(column.dataset for column in columns if column.dataset)
    return f"{metrics} on {datasets}" if datasets else metrics


def removals(entries: Sequence[Entry]) -> list[str]:
    """Which sign of Δ speaks for a component. Papers print it both ways."""
    directions = {e.row.direction for e in entries if e.row.design == "leave-one-out"}
    if not directions:
        return []
    helps = "a worse score"
    if len(directions) == 1:
        helps = "a negative Δ" if "maximize" in directions else "a positive Δ"
    return [
        "Δ on removal is the score without a component minus the full method's, so "
        f"{helps} means that the component helps."
    ]


def timing(entries: Sequence[Entry]) -> list[str]:
    timings, said = [entry.row.timing for entry in entries if entry.row.timing], []
    if devices := names.listing(each.device for each in timings if each.state == "done"):
        said.append(f"TTM is a training step's time per image over the reference's, on {devices}.")
    if any(each.state == "unsteady" for each in timings):
        said += ["A blank TTM was too unsteady to measure; the next run of the study tries again."]
    return said


def reductions(entries: Sequence[Entry]) -> list[str]:
    """A narrowed network or a part of the data must not pass for the standard one."""
    said = []
    ours = [entry for entry in entries if entry.known]
    for name, group in grouped(ours, lambda entry: entry.settings.get("model", "")).items():
        widths = sorted({e.settings["width"] for e in group if "width" in e.settings})
        if name in MODELS and set(widths) - {MODELS[name].width}:
            model, width = MODELS[name], names.listing(map(str, widths))
            said.append(f"{model.short_label} is {model.label} at width {width}.")
    unlabelled = (e for e in ours if "train_size" not in e.row.across | e.row.ablate)
    if sizes := sorted({e.settings.get("train_size", 0) for e in unlabelled} - {0}):
        or_all = " or all" if any("train_size" not in entry.settings for entry in ours) else ""
        said.append(f"Training used {names.listing(map(str, sizes))} images{or_all}.")
    return said


def searches(entries: Sequence[Entry]) -> list[str]:
    said = []
    for state in ("failed", "diverged", "pruned"):
        counts = {e: sum(run.state == state for run in e.row.search) for e in entries}
        parts = [f"{n} of {len(e.row.search)} for {e.title}" for e, n in counts.items() if n]
        if parts:
            verb = "were pruned" if state == "pruned" else state
            said.append(f"Search runs that {verb}: {'; '.join(parts)}.")
    if ties := [f"{count + 1} for {e.title}" for e in entries if (count := tied(e))]:
        said += [f"Settings that tied on validation, of which the first serves: {'; '.join(ties)}."]
    if empty := [entry.title for entry in entries if not entry.row.planned_seeds]:
        said.append(f"Nothing was chosen, as no search run gave a score, for {'; '.join(empty)}.")
    return said


def edges(entries: Sequence[Entry]) -> list[str]:
    parts = []
    for entry in (entry for entry in entries if not tied(entry)):
        ends = {key: _edge(entry, key, entry.row.space[key]) for key in entry.winner}
        if found := [f"{names.symbol(key)} {end}" for key, end in ends.items() if end]:
            parts.append(f"{replace(entry, measure='').title} ({', '.join(found)})")
    lead = "Chosen at the edge of the search, so a wider one may do better"
    return [f"{lead}: {'; '.join(dict.fromkeys(parts))}."] if parts else []


def _edge(entry: Entry, key: str, dimension: Dimension) -> str | None:
    value = entry.winner[key]
    if isinstance(dimension, Range):
        low, high, whole = dimension.low, dimension.high, dimension.whole
        warp = math.log if dimension.log else float
        share = (warp(value) - warp(low)) / (warp(high) - warp(low) or 1)
        near = _EDGE if not whole or high - low >= 2 else -1
    elif is_ordered(dimension) and len(dimension) >= 3:
        low, high, whole = min(dimension), max(dimension), all(type(v) is int for v in dimension)
        share, near = (value - low) / (high - low), 0
    else:
        return None
    for end, distance, outward, word in ((low, share, -1, "below"), (high, 1 - share, 1, "above")):
        beyond = end + outward if whole else math.nextafter(end, outward * math.inf)
        if distance <= near and _possible(entry, key, end, beyond):
            return f"{word} {label(end)}"
    return None


def _possible(entry: Entry, key: str, end: float, beyond: float) -> bool:
    if key not in entry.row.trainer.declared:  # of a user's setting we assume only a fixed sign
        return end != 0
    try:
        entry.row.trainer.read(key, beyond, Path())
    except SettingError:
        return False
    return True
