"""A study of our own trainer, as release 0.1.1 stored it. Its scores are invented."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from simulate import study_of

import bandsweep
from bandsweep.dashboards.writers.render import render
from bandsweep.search.estimate import Estimate
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.executescript((STORED / "0.1.1.sql").read_text())
    return tmp_path / "old.db"


def test_it_opens_with_the_same_numbers_in_a_file_that_stands_alone(file):
    expected = pd.read_csv(STORED / "0.1.1.csv")
    found = bandsweep.table("s", db=file).iloc[:, : expected.shape[1]]  # new columns come last
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    said = " ".join(render([queries.load(Database(file), "s")], "results", "text").split())
    assert "may have spoilt R18 (baseline), width = 8" in said and said.count("spoilt") == 1
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_only_the_rows_that_a_fault_touched_train_again(file):
    estimate = Estimate(study_of((STORED / "0.1.1.yaml").read_text()), str(file))
    untouched = [need.plan.row.title for need in estimate.needs if not need.search + need.confirm]
    # Width 8 had narrow convolutions in float32, and the rows of `shared` had one search.
    assert untouched == ["baseline, width=16", "tuned, width=16"]
