import csv
import io
import re
import sys
from dataclasses import replace
from statistics import fmean, stdev
from types import SimpleNamespace

import pytest
from invented import KINDS_OF_ARMS, paper, row, study
from markdown_it import MarkdownIt
from pandas import DataFrame
from scipy import stats

from bandsweep.dashboards import KINDS
from bandsweep.dashboards.analysis import rounding
from bandsweep.dashboards.tables import kinds
from bandsweep.dashboards.tables.kinds import table
from bandsweep.dashboards.tables.sheet import Cell, Grid, Group, Header, Sheet
from bandsweep.dashboards.web import pages
from bandsweep.dashboards.writers.render import render
from bandsweep.studies.records.space import Range
from bandsweep.trainers.errors import InputError

FORMATS = ("text", "latex", "markdown")


def lines(record, kind, **options):
    return list(csv.DictReader(io.StringIO(render([record], kind, "csv", **options))))


def text(*rows, kind="results"):
    return " ".join(render([study(*rows)], kind, "text").split())


def grouped(runs, keys):
    groups = {}
    for run in runs:
        groups.setdefault(tuple(run[key] for key in keys), []).append(run)
    return groups


def scores(runs):
    return {run["seed"]: float(run["score"]) for run in runs if run["state"] == "done"}


def recomputed_results(record):
    """From the runs CSV alone, with scipy.stats and no pandas."""
    runs = [run for run in lines(record, "runs") if run["phase"] == "confirm"]
    rows = list(grouped(runs, ["row"]).values())
    reference, found, tests = scores(rows[0]), [], {}
    for each in rows:
        mine = scores(each)
        line = {"n": len(mine), "mean": fmean(mine.values()), "std": stdev(mine.values())}
        line |= {"ttm": float(each[0]["ttm"]), "diverged": len(each) - len(mine)}
        if found:
            theirs = [reference[seed] for seed in mine]
            test = stats.ttest_rel(list(mine.values()), theirs)
            tests[id(line)] = test
            line["delta"] = line["mean"] - fmean(theirs)
            line["ci_low"], line["ci_high"] = test.confidence_interval()
            line |= {} if line["diverged"] else {"p_value": test.pvalue}
        found.append(line)
    highest, unrejected = 0, len(rows) - 1
    tested = sorted((line for line in found if "p_value" in line), key=lambda x: x["p_value"])
    for rank, line in enumerate(tested):
        line["p_value"] = highest = min(max(highest, line["p_value"] * (len(rows) - 1 - rank)), 1)
        ends = tests[id(line)].confidence_interval(1 - 0.05 / unrejected)
        line["adjusted_low"], line["adjusted_high"] = ends
        unrejected -= highest < 0.05
    return found


def best_setting(runs):
    settings = grouped(runs, ["p", "eta", "stages", "placement"]).values()
    return max(filter(scores, settings), key=lambda each: fmean(scores(each).values()))


def searches(record):
    return grouped([run for run in lines(record, "runs") if run["phase"] == "search"], ["row"])


def test_results_agree_with_the_runs(stored):
    found = lines(stored[1], "results")
    assert ",".join(found[0]) == (
        "arm,bands,p,stages,placement,eta,n,mean,std,delta,ci_low,ci_high,p_value,ttm,diverged,"
        "failed,verdict,adjusted_low,adjusted_high"
    )
    for line, expected in zip(found, recomputed_results(stored[1]), strict=True):
        assert {key: float(line[key]) for key in expected} == pytest.approx(expected, rel=1e-9)
        assert (line["p_value"] == "") == ("p_value" not in expected)


@pytest.mark.parametrize("format", [*FORMATS, "html"])
def test_every_printed_result_agrees_with_the_runs(stored, format):
    if format == "html":
        page = pages.study_page(stored[1], [], str, live=False).split("</section>")[0]
    else:
        page = render([stored[1]], "results", format).replace("$-$", "-")
    printed = [line for line in page.splitlines() if re.search(r"\d (±|\$\\pm\$) \d", line)]
    for line, expected in zip(printed, recomputed_results(stored[1]), strict=True):
        keys = ["mean", "std", "ttm", "delta", "adjusted_low", "adjusted_high", "p_value"]
        keys = [key for key in keys if key in expected]
        for key, number in zip(keys, re.findall(r"-?\d+\.\d+", line), strict=True):
            if key == "p_value" and expected[key] < 0.001:
                assert number == "0.001"
            else:
                assert float(number) == round(expected[key], len(number.partition(".")[2]))


def test_hyperparameters_agree_with_the_runs(stored):
    found = lines(stored[1], "hyperparameters")
    for line, runs in zip(found, searches(stored[1]).values(), strict=True):
        best = best_setting(runs)
        assert (line["p"], line["eta"], line["n"]) == (best[0]["p"], best[0]["eta"], "2")
        assert float(line["mean"]) == pytest.approx(mean := fmean(scores(best).values()))
        assert int(line["runs"]) == len(runs)
        assert int(line["failed"]) == sum(run["state"] == "failed" for run in runs)
        assert all(f"{mean:.2f}" in render([stored[1]], "hyperparameters", f) for f in FORMATS)


