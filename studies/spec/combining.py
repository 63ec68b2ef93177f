"""Reading `components`, and putting them together into the arms of a design."""

from dataclasses import replace

from ...trainers.config.scopes import spellings
from ...trainers.config.settings import SECTIONS
from ...trainers.kinds import Trainer
from ...trainers.methods import named_in
from . import designs
from .document import FileEntry
from .given import Arm, Clause, Given, Layer, Owner, Sections, with_role

MAX_COMPONENTS = 100
_EXAMPLE = "{SWD: {method: swd1d}, mixup: {mixup: 0.2}}"


def read_components(entry: FileEntry, sections: Sections) -> list[Arm]:
    """Any of those returned can be in one row, and none then changes what another means."""
    entries = entry.mapping("components", _EXAMPLE)
    if not 0 < len(entries) <= MAX_COMPONENTS:
        raise entry.error("components", f"expected 1 to {MAX_COMPONENTS}, as in {_EXAMPLE}")
    found = [sections.arm(Owner("component", name), each) for name, each in entries.items()]
    is_ours = "method" in sections.trainer.declared
    with_method = [each for each in found if is_ours and "method" in each.anywhere]
    if with_method:
        _check_shared_method(with_method[0].anywhere["method"], sections)
    if len(with_method) > 1:
        _check_methods(with_method, sections.trainer)
        found = [_scoped(each) if "method" in each.given else each for each in found]
    for component in found:
        _check_alone(component, sections)
    _check_apart(found, sections.trainer)
    return found


def combined(design: str, components: list[Arm], entry: FileEntry, trainer: Trainer) -> list[Arm]:
    by_name = {each.name: each for each in components}
    arms: dict[str, Arm] = {}
    for name, chosen in designs.rows_of(design, list(by_name)):
        if name in arms:
            raise entry.error("components", f"two rows would both be named {name}; rename one")
        members = [by_name[each] for each in chosen]
        given = {key: each for member in members for key, each in member.given.items()}
        methods = [member.given["method"] for member in members if "method" in member.given]
        if len(methods) > 1:
            given["method"] = _together(methods, trainer)
        where = [clause for member in members for clause in member.where]
        arms[name] = Arm(name, entry, given, where, {each: each in chosen for each in by_name})
    return list(arms.values())


def _check_alone(component: Arm, sections: Sections) -> None:
    if not component.anywhere:
        message = "a component needs a setting; the design itself makes the rows without it"
        raise component.entry.error(component.name, message)
    for key, each in component.anywhere.items():
        if each.role == "ablate":
            message = "a component is on or off, so it cannot ablate; use search, across or arms"
            raise each.entry.error(key, message)
        if key in with_role(sections.shared, "search"):
            raise each.entry.error(
                key,
                f"is also searched at {sections.shared[key].entry.place}, which could switch it "
                f"on in the rows without {component.name}; keep one of the two",
            )


def _check_apart(components: list[Arm], trainer: Trainer) -> None:
    given = [pair for component in components for pair in component.anywhere.items()]
    first = dict(reversed(given))
    for key, each in given:
        if key == "method" and key in trainer.declared:
            continue
        for other in (first[key], first.get(trainer.shared_form(key) or key, each)):
            if other.owner != each.owner:
                raise each.entry.error(
                    key,
                    f"is set by {each.owner.name}, and by {other.owner.name} at "
                    f"{other.entry.place}; only one component may set it",
                )


def _check_shared_method(method: Given, sections: Sections) -> None:
    for layer in (sections.shared, *(clause.given for clause in sections.where)):
        if (shared := layer.get("method")) and shared.value != "none":
            raise method.entry.error(
                "method",
                f"could replace the method at {shared.entry.place} or join it; make that one a "
                "component too, or use arms",
            )


def _check_methods(components: list[Arm], trainer: Trainer) -> None:
    seen: Layer = {}
    for component in components:
        layers = (component.given, *(clause.given for clause in component.where))
        *_, method = (layer["method"] for layer in layers if "method" in layer)
        if method.role != "fixed" or method is not component.given.get("method"):
            message = "joins another component's, so it cannot be searched or stand under `where`"
            raise method.entry.error("method", message)
        for name in named_in(method.value):
            if (other := seen.setdefault(name, method)) is not method:
                message = f"{name} is also the method of {other.owner.name} at {other.entry.place}"
                raise method.entry.error("method", f"{message}; only one component may name it")
    _together([each.given["method"] for each in components], trainer)


def _together(methods: list[Given], trainer: Trainer) -> Given:
    names, last = [name for each in methods for name in named_in(each.value)], methods[-1]
    with last.entry.blamed("method"):
        return last._replace(value=trainer.read("method", names or "none", last.entry.folder))


def _scoped(component: Arm) -> Arm:
    """With `swd1d.p` for `p`, so that its settings reach no other component's method."""
    methods = named_in(component.given["method"].value)
    known = [spellings(component.anywhere, name) for name in methods]

    def respelt(layer: Layer) -> Layer:
        found: Layer = {}
        for key, each in layer.items():
            if key == "method" or key.partition(".")[0] not in SECTIONS["Method"]:
                found[key] = each
                continue
            names = [own[key] for own in known if key in own and own[key] not in layer]
            if not names:
                raise each.entry.error(key, f"does nothing to the method of {component.name}")
            if len(names) > 1 and each.role == "search":
                message = f"would reach other components' methods; search {' and '.join(names)}"
                raise each.entry.error(key, message)
            found |= dict.fromkeys(names, each)
        return found

    where = [Clause(condition, respelt(given)) for condition, given in component.where]
    return replace(component, given=respelt(component.given), where=where)
