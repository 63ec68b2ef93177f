"""`measure` and `metric: loss`, from a study file to the stored numbers."""

from pathlib import Path

import pytest
from fixed_data import write_voc
from simulate import execute, simulate, study_of

from bandsweep.cli.plan_text import plan_text
from bandsweep.cli.run_text import run_text
from bandsweep.search.estimate import Estimate
from bandsweep.studies.records.winner import outcome
from bandsweep.studies.spec import source
from bandsweep.studies.spec.study import load
from bandsweep.studies.storage import queries, store
from bandsweep.studies.storage.database import Database
from bandsweep.trainers.errors import InputError

TINY = """name: s
seeds: 1
base: {model: lenet, image_size: 16, train_size: 100, batch_size: 20, epochs: 2, precision: float32}
"""
ONE = TINY + "arms: {a: {}}\n"
BOTH = "measure=[corruptions, frequencies]"
ALWAYS = {"accuracy", "loss", "train_loss", "calibration_error", "top5_accuracy"}
ALWAYS |= {"generalisation_gap"}


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "s.yaml").write_text(ONE)
    return path


def confirmed(file, *overrides, db=None):
    study, trained = execute(file, db, overrides=overrides)
    (run,) = study.rows[0].confirm
    return run, trained, study.state


def plan(file, *overrides):
    study = load(source.read(file, overrides))
    return plan_text(Estimate(study, str(file.with_name("bandsweep.db"))))


def test_kept_weights_are_measured_as_a_fresh_run_is(file):
    before, *_ = confirmed(file, "keep_weights=true")
    assert before.metrics.keys() == ALWAYS
    assert plan(file, BOTH).endswith("0 to train\n  1 stored run to measure from kept weights")
    after, trained, state = confirmed(file, BOTH)
    assert (after.id, after.score, trained, state) == (before.id, before.score, 0, "done")
    assert after.metrics.items() > before.metrics.items()
    assert "to measure" not in plan(file, BOTH)
    db = Database(file.with_name("bandsweep.db"))
    assert "At the end:\n  calibration_error: " in run_text(db, after.id, everything=False)
    first, last = queries.curves(db, [after.id])[after.id]
    assert (first.keys(), last) == ({"accuracy", "loss", "train_loss"}, after.metrics)

    fresh, *_ = confirmed(file, BOTH, db=file.with_name("other.db"))
    assert {"corruptions.blur.2", "frequencies.3"} < fresh.metrics.keys()
    assert (fresh.id, fresh.metrics) == (after.id, after.metrics)


def test_without_weights_the_confirming_runs_are_trained_again(file):
    before, *_ = confirmed(file)
    why = "1 stored run cannot be reused: measure asks for frequencies, and their weights are not"
    assert why in plan(file, "measure=frequencies")
    after, trained, _ = confirmed(file, "measure=frequencies")
    assert (after.score, trained) == (before.score, 1)
    assert "frequencies" in after.metrics
    assert "corruptions" not in after.metrics
    assert plan(file, "measure=frequencies").endswith("0 to train")
    assert plan(file).endswith("0 to train")


def test_damaged_weights_leave_the_score_and_the_study_incomplete(file):
    before, *_ = confirmed(file, "keep_weights=true")
    Path(before.provenance["weights"]).write_text("damaged")
    assert confirmed(file, BOTH) == (before, 0, "incomplete")


def test_choosing_by_loss_reuses_the_search_and_keeps_a_diverged_run_diverged(file):
    file.write_text(TINY + "arms: {a: {optimizer: sgd, search: {lr: [0.0001, 0.1, 1.0e+20]}}}\n")
    execute(file)
    study, trained = execute(file, overrides=["metric=loss"])
    (row,) = study.rows
    assert (row.metric, row.direction) == ("loss", "minimize")
    assert [run.state for run in row.search] == ["done", "done", "diverged"]
    assert all(run.score == run.metrics["loss"] for run in row.runs)
    assert row.winner == min(row.search[:2], key=lambda run: run.score).point
    assert row.search[0].metrics.keys() == {"accuracy", "loss", "train_loss"}
    assert trained <= 1  # only if it is another winner


def test_a_run_that_diverged_before_it_was_scored_has_diverged_by_loss_too():
    assert outcome("diverged", {"accuracy": None, "train_loss": None}, "loss").state == "diverged"


DETECTOR = "base: {dataset: voc, data_dir: ., years: 2007, weights: none}"


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("seeds: 1", "measure: [blur]", "accepted: corruptions, frequencies"),
        ("trainer: t:train", "measure: corruptions", "needs our trainer"),
        ("command: python t.py {seed} {split}", "measure: corruptions", "needs our trainer"),
        (DETECTOR, "measure: frequencies", "only for classification"),
        (DETECTOR, "metric: loss", "only for classification"),
        ("metric: loss", "direction: maximize", "the loss is minimized"),
        ("seeds: 1", "metric: calibration_error", "or `metric: loss`"),
    ],
)
def test_what_cannot_be_measured_is_refused_with_its_line(tmp_path, first, second, message):
    write_voc(tmp_path)
    with pytest.raises(InputError, match=f"study.yaml, line 2.*{message}"):
        study_of(f"{first}\n{second}\narms: {{a: {{}}}}", tmp_path)


def test_added_numbers_reach_the_last_epoch_and_replace_none(location):
    db = Database(location, create=True)
    study = simulate("trainer: json:loads\nseeds: 1\narms: {a: {}}", db, lambda *_: [1.0, 2.0])
    id = study.rows[0].confirm[0].id
    store.add_metrics(db, id, {"accuracy": 9.0, "frequencies": 3.0})
    assert queries.curves(db, [id])[id] == [{"accuracy": 1}, {"accuracy": 2, "frequencies": 3}]
    assert queries.details(db, id).run.metrics == {"accuracy": 2, "frequencies": 3}
