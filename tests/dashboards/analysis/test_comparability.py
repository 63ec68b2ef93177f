import math
from dataclasses import replace

import invented
import pytest
from simulate import simulate

from bandsweep.dashboards.prose import notes
from bandsweep.dashboards.prose.paragraph import methods
from bandsweep.dashboards.tables import kinds
from bandsweep.dashboards.writers.render import render

LOW, HIGH = [1.0, 1.1, 0.9], [9.0, 9.2, 8.9]


def text(*studies, kind="results"):
    return " ".join(render(studies, kind, "text").split())


def with_origin(row, **provenance):
    runs = [replace(run, provenance=run.provenance | provenance) for run in row.confirm]
    return replace(row, confirm=runs)


@pytest.mark.parametrize(
    ("versions", "is_fair"),
    [
        ({"torch": "2.11"}, False),
        ({"torch": "2.14+cpu", "numpy": "1"}, True),
        ({"torch": "2.14", "ray": "9", "bandsweep": "9"}, True),
    ],
)
def test_only_a_library_that_computes_takes_the_verdict_away(versions, is_fair):
    old = {"torch": "2.14", "ray": "1", "bandsweep": "1"}
    rows = [with_origin(invented.row("a", LOW), versions=old)]
    study = invented.study(*rows, with_origin(invented.row("b", HIGH), versions=versions))
    assert (kinds.table([study], "results")["p_value"][1] < 0.05) == is_fair
    assert ("under torch 2.11 and the reference under torch 2.14" in text(study)) != is_fair
    assert ("▸" in text(study)) == is_fair


def test_stored_rows_on_other_data_get_no_verdict():
    def row(arm, scores, noise, **fields):
        settings = {"dataset": "my:bars", "dataset.noise": noise, "model": "lenet"}
        return invented.row(arm, scores, settings=settings, ours=True, **fields)

    unchecked = invented.study(row("a", LOW, 3), row("b", HIGH, 0))
    assert "no claim, as it may have been scored on other images" in text(unchecked)
    checked = invented.study(row("a", LOW, 3, test_images="x"), row("b", HIGH, 0, test_images="x"))
    assert "better than the reference" in text(checked)


def test_a_table_says_what_differs_beyond_the_method_and_what_was_overridden(tmp_path):
    file = (
        "seeds: 2\nbase: {epochs: 2, schedule: cosine}\nsearch: {weight_decay: [0, 0.1]}\narms:\n"
    )
    file += "  a: {}\n  b: {method: swd1d, p: 0.3}\n  long: {epochs: 20}\n"
    file += "  tuned: {search: {lr: [0.1, 0.2]}}"
    study = simulate(file, tmp_path / "r.db", lambda *_: [1.0])
    expected = "long had epochs 20 (not 2). Unlike the reference, tuned had lr searched (not 0.1)."
    assert expected in text(study)
    assert "--set" not in text(study)
    study.source.overrides.extend(["epochs=1", "name=x", "data_dir=/home/me"])
    for kind in ("results", "hyperparameters"):
        assert "overridden (--set) in epochs=1 and data_dir." in text(study, kind=kind)


def test_a_table_names_other_devices_and_test_images_that_were_trained_on():
    rows = invented.row("a", LOW, overlap=3), invented.row("b", HIGH, overlap=3)
    study = invented.study(rows[0], with_origin(rows[1], device="A100"))
    assert "b had device A100 (not Test CPU)" in text(study)
    for said in (text(study), methods(study)):
        assert "3 test images are also in the training set." in said


def lines(*studies):
    grid = kinds.sheet(studies, "results").grids[0]
    return [[bool(cell.text) for cell in line] for group in grid.groups for line in group.lines]


def tuned(name, best, key="x", **fields):
    space = {key: ["u", "v"]}
    row = invented.row("a", LOW, space=space, objective=lambda p: p[key] == best, **fields)
    return invented.study(row, name=name)


def test_two_metrics_share_a_line_only_if_they_are_of_one_model():
    assert len(lines(tuned("s", "u"), tuned("t", "u", metric="f1"))) == 1
    assert len(lines(tuned("s", "u"), tuned("t", "v", metric="f1"))) == 2


@pytest.mark.parametrize(("key", "count"), [("model", 2), ("width", 2), ("lr", 1)])
def test_two_data_sets_share_a_line_only_if_the_network_is_the_same(key, count):
    first = tuned("s", "u", key, across={"dataset": "cats"})
    second = tuned("t", "v", key, across={"dataset": "dogs"})
    assert len(lines(first, second)) == count
    assert len(lines(invented.study(*first.rows, *second.rows))) == count


OWN = "trainer: json:loads\nseeds: 2\narms: {a: {}, b: {search: {x: {low: 1, high: 12}}}}"


def test_a_tie_is_stated(tmp_path):
    study = simulate(OWN, tmp_path / "r.db", lambda *_: [1.0])
    for said in (text(study), text(study, kind="hyperparameters"), methods(study)):
        assert "tied on validation, of which the first serves: 12 for b." in said
        assert "edge of the search" not in said
    assert kinds.table([study], "hyperparameters")["tied"].tolist() == [11]


def test_nothing_is_chosen_if_every_search_run_diverged(tmp_path):
    study = simulate(OWN, tmp_path / "r.db", lambda s, *_: [math.nan if s else 1.0])
    assert (study.state, study.rows[1].winner, study.rows[1].confirm) == ("done", None, [])
    assert notes.partial([study]) is None
    assert kinds.table([study], "hyperparameters")["x"].isna().all()
    for said in (text(study), text(study, kind="hyperparameters"), methods(study)):
        assert "Nothing was chosen, as no search run gave a score, for b." in said


def test_data_in_voc_s_format_does_not_pass_for_pascal_voc():
    def said(**years):
        settings = {"dataset": "voc", "model": "faster_rcnn", "method": "none"} | years
        study = invented.study(invented.row("a", LOW, settings=settings, ours=True, metric="map"))
        return render([study], "results", "text", published=True)

    for words in ("Pascal VOC", "Published (test)"):
        assert words in said(years=[2007, 2012]) and words not in said()


def test_the_methods_text_claims_no_split_of_a_user_s_trainer(tmp_path):
    said = methods(simulate(OWN, tmp_path / "r.db", lambda s, *_: [s.get("x", 0)]))
    assert "the score that this program reported for validation" in said
    assert not any(claim in said for claim in ("validation data", "held-out", "training set"))
