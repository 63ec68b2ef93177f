"""Writing tidy tables as CSV."""

from functools import lru_cache
from typing import Any

import pandas as pd

from ...studies.records.space import label


def write(frame: pd.DataFrame) -> str:
    cells = {_cell(name): map(_cell, frame[name].tolist()) for name in frame}
    return pd.DataFrame(cells, dtype=object).to_csv(index=False, lineterminator="\n")


@lru_cache(maxsize=4096, typed=True)
def _cell(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, str):
        formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
        return f"'{value}" if formula else value
    return "" if pd.isna(value) else label(value)
