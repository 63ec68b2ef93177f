"""The settings that the sections of a study file give, each with its role and its line."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...trainers.kinds import Trainer
from ..records.space import Point, canonical
from .dimensions import Values
from .document import Entries, FileEntry
from .options import KEYS

MAX_NAME = 100
_ARM_KEYS = ("search", "ablate", "where")


class Owner(NamedTuple):
    kind: str  # arm, component, clause (of the top-level `where`) or shared
    name: str = ""

    @property
    def rank(self) -> int:
        """A higher one overrides a lower one."""
        return {"shared": 0, "clause": 1}.get(self.kind, 2)


SHARED = Owner("shared")


class Given(NamedTuple):
    role: str  # fixed, across, ablate or search
    value: Any
    entry: FileEntry
    owner: Owner


Layer = dict[str, Given]


class Clause(NamedTuple):
    condition: dict[str, str]  # canonical values of `across` keys
    given: Layer


@dataclass(frozen=True)
class Arm:
    """As the file has it, or as a design makes it. A component is read as one too."""

    name: str
    entry: FileEntry
    given: Layer
    where: list[Clause] = field(default_factory=list)
    components: dict[str, bool] = field(default_factory=dict)  # whether it has each

    @property
    def anywhere(self) -> Layer:
        """Every key that it sets at some `across` combination."""
        return {k: each for clause in self.where for k, each in clause.given.items()} | self.given


class Sections:
    """Reads the shared sections, and then any arm against them."""

    def __init__(self, top: Entries, trainer: Trainer) -> None:
        self.trainer, self.values = trainer, Values(trainer)
        roles = {"base": "fixed", "across": "across", "search": "search"}
        self.shared = joined(
            self.layer(role, top[key].mapping(key, "{epochs: 10}"), SHARED)
            for key, role in roles.items()
            if key in top
        )
        self.across = with_role(self.shared, "across")
        clauses = enumerate(top["where"].items() if "where" in top else [])
        self.where = [self._shared_clause(each, Owner("clause", str(n))) for n, each in clauses]

    def layer(self, role: str, entries: Entries, owner: Owner) -> Layer:
        values = self.values
        read = values.searched if role == "search" else values.choices
        found = {}
        for key, entry in values.named(entries).items():
            if key in KEYS and key != "name" and (not values.free_form or key == "trainer"):
                raise entry.error(key, "is a study key: put it at the top level, not indented")
            value = values.one(key, entry) if role == "fixed" else read(key, entry)
            found[key] = Given(role, value, entry, owner)
        return found

    def arm(self, owner: Owner, entry: FileEntry) -> Arm:
        kind, name = owner
        one = "an arm" if kind == "arm" else "a component"
        if not name.strip() or len(name) > MAX_NAME or not name.isprintable():
            raise entry.error(f"{kind}s", f"{one}'s name is one line of 1 to {MAX_NAME} characters")
        for_none = ", or {} for no change" if kind == "arm" else ""
        body = entry.mapping(name, f"{{method: swd1d}}{for_none}")
        parts = {k.lower(): body.pop(k) for k in list(body) if k.lower() in _ARM_KEYS}
        layers = [self.layer("fixed", body, owner)]
        for role in ("search", "ablate"):
            if role in parts:
                layers.append(self.layer(role, parts[role].mapping(role, "{p: [0.1, 0.2]}"), owner))
        given = joined(layers)
        for key in given.keys() & self.across.keys():
            message = f"stands under across, so {one} cannot set it: its rows would be mislabelled"
            raise given[key].entry.error(key, message)
        clauses = parts["where"].items() if "where" in parts else []
        where = [self._clause(each, owner) for each in clauses]
        for _, values in where:
            for key in values.keys() & with_role(given, "ablate").keys():
                message = f"is ablated in this {kind}, so `where` cannot set it"
                raise values[key].entry.error(key, message)
        return Arm(name, entry, given, where)

    def _shared_clause(self, entry: FileEntry, owner: Owner) -> Clause:
        clause, searched = self._clause(entry, owner), with_role(self.shared, "search")
        for key, each in clause.given.items():
            for other in searched.keys() & {key, self.trainer.shared_form(key)}:
                place = self.shared[other].entry.place
                message = f"is searched at {place}; keep one, or fix it in an arm's own `where`"
                raise each.entry.error(key, message)
        return clause

    def _clause(self, entry: FileEntry, owner: Owner) -> Clause:
        entries = self.values.named(entry.mapping("where", "{model: resnet18, p: 0.1}"))
        condition = {}
        for key in [key for key in entries if key in self.across]:
            wanted = entries.pop(key)
            value = canonical(self.values.one(key, wanted))
            if value not in map(canonical, self.across[key]):
                raise wanted.error(key, f"matches nothing under across: {self.across[key]}")
            condition[key] = value
        if not condition or not entries:
            keys = ", ".join(self.across) or "there are none"
            raise entry.error("where", f"needs a key of across ({keys}) and a value to set")
        return Clause(condition, self.layer("fixed", entries, owner))


def matching(clauses: Iterable[Clause], here: Point) -> Layer:
    """What the clauses give at these `across` values. A later one overrides an earlier one."""
    found: Layer = {}
    for condition, given in clauses:
        if all(canonical(here[key]) == value for key, value in condition.items()):
            found |= given
    return found


def with_role(layer: Layer, role: str) -> dict[str, Any]:
    return {key: each.value for key, each in layer.items() if each.role == role}


def joined(layers: Iterable[Layer]) -> Layer:
    found: Layer = {}
    for layer in layers:
        for key in layer.keys() & found.keys():
            message = f"is also given at {found[key].entry.place}; keep one of the two"
            raise layer[key].entry.error(key, message)
        found |= layer
    return found
