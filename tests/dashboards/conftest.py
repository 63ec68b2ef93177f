import math
import random
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from simulate import simulate

from bandsweep.dashboards.web.server import listen
from bandsweep.studies.storage.database import Database

sys.path.append(str(Path(__file__).parent))  # for `invented`

STUDY = """
name: demo / é
base: {dataset: digits, width: 8, epochs: 3}
arms:
  baseline: {}
  1D-SWD:
    method: swd1d
    search: {p: [0.1, 0.2], stages: [3, [3, 4]], placement: [before_conv, after_conv]}
    ablate: {bands: [L3, [L1, L2, L3]]}
  <b>x</b>:
    method: sfd2d
    search: {p: [0.1, 0.2, 0.3], eta: [0, 0.1, 0.2]}
  unstable: {lr: 1e6}
search_seeds: 2
seeds: 4
"""


def objective(settings, seed, split):
    if settings["lr"] > 1 and seed == 1:
        return [50, math.nan]
    if (settings.get("p"), settings.get("eta")) == (0.3, 0.2):
        raise RuntimeError("out of <memory>")
    noise = random.Random(repr((sorted(settings.items()), seed))).gauss(0, 0.2)
    last = 90 + 2 * (settings["method"] == "swd1d") - abs(settings.get("p", 0.2) - 0.2) + noise
    return [50, 180 - last, last]  # the best epoch ranks the runs the other way round


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """A database, and its study with failed search runs and a diverged seed."""
    db = Database(tmp_path_factory.mktemp("stored") / "runs.db", create=True)
    return db, simulate(STUDY, db, objective)


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serve(db, password=None):
        with listen(db, "127.0.0.1", 0, password) as server:
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield server
            finally:
                server.shutdown()

    return serve
