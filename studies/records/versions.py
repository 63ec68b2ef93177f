"""Which differences in software make two runs unfit to compare."""

from collections.abc import Mapping

Versions = Mapping[str, str]

# A release of ours that moves results changes the runs' ids. The others compute nothing in a run.
_BYSTANDERS = ("bandsweep", "optuna", "python", "ray")


def differing(first: Versions, second: Versions) -> list[str]:
    """The libraries that both record, at other releases. 2.14.1+cpu is 2.14.1."""
    return [
        name
        for name in first
        if name in second
        and name not in _BYSTANDERS
        and first[name].partition("+")[0] != second[name].partition("+")[0]
    ]
