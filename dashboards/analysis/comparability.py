"""How a row's runs differ from its reference's, and whether a verdict on them would be fair."""

import re
from collections.abc import Sequence

from ...studies.records.run import differing
from ...studies.records.space import canonical
from ...studies.records.stored import RowRecord, RunRecord, StudyRecord
from ...trainers.config.identity import meets_narrow_fault, regularisers_on
from ...trainers.config.settings import SECTIONS
from ...trainers.declarations.setting import OFF_THE_TEST, Trait
from . import names
from .entries import Entry, contrasts, grouped, named, union


def obstacles(entries: Sequence[Entry]) -> dict[Entry, str]:
    """For each row that has a reference: why it gets no verdict, or "" if it may have one."""
    return {entry: obstacle(entry, reference) for entry, reference in _pairs(entries)}


def obstacle(entry: Entry, reference: Entry) -> str:
    if entry.parts:
        return _in_any_part(entry, reference)
    return _other_images(entry, reference) or _other_versions(entry, reference)


def differences(entries: Sequence[Entry]) -> list[str]:
    texts = {
        e: names.listing(([] if e.row.design else _changes(e, ref)) + _other_device(e, ref))
        for e, ref in _pairs(entries)
    }
    alike = grouped((entry for entry in texts if texts[entry]), texts.__getitem__)
    subjects = {text: names.listing(named(members, entries)) for text, members in alike.items()}
    said = [f"Unlike the reference, {who} had {text}." for text, who in subjects.items()]
    components = union(entry.row.components for entry in entries)
    return [each for name in components for each in _meaning(name, entries)] + said


def suspects(entries: Sequence[Entry]) -> list[str]:
    """Warns of rows from a schema 0001 database that no `run` has checked since."""
    unchecked = (e for e in entries if e.row.test_images is None)
    if found := [entry for entry in unchecked if meets_narrow_fault(entry.known)]:
        who = names.listing(named(found, entries))
        advice = "run the study again before you use these numbers"
        return [f"A fault in narrow convolutions may have spoilt {who}: {advice}."]
    return []


def overrides(studies: Sequence[StudyRecord]) -> list[str]:
    """A quick trial under a finished study's name must not pass for that study."""
    said = []
    for study in studies:
        given = [each.partition("=") for each in study.source.overrides]
        shown = [
            key if key.strip().lower() == "data_dir" else f"{key}={value}"  # keep paths private
            for key, _, value in given
            if key.strip().lower() != "name"
        ]
        if shown:
            who = f"The file of {study.name}" if len(studies) > 1 else "The study file"
            said.append(f"{who} was overridden (--set) in {names.listing(shown)}.")
    return said


def overlaps(entries: Sequence[Entry]) -> list[str]:
    counts = {(e.row.test_images, e.column.dataset): e.row.overlap for e in entries}
    return [
        f"{names.count(count, 'test image')}{f' of {dataset}' if dataset else ''} "
        f"{'is' if count == 1 else 'are'} also in the training set."
        for (_, dataset), count in counts.items()
        if count
    ]


def _pairs(entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    references = {entry.comparison: entry for entry in entries if entry.row.is_reference}
    arms = (e for e in entries if not e.row.is_reference and e.comparison in references)
    return [(entry, references[entry.comparison]) for entry in arms]


def _in_any_part(entry: Entry, reference: Entry) -> str:
    """An average is only as fair as each comparison in it."""
    if len(entry.parts) != len(reference.parts):
        return "it is not in every combination"
    return next(filter(None, map(obstacle, entry.parts, reference.parts)), "")


def _other_images(entry: Entry, reference: Entry) -> str:
    """A study file with such rows is refused, but a database may hold one from before that."""
    ours, theirs = (
        each.row.test_images or each.row.trainer.having(Trait.NAMES_DATA, each.settings)
        for each in (entry, reference)
    )
    return "" if ours == theirs else "it may have been scored on other images than the reference"


def _other_versions(entry: Entry, reference: Entry) -> str:
    by_seed = {run.seed: run.provenance.get("versions", {}) for run in _scored(reference.row)}
    for run in _scored(entry.row):
        ours, theirs = run.provenance.get("versions", {}), by_seed.get(run.seed, {})
        if libraries := differing(ours, theirs):
            here = names.listing(f"{name} {ours[name]}" for name in libraries)
            there = names.listing(f"{name} {theirs[name]}" for name in libraries)
            return (
                f"it ran under {here} and the reference under {there}; "
                "run --retrain-older trains the older runs again"
            )
    return ""


def _meaning(component: str, entries: Sequence[Entry]) -> list[str]:
    """What it changes. Without it, a setting need not be off: it has the value in `base`."""
    pairs = contrasts(entries, component)
    alike = grouped(pairs, lambda pair: names.listing(_changes(*pair)))
    said = []
    for text, members in alike.items():
        who = "rows" if len(alike) == 1 else names.listing(entry.title for entry, _ in members)
        said += [f"With {component}, {who} had {text}."] if text else []
    return said


def _changes(entry: Entry, reference: Entry) -> list[str]:
    row, ours, theirs = entry.row, entry.settings, reference.settings
    found, still_on = [], regularisers_on(reference.known) if row.design else []
    for key in ours | theirs | row.space | reference.row.space:
        # The method is what an arm is there to change, and some settings move no test score.
        setting = None if key in still_on else row.trainer.setting(key)
        if setting and (
            setting.name in SECTIONS["Method"]
            or setting.traits & (OFF_THE_TEST | Trait.REGULARISES)
        ):
            continue
        searched = key in row.space, key in reference.row.space
        if key in row.ablate or all(searched):
            continue
        here, there = (
            "searched" if key in e.row.space else names.text(e.settings.get(key, "unset"), e.row)
            for e in (entry, reference)
        )
        if any(searched) or canonical(ours.get(key)) != canonical(theirs.get(key)):
            found.append(f"{names.symbol(key)} {here} (not {there})")
    return found


def _other_device(entry: Entry, reference: Entry) -> list[str]:
    here, there = (
        names.listing(sorted(run.provenance.get("device", "") for run in _scored(each.row)))
        for each in (entry, reference)
    )
    kinds = {re.sub(r"CPU \([^,]*", "", each) for each in (here, there)}  # all CPUs count as one
    return [f"device {here} (not {there})"] if here and there and len(kinds) > 1 else []


def _scored(row: RowRecord) -> list[RunRecord]:
    return [run for run in row.confirm if run.state == "done"]
