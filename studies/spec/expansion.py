"""From a study's sections to its rows."""

from collections.abc import Iterator

from ...trainers.kinds.program import holds
from ...trainers.plugins.usercode import UserCode
from ..records.space import Point, grid, size
from . import designs
from .combining import combined, read_components
from .document import Entries
from .given import SHARED, Arm, Layer, Owner, Sections, matching, with_role
from .options import MAX_RUNS, Options, rows_key
from .row import Row

MAX_ROWS = 20_000


class Expander:
    """Later layers override earlier ones: shared keys, `where`, the arm, its `where`, `--set`."""

    def __init__(self, top: Entries, pins: Entries, options: Options, code: UserCode) -> None:
        self.top, self.options, self.code = top, options, code
        self.trainer = options.make_trainer()
        self.sections = Sections(top, self.trainer)
        self.pins = self.sections.layer("fixed", pins, SHARED)
        self.across = with_role(self.sections.shared | self.pins, "across")
        self.arms = self._designed_arms() if "components" in top else self._written_arms()

    def rows(self) -> Iterator[tuple[Row, Layer]]:
        """Each row, with all that was given for it."""
        for combination in grid(self.across):
            for arm in self.arms:
                given = self._given(arm, combination)
                for ablate in grid(with_role(given, "ablate")):
                    yield self._row(arm, combination, ablate, given), given

    def _written_arms(self) -> list[Arm]:
        entries = self.top["arms"].mapping("arms", "{baseline: {}, 1D-SWD: {method: swd1d}}")
        arms = [self.sections.arm(Owner("arm", name), entry) for name, entry in entries.items()]
        for key in with_role(arms[0].given | self.pins, "ablate"):
            message = "the first arm is the reference, which cannot ablate; put a baseline first"
            raise arms[0].given[key].entry.error(key, message)
        self._check_count(sum(size(with_role(arm.given | self.pins, "ablate")) for arm in arms))
        return arms

    def _designed_arms(self) -> list[Arm]:
        entry, design = self.top["components"], self.options.design
        components = read_components(entry, self.sections)
        self._check_count(designs.row_count(design, len(components)))
        return combined(design, components, entry, self.trainer)

    def _check_count(self, rows_each: float) -> None:
        count, key = size(self.across) * rows_each, rows_key(self.top)
        seeds = self.options.seeds.high
        if count > MAX_ROWS or count * seeds > MAX_RUNS:
            limits = f"the limits are {MAX_ROWS:,} rows and {MAX_RUNS:,} runs"
            message = f"{count:,} rows of {seeds:,} seeds are too many; {limits}"
            raise self.top[key].error(key, message)

    def _given(self, arm: Arm, across: Point) -> Layer:
        here, shared_form = across | with_role(self.pins, "fixed"), self.trainer.shared_form
        own = arm.given | matching(arm.where, here)
        local = matching(self.sections.where, here)
        # Left in, a clause's `swd1d.p` would outrank the arm's `p`.
        local = {key: each for key, each in local.items() if shared_form(key) not in own}
        given = self.sections.shared | local | own
        for key, each in list(given.items()):
            shared = shared_form(key)
            if shared in self.pins:
                del given[key]
            elif shared in self.sections.across:
                message = f"would override {shared}, which stands under across and labels the rows"
                raise each.entry.error(key, message)
        given |= self.pins
        self._check_dotted(given)
        return given

    def _row(self, arm: Arm, across: Point, ablate: Point, given: Layer) -> Row:
        return Row(
            arm=arm.name,
            is_reference=arm is self.arms[0],
            components=arm.components,
            across=across,
            ablate=ablate,
            fixed=with_role(given, "fixed") | across | ablate,
            space=with_role(given, "search"),
            entries={"": arm.entry} | {key: each.entry for key, each in given.items()},
            options=self.options,
            trainer=self.trainer,
            code=self.code,
        )

    def _check_dotted(self, given: Layer) -> None:
        """`a.b` replaces the `b` in a mapping given for `a`. That mapping must be a default."""
        for key in (key for key in given if "." in key and key not in self.pins):
            owner = given[key].owner
            for name, outer in given.items():
                is_beneath = outer.owner == owner or outer.owner.rank < owner.rank
                is_default = outer.role == "fixed" and is_beneath and name not in self.pins
                if is_default or not key.startswith(f"{name}."):
                    continue
                values = outer.value if outer.role != "fixed" else [outer.value]
                path = key.removeprefix(f"{name}.")
                if isinstance(values, list) and any(holds(value, path) for value in values):
                    message = f"is also given within {name} at {outer.entry.place}; keep one"
                    raise given[key].entry.error(key, message)
