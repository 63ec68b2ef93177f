"""What a run prints: its start and its end, as a terminal would show them."""

import os
import re
import threading

from ...trainers.kinds.printed import as_shown

FIRST_CHARACTERS, LAST_CHARACTERS = 16_000, 48_000
_RAW_BYTES = 2**19  # at each end; progress bars shrink to a line each


class Output:
    """Drains a pipe in a thread, so that the run never waits, in memory that does not grow."""

    def __init__(self) -> None:
        reading, self.descriptor = os.pipe()
        self.size = 0
        self._start, self._end = bytearray(), bytearray()
        self._thread = threading.Thread(target=self._drain, args=[reading], daemon=True)
        self._thread.start()

    def text(self, *, is_over: bool = False) -> str:
        if is_over:
            self._thread.join(2)
        size, start, end = self.size, bytes(self._start), bytes(self._end)
        if size <= len(start) + len(end):
            first = last = as_shown(start + end)
            if len(first) <= FIRST_CHARACTERS + LAST_CHARACTERS:
                return first
        else:
            first, last = as_shown(start), as_shown(end)
        # Cut between words, so that no half of a secret is left.
        first = re.sub(r"^\S{0,200}", "", first[:FIRST_CHARACTERS][::-1])[::-1]
        last = re.sub(r"^\S{0,200}", "", last[-LAST_CHARACTERS:])
        return f"{first}\n[… the middle of {size:,} bytes is left out …]\n{last}"

    def _drain(self, reading: int) -> None:
        with open(reading, "rb", buffering=0) as pipe:
            while chunk := pipe.read(2**16):
                (self._start if len(self._start) < _RAW_BYTES else self._end).extend(chunk)
                del self._end[:-_RAW_BYTES]
                self.size += len(chunk)
