import pytest

from bandsweep import InputError
from bandsweep.search.scheduling.health import Watchdog
from bandsweep.search.scheduling.resources import share_out
from bandsweep.studies.spec.options import Options

CPUS, CARDS = {"CPU": 8}, {"CPU": 16, "GPU": 2}


@pytest.mark.parametrize(
    ("nodes", "asked", "parallel", "expected"),
    [
        ([CPUS], {}, None, (1, 0, 8)),
        ([CPUS], {}, 2, (4, 0, 2)),
        ([{"CPU": 2}], {}, 3, (0.66, 0, 3)),
        ([CPUS, CARDS], {}, None, (8, 1, 2)),
        ([CARDS], {}, 6, (2, 0.33, 6)),
        ([CARDS], {"gpus_per_run": 0.4}, None, (3, 0.4, 4)),
        ([{}, CPUS, CARDS], {"gpus_per_run": 0, "cpus_per_run": 4}, None, (4, 0, 6)),
    ],
)
def test_shares(nodes, asked, parallel, expected):
    share = share_out(Options(name="s", **asked), nodes, parallel)
    assert (share.cpus, share.gpus, share.slots(nodes)) == expected


@pytest.mark.parametrize("asked", [{"cpus_per_run": 9}, {"gpus_per_run": 1}])
def test_a_request_that_no_node_meets_is_refused(asked):
    with pytest.raises(InputError, match="no node can give"):
        share_out(Options(name="s", **asked), [CPUS, CPUS], None)


def hung_at(*, cpu, epochs=(), resumed=False):
    watchdog = Watchdog(600, 0)
    for now in range(1, 100_000):
        watchdog.hear(now, epochs=now in epochs, cpu_seconds=cpu * now, is_paced=not resumed)
        if watchdog.verdict(now):
            return now
    return None


def test_the_watchdog_tells_hung_from_slow():
    assert hung_at(cpu=0.01) == 601
    assert hung_at(cpu=1) is None
    assert hung_at(cpu=1, epochs=range(5000, 100_000, 5000)) is None
    assert hung_at(cpu=0, epochs=range(500, 100_000, 1000)) is None
    assert hung_at(cpu=1, epochs={10, 20}) == 3621
    assert hung_at(cpu=1, epochs={1}, resumed=True) is None
