"""How many confirming seeds a row gets, and the counts at which it is tested: its looks."""

from typing import NamedTuple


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
    looks: tuple[int, ...] = ()

    def looks_under(self, wanted: Seeds) -> list[int]:
        """The earlier looks, and the wanted ones that would hide no seed."""
        ahead = [look for look in wanted.looks if look >= self.seeds] or [self.seeds]
        return sorted({*self.looks, *ahead})
