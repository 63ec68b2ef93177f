import pytest
from invented import paper, row, study

from bandsweep.dashboards.tables.kinds import table
from bandsweep.dashboards.writers.render import render


def one(ours=True, **settings):
    settings = {"dataset": "cifar10", "model": "resnet50", "method": "none"} | settings
    return [study(row("a", [1.0, 2.0], settings=settings, ours=ours))]


def text(studies, kind="results"):
    return " ".join(render(studies, kind, "text", published=True).split())


def test_figures_are_matched_and_credited():
    found = table([paper()], "results", published=True).set_index(["dataset", "model", "arm"])
    theirs = found.loc["cifar100", "resnet50", "1D-SWD"]
    assert list(theirs[["published_mean", "published_std", "published_ttm"]]) == [77.46, 0.13, 1.25]
    printed = text([paper()])
    assert "77.46 ± 0.13" in printed
    assert "not ours; they are from Cakaj, Mehnert and Yang (2024), Table I." in printed


@pytest.mark.parametrize(
    ("settings", "mean"),
    [
        ({"method": "swd1d", "bands": ["L3"]}, 94.0),
        ({"method": "swd1d", "bands": ["L1"]}, None),
        ({"method": "swd2d", "bands": ["LH", "HL", "HH"]}, 93.62),
        ({"model": "wavelenet", "train_size": 2000}, 52.1),
        ({"model": "lenet"}, 73.3),
        ({"model": "lenet", "train_size": 123}, None),
        ({"dataset": "voc", "years": [2007], "model": "faster_rcnn", "method": "sfd2d"}, 77.86),
        ({"ours": False}, None),
    ],
)
def test_only_the_same_experiment_matches(settings, mean):
    found = table(one(**settings), "results", published=True)["published_mean"]
    assert found[0] == mean if mean else found.isna().all()


def test_different_settings_are_named():
    assert "differ" not in text(one(width=64, lr=0.1))
    assert "width 8 (64), train_size 500 (50000)" in text(one(width=8, train_size=500))


def test_doubtful_cells_are_marked():
    assert "94.00 ± 0.18?" in text(one(method="swd1d", bands=["L3"]), "bands")
    printed = text([paper(["cifar10"], ["resnet34"])], "hyperparameters")
    assert "p = 0.3, η = 0.5, stages = 4?" in printed and "outside the grid" in printed
    assert "?" not in text([paper(["cifar10"], ["resnet34"])], "positions")


def test_unnamed_data_is_not_taken_for_cifar():
    printed = text(one(dataset="parquet"))
    assert "not known to be one of the papers' data sets" in printed and "93.31" not in printed
