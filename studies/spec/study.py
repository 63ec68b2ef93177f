"""From a study file to its rows, and from a row back to a file."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from ...trainers.errors import InputError
from ...trainers.kinds import Trainer
from ...trainers.kinds.program import holds
from ...trainers.plugins.usercode import UserCode
from ..records.space import Point, canonical, grid, size
from ..records.stored import Pins, Source, StudyRecord
from .checks import checked
from .dimensions import Values, lowered
from .document import Entries, FileEntry, parse
from .options import KEYS, MAX_RUNS, Options, read_options
from .row import Row
from .source import parse_overrides

MAX_ROWS = 20_000
_ARM_KEYS = ("search", "ablate", "where")
_KEPT_IN_AN_EXCERPT = {
    *("trainer", "command", "metric", "direction", "inputs", "ignore", "seeds", "keep_weights"),
    *("cpus_per_run", "gpus_per_run", "hang_seconds", "time_limit"),
}


@dataclass(frozen=True)
class Study:
    source: Source
    options: Options
    trainer: Trainer
    code: UserCode
    rows: list[Row]
    entries: Entries  # where each study key was written

    @property
    def name(self) -> str:
        return self.options.name

    @property
    def reads_files(self) -> bool:
        """Whether a run may use files that its id does not cover."""
        return bool(self.code.is_used() or self.trainer.words or self.options.inputs)

    def pinned(self, pins: Pins) -> "Study":
        return replace(self, rows=[replace(row, pins=pins) for row in self.rows])

    def given_settings(self, title: str, point: Point) -> dict[str, Any] | None:
        """A row's settings as written or chosen. Derived ones are left out, to follow an edit."""
        for row in self.rows:
            if row.title == title:
                active = row.settings(point)
                return {key: value for key, value in (row.fixed | point).items() if key in active}
        return None

    def excerpt(self, name: str, arm: str, settings: dict[str, Any]) -> str:
        """The text of a study file that trains these settings alone, as this study would."""
        keys: dict[str, Any] = {"name": name}
        if self.reads_files:
            keys["folder"] = str(self.code.root.absolute())
        written = _KEPT_IN_AN_EXCERPT & self.entries.keys()
        keys |= self.options.model_dump(mode="json", include=written)
        writer = YAML(typ="safe", pure=True)
        writer.default_flow_style, writer.width = False, 10_000
        writer.representer.sort_base_mapping_type_on_output = False
        writer.dump(keys | {"base": settings, "arms": {arm: {}}}, text := io.StringIO())
        return text.getvalue()


class _Given(NamedTuple):
    role: str  # fixed, across, ablate or search
    value: Any
    entry: FileEntry
    in_arm: bool


_Layer = dict[str, _Given]


@dataclass
class _Arm:
    name: str
    entry: FileEntry
    given: _Layer
    where: list[tuple[Point, _Layer]] = field(default_factory=list)


def load(source: Source) -> Study:
    """Read and check a study. Every fault is an InputError that says where it is."""
    folder = _folder(source)
    document = parse(source.text, source.label, folder)
    if not isinstance(document.content, dict):
        raise InputError(f"{source.label}: expected keys such as name, base and arms")
    top = lowered(document.content)
    pins = parse_overrides(source.overrides, Path(source.cwd))
    top |= {key.lower(): pins.pop(key) for key in list(pins) if key.lower() in KEYS}
    top.setdefault("arms", replace(document, content=None))
    options = read_options(top, Path(source.label).stem)
    if not top["arms"].content:
        raise top["arms"].error("arms", "at least one is needed, as in `arms: {baseline: {}}`")
    code = UserCode(folder)
    for name in options.inputs:
        path = (folder / Path(name).expanduser()).resolve()
        if folder.resolve().is_relative_to(path):
            raise top["inputs"].error("inputs", f"{name} holds the study itself; name its parts")
        if not path.exists():
            raise top["inputs"].error("inputs", f"there is no {name} in {folder}")
    for key in ("trainer", "sampler", "pruner"):
        if ":" in (spec := getattr(options, key) or ""):
            with top[key].blamed(key):
                code.digest(spec)
    expander = _Expander(top, pins, options, code)
    rows = checked(list(expander.rows()), set(expander.pins), top)
    for key in (top.keys() & KEYS) - {"name"}:
        is_both = any(key in row.fixed or key in row.space for row in rows)
        if is_both and top[key].place.startswith("--set"):
            message = "is both a study key and a setting here; edit the file instead"
            raise top[key].error(key, message)
    return Study(source, options, expander.trainer, code, rows, top)


def stored_study(record: StudyRecord) -> Study:
    """Its latest file, read again where it was run."""
    if not Path(record.source.folder).is_dir():
        raise InputError(
            f"{record.name} was run in {record.source.folder}, which is gone. `run` it once from "
            "its new place, which trains nothing"
        )
    return load(record.source)


def _folder(source: Source) -> Path:
    """Where the study's code lies, its paths start and its runs work."""
    folder = Path(source.folder)
    if not re.search("(?i)folder[\"']?\\s*[:=]", " ".join([source.text, *source.overrides])):
        return folder  # no `folder` key, so a long file need not be parsed twice
    content = parse(source.text, source.label, folder).content
    keys = lowered(content if isinstance(content, dict) else {})
    entry = (keys | parse_overrides(source.overrides, Path(source.cwd))).get("folder")
    if entry and not (folder := entry.folder / Path(entry.text).expanduser()).is_dir():
        raise entry.error("folder", f"expected a folder; {folder} is none")
    return folder