def test_positions_agree_with_the_runs(stored):
    found = [line for line in lines(stored[1], "positions") if line["arm"] == "1D-SWD"]
    runs = [run for each in searches(stored[1]).values() for run in each if run["bands"]]
    cells = grouped(runs, keys := ["bands", "stages", "placement"])
    printed = [render([stored[1]], "positions", format) for format in FORMATS]
    assert len(found) == len(cells) == 8
    for line in found:
        best = best_setting(cells[tuple(line[key] for key in keys)])
        mean, std = fmean(scores(best).values()), stdev(scores(best).values())
        assert (float(line["mean"]), float(line["std"])) == pytest.approx((mean, std))
        winner = best_setting([run for run in runs if run["bands"] == line["bands"]])
        assert (line["split"], line["chosen"]) == ("validation", str(best == winner).lower())
        assert all(f"{mean:.2f} ± {std:.2f}" in p.replace(r"$\pm$", "±") for p in printed)


def test_ablated_bands_show_test_scores_and_name_no_winner(stored):
    expected = recomputed_results(stored[1])[1:3]
    found = lines(stored[1], "bands")
    assert [(x["bands"], x["split"], x["chosen"]) for x in found] == [
        ("L3", "test", "false"),
        ("[L1, L2, L3]", "test", "false"),
    ]
    assert [float(line["mean"]) for line in found] == pytest.approx([x["mean"] for x in expected])
    printed = render([stored[1]], "bands", "text")
    assert "▸" not in printed and "L1 is the finest" in printed
    assert all(f"{line['mean']:.2f} ± {line['std']:.2f} (4)" in printed for line in expected)


def test_trouble_is_shown_and_counted(stored):
    printed = " ".join(render([stored[1]], "results", "text").split())
    assert re.search(r"R18 \(unstable\) 3 \(1 diverged\)", printed)
    assert "Search runs that failed: 2 of 18 for R18 + <b>x</b>" in printed
    assert "R18 is ResNet-18 at width 8" in printed
    assert "2 (1 failed, 1 missing)" in text(row("a", [1, 2, "failed", "running"]))


@pytest.mark.parametrize("kind", KINDS_OF_ARMS)
@pytest.mark.parametrize("format", FORMATS)
def test_an_unfinished_study_is_marked(kind, format):
    whole = paper(["cifar10"], ["resnet18"])
    assert "PARTIAL" not in render([whole], kind, format)
    for searched in (0, 5):
        cut = {"settled": False, "winner": None, "confirm": [], "timing": None}
        rows = [replace(each, search=each.search[:searched], **cut) for each in whole.rows]
        assert "PARTIAL" in render([replace(whole, rows=rows)], kind, format)
        assert "arm" in table([replace(whole, rows=rows)], kind)


@pytest.mark.parametrize("kind", KINDS_OF_ARMS[:-1])
def test_the_papers_tables_fit_a_terminal(kind):
    assert max(map(len, render([paper()], kind, "text").splitlines())) <= 100


def test_studies_stand_side_by_side_unless_they_would_share_cells():
    ten, hundred = (paper([name], ["resnet18"], name) for name in ("cifar10", "cifar100"))
    printed = render([ten, hundred], "results", "text")
    assert re.search("CIFAR-10 .* CIFAR-100", printed.splitlines()[2])
    assert printed.count("R18 (baseline)") == 1
    again = [ten, replace(ten, name="again")]
    assert render(again, "results", "text").count("R18 (baseline)") == 2
    both = table(again, "results")
    assert list(both["study"]) == ["cifar10"] * 3 + ["again"] * 3
    assert both["p_value"][2] == both["p_value"][5] == table([ten], "results")["p_value"][2]


def test_studies_of_different_folders_do_not_pass_for_one_data_set():
    def of(name, model):
        settings = {"dataset": "folder", "data_dir": f"/{name}", "model": model}
        return study(row("a", [1, 2], settings=settings, ours=True), name=name)

    printed = render([of("birds", "resnet18"), of("cars", "vgg16")], "results", "text")
    assert re.search(r"birds\nR18.*cars\nV16", printed, re.DOTALL)


def test_a_narrow_model_and_a_training_subset_are_noted():
    def arm(model, **more):
        settings = {"dataset": "cifar10", "model": model, "width": 16, "train_size": 500}
        return row(model, [1, 2], settings=settings, ours=True, **more)

    printed = text(arm("resnet18"), arm("vgg16"))
    assert "V16 is VGG-16 at width 16" in printed and "Training used 500 images" in printed
    assert "Training used" not in text(arm("vgg16", across={"train_size": 500}))


