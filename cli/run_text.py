"""One run in words, for `show`."""

import textwrap
from pathlib import Path

from ..dashboards.writers.formats import printable
from ..studies.records.inputs import ABSENT, LISTED
from ..studies.records.progress import duration
from ..studies.records.space import label
from ..studies.storage.details import Details
from ..trainers.plugins.logged import Metrics

_MOST_FILES, _MOST_EPOCHS = 20, 30


def run_text(found: Details, out: Path | None, *, everything: bool) -> str:
    run, origin = found.run, found.run.provenance
    facts = {
        "Run": run.id,
        "Rows": "; ".join(f"{study} / {row.title}" for study, row in found.rows)
        or f"none now; an earlier file of {found.study.name} had it",
        "State": run.state + f", score {run.score}" * (run.score is not None),
        "Phase": f"{run.phase} ({found.split}), seed {run.seed}",
        "Time": f"{duration(run.seconds)} for {run.epochs_done} epochs" * bool(run.started_at),
        "Device": " on ".join(origin[key] for key in ("device", "host") if key in origin),
        "Versions": ", ".join(map(" ".join, origin.get("versions", {}).items())),
        "Weights": origin.get("weights", ""),
        "Folder": str(out or ""),
    }
    lines = [f"{name + ':':10}{printable(text)}" for name, text in facts.items() if text]
    files = [*origin.get("code", []), *_files(found)]
    sections = {
        "Settings": [f"{key}: {label(value)}" for key, value in run.settings.items()],
        "Files read": _shortened(files, None if everything else _MOST_FILES),
        "Curve": _shortened(_curve(found.curve), None if everything else _MOST_EPOCHS),
        "Output": found.output.splitlines(),
        # The error starts with the end of the output, which stands above.
        "Error": [line for line in (run.error or "").splitlines() if not _is_quoted(line)],
    }
    for name, section in sections.items():
        if section:
            body = "\n".join(printable(line.expandtabs()) for line in section)
            lines.append(f"\n{name}:\n{textwrap.indent(body, '  ')}")
    return "\n".join(lines)


def _is_quoted(line: str) -> bool:
    return line.startswith(("|", "Its output ends:"))


def _files(found: Details) -> list[str]:
    notes = {ABSENT: " (looked for, and absent)", LISTED: " (listed only)"}
    files = found.inputs.files if found.inputs else {}
    return [name + notes.get(state, "") for name, state in files.items()]


def _curve(curve: list[Metrics]) -> list[str]:
    names = list({name: None for metrics in curve for name in metrics})
    rows = [["#", *names]] if curve else []
    for number, metrics in enumerate(curve, 1):
        cells = {name: "nan" if x is None else f"{x:.6g}" for name, x in metrics.items()}
        rows.append([str(number), *(cells.get(name, "") for name in names)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def _shortened(lines: list[str], most: int | None) -> list[str]:
    if most is None or len(lines) <= most + 1:
        return lines
    gap = f"… {len(lines) - most:,} more (--all lists them) …"
    return [*lines[: most // 2], gap, *lines[-most // 2 :]]
