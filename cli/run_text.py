"""One run in words, for `show`."""

import textwrap

from ..dashboards.analysis.names import printable, versions
from ..dashboards.writers.text import in_columns
from ..studies.records.inputs import ABSENT, LISTED
from ..studies.records.progress import duration
from ..studies.records.space import label
from ..studies.storage import queries
from ..studies.storage.database import Database
from ..studies.storage.files import files_folder, local
from ..trainers.plugins.logged import Metrics

_MOST_FILES, _MOST_EPOCHS = 20, 30
_FILE_NOTES = {ABSENT: " (looked for, and absent)", LISTED: " (listed only)"}
_QUOTED = ("|", "Its output ends:")  # an error repeats the end of the output, which stands above


def run_text(db: Database, run_id: str, *, everything: bool) -> str:
    found = queries.details(db, run_id)
    out = local(files_folder(db)) / "out" / found.run.id
    run, origin = found.run, found.run.provenance
    facts = {
        "Run": run.id,
        "Rows": "; ".join(f"{study} / {row.title}" for study, row in found.rows)
        or f"none now; an earlier file of {found.study.name} had it",
        "State": run.state if run.score is None else f"{run.state}, score {run.score}",
        "Phase": f"{run.phase} ({found.split}), seed {run.seed}",
        "Time": f"{duration(run.seconds)} for {run.epochs_done} epochs" if run.started_at else "",
        "Device": " on ".join(origin[key] for key in ("device", "host") if key in origin),
        "Versions": versions(run),
        "Weights": origin.get("weights", ""),
        "Folder": str(out) if out.is_dir() else "",
    }
    lines = [f"{name + ':':10}{printable(text)}" for name, text in facts.items() if text]
    read = found.inputs.files if found.inputs else {}
    files = [*origin.get("code", []), *(name + _FILE_NOTES.get(read[name], "") for name in read)]
    final = _final(found.curve)
    sections = {
        "Settings": [f"{key}: {label(value)}" for key, value in run.settings.items()],
        "Files read": _shortened(files, None if everything else _MOST_FILES),
        "Curve": _shortened(_curve(found.curve, final), None if everything else _MOST_EPOCHS),
        "At the end": [f"{name}: {_number(value)}" for name, value in final.items()],
        "Output": found.output.splitlines(),
        "Error": [line for line in (run.error or "").splitlines() if not line.startswith(_QUOTED)],
    }
    for name, section in sections.items():
        if section:
            body = "\n".join(printable(line.expandtabs()) for line in section)
            lines.append(f"\n{name}:\n{textwrap.indent(body, '  ')}")
    return "\n".join(lines)


def _final(curve: list[Metrics]) -> Metrics:
    """What only the last of several epochs has. As columns, the measures would be too many."""
    earlier = {name for metrics in curve[:-1] for name in metrics}
    return {name: x for name, x in curve[-1].items() if name not in earlier} if earlier else {}


def _number(value: float | None) -> str:
    return "nan" if value is None else f"{value:.6g}"


def _curve(curve: list[Metrics], final: Metrics) -> list[str]:
    names = list({name: None for metrics in curve for name in metrics if name not in final})
    rows = [["#", *names]] if curve else []
    for number, metrics in enumerate(curve, 1):
        cells = {name: _number(x) for name, x in metrics.items()}
        rows.append([str(number), *(cells.get(name, "") for name in names)])
    return in_columns(rows, left=False)


def _shortened(lines: list[str], most: int | None) -> list[str]:
    if most is None or len(lines) <= most + 1:
        return lines
    gap = f"… {len(lines) - most:,} more (--all lists them) …"
    return [*lines[: most // 2], gap, *lines[-most // 2 :]]
