"""Every number of every epoch, one to a line.

A column for each name would be mostly blank if a program reports other names in each epoch.
"""

from pandas import DataFrame

from ..analysis.entries import Entry
from . import papers
from .kinds import Kind, Observation, tidy

_OF_A_RUN = ["run_id", "phase", "seed", "state"]
_OF_A_NUMBER = {"epoch": int, "metric": object, "value": float}


def _frame(entries: list[Entry], quote: papers.Quoter | None) -> DataFrame:
    runs = [(entry, run) for entry in entries for run in entry.row.runs]
    found = [
        Observation(e, run.settings, (run.id, run.phase, run.seed, run.state)) for e, run in runs
    ]
    keys = tidy(entries, found, _OF_A_RUN, None, taken=list(_OF_A_NUMBER))
    lines = (
        (position, epoch, name, value)
        for position, (_, run) in enumerate(runs)
        for epoch, metrics in enumerate(run.curve, 1)
        for name, value in metrics.items()
    )
    numbers = DataFrame(lines, columns=["run", *_OF_A_NUMBER]).astype({"run": int} | _OF_A_NUMBER)
    return keys.take(numbers.pop("run").to_numpy()).reset_index(drop=True).join(numbers)


KIND = Kind(_frame, None, suits_report=lambda entries: False, is_long=True)
