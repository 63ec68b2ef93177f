"""A run's state at the end of an epoch, so that a killed run can go on."""

import time
from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from ..cache import atomic, remove_partial
from ..data.normalisation import Statistics, record

Numbers = dict[str, float]


def save(contents: object, path: Path, statistics: Statistics | None = None) -> None:
    archive = BytesIO()  # torch's own writer hides why a write failed, such as a full disk
    torch.save(contents, archive)
    if statistics:
        record(statistics, archive)
    with atomic(path) as partial:
        partial.write_bytes(archive.getbuffer())


class Checkpoint:
    """`owner` tells this run's file from that of another run with the same path."""

    def __init__(self, path: Path, owner: str, parts: dict[str, Any], seconds: float) -> None:
        self.path, self.owner, self.parts, self.seconds = path, owner, parts, seconds
        self._saved_at = time.monotonic()

    def restore(self) -> list[Numbers]:
        """The records so far. Starting over gives the same result, so a bad file is passed by."""
        try:
            stored = torch.load(self.path, map_location="cpu", weights_only=True)
            if stored["owner"] != self.owner:
                return []
        except Exception:
            return []
        for name, part in self.parts.items():
            part.load_state_dict(stored[name])
        return list(stored["records"])

    def save_if_due(self, records: list[Numbers]) -> None:
        if time.monotonic() - self._saved_at >= self.seconds:
            states = {name: part.state_dict() for name, part in self.parts.items()}
            save({"owner": self.owner, "records": records, **states}, self.path)
            self._saved_at = time.monotonic()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        remove_partial(self.path)
