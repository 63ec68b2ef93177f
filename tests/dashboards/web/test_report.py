import re
from dataclasses import replace

import numpy as np
import pytest
from invented import paper, row, study
from matplotlib.figure import Figure
from simulate import simulate

from bandsweep.dashboards.figures import plots
from bandsweep.dashboards.prose.paragraph import methods
from bandsweep.dashboards.tables.kinds import table
from bandsweep.dashboards.web.pages import write_report
from bandsweep.studies.records.space import Range
from bandsweep.studies.storage.database import Database


def drawn(db, record, name):
    (plot,) = [plot for plot in plots.figures(db, record) if plot.name == name]
    plot.draw(axes := Figure().add_subplot())
    return axes


def test_the_report_has_all_that_applies_and_its_page_needs_no_file(stored, tmp_path):
    page = write_report(*stored, tmp_path / "out", published=False).read_text()
    files = {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    for kind in ("results", "hyperparameters", "positions", "bands"):
        assert {f"{kind}.{suffix}" for suffix in ("csv", "tex", "md", "txt")} <= set(files)
    for start in ("differences", "curves", "score_by_p", "heatmap", "positions_", "bands_"):
        name = next(name for name in files if name.startswith(start) and name.endswith(".pdf"))
        assert files[name].startswith(b"%PDF") and b"/Type3" not in files[name]
        assert files[name.replace(".pdf", ".png")].startswith(b"\x89PNG")
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "<b>x</b>" not in page and "&lt;b&gt;x&lt;/b&gt;" in page
    assert "RuntimeError: out of &lt;memory&gt;" in page and "PARTIAL" in page


def test_the_heat_map_shows_validation_means_and_leaves_failed_cells_blank(stored):
    runs = table([stored[1]], "runs").query("phase == 'search' and method == 'sfd2d'")
    means = runs.groupby(["p", "eta"])["score"].mean().dropna()
    axes = drawn(*stored, "heatmap_r18_b_x_b")
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert len(cells) == 8
    assert cells == {
        (round(p * 10) - 1, round(eta * 10)): f"{mean:.2f}" for (p, eta), mean in means.items()
    }


def test_curves_and_intervals_are_those_of_the_results(stored):
    results = table([stored[1]], "results")
    ends = [line.get_ydata()[-1] for line in drawn(*stored, "curves_r18").lines]
    assert ends == pytest.approx(list(results["mean"]))
    bars = [tuple(line.get_xdata()) for line in drawn(*stored, "differences").lines[:-1:2]]
    np.testing.assert_array_equal(bars, results[["adjusted_low", "adjusted_high"]][1:])


def test_odd_names_ranges_and_divergence_are_drawn(stored):
    space = {"p": Range(1e-3, 1, True, False), "eta": [0, 1]}
    points = [{"p": 0.01, "eta": 0}, {"p": 0.5, "eta": 1}]
    rows = [
        row(
            r"_$\bad$ 中",
            [3e-5, "diverged"],
            space=space,
            points=points,
            objective=lambda at: "diverged" if at["eta"] else 3e-5,
        )
    ]
    rows += [row("$x_$", [4e-5, 5e-5], ablate={"size": size}) for size in (1, 1000)]
    found = plots.figures(stored[0], study(*rows))
    assert {"ablated_size", "score_by_p", "heatmap_bad"} <= {plot.name for plot in found}
    for plot in found:
        assert plots.save(plot, ["png"], is_partial=False)[0].startswith(b"\x89PNG")


def test_methods_say_what_ran(stored):
    said = methods(stored[1])
    for fact in (
        "with ResNet-18 on digits",
        "width = 8",
        "Runs of unstable used method = none and lr = 1000000.",
        "held-out 10% of the training set",
        "p in {0.1, 0.2, 0.3} and η in {0, 0.1, 0.2} by a full grid, in 18 runs",
        "4 seeds that no search used",
        "Seeds that diverged are in no mean: 1 for R18 (unstable)",
        "70 runs on simulated",
    ):
        assert fact in said
    assert "Runs of R18, CIFAR-100; R50, CIFAR-100 used epochs = 200" in methods(paper())
    assert methods(replace(stored[1], rows=[])) == "No run has finished yet."


def test_an_ablated_number_that_the_winner_does_not_use_is_not_plotted(tmp_path):
    db = Database(tmp_path / "runs.db", create=True)
    text = "name: s\nseeds: 2\narms:\n  plain: {}\n"
    text += "  a: {search: {optimizer: [sgd, adam]}, ablate: {momentum: [0.5, 0.9]}}\n"

    def objective(settings, seed, split):
        return [100 * settings.get("momentum", 0.7)]

    record = simulate(text, db, objective, mirror=False)
    assert list(drawn(db, record, "ablated_momentum_r18").lines[0].get_xdata()) == [0.9]


def test_a_difference_from_a_diverged_reference_is_flagged(stored):
    record = study(row("a", [1, 2, "diverged"]), row("b", [5, 7, 6]))
    (label,) = drawn(stored[0], record, "differences").get_yticklabels()
    assert label.get_text() == "b (reference diverged)"


def test_methods_say_which_arm_had_which_model():
    rows = (
        row(arm, [1, 2], settings={"dataset": "digits", "model": model}, ours=True)
        for arm, model in (("a", "lenet"), ("b", "wavelenet"))
    )
    assert "Runs of b used model = wavelenet." in methods(study(*rows))


@pytest.mark.parametrize(("budget", "run_off"), [(4, False), (8, True)])
def test_methods_name_a_run_off_only_if_there_was_one(tmp_path, budget, run_off):
    text = f"name: s\nseeds: 1\nbudget: {budget}\n"
    text += "arms: {a: {search: {lr: {low: 0.01, high: 0.1}}}}\n"
    record = simulate(text, tmp_path / "runs.db", lambda at, *_: [at["lr"]], mirror=False)
    assert ("run-off" in methods(record)) == run_off
