"""Which components each row of a design has, and what the row is called."""

from itertools import combinations

DESIGNS = ("leave-one-out", "add-one", "cumulative", "factorial")


def row_count(design: str, components: int) -> int:
    return 1 << components if design == "factorial" else components + 1


def rows_of(design: str, names: list[str]) -> list[tuple[str, list[str]]]:
    """Each row's name and components. The first is the reference."""
    if design == "leave-one-out":
        rest = [(f"full method without {out}", [n for n in names if n != out]) for out in names]
        return [("full method", names), *rest]
    sizes = range(1, len(names) + 1)
    if design == "add-one":
        sets = [[name] for name in names]
    elif design == "cumulative":
        sets = [names[:size] for size in sizes]
    else:
        sets = [list(each) for size in sizes for each in combinations(names, size)]
    return [("baseline", []), *((" + ".join(each), each) for each in sets)]
