"""Every run, one to a line."""

from operator import attrgetter

from pandas import DataFrame

from ...studies.records.stored import RunRecord
from ..analysis import names, rounding
from ..analysis.entries import Entry, union
from ..prose import notes
from . import papers
from .kinds import Kind, Observation, measured, settings
from .sheet import Cell, Grid, Group, Header, Sheet

_FIELDS = ("id", "phase", "seed", "state", "score", "epochs_done", "seconds")


def _frame(entries: list[Entry], quote: papers.Quoter | None) -> DataFrame:
    found, fields_of = [], attrgetter(*_FIELDS)
    for entry in entries:
        for run in entry.row.runs:
            origin = run.provenance.get("device"), names.versions(run) or None
            values = *fields_of(run), entry.row.title, entry.ttm, *origin
            found.append(Observation(entry, run.settings, values))
    frame = measured(entries, found, [*_FIELDS, "row", "ttm", "device", "versions"])
    frame.insert(list(frame).index("arm"), "run_id", frame.pop("id"))
    labels = (entry.row.across | entry.row.ablate for entry in entries)
    keys = union([*labels, *(each.settings for each in found)])
    return frame.join(settings(found, keys, taken=list(frame)))


def _layout(entries: list[Entry], quote: papers.Quoter | None) -> Sheet:
    scales = rounding.scales_of((e, run.score) for e in entries for run in e.row.runs)
    assignments = rounding.point_writer(entries)

    def line(entry: Entry, run: RunRecord) -> list[Cell]:
        texts = [run.id[:9], "validation" if run.phase == "search" else "test", run.seed, run.state]
        texts += [scales[entry.column].score(run.score), run.epochs_done]
        texts += [rounding.Scale(1).number(run.seconds), ", ".join(assignments(entry, run.point))]
        return [Cell(str(text)) for text in texts]

    titles = ("Run", "Split", "Seed", "State", "Score", "Epochs", "Seconds", "Searched")
    headers = [Header(t, left=t in ("Run", "Split", "State", "Searched")) for t in titles]
    groups = [Group(e.title, [line(e, run) for run in e.row.runs]) for e in entries if e.row.runs]
    legend = "Run ids are shortened. The CSV form has them in full, with every setting."
    caption = f"Every run, with its last epoch's {notes.subject(entries)}."
    return Sheet(caption, [Grid(headers, groups)], notes=[legend])


KIND = Kind(_frame, _layout, is_long=True)
