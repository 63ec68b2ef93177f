"""Where the files that go with a database lie: checkpoints, kept weights and the runs' folders."""

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from ..records.run import Provenance, id_of

if TYPE_CHECKING:  # a run's process has no need of SQLAlchemy
    from .database import Database


def files_folder(db: "Database") -> Path:
    """The folder as the driver names it. `local` turns that into a path on this machine."""
    if db.file:
        return db.file.with_name(f"{db.file.name}.files")
    name = id_of([db.url.host, db.url.port, db.url.database])
    return Path("~/.local/state/bandsweep") / name


def kept_weights(db: "Database", run_id: str, provenance: Provenance) -> Path | None:
    """Where a run's weights are. Those on another machine are taken on trust."""
    if "weights" not in provenance:
        return None
    recorded, beside = Path(provenance["weights"]), weights_file(local(files_folder(db)), run_id)
    elsewhere = None if provenance["host"] == socket.gethostname() else recorded
    return next(filter(Path.exists, (beside, recorded)), elsewhere)


def weights_file(files: Path, run_id: str) -> Path:
    return files / "weights" / f"{run_id}.pt"


def local(files: Path) -> Path:
    """The folder as this machine names it. Two databases of one name must not share it."""
    if parent := os.environ.get("BANDSWEEP_FILES"):
        return Path(parent).expanduser() / f"{files.name}-{id_of(str(files))[:9]}"
    return files.expanduser()