class _Expander:
    """Later layers override earlier ones: shared keys, the arm, its `where`, then `--set`."""

    def __init__(self, top: Entries, pins: Entries, options: Options, code: UserCode) -> None:
        self.options, self.code, self.arms_entry = options, code, top["arms"]
        self.trainer = options.make_trainer()
        self.values = Values(self.trainer)
        self.pins = self._read("fixed", pins, in_arm=False)
        sections = {"base": "fixed", "across": "across", "search": "search"}
        self.shared = _joined(
            self._read(role, top[key].mapping(key, "{epochs: 10}"), in_arm=False)
            for key, role in sections.items()
            if key in top
        )
        self.across = _with_role(self.shared, "across")
        arms = top["arms"].mapping("arms", "{baseline: {}, 1D-SWD: {method: swd1d}}")
        self.arms = [self._arm(name, entry) for name, entry in arms.items()]
        for key in _with_role(self.arms[0].given | self.pins, "ablate"):
            message = "the first arm is the reference, which cannot ablate; put a baseline first"
            raise self.arms[0].given[key].entry.error(key, message)

    def rows(self) -> Iterator[tuple[Row, set[str]]]:
        """Each row, with the keys that its arm set."""
        across = _with_role(self.shared | self.pins, "across")
        ablations = sum(size(_with_role(arm.given | self.pins, "ablate")) for arm in self.arms)
        count = size(across) * ablations
        if count > MAX_ROWS or count * self.options.seeds > MAX_RUNS:
            limits = f"the limits are {MAX_ROWS:,} rows and {MAX_RUNS:,} runs"
            message = f"{count:,} rows of {self.options.seeds:,} seeds are too many; {limits}"
            raise self.arms_entry.error("arms", message)
        for combination in grid(across):
            for arm in self.arms:
                yield from self._arm_rows(arm, combination)

    def _arm_rows(self, arm: _Arm, across: Point) -> Iterator[tuple[Row, set[str]]]:
        here = across | _with_role(self.pins, "fixed")
        given = self.shared | arm.given
        for condition, values in arm.where:
            if all(canonical(here[key]) == value for key, value in condition.items()):
                given |= values
        for key, each in list(given.items()):
            shared = self.trainer.shared_form(key)
            if shared in self.pins:
                del given[key]
            elif shared in self.across:
                message = f"would override {shared}, which stands under across and labels the rows"
                raise each.entry.error(key, message)
        given |= self.pins
        self._check_dotted(given)
        for ablate in grid(_with_role(given, "ablate")):
            row = Row(
                arm=arm.name,
                is_reference=arm is self.arms[0],
                across=across,
                ablate=ablate,
                fixed=_with_role(given, "fixed") | across | ablate,
                space=_with_role(given, "search"),
                entries={"": arm.entry} | {key: each.entry for key, each in given.items()},
                options=self.options,
                trainer=self.trainer,
                code=self.code,
            )
            yield row, {key for key, each in given.items() if each.in_arm}

    def _check_dotted(self, given: _Layer) -> None:
        """`a.b` replaces the `b` in a mapping given for `a`. That mapping must be a default."""
        for key in (key for key in given if "." in key and key not in self.pins):
            for owner, outer in given.items():
                is_default = outer.role == "fixed" and outer.in_arm <= given[key].in_arm
                if not key.startswith(f"{owner}.") or (is_default and owner not in self.pins):
                    continue
                values = outer.value if outer.role != "fixed" else [outer.value]
                path = key.removeprefix(f"{owner}.")
                if isinstance(values, list) and any(holds(value, path) for value in values):
                    message = f"is also given within {owner} at {outer.entry.place}; keep one"
                    raise given[key].entry.error(key, message)

    def _read(self, role: str, entries: Entries, *, in_arm: bool) -> _Layer:
        values = self.values
        read = values.searched if role == "search" else values.choices
        found = {}
        for key, entry in values.named(entries).items():
            if key in KEYS and key != "name" and (not values.free_form or key == "trainer"):
                raise entry.error(key, "is a study key: put it at the top level, not indented")
            value = values.one(key, entry) if role == "fixed" else read(key, entry)
            found[key] = _Given(role, value, entry, in_arm)
        return found

    def _arm(self, name: str, entry: FileEntry) -> _Arm:
        if not name.strip() or len(name) > 100 or not name.isprintable():
            raise entry.error("arms", "an arm's name is one line of 1 to 100 characters")
        body = entry.mapping(name, "{method: swd1d}, or {} for no change")
        parts = {k.lower(): body.pop(k) for k in list(body) if k.lower() in _ARM_KEYS}
        layers = [self._read("fixed", body, in_arm=True)]
        for role in ("search", "ablate"):
            if role in parts:
                entries = parts[role].mapping(role, "{p: [0.1, 0.2]}")
                layers.append(self._read(role, entries, in_arm=True))
        arm = _Arm(name, entry, _joined(layers))
        for key in arm.given.keys() & self.across.keys():
            message = "stands under across, so an arm cannot set it: its rows would be mislabelled"
            raise arm.given[key].entry.error(key, message)
        if "where" in parts:
            arm.where = [self._clause(arm, each) for each in parts["where"].items()]
        return arm

    def _clause(self, arm: _Arm, entry: FileEntry) -> tuple[Point, _Layer]:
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
        for key in entries.keys() & _with_role(arm.given, "ablate").keys():
            raise entries[key].error(key, "is ablated in this arm, so `where` cannot set it")
        return condition, self._read("fixed", entries, in_arm=True)


def _with_role(layer: _Layer, role: str) -> dict[str, Any]:
    return {key: each.value for key, each in layer.items() if each.role == role}


def _joined(layers: Iterable[_Layer]) -> _Layer:
    joined: _Layer = {}
    for layer in layers:
        for key in layer.keys() & joined.keys():
            message = f"is also given at {joined[key].entry.place}; keep one of the two"
            raise layer[key].entry.error(key, message)
        joined |= layer
    return joined
