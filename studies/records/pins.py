"""What a study's runs depend on, beside its file. It is stored with the study."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pins:
    precision: str = "auto"  # what `precision: auto` stands for
    device: str = ""  # that its TTMs are measured on
    place: str = ""  # the machine or cluster that was asked for these two
    searches: dict[str, str] = field(default_factory=dict)  # the older ids of some of its searches