def test_a_setting_never_takes_a_columns_name():
    space = {"n": [7], "mean": [[1], None], "score": [True], "state": ["x"], "setting.n": [2.0]}
    record = study(row("a", [1, 3], space=space, objective=lambda point: 1.0))
    (line,) = lines(record, "results")
    assert (line["n"], line["mean"], line["setting.mean"]) == ("2", "2", "[1]")
    assert (line["setting.setting.n"], line["setting.n"], line["score"]) == ("7", "2", "true")
    run = lines(record, "runs")[1]
    assert (run["state"], run["setting.state"], run["mean"]) == ("done", "x", "null")


def test_a_pruned_run_is_in_no_mean():
    searched = row("a", [1], space={"p": [1, 2]}, objective=lambda at: [0, "pruned", 5][at["p"]])
    (line,) = lines(study(searched), "hyperparameters")
    assert (line["p"], line["mean"], line["pruned"]) == ("2", "5", "1")


def test_rounding_hides_neither_a_small_value_nor_a_difference():
    assert "3.050e-05 ± 7.1e-07" in text(row("a", [3e-5, 3.1e-5]))
    assert "+0.002 " in text(row("a", [90, 91], ours=True), row("b", [90.001, 91.003], ours=True))
    close = text(row("a", [1000.001, 1000.001]), row("b", [1000.002, 1000.002]))
    assert "1000.001" in close and "1000.002" in close
    assert rounding.p_value(0.04996) == "0.04996"
    points = [{"p": 0.12345671234}, {"p": 0.12345691234}]
    sampled = row("a", [1], space={"p": Range(0, 1, False, False)}, points=points, objective=len)
    assert "p = 0.1234567 " in text(sampled, kind="hyperparameters")


@pytest.mark.parametrize(
    ("key", "dimension", "best", "ours", "note"),
    [
        ("p", [0.1, 0.2, 0.3], 0.3, True, "p above 0.3"),
        ("p", [0.1, 0.2, 0.3], 0.2, True, None),
        ("p", [0.1, 0.3], 0.3, True, None),
        ("eta", [0.0, 0.1, 0.2], 0.0, True, None),
        ("levels", [1, 2, 3], 1, True, None),
        ("lr", Range(1e-4, 1, True, False), 1.1e-4, True, "lr below 0.0001"),
        ("lr", Range(1e-4, 1, True, False), 1e-2, True, None),
        ("depth", Range(2, 6, False, True), 6, False, "depth above 6"),
    ],
)
def test_a_winner_at_an_edge_that_could_move_is_noted(key, dimension, best, ours, note):
    searched = row("a", [1], space={key: dimension}, points=[{key: best}], objective=len, ours=ours)
    for printed in (text(searched), text(searched, kind="hyperparameters")):
        assert f"a ({note})" in printed if note else "edge" not in printed


def test_names_stay_text_in_spreadsheets_markdown_and_terminals():
    names = ["=1+1", "<b>x</b>", "a|b *c* _d_ [e](f) `g` &amp;", "- h", "\x1b[2Jwiped"]
    record = study(*(row(name, [-1.5 - i, -2.5 - 2 * i]) for i, name in enumerate(names)))
    found = lines(record, "results")
    assert (found[0]["arm"], found[0]["mean"], found[3]["arm"]) == ("'=1+1", "-2", "'- h")
    assert "\x1b" not in render([record], "results", "text")
    tokens = MarkdownIt().enable("table").parse(render([record], "results", "markdown"))
    shown = [
        "".join(child.content for child in token.children if child.type == "text")
        for token in tokens
        if token.children
    ]
    assert all(name in shown for name in names[:4])
    assert all(any(each.startswith(f"{name}: ") for each in shown) for name in names[1:4])


def test_a_new_kind_is_one_file_and_one_entry(monkeypatch):
    def layout(entries, quote):
        lines = [[Cell(entry.row.arm)] for entry in entries]
        return Sheet("Every arm.", [Grid([Header("Arm")], [Group("", lines)])])

    kind = kinds.Kind(lambda entries, quote: DataFrame({"arms": [len(entries)]}), layout)
    monkeypatch.setitem(sys.modules, "bandsweep.dashboards.tables.arms", SimpleNamespace(KIND=kind))
    monkeypatch.setattr(kinds, "KINDS", (*KINDS, "arms"))
    record = study(row("first", [1]), row("second", [2]))
    assert render([record], "arms", "csv") == "arms\n2\n"
    assert all("second" in render([record], "arms", format) for format in FORMATS)
    assert "Every arm." in pages.study_page(record, [], str, live=False, published=True)


def test_a_table_that_does_not_apply_is_refused():
    with pytest.raises(InputError, match="no row of toy has bands"):
        table([study(row("a", [1]))], "bands")
    with pytest.raises(InputError, match="the tables are results"):
        table([study(row("a", [1]))], "result")
    with pytest.raises(InputError, match="has not started"):
        table([study()], "results")
