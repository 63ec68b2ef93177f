"""YAML 1.2 to plain values, each with the place where it was written. Nothing here runs code."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ...trainers.errors import InputError, SettingError

MAX_CHARACTERS = 500_000
MAX_VALUES = 200_000
MAX_DEPTH = 16
_TAG = "tag:yaml.org,2002:"
_NO_BREAK = "this line has a no-break space; YAML takes plain ones only"
_COMMA = "has a comma in a number: write decimals with a point (0.1), and lists as [3, 4]"


@dataclass(frozen=True)
class FileEntry:
    """A value and where it stands. Lists and mappings hold entries."""

    content: Any
    text: str  # a scalar as typed: the name 1.10 is not the number 1.1
    place: str
    folder: Path  # where its relative paths start

    @property
    def value(self) -> Any:
        if isinstance(self.content, dict):
            return {key: entry.value for key, entry in self.content.items()}
        if isinstance(self.content, list):
            return [entry.value for entry in self.content]
        return self.content

    def error(self, key: str, message: str) -> InputError:
        return InputError(f"{self.place}: {key}: {message}")

    def mapping(self, key: str, example: str) -> "Entries":
        if self.content is not None and not isinstance(self.content, dict):
            raise self.error(key, f"got {self.value!r}; expected a mapping such as {example}")
        return dict(self.content or {})

    def items(self) -> list["FileEntry"]:
        """A lone value is a list of one."""
        return self.content if isinstance(self.content, list) else [self]

    @contextmanager
    def blamed(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            message = error.message if isinstance(error, SettingError) else str(error)
            raise self.error(key, message) from None


Entries = dict[str, FileEntry]


def parse(text: str, label: str, folder: Path, *, numbered: bool = True) -> FileEntry:
    reader = _Reader(text, label, folder, numbered)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{label}: longer than the limit of {MAX_CHARACTERS:,} characters")
    try:
        node = reader.yaml.compose(text)
        return reader.entry(node, node, 0) if node else FileEntry(None, "", label, folder)
    except RecursionError:
        raise InputError(f"{label}: nested deeper than the limit of {MAX_DEPTH}") from None
    except YAMLError as error:
        raise reader.syntax_error(error) from None


class _Reader:
    def __init__(self, text: str, label: str, folder: Path, numbered: bool) -> None:
        self.text, self.label, self.folder, self.numbered = text, label, folder, numbered
        self.yaml = YAML(typ="safe", pure=True)
        self.count = 0

    def place(self, line: int) -> str:
        return f"{self.label}, line {line + 1}" if self.numbered else self.label

    def error(self, node: Node, message: str) -> InputError:
        return InputError(f"{self.place(node.start_mark.line)}: {message}")

    def syntax_error(self, error: YAMLError) -> InputError:
        mark = getattr(error, "problem_mark", None)
        if mark is None:
            return InputError(f"{self.label}: not valid YAML: {' '.join(str(error).split())}")
        problem = getattr(error, "problem", "")
        if (start := getattr(error, "context_mark", None)) and start.line != mark.line:
            problem += f" ({getattr(error, 'context', '')} from line {start.line + 1})"
        lines = self.text.split("\n")[: mark.line + 1]
        for number, line in enumerate(lines):
            if ":\xa0" in line:
                return InputError(f"{self.place(number)}: {_NO_BREAK}")
        if "\t" in lines[-1]:
            problem = "this line has a tab; YAML takes spaces only"
        return InputError(f"{self.place(mark.line)}: not valid YAML: {problem}")

    def entry(self, node: Node, at: Node, depth: int) -> FileEntry:
        self.count += 1
        if self.count > MAX_VALUES:
            raise self.error(at, f"aliases expand past the limit of {MAX_VALUES:,} values")
        if depth > MAX_DEPTH:
            raise self.error(at, f"nested deeper than the limit of {MAX_DEPTH}")
        kind = str(node.tag).removeprefix(_TAG)
        content: Any
        if isinstance(node, MappingNode) and kind == "map":
            content = self.mapping(node, depth)
        elif isinstance(node, SequenceNode) and kind == "seq":
            self.refuse_decimal_commas(node, at)
            content = [self.entry(each, each, depth + 1) for each in node.value]
        else:
            content = self.scalar(node, kind, at)
        text = node.value if isinstance(node, ScalarNode) else ""
        return FileEntry(content, text, self.place(at.start_mark.line), self.folder)

    def scalar(self, node: Node, kind: str, at: Node) -> Any:
        if isinstance(node, ScalarNode) and kind in ("str", "timestamp", "value"):
            if node.style is None and re.fullmatch(r"-?\d+,\d+(e-?\d+)?", node.value):
                raise self.error(at, f"{_owner(at, node)}{node.value} {_COMMA}")
            return node.value
        if kind not in ("int", "float", "bool", "null"):
            raise self.error(at, f"the tag {node.tag} is not accepted: a study file is plain data")
        try:
            value = self.yaml.constructor.construct_object(node)
        except (ValueError, KeyError):
            raise self.error(at, f"{node.value!r} is not a valid {kind}") from None
        if isinstance(value, float) and not math.isfinite(value):
            raise self.error(at, f"{_owner(at, node)}{node.value} is not a finite number")
        return value

    def mapping(self, node: MappingNode, depth: int) -> Entries:
        merged: Entries = {}
        own: Entries = {}
        for key, value in node.value:
            entry = self.entry(value, key, depth + 1)
            if key.tag == _TAG + "merge":
                for other in reversed(entry.items()):
                    merged |= other.mapping("<<", "*anchor")
                continue
            if not isinstance(key, ScalarNode):
                raise self.error(key, "a key must be a name")
            name = key.value
            if name in own:
                raise self.error(key, f"{name}: written twice; first at {own[name].place}")
            if name.startswith("\xa0"):
                raise self.error(key, _NO_BREAK)
            if node.flow_style and value.value == "":
                if own and name[:1].isdigit():
                    raise self.error(key, f"{list(own)[-1]}: the value {_COMMA}")
                if ":" in name or "=" in name:
                    raise self.error(key, f"{name}: write `key: value`, with a colon and a space")
            own[name] = entry
        return merged | own

    def refuse_decimal_commas(self, node: SequenceNode, at: Node) -> None:
        """[0,1, 0,2] is valid YAML for four whole numbers, and surely meant as two decimals."""
        spaced = ", " in self.text[node.start_mark.index : node.end_mark.index]
        for left, right in pairwise(node.value):
            typed = self.text[left.start_mark.index : right.end_mark.index]
            if re.fullmatch(r"0,\d+" if spaced else r"0,0\d+", typed):
                raise self.error(left, f"{_owner(at, node)}{typed} {_COMMA}")


def _owner(at: Node, node: Node) -> str:
    return "" if at is node else f"{at.value}: "
