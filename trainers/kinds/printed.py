"""Reading numbers from what a script prints: `name=1.5`, `name: 1.5` or a JSON object a line."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import InputError

Numbers = dict[str, float]

_LONGEST_LINE = 2**16
_SPLITS = {"validation": "val|valid|validation|dev|eval", "test": "test|testing|eval"}
_ANY_SPLIT = "|".join(["train|training", *_SPLITS.values()])
_NAMES_A_SPLIT = re.compile(rf"(?<![a-z])({_ANY_SPLIT})(?![a-z])", re.I)
_SPLIT_WORD = re.compile(rf"(?<![\w./-])({_ANY_SPLIT})(?![\w./-])", re.I)
# These words make another name of the one that follows: "best acc" is not "acc".
_QUALIFIERS = (
    rf"(?:(?i:best|max|min|highest|lowest|previous|ema|swa|top-?\d+|{_ANY_SPLIT})\ ++){{0,3}}"
)
_BEST = re.compile(r"(?<!new )\bbest(:(?! *[\d.])| (epoch|model|checkpoint|result|so far))", re.I)
_NUMBER = r"[-+−]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?+|(?i:nan|inf(?:inity)?)\b)"
_PAIR = r"""
    (?<![\w/@]) (?<!\w[.-])
    (?P<name> {qualifiers} (?: {wanted} | [^\W\d] (?:[\w/@]|[.-]\w){{0,200}}+ ) )
    ['"]? [\ \t]*+ [=:] [\ \t]*+
    (?:
        (?:[\w.]{{1,20}}\()? (?:\[(?={number}\]))?   # as in tensor([0.5])
        (?P<value>{number})
        (?![.,:]\d|[kKMG]\b)                         # a version, 1,000, a time or 5k
        (?:\ ?/\ ?(?P<total>[1-9]\d*+)(?!\.\d))?     # 9876/10000
        (?P<rival>\ *+\(\ *+{number}\))?             # a batch's, and then the average
    )?
"""
_EPOCH = re.compile(r"\bepoch:? *\[? *(\d{1,9})\b", re.I)
_BAR = re.compile(r"\[\d+:\d\d[^\[\]]*(?:/s|s/\w+)[^\[\]]*\]")  # how each of tqdm's ends


_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)?|[@-_])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def as_shown(raw: bytes) -> str:
    """Without colours, and of a line that was drawn again and again only the last drawing."""
    text = _ESCAPES.sub("", raw.decode(errors="replace")).replace("\b", "\r")
    if "\r" in text:
        drawings = (reversed(line.split("\r")) for line in text.split("\n"))
        text = "\n".join(next(filter(str.strip, each), "") for each in drawings)
    return _CONTROLS.sub("", text)


class _Pair(NamedTuple):
    name: str
    value: float | None  # None if what follows the name is no number
    total: float | None = None
    has_rival: bool = False

    @property
    def score(self) -> float | None:
        """A count out of a total is a percentage."""
        if self.value is not None and self.total and self.value.is_integer():
            return 100 * self.value / self.total if 0 <= self.value <= self.total else self.value
        return self.value


class NumberReader:
    """Each line with the metric is an epoch, as a terminal would show that line in the end.

    A progress bar rounds and repeats its numbers, so it counts only if nothing else has the metric.
    """

    def __init__(self, metric: str, split: str, hear: Callable[[Numbers], None]) -> None:
        self._metric, self._hear = metric, hear
        # A part of the name that JSON neither escapes nor nests, to pass other lines by quickly.
        self._clue = max(re.split(r"\W", metric.split()[-1], flags=re.ASCII), key=len)
        self._is_wanted = re.compile(rf"((?i:{_SPLITS[split]}) )?{re.escape(metric)}").fullmatch
        pattern = _PAIR.format(wanted=re.escape(metric), qualifiers=_QUALIFIERS, number=_NUMBER)
        self._pair = re.compile(pattern, re.X)
        self._unended: dict[int, bytes] = {}
        self._first: list[bytes] = []  # some chunks, to tell what it printed instead
        self._last: deque[bytes] = deque(maxlen=50)
        self._from_bars: deque[Numbers] = deque(maxlen=10_000)
        self._previous: tuple[int, str] | None = None
        self._unread: str | None = None  # the last line with the metric, if it had no number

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
        if self._unread:
            raise InputError(
                f"the command's last {self._metric} is no number: {self._unread[:200]}"
            )
        if self._previous is None and not self._from_bars:
            lines = as_shown(b"\n".join([*self._first, *self._last])).split("\n")
            pairs = (pair for line in lines for pair in self._pairs(line))
            names = list(dict.fromkeys(pair.name for pair in pairs if pair.value is not None))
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
            last_stream, last_text = self._previous or (stream, "")
            is_echo = last_stream != stream and last_text == repr(numbers)
            self._previous = stream, "" if is_echo else repr(numbers)
            if not is_echo:
                self._hear(numbers)

    def _numbers(self, line: str) -> Numbers | None:
        """None unless the line has the metric."""
        pairs = list(self._pairs(line))
        wanted = [pair for pair in pairs if self._is_wanted(pair.name)]
        scores = [pair.score for pair in wanted if pair.score is not None]
        if len(set(map(repr, scores))) > 1 or any(pair.has_rival for pair in wanted):
            raise InputError(
                f"the command printed two values for {self._metric} on one line. Put the word "
                f"before the right one into `metric`, or print it alone: {line[:200]}"
            )
        if wanted:
            self._unread = None if scores else line
        if not scores:
            return None
        found = {"epoch": float(epoch[1])} if (epoch := _EPOCH.search(line)) else {}
        found |= {pair.name: pair.value for pair in pairs if pair.value is not None}
        return found | {self._metric: scores[0]}

    def _pairs(self, line: str) -> Iterator[_Pair]:
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line, parse_int=float), dict):
                return _flattened(record, "")
        return (
            _Pair(
                _full_name(pair["name"], line[max(pair.start() - 500, 0) : pair.start()]),
                float(pair["value"].replace("−", "-")) if pair["value"] else None,
                float(pair["total"]) if pair["total"] else None,
                has_rival=bool(pair["rival"]),
            )
            for pair in self._pair.finditer(line)
        )


def _full_name(name: str, before: str) -> str:
    """A word earlier on the line counts too: in `Test: loss=1 acc=2`, the last is `Test acc`."""
    splits = [] if _NAMES_A_SPLIT.search(name) else _SPLIT_WORD.findall(before)
    is_best = _BEST.search(re.sub(r"\([^()]*\)", "", before))
    return " ".join([*(["best"] if is_best else []), *splits[-1:], name])


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[_Pair]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield _Pair(prefix + key, value if isinstance(value, float) else None)
