"""Reading numbers from what a script prints: `name=1.5`, `name: 1.5` or a JSON object a line."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ...trainers.errors import InputError
from .output import as_shown

Numbers = dict[str, float]

_LONGEST_LINE = 2**16
_SPLITS = {"validation": "val valid validation dev eval", "test": "test testing eval"}
# These words make another name of the one that follows: "best acc" is not "acc".
_QUALIFIER = (
    f"best max min highest lowest previous last train training {' '.join(_SPLITS.values())}"
)
_NUMBER = r"[-+−]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?+|(?i:nan|inf(?:inity)?)\b)"
_PAIR = r"""
    (?<![\w/@]) (?<!\w[.-])
    (?P<name> {wanted} | (?:(?i:{qualifier})\ ++){{0,3}} [^\W\d] (?:[\w/@]|[.-]\w){{0,200}}+ )
    ['"]? [\ \t]*+ [=:] [\ \t]*+ (?:[\w.]{{1,20}}\()?  # as in tensor(0.5)
    (?P<value>{number})
    (?![.,:]\d|[kKMG]\b)                               # a version, 1,000, a time or 5k
    (?:/(?P<total>[1-9]\d*+)(?=\ *\([\d.]+%\)))?       # 9876/10000 (99%)
"""
_BEST = re.compile(r"\bbest (epoch|model|checkpoint|result)", re.I)
_EPOCH = re.compile(r"\bepoch:? *\[? *(\d{1,9})\b", re.I)
_BAR = re.compile(r"\[\d+:\d\d[^\[\]]*(?:/s|s/\w+)[^\[\]]*\]")  # how each of tqdm's ends


class Reader:
    """Each line with the metric is an epoch, as a terminal would show that line in the end.

    A progress bar rounds and repeats its numbers, so it counts only if nothing else has the metric.
    """

    def __init__(self, metric: str, split: str, hear: Callable[[Numbers], None]) -> None:
        self._metric, self._hear = metric, hear
        # A part of the name that JSON neither escapes nor nests, to pass other lines by quickly.
        self._clue = max(re.split(r"\W", metric, flags=re.ASCII), key=len)
        self._aliases = {f"{word} {metric}".lower() for word in _SPLITS[split].split()}
        qualifier = "|".join(_QUALIFIER.split())
        wanted = rf"(?:(?i:{qualifier})\ ++){{0,3}}{re.escape(metric)}"
        self._pair = re.compile(
            _PAIR.format(wanted=wanted, qualifier=qualifier, number=_NUMBER), re.X
        )
        self._unended: dict[int, bytes] = {}
        self._first: list[bytes] = []  # some chunks, to tell what it printed instead
        self._last: deque[bytes] = deque(maxlen=50)
        self._from_bars: deque[Numbers] = deque(maxlen=10_000)
        self._previous: tuple[int, str] | None = None

    def feed(self, stream: int, chunk: bytes) -> None:
        whole, _, rest = (self._unended.get(stream, b"") + chunk).rpartition(b"\n")
        self._unended[stream] = rest[-_LONGEST_LINE:]
        if whole:
            (self._first if len(self._first) < 50 else self._last).append(whole[-4096:])
        if self._clue.encode() in whole:
            for line in as_shown(whole).split("\n"):
                if self._clue in line:
                    self._read(stream, line)

    def finish(self) -> None:
        for stream in list(self._unended):
            self.feed(stream, b"\n")
        if self._previous is None and not self._from_bars:
            lines = as_shown(b"\n".join([*self._first, *self._last])).split("\n")
            names = list(dict.fromkeys(name for line in lines for name, _ in self._pairs(line)))
            raise InputError(
                f"the command printed no number named {self._metric!r}, only: "
                f"{', '.join(names[-40:]) or 'none at all'}. Name one of them as `metric`, or have "
                f"it print a line such as {self._metric}=91.2"
            )
        for numbers in () if self._previous else self._from_bars:
            self._hear(numbers)

    def _read(self, stream: int, line: str) -> None:
        end = max((bar.end() for bar in _BAR.finditer(line)), default=0)
        if on_bar := self._numbers(line[:end]):
            self._from_bars.append(on_bar)
        if numbers := self._numbers(line[end:]):
            # A logger may write one message to both streams.
            is_echo = self._previous and self._previous[0] != stream
            is_echo = is_echo and self._previous and self._previous[1] == repr(numbers)
            self._previous = (stream, "" if is_echo else repr(numbers))
            if not is_echo:
                self._hear(numbers)

    def _numbers(self, line: str) -> Numbers | None:
        """None unless the line has the metric."""
        pairs = list(self._pairs(line))
        scores = [value for name, value in pairs if name == self._metric] or [
            value for name, value in pairs if name.lower() in self._aliases
        ]
        if len(set(map(repr, scores))) > 1:
            raise InputError(
                f"the command printed {self._metric} twice on one line, with different values; "
                f"put the word before it into `metric` too: {line[:200]}"
            )
        if not scores:
            return None
        epoch = _EPOCH.search(line)
        return (
            ({"epoch": float(epoch[1])} if epoch else {}) | dict(pairs) | {self._metric: scores[0]}
        )

    def _pairs(self, line: str) -> Iterator[tuple[str, float]]:
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line, parse_int=float), dict):
                return _flattened(record, "")
        best = _BEST.search(line)
        return (
            ("best " * bool(best and best.start() < pair.start()) + pair["name"], _value(pair))
            for pair in self._pair.finditer(line)
        )


def _value(pair: re.Match[str]) -> float:
    value = float(pair["value"].replace("−", "-"))
    return 100 * value / float(pair["total"]) if pair["total"] else value


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, float):
            yield prefix + key, value
