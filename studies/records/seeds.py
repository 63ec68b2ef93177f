"""How many confirming seeds a row gets, and the counts at which it is tested: its looks."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Seeds(NamedTuple):
    """A plain number in the file is both ends."""

    low: int
    high: int

    def __str__(self) -> str:
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"

    @property
    def looks(self) -> list[int]:
        """`low` times 1, 2, 3, 4, 6, 8, 12 and so on, and then `high`."""
        counts = (self.low * k * 2**n for k in (1, 3) for n in range(self.high.bit_length()))
        return sorted({count for count in counts if count < self.high} | {self.high})


class Seen(NamedTuple):
    """What a study has already shown of one setting's confirming runs."""

    first_run: str = ""
    seeds: int = 0
    looks: Sequence[int] = ()
    plan: Sequence[int] = ()  # the looks that the file asked for when the first was taken

    def looks_under(self, wanted: Seeds) -> list[int]:
        """The earlier looks, and the wanted ones that would hide no seed."""
        ahead = [look for look in wanted.looks if look >= self.seeds] or [self.seeds]
        return sorted({*self.looks, *ahead})


def seen_in(row: dict[str, Any], first_run: str, finished: int) -> Seen:
    """From the stored fields of a `RowRecord`. One of schema 0001 has only `seeds`."""
    seeds, fixed = max(finished, row.get("earlier_seeds", 0)), [row["seeds"]]
    looks = [look for look in row.get("looks", fixed) if 1 < look <= seeds]  # one seed has no test
    plan = row.get("first_plan") or row.get("planned_looks", fixed)
    return Seen(first_run, seeds, looks, plan if looks else [])
