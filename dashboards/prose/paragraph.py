"""A methods paragraph, written from the runs that were really made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from ...studies.records.space import Range, canonical
from ...studies.records.stored import UNFINISHED, RowRecord, RunRecord, StudyRecord
from ...trainers.config.scopes import spellings
from ...trainers.declarations.setting import OFF_THE_TEST
from ...trainers.methods import named_in
from ...trainers.models import model_of
from ..analysis import comparability, names, scores
from ..analysis.entries import Entry, entries_of, grouped, named, union
from . import notes, verdicts

_SAMPLERS = {"grid": "a full grid", "random": "random search", "qmc": "quasi-random search"}
_SAMPLERS |= {"tpe": "a tree-structured Parzen estimator", "gp": "Gaussian-process optimisation"}
_SAMPLERS |= {"auto": "bandsweep's model-based sampler"}
_DESIGNS = {
    "leave-one-out": "a leave-one-out design: the full method (the reference) has them all, and "
    "each other row lacks one",
    "add-one": "an add-one design: the baseline (the reference) has none, and each other row "
    "has one",
    "cumulative": "a cumulative design: the baseline (the reference) has none, and each further "
    "row adds the next, in that order",
    "factorial": "a full factorial design: the baseline (the reference) has none, and every other "
    "combination has a row",
}


def methods(study: StudyRecord) -> str:
    entries = entries_of([study])
    runs = [run for e in entries for run in e.row.runs if run.state not in UNFINISHED]
    if not runs:
        return "No run has finished yet."
    sentences = [notes.partial([study]) or "", *_training(entries), *_searches(entries)]
    sentences += [*_confirmation(entries), *comparability.overlaps(entries)]
    sentences += [*notes.timing(entries), _provenance(runs)]
    return " ".join(filter(None, sentences))


def _training(entries: list[Entry]) -> list[str]:
    first, rows = entries[0].row, [entry.row for entry in entries]
    arms = names.listing(f"{r.arm} (the reference)" if r.is_reference else r.arm for r in rows)
    compared = f"We compared {arms}"
    if first.design:
        noun = "components" if len(first.components) > 1 else "component"
        compared = f"We studied the {noun} {names.listing(first.components)}"
    # These say nothing about the method, or have a sentence of their own.
    unsaid = list(first.trainer.having(OFF_THE_TEST, first.trainer.declared))
    if program := first.trainer.name:
        said = [f"{compared}, trained by {program}."]
    else:
        used = [run.settings for entry in entries for run in entry.row.runs]
        models = (model_of(each).label or each["model"] for each in used)
        data = map(names.dataset, used)
        said = [f"{compared} with {names.listing(models)} on {names.listing(data)}."]
        # That sentence covers these two, unless the arms of a comparison differ in them.
        if all(entry.model for entry in entries):
            unsaid.append("model")
        if all(entry.column.dataset for entry in entries):
            unsaid.append("dataset")
    if first.design:
        said.append(f"We used {_DESIGNS[first.design]}.")
    common = _constant(entries)
    if shown := [text for key, text in common.items() if key not in unsaid]:
        said.append(f"Every run used {names.listing(shown)}.")
    # Each other setting is told once, for the widest group of rows that has it.
    told = {entry: {*common, *unsaid, *entry.row.across, *entry.row.ablate} for entry in entries}
    for lead, groups in _groupings(entries):
        subjects: dict[str, list[str]] = {}
        for name, members in groups.items():
            found = _constant(members)
            new = [key for key in found if any(key not in told[entry] for entry in members)]
            if new and name:
                subjects.setdefault(names.listing(found[key] for key in new), []).append(name)
                for entry in members:
                    told[entry].update(new)
        join = _several if lead == "of" else " or ".join
        said += [f"Runs {lead} {join(who)} used {what}." for what, who in subjects.items()]
    varied = [(row.across | row.ablate, row) for row in rows]
    for key in union(each for each, _ in varied):
        values = names.listing(names.text(each[key], row) for each, row in varied if key in each)
        if key not in unsaid:
            said.append(f"We varied {names.symbol(key)} over {values}.")
    return said


def _groupings(entries: list[Entry]) -> Iterator[tuple[str, dict[str, list[Entry]]]]:
    subjects = ["row.arm", "where", "title"]
    if components := entries[0].row.components:
        subjects = ["row.arm", "title"]
        yield "of", grouped(entries, attrgetter("where"))
        yield "with", {name: [e for e in entries if name in e.components] for name in components}
        yield "without", {n: [e for e in entries if n not in e.components] for n in components}
    for subject in subjects:
        yield "of", grouped(entries, attrgetter(subject))


def _constant(entries: Sequence[Entry]) -> dict[str, str]:
    """The settings that all their runs share."""
    used = [_spelt(run, entry.row) for entry in entries for run in entry.row.runs] or [{}]
    searched = {key for entry in entries for key in entry.row.space}
    same = {key: value for key, value in used[0].items() if key not in searched}
    for each in used:
        if not same.items() <= each.items():
            same = {key: value for key, value in same.items() if (key, value) in each.items()}
    return dict(zip(same, names.assignments(same, entries[0].row), strict=True))


def _spelt(run: RunRecord, row: RowRecord) -> dict[str, Any]:
    """A component's method is alone in some rows only, yet its settings should be told once."""
    if not (row.design and row.trainer.declared):
        return run.settings
    settings, varied = dict(run.settings), row.space.keys() | row.across.keys()
    for method in named_in(run.settings["method"]):
        for shared, scoped in spellings(run.settings, method).items():
            if shared in run.settings and shared not in varied:
                settings.setdefault(scoped, run.settings[shared])
                settings.pop(shared, None)
    return settings


