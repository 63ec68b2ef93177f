"""All that the rest of bandsweep needs to know about one setting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any

from .accepted import Accepted

Settings = Mapping[str, Any]
SMALL_IMAGE = 64  # pixels; up to here, images get the CIFAR recipe, stem and placement


class Trait(Flag):
    PLAIN = 0
    SWITCH = auto()  # it decides which other settings apply
    CALLABLE = auto()  # it may name a user's callable, whose arguments are NAME.ARGUMENT
    FREE = auto()  # it does not change how long a run takes
    INERT = auto()  # it does not change the result, so it is no part of a run's id
    SEARCH_ONLY = auto()  # it changes search runs alone
    PATH = auto()  # it may name a file or a folder, of which the contents count
    NAMES_DATA = auto()  # it says which data set is meant
    SPLITS_DATA = auto()  # it says which images are held out for validation
    REGULARISES = auto()  # it switches a regulariser on, unless it is at its neutral value


OFF_THE_TEST = Trait.INERT | Trait.SEARCH_ONLY  # either leaves a confirming run as it is


@dataclass(frozen=True)
class Setting:
    """The docstring under a declaration is its line on the settings page.

    Its rules get the run's other settings, as `config.resolve.Draft` works them out.
    """

    name: str
    accepts: Accepted
    default: Any = None  # a value or a rule. With None the setting is absent unless it is given
    traits: Trait = Trait.PLAIN
    applies: Callable[[Any], Any] | None = None  # where it does not, a given value is dropped
    check: Callable[[Any, Any], Any] | None = None  # returns the value, or raises ValueError
    neutral: Any = None  # the value at which it changes nothing, and so is no part of a run's id
    label: str = ""  # in tables and figures, if not its name


def declared_in(namespace: Mapping[str, Any]) -> tuple[Setting, ...]:
    return tuple(each for each in namespace.values() if isinstance(each, Setting))


def arguments(settings: Settings, owner: str) -> dict[str, Any]:
    """The arguments of a user's callable: `model.depth` is `depth` of the model's."""
    prefix = f"{owner}."
    return {key[len(prefix) :]: value for key, value in settings.items() if key.startswith(prefix)}


def limited(word: str, limit: Callable[[Any], int], why: str) -> Callable[[Any, int], int]:
    """A `check` for a whole number that is `at least` or `at most` what other settings say."""

    def check(run: Any, value: int) -> int:
        if value < limit(run) if word == "at least" else value > limit(run):
            raise ValueError(f"expected {word} {limit(run)}, {why}, not {value}")
        return value

    return check
