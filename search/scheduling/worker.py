"""The Ray Tune trainable. It stays warm, and each run is a fresh child of its fork server."""

import pickle
import socket
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import ray
from ray import tune

from ...studies.spec.options import Options
from ...studies.storage.files import local
from ...trainers.plugins.usercode import UserCode
from ..execution.job import error_text
from ..execution.process import News, follow, new_host
from .cluster import settle_in
from .health import Card, Effort


class Worker(tune.Trainable):
    """Its config has a share, and a pickled Job, which Tune cannot take apart, or None to wait."""

    def setup(self, config: dict[str, Any], options: Options, code: UserCode) -> None:  # type: ignore[override]
        self._code, self._card = code, _card()
        self._actor = ray.get_runtime_context().current_actor  # for the driver, to kill a hung one
        self._run: Generator[News, None, None] | None = None
        settle_in(has_gpu=self._card is not None)
        self._host = new_host(options, code, config["share"].threads)
        self._effort = Effort(self._host.pid)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._end_run()
        self._job, self._untold_card = new_config["job"], self._card
        return True

    def step(self) -> dict[str, Any]:
        if self._job is None:
            time.sleep(0.05)
            return {}
        if card := self._untold_card:  # the driver may want the run on another
            self._untold_card = None
            return {"card": card, "actor": self._actor}
        # Not before the first step: until then Tune may still move the trial to another worker.
        if self._run is None:
            job = pickle.loads(self._job)
            self._run = follow(self._host, replace(job, files=local(job.files)), self._code)
        try:
            news = next(self._run)
        except ConnectionError:  # with the fork server gone, so is the worker
            raise
        except OSError as error:
            news = News(state="failed", error=error_text(error))
        if news.state != "running":  # no handle: it is large, and Tune keeps each last result
            return {"news": news}
        news.cpu_seconds = self._effort.seconds()
        return {"news": news, "actor": self._actor}

    def cleanup(self) -> None:
        with suppress(ConnectionError):
            self._end_run()
        self._host.close()

    def _end_run(self) -> None:
        if self._run:
            self._run.close()
        self._run = None


def _card() -> Card | None:
    if not (ids := ray.get_gpu_ids()):
        return None
    name = f"GPU {', '.join(map(str, ids))} on {socket.gethostname()}"
    return Card(ray.get_runtime_context().get_node_id(), name)
