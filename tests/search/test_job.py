from dataclasses import replace

import numpy as np
import pytest
from simulate import study_of

from bandsweep import InputError
from bandsweep.search.job import Job, epochs


def test_a_worker_whose_data_differs_says_so():
    study = study_of("arms: {a: {width: 4, epochs: 1}}")
    run = study.rows[0].confirm_runs({})[0]
    run = replace(run, content=run.content | {"train_data": "the driver's"})
    with pytest.raises(InputError, match="differs from the driver in train_data"):
        next(epochs(Job(run, None), study.code))


def own(yielded):
    study = study_of("trainer: json:loads\narms: {a: {}}")
    study.code.load = lambda spec: lambda *_, **__: yielded
    return list(epochs(Job(study.rows[0].confirm_runs({})[0], "json:loads"), study.code))


def test_numbers_of_any_kind_are_kept_and_a_run_ends_when_it_diverges():
    first = {"accuracy": np.float32(1), "note": "7", "list": [1, 2], "loss": np.inf}
    assert own([first, {"accuracy": np.nan}, {"accuracy": 2}]) == [
        {"accuracy": 1, "loss": None},
        {"accuracy": None},
    ]


@pytest.mark.parametrize(
    ("yielded", "words"),
    [({"accuracy": 1}, "must yield a dict"), (91.2, "must yield a dict"), (None, "no epoch")],
)
def test_a_trainer_that_returns_is_told_to_yield(yielded, words):
    with pytest.raises(InputError, match=words):
        own(yielded)
