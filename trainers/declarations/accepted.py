"""Readers of one value. Each returns its canonical form, or raises ValueError to say what fits."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..plugins.usercode import is_callable_name

Reader = Callable[[Any], Any]


def number(low: float, high: float = math.inf, *, above: bool = False) -> Reader:
    """From `low` (or `above` it) up to, but not including, `high`."""
    accepted = f"a number {'above' if above else 'of at least'} {low}"
    if high < math.inf:
        accepted += f" and below {high}"

    def read(value: Any) -> float:
        result = _float(value, accepted)
        if not low <= result < high or (above and result == low):
            raise ValueError(accepted)
        return result + 0.0  # -0.0 must not make a second run

    return read


def whole(low: int, high: int | None = None) -> Reader:
    accepted = "a whole number " + (f"from {low} to {high}" if high else f"of at least {low}")

    def read(value: Any) -> int:
        result = _float(value, accepted)
        if not result.is_integer() or not low <= result <= (high or 2**53):
            raise ValueError(accepted)
        return int(result)

    return read


def _float(value: Any, accepted: str) -> float:
    if isinstance(value, str) and "%" in value:
        raise ValueError(f"{accepted}, with no percent sign (10% is 0.1)")
    if isinstance(value, str) and "," in value:
        raise ValueError(f"{accepted}, with no comma (the decimal mark is a point)")
    if isinstance(value, bool):
        raise ValueError(accepted)
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(accepted) from None


def flag(value: Any) -> bool:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if str(value).lower() not in words:
        raise ValueError("true or false")
    return words[str(value).lower()]


def choice(
    names: Iterable[str], aliases: Mapping[str, str] | None = None, *, own: bool = False
) -> Reader:
    """One of `names`, in any case and punctuation; with `own`, also a module:callable."""
    known = {_letters(name): name for name in names}
    accepted = "one of " + ", ".join(known.values()) + (", or module:callable" if own else "")
    known |= aliases or {}

    def read(value: Any) -> str:
        if own and is_callable_name(value):
            return str(value)
        if not isinstance(value, str | None) or _letters(str(value)) not in known:
            raise ValueError(accepted)
        return known[_letters(str(value))]

    return read


def _letters(text: str) -> str:
    return re.sub(r"[-_ ]", "", text.lower())


def several(read_one: Reader, *, empty: bool = False) -> Reader:
    """One value or a list of them, as a sorted list."""

    def read(value: Any) -> list[Any]:
        listed = value if isinstance(value, list | tuple) else [value]
        if not listed and not empty:
            raise ValueError("at least one value")
        try:
            items = [read_one(item) for item in listed]
        except ValueError as error:
            raise ValueError(f"{error}, or a list of these in brackets") from None
        return sorted(items, key=lambda item: (isinstance(item, str), item))

    return read


def distinct(read_list: Reader) -> Reader:
    return lambda value: list(dict.fromkeys(read_list(value)))


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("some text")
    return str(value)


def plain(value: Any) -> Any:
    """An argument of a user's callable: anything that JSON can hold."""
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("text, a finite number, true, false, null, or lists of these") from None
