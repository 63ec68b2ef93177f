"""Telling a faulty GPU from a faulty run: a run that fails at once is tried on another card."""

import time
from typing import NamedTuple

from ...studies.records.progress import error_summary

REST_SECONDS = 600  # then a card gets another try, as it may only have been full


class Card(NamedTuple):
    node: str
    name: str


class Cards:
    def __init__(self) -> None:
        self._resting_until: dict[Card, float] = {}
        self._sound: set[Card] = set()  # has given an epoch since its last failure
        self._failures: dict[str, dict[Card, str]] = {}  # errors, by the id of a run to retry
        self._blamed: dict[Card, str] = {}

    @property
    def resting(self) -> set[Card]:
        now = time.monotonic()
        return {card for card, until in self._resting_until.items() if until > now}

    @property
    def notice(self) -> str | None:
        lines = (
            f"{card.name} was set aside, as runs failed there that work on other cards: {error}"
            for card, error in self._blamed.items()
        )
        return "\n".join(lines) or None

    def excuse(self, run_id: str, card: Card, error: str, count: int) -> bool:
        """A run failed before its first epoch. Say whether another of `count` cards should try."""
        has_failed_elsewhere = bool(self._failures.get(run_id, {}).keys() - {card})
        if (has_failed_elsewhere and card in self._sound) or len(self.resting | {card}) >= count:
            for innocent in self._failures.pop(run_id, {}).keys() - self._blamed.keys():
                self._resting_until.pop(innocent, None)
            return False
        self._failures.setdefault(run_id, {})[card] = error_summary(error)
        self._resting_until[card] = time.monotonic() + REST_SECONDS
        self._sound.discard(card)
        return True

    def wake(self) -> None:
        self._resting_until.clear()

    def vouch(self, run_id: str, card: Card) -> None:
        """A run gave its first epoch, so the other cards on which it failed were at fault."""
        self._sound.add(card)
        failures = self._failures.pop(run_id, {})
        self._blamed |= {other: error for other, error in failures.items() if other != card}
