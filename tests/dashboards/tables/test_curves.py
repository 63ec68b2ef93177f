import io
import math

import pandas as pd
import pytest
from click.testing import CliRunner
from simulate import simulate

import bandsweep
from bandsweep.cli.main import main

STUDY = "name: s\narms: {a: {}, b: {method: swd1d, search: {p: [0.1, 0.2]}}}\nseeds: 2\n"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    def objective(settings, seed, split):
        last = 90 + settings.get("p", 0) + seed % 5
        return [{"accuracy": 50, "=1+1": math.nan}, {"accuracy": last, "epoch": 7}]

    path = tmp_path_factory.mktemp("curves") / "runs.db"
    simulate(STUDY, path, objective)
    return path


def call(db, *arguments):
    return CliRunner().invoke(main, ["table", "s", *arguments, "--db", str(db)])


def test_each_number_of_each_epoch_has_a_line(db):
    curves, runs = bandsweep.table("s", "curves", db), bandsweep.table("s", "runs", db)
    assert list(curves) == [
        "arm",
        "p",
        "run_id",
        "phase",
        "seed",
        "state",
        "epoch",
        "metric",
        "value",
    ]
    assert len(curves) == 4 * len(runs)
    keys = ["run_id", "arm", "phase", "seed"]
    last = curves.query("epoch == 2 and metric == 'accuracy'")
    assert last[[*keys, "value"]].values.tolist() == runs[[*keys, "score"]].values.tolist()
    assert curves.query("metric == '=1+1'")["value"].isna().all()


def test_the_command_prints_csv_in_which_names_stay_text(db):
    printed = pd.read_csv(io.StringIO(call(db, "curves").stdout))
    assert set(printed["metric"]) == {"accuracy", "'=1+1", "epoch"}
    pd.testing.assert_series_equal(printed["value"], bandsweep.table("s", "curves", db)["value"])
    assert "comes only as CSV" in call(db, "curves", "--format", "latex").stderr


def test_the_command_takes_a_reference_and_several_metrics(db):
    options = ["--reference", "b", "--metric", "epoch", "--metric", "accuracy", "--format", "csv"]
    printed = pd.read_csv(io.StringIO(call(db, "results", *options).stdout))
    assert printed.dropna(subset="delta")[["arm", "metric"]].values.tolist() == [
        ["a", "epoch"],
        ["a", "accuracy"],
    ]
