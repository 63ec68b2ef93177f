"""The kinds of value that a setting may take. pydantic checks them, as it does the study keys."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from ..plugins.usercode import CALLABLE, is_callable_name


@dataclass(frozen=True)
class Accepted:
    words: str  # for errors and, with its backticks, for the settings page
    kind: Any  # a type; another `Accepted` stands for a list of its values
    limits: Mapping[str, Any] = field(default_factory=dict)  # arguments of pydantic's `Field`
    before: Callable[[Any], Any] = lambda typed: typed
    after: Callable[[Any], Any] = lambda checked: checked

    def check(self, value: Any) -> Any:
        """The value in its one canonical form, or a ValueError that says what would do."""
        try:
            return self._adapter.validate_python(value)
        except ValueError as error:
            ours = error.errors()[0].get("ctx", {}).get("error")  # type: ignore[attr-defined]
            expected = f"expected {self.words.replace('`', '')}, not {value!r}"
            raise ValueError(ours or expected) from None

    @cached_property
    def _adapter(self) -> Any:
        from pydantic import TypeAdapter  # slow to load, and printing a table seldom needs it

        return TypeAdapter(self._annotation())

    def _annotation(self) -> Any:
        from pydantic import AfterValidator, BeforeValidator, Field

        kind = self.kind
        if isinstance(kind, Accepted):
            kind = list[kind._annotation()]  # type: ignore[misc]
        validators = BeforeValidator(self.before), AfterValidator(self.after)
        return Annotated[kind, Field(**self.limits), *validators]


def as_number(typed: Any) -> Any:
    """Text is read as Python reads it, and true is no number, though pydantic takes it for 1."""
    if not isinstance(typed, str | bool):
        return typed
    for sign, slip in ("%", "percent sign (10% is 0.1)"), (",", "comma (write 0.1)"):
        if sign in str(typed):
            raise ValueError(f"expected a number with no {slip}, not {typed!r}")
    with suppress(ValueError):
        return float(str(typed))
    return str(typed)


def number(low: float, high: float | None = None, *, above: bool = False) -> Accepted:
    """From `low` (or `above` it) up to, but not including, `high`."""
    words = f"a number above {low}" if above else f"a number of at least {low}"
    if high:
        words += f" and below {high}"
    limits = {"gt" if above else "ge": low, "lt": high, "allow_inf_nan": False}
    return Accepted(words, float, limits, as_number, lambda x: x + 0.0)  # -0.0 is no second run


def whole(low: int, high: int | None = None) -> Accepted:
    words = f"from {low} to {high}" if high else f"of at least {low}"
    return Accepted(f"a whole number {words}", int, {"ge": low, "le": high or 2**53}, as_number)


def choice(
    names: Iterable[str], aliases: Mapping[str, str] | None = None, *, own: bool = False
) -> Accepted:
    """One of `names`, in any case and punctuation; with `own`, also a module:callable."""
    names = tuple(names)
    spellings = {_letters(name): name for name in names} | dict(aliases or {})
    words = "one of " + ", ".join(f"`{name}`" for name in names)

    def spelt(typed: Any) -> Any:
        return typed if is_callable_name(typed) else spellings.get(_letters(str(typed)))

    if own:
        pattern = f"^({'|'.join(names)}|{CALLABLE})$"
        return Accepted(f"{words}, or `module:callable`", str, {"pattern": pattern}, spelt)
    return Accepted(words, Literal[names], before=spelt)


def _letters(text: str) -> str:
    return re.sub(r"[-_ ]", "", text.lower())


def several(
    item: Accepted, *, least: int = 1, order: Callable[[Any], Any] | None = None, once: bool = True
) -> Accepted:
    """One value or a list of them, as a sorted list in which each stands `once`."""

    def listed(typed: Any) -> Any:
        if least and typed == []:
            raise ValueError("expected at least one value, not []")
        return typed if isinstance(typed, list | tuple) else [typed]

    def ordered(items: list[Any]) -> list[Any]:
        return sorted(set(items) if once else items, key=order)

    return Accepted(f"{item.words}, or a list of these in brackets", item, {}, listed, ordered)


def path(words: str, names: tuple[str, ...] = ()) -> Accepted:
    """Gives a `Path`, unless it is one of `names`."""
    return Accepted(
        words,
        str,
        {"pattern": r"^[^\x00]*[^\s\x00][^\x00]*$"},
        lambda typed: str(typed).lower() if str(typed).lower() in names else typed,
        lambda text: text if text in names else Path(text),
    )


def _as_json(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError(f"expected {ARGUMENT.words}, not {value!r}") from None


FLAG = Accepted("true or false", bool)
ARGUMENT = Accepted(
    "text, a finite number, true, false, null, or lists of these", Any, {}, _as_json
)