def _searches(entries: list[Entry]) -> list[str]:
    searching = [entry for entry in entries if scores.spent(entry)]
    if not searching:
        return []
    # What data a user's program scores on, only the user can say.
    said = ["Settings were chosen by the score that this program reported for validation."]
    if entries[0].known:
        parts = (run.settings["validation_fraction"] for e in searching for run in e.row.search)
        share = names.listing(f"{100 * part:g}%" for part in parts)
        said = [f"Settings were chosen on a held-out {share} of the training set."]
    if entries[0].row.design:
        said.append("Each row was tuned on its own.")
    for how, members in grouped(searching, _search).items():
        who = named(members, entries)
        low, high = min(map(scores.spent, members)), max(map(scores.spent, members))
        runs = f"{low} to {high} runs" if low < high else names.count(high, "run")
        each = " each" if len(who) > 1 else ""
        said.append(f"For {_several(who)} we searched {how}, in {runs}{each}.")
    return said + notes.searches(searching)


def _search(entry: Entry) -> str:
    row, axes = entry.row, []
    for key, dimension in row.space.items():
        if isinstance(dimension, Range):
            axes.append(f"{names.symbol(key)} ({dimension})")
        else:
            values = ", ".join(names.text(value, row) for value in dimension)
            axes.append(f"{names.symbol(key)} in {{{values}}}")
    sampler = _SAMPLERS.get(row.sampler, f"the sampler {row.sampler}")
    if row.pruner:
        sampler += f" with {row.pruner} pruning"
    seeds = Counter(canonical(run.point) for run in row.search)
    if row.sampler == "auto" and len(set(seeds.values())) > 1:  # only a run-off adds seeds
        sampler += ", followed by a run-off on further seeds"
    return f"{names.listing(axes)} by {sampler}"


def _confirmation(entries: list[Entry]) -> list[str]:
    fresh = " that no search used" if any(entry.row.search for entry in entries) else ""
    metrics = names.listing(entry.column.metric for entry in entries)
    data, score = "", f"the last {metrics} that the program reported for the test set"
    if entries[0].known:
        data, score = " on the whole training set", f"its last epoch's test {metrics}"
    if any("train_size" in entry.known for entry in entries):
        data = " on all of its train_size images"
    fewest, most = (end(entry.row.seeds for entry in entries) for end in (min, max))
    seeds = names.count(most, "seed") if fewest == most else f"{fewest} to {most} seeds"
    said = [
        f"Each final setting was trained{data} with {seeds}"
        f"{fresh}, and we report {score} as mean ± sample standard deviation."
    ]
    for state in ("diverged", "failed"):
        counts = {e: sum(run.state == state for run in e.row.confirm) for e in entries}
        if parts := [f"{n} for {entry.title}" for entry, n in counts.items() if n]:
            said.append(f"Seeds that {state} are in no mean: {'; '.join(parts)}.")
    said += verdicts.method(entries)
    if entries[0].row.design == "factorial":
        said.append(notes.MAIN_EFFECT)
    return said


def _provenance(runs: list[RunRecord]) -> str:
    known = list({run.id: run.provenance for run in runs}.values())
    devices = names.listing(each["device"] for each in known if each.get("device"))
    versions = (each.get("versions", {}) for each in known)
    software = names.listing(f"{name} {number}" for v in versions for name, number in v.items())
    where = (f" on {devices}" if devices else "") + (f" with {software}" if software else "")
    return f"In all we made {names.count(len(known), 'run')}{where}."


def _several(subjects: list[str]) -> str:
    """Semicolons part the subjects if any has a comma of its own."""
    return "; ".join(subjects) if any("," in each for each in subjects) else names.listing(subjects)
