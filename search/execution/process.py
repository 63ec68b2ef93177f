"""Following a run's process from outside, for a Ray worker or for `bandsweep train`."""

import os
import re
import signal
import threading
import time
from collections.abc import Generator, Iterator
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Pipe, wait

from ...studies.records.progress import duration
from ...studies.records.run import Provenance, Report
from ...studies.spec.options import Options
from ...trainers.errors import ending
from ...trainers.kinds.printed import as_shown
from ...trainers.plugins.usercode import UserCode
from .host import Host
from .job import Job, TrainingJob
from .recording import Recording, versions

ANSWER_SECONDS = 0.5
_OUTPUT_SECONDS = 5  # between copies of the output while the run goes on
_GRACE_SECONDS = 1.5  # for the `finally` clauses of a run that is stopped
_WIND_UP_SECONDS = 60  # for the threads and exit handlers of one that is done
_ERROR_LINES = 15
FIRST_CHARACTERS, LAST_CHARACTERS = 16_000, 48_000
_RAW_BYTES = 2**19  # at each end; progress bars shrink to a line each


@dataclass
class News(Report):
    """A report with signs of life, for the watchdog. Its state may also be `killed`."""

    cpu_seconds: float = 0.0
    is_paced: bool = True  # the time that its epochs took tells how long the next will


def new_host(options: Options, code: UserCode, threads: int | None) -> Host:
    return Host(options.make_trainer().preloaded(code), threads)


def follow(host: Host, job: Job, code: UserCode) -> Generator[News, None, None]:
    """News at least every ANSWER_SECONDS. A prunable run waits at each epoch to be asked for more.

    Closing the generator ends the run. A run that is not stored has this process's terminal.
    """
    run = _Process(host, job, code)
    try:
        yield from run.news()
    finally:
        run.stop()


class _Process:
    def __init__(self, host: Host, job: Job, code: UserCode) -> None:
        self._host, self._job, self._code = host, job, code
        self._record = None
        if isinstance(job, TrainingJob) and job.file_log:
            self._record = Recording(job, job.file_log, code)
        # A resumed run tells its earlier epochs at once, and a command prints when it likes.
        is_resumed = any(f.exists() for f in job.left_by_attempts() if f.suffix != ".files")
        self._is_paced = not (is_resumed or job.trainer.words)
        self._output = _Output() if job.is_stored else None
        self._channel, theirs = Pipe()
        with theirs, open(os.devnull) as nothing:  # noqa: PTH123
            streams = [nothing.fileno(), self._output.descriptor] if self._output else [0, 2]
            host.start([theirs.fileno(), *streams])
        if self._output:
            os.close(self._output.descriptor)
        self._pid: int | None = None
        self._exit_code: int | None = None
        self._is_waiting = False  # for the word to go on, or for nothing but its own exit
        self._started = self._output_at = time.monotonic()
        self._output_size = 0
        self._provenance = Provenance()

    def news(self) -> Iterator[News]:
        while not wait([self._host.control], ANSWER_SECONDS):  # it is loading the libraries
            yield News()
        self._pid, self._started = self._host.hear(), time.monotonic()
        with suppress(OSError):  # its exit code will tell
            self._channel.send((self._job, self._code))
        while True:
            news = News(is_paced=self._is_paced)
            self._listen(news)
            news.seconds = time.monotonic() - self._started
            if news.state != "running":
                break
            if self._is_waiting:  # it may now be pruned, and then tells no more
                yield from self._add_record(news)
            self._add_output(news, is_due=self._is_waiting)
            yield news
            if self._is_waiting:
                self._is_waiting = False
                with suppress(OSError):
                    self._channel.send(None)
        deadline = time.monotonic() + (_WIND_UP_SECONDS if news.state == "done" else 0)
        while time.monotonic() < deadline and not wait([self._host.control], ANSWER_SECONDS):
            yield News(seconds=news.seconds)
        self._end()
        yield from self._add_record(news)
        self._add_output(news, is_due=True)
        if news.error and news.output:
            tail = (line[-300:] for line in news.output.strip().split("\n")[-_ERROR_LINES:])
            news.error = "\n| ".join(["Its output ends:", *tail]) + f"\n{news.error}"
        if news.state in ("done", "diverged"):
            self._forget_attempts()
        yield news

    def stop(self) -> None:
        is_pruned = self._exit_code is None and self._is_waiting and self._job.prunable
        self._end()
        if is_pruned:
            self._forget_attempts()

    def _listen(self, news: News) -> None:
        """Until it is time to answer, or the run waits or is over."""
        limit, due = self._job.options.time_limit, time.monotonic() + ANSWER_SECONDS
        while not self._is_waiting and (left := due - time.monotonic()) > 0:
            channels = [] if self._channel.closed else [self._channel]
            ready = wait([self._host.control, *channels], left)
            if self._channel in ready:
                self._receive(news)
            elif ready:
                self._exit_code = self._hear_exit()
                news.state, news.error = ending("The run", self._exit_code)
                return
        if limit and news.state == "running" and time.monotonic() - self._started > limit:
            news.state = "failed"
            news.error = f"The run was ended at its time_limit of {duration(limit)}."

    def _receive(self, news: News) -> None:
        try:
            kind, value = self._channel.recv()
        except (EOFError, OSError):
            self._channel.close()
            return
        if kind == "provenance":
            job = self._job
            wanted = job.trainer.libraries(job.run.settings) if isinstance(job, TrainingJob) else ()
            self._provenance = value | {"versions": versions(job.trainer, self._code, wanted)}
            news.provenance = self._provenance
        elif kind == "epoch":
            news.epochs.append(value)
            self._is_waiting = self._job.prunable and not self._job.has_diverged(value)
        else:
            news.state, news.error = value
            self._is_waiting = True

    def _end(self) -> None:
        """Return once the run and all that it started are gone."""
        self._channel.close()
        if self._exit_code is None:
            grace = _GRACE_SECONDS if self._is_waiting else 0
            if not wait([self._host.control], grace) or not self._pid:
                self._host.kill()
            self._pid = self._pid or self._host.hear()
            self._exit_code = self._hear_exit()

    def _hear_exit(self) -> int:
        try:
            return self._host.hear()
        except ConnectionError:
            with suppress(OSError):
                os.killpg(self._pid or self._host.pid, signal.SIGKILL)
            raise

    def _add_record(self, news: News) -> Iterator[News]:
        if not self._record:
            return
        with futures.ThreadPoolExecutor(1) as pool:  # hashing a data set for the first time is slow
            work = pool.submit(self._record.read)
            while futures.wait([work], ANSWER_SECONDS).not_done:
                yield News(seconds=news.seconds)
        news.inputs, news.written, libraries = work.result()
        if libraries and self._provenance:
            known = self._provenance["versions"] | libraries
            news.provenance = self._provenance | {"versions": known}

    def _add_output(self, news: News, *, is_due: bool) -> None:
        is_due |= time.monotonic() - self._output_at > _OUTPUT_SECONDS
        is_over = self._exit_code is not None
        if self._output and is_due and (is_over or self._output.size > self._output_size):
            self._output_at, self._output_size = time.monotonic(), self._output.size
            news.output = self._output.text(is_over=is_over)

    def _forget_attempts(self) -> None:
        for file in self._job.left_by_attempts():
            file.unlink(missing_ok=True)


class _Output:
    """The start and the end of what a run prints. A thread reads it, so that no run waits."""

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
