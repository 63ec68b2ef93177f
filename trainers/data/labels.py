"""Labels as files give them: numbered by each file's own list of classes, or withheld."""

from collections.abc import Callable, Sequence
from itertools import chain

from ..errors import InputError
from .parts import Label, Part, some


class Unlabelled(InputError):
    """A split that has images but no classes, as a competition's test set."""


def first_labelled(train: Part, splits: Sequence[Callable[[], Part]], advice: str = "") -> Part:
    """The first of the splits that can be scored on."""
    faults = []
    for split in splits:
        try:
            return _labelled(split(), train)
        except Unlabelled as fault:
            faults.append(fault)
    raise InputError(f"{faults[0]}{advice}")


def _labelled(test: Part, train: Part) -> Part:
    first, *others = set(test.read_labels())
    if not others:
        # A true class may be meant as one, so no other split silently takes this one's place.
        fault = InputError if first in train.read_labels() else Unlabelled
        raise fault(
            f"{test.name}: expected test images of several classes, but all have the label "
            f"{first!r}, as if the true ones were withheld"
        )
    return test


def merged(lists: Sequence[list[str]]) -> list[str]:
    """One list of classes from those of several files. The first keeps its numbers."""
    first = next(filter(None, lists), [])
    known = set(first)
    return first + [name for name in dict.fromkeys(chain(*lists)) if name not in known]


def renumber(
    where: object, labels: Sequence[Label], own: list[str], wanted: list[str]
) -> Sequence[Label]:
    """From places in the list `own` to places in `wanted`. Without both, the numbers stand."""
    if not own or not wanted or own == wanted[: len(own)]:
        return labels
    numbers = {name: number for number, name in enumerate(wanted)}
    if len(numbers) < len(wanted):
        raise InputError(
            f"{where}: expected the training set's list of classes. That list repeats a name, "
            "so another cannot be matched to it"
        )
    named: dict[Label, str] = dict(enumerate(own))
    for label in dict.fromkeys(labels):
        if named.get(label) not in numbers:
            raise InputError(
                f"{where}: expected classes that have training images ({some(wanted)}), "
                f"not {named.get(label, label)!r}"
            )
    return [numbers[named[label]] for label in labels]
