"""Each design's table recovers the effects of an invented objective."""

import io
import random
import sys
from dataclasses import replace
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from invented import designed
from scipy import stats
from simulate import execute, simulate

from bandsweep import InputError, table
from bandsweep.dashboards.prose.paragraph import methods
from bandsweep.dashboards.tables import kinds
from bandsweep.dashboards.web.pages import write_report
from bandsweep.dashboards.writers.render import render
from bandsweep.studies.storage.database import Database

STUDY = """
name: parts
base: {dataset: digits, width: 8, epochs: 1, erasing: 0.1}
across: {model: [resnet18, resnet34]}
components:
  SWD: {method: swd1d, search: {p: [0.1, 0.2]}}
  mixup: {mixup: 0.2}
  <i>e</i>: {erasing: 0.5}
search: {lr: [0.1, 0.3]}
seeds: 4
design: """
NAMES = ["SWD", "mixup", "<i>e</i>"]
EFFECT = ["main_effect", "main_effect_ci_low", "main_effect_ci_high"]


def objective(settings, seed, split):
    """SWD adds 2, mixup 1 and erasing -0.5; the first two overlap by 0.8. ResNet-34 doubles all.

    Only a row at its own best p and lr gets these.
    """
    swd, mixup = settings["method"] == "swd1d", bool(settings.get("mixup"))
    gain = 2 * swd + mixup - 0.5 * (settings["erasing"] == 0.5) - 0.8 * swd * mixup
    gain -= swd and settings["p"] != (0.1 if mixup else 0.2)
    gain -= settings["lr"] != (0.3 if swd else 0.1)
    noise = random.Random(seed).gauss(0, 3) + random.Random(repr((settings, seed))).gauss(0, 0.01)
    return [80 + gain * (1 + (settings["model"] == "resnet34")) + noise]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return Database(tmp_path_factory.mktemp("components") / "runs.db", create=True)


def run(db, design):
    return simulate(STUDY + design, db, objective, mirror=False)


def csv(record, kind="components"):
    return pd.read_csv(io.StringIO(render([record], kind, "csv")))


def words(*records, format="text"):
    return " ".join(render(records, "components", format).split())


@pytest.mark.parametrize(
    ("design", "deltas"),
    [
        ("leave-one-out", [-1.2, -0.2, 0.5]),
        ("add-one", [2, 1, -0.5]),
        ("cumulative", [2, 2.2, 1.7]),
        ("factorial", [2, 1, -0.5, 2.2, 1.5, 0.5, 1.7]),
    ],
)
def test_each_design_recovers_the_effects(db, design, deltas):
    record = run(db, design)
    found = csv(record)
    wanted = [np.nan, *deltas, np.nan, *(2 * delta for delta in deltas)]
    assert found["delta"].tolist() == pytest.approx(wanted, abs=0.04, nan_ok=True)
    assert found["lr"].tolist() == [0.3 if has else 0.1 for has in found["SWD"]]
    assert all(line.p == (0.1 if line.mixup else 0.2) for line in found.query("SWD").itertuples())
    results = csv(record, "results")
    assert list(found) == [*NAMES, *results, *["main_effect_n", *EFFECT] * (design == "factorial")]
    assert found[list(results)].equals(results)
    assert table("parts", "components", db.file)[NAMES].equals(found[NAMES])
    assert f"{design} design" in methods(record)
    for format in ("text", "markdown"):
        assert words(record, format=format).count("✓") == found[NAMES].to_numpy().sum()
    assert "rows had erasing 0.5 (not 0.1)" in words(record)


def test_main_effects_agree_with_a_regression_for_each_seed(db):
    record = run(db, "factorial")
    runs, found = csv(record, "runs").query("phase == 'confirm'"), csv(record)
    for (model, own), factor in zip(runs.groupby("model"), (1, 2), strict=True):
        slopes = []
        for _, seed in own.groupby("seed"):
            on = [seed["method"] == "swd1d", seed["mixup"] > 0, seed["erasing"] == 0.5]
            slopes.append(np.linalg.lstsq(np.c_[*on, np.ones(8)], seed["score"])[0][:3])
        wanted = np.c_[np.mean(slopes, 0), *stats.ttest_1samp(slopes, 0).confidence_interval()]
        ours = found[found["model"] == model].dropna(subset="main_effect")
        assert ours["arm"].tolist() == NAMES
        assert ours[EFFECT].to_numpy() == pytest.approx(wanted)
        assert wanted[:, 0] == pytest.approx(factor * np.array([1.6, 0.6, -0.5]), abs=0.02)
        assert "4 {:+.2f} [{:+.2f}, {:+.2f}]".format(*wanted[0]) in words(record)


def test_the_report_and_the_dashboard_have_it(db, tmp_path, serving):
    page = write_report(db, run(db, "factorial"), tmp_path, published=True).read_text()
    assert "<i>e</i>" not in page and 'centred">&lt;i&gt;e' in page and "Main effect" in page
    for name in ("components.tex", "components_r34.pdf", "main_effects_r18.png"):
        assert (tmp_path / name).exists()
    with serving(db) as server, urlopen(f"{server.url}overview?study=parts") as answer:
        assert "✓" in answer.read().decode()


def test_several_methods_leave_no_table_half_true(db):
    text = "name: two\nbase: {dataset: digits, bands: L1}\nseeds: 2\ncomponents:\n"
    text += "  a: {method: swd1d, search: {stages: [2, 3]}}\n  b: {method: dropblock, stages: 1}"
    record = simulate(text, db, lambda *_: [1.0], mirror=False)
    assert set(kinds.kinds_of(record)) == {"results", "components", "hyperparameters", "runs"}
    assert "L1 is the finest" in render([record], "bands", "text")
    assert methods(record).count("dropblock.stages = 1") == 1
    with pytest.raises(InputError, match="no positions table"):
        kinds.table([record], "positions")


def scored(on, seed):
    return 10 * seed + (1 + seed) * ("a" in on) + 0.1 * seed**2 * ("b" in on)


@pytest.mark.parametrize(
    ("state", "seeds", "n", "said"),
    [
        ("failed", [3], 3, "3 +2.00"),
        ("failed", [1, 2, 3], 1, "1 +1.00 –"),
        ("running", [0, 1, 2, 3], 0, "no seed has finished in every row"),
        ("diverged", [3], 0, "no main effect is given, as a seed of a + b diverged"),
    ],
)
def test_a_main_effect_needs_every_row(state, seeds, n, said):
    record = designed(["a", "b"], lambda on, s: state if on[1:] and s in seeds else scored(on, s))
    line = csv(record).iloc[1]
    assert (line["main_effect_n"], pd.isna(line["main_effect"])) == (n, n == 0)
    assert said in words(record)


def test_no_main_effect_spans_two_versions_of_a_library_that_the_baseline_lacks():
    record = designed(["a", "b"], scored)
    for index, version in ((1, "1"), (3, "2")):
        record.rows[index].confirm[0].provenance["versions"]["pywt"] = version
    assert csv(record)["main_effect"].notna().tolist() == [False, True, False, False]
    assert "a + b and a ran under different library versions" in words(record)


@pytest.mark.parametrize(
    ("direction", "sign"), [("maximize", "negative"), ("minimize", "positive")]
)
def test_the_sign_of_a_removal_is_spelt_out(direction, sign):
    record = designed(["a", "b"], scored, "leave-one-out")
    record = replace(record, rows=[replace(row, direction=direction) for row in record.rows])
    assert f"a {sign} Δ means that the component helps" in words(record)
    assert "Δ on removal 95% CI" in words(record)


def test_names_take_no_other_columns_place():
    record = designed(["mean", "x", "=1"], scored, "add-one")
    record = replace(record, rows=[replace(row, across={"x": 7}) for row in record.rows])
    head, _, first, *_ = render([record], "components", "csv").splitlines()
    assert head.startswith("component.mean,x,'=1,setting.x,arm,n,mean,")
    assert first.startswith("true,false,false,7,mean,4,15,")


def test_studies_with_other_components_share_no_line():
    def of(name, components):
        record = designed(components, scored, "leave-one-out", name=name)
        return replace(record, rows=[replace(r, settings={"dataset": name}) for r in record.rows])

    both = of("one", ["a", "b"]), of("two", ["a", "c"])
    assert "✓ ✓ – ▸ 17.85" in words(*both) and "✓ – ✓ ▸ 17.50" in words(*both)
    assert kinds.table(both, "components")["c"].tolist() == [None] * 3 + [True, True, False]


def test_a_users_command_is_ablated(tmp_path):
    script = "import sys; a, b, seed = map(int, sys.argv[1:4]); print('acc:', a + 3 * a * b + seed)"
    (tmp_path / "t.py").write_text(script)
    (tmp_path / "s.yaml").write_text(
        f"command: {sys.executable} t.py {{a}} {{design}} {{seed}} {{split}}\nmetric: acc\n"
        "base: {a: 0, design: 0}\ncomponents: {A: {a: 1}, B: {design: 1}}\n"
        "design: factorial\nseeds: 2"
    )
    found = csv(execute(tmp_path / "s.yaml")[0])
    assert found["mean"].tolist() == [0.5, 1.5, 0.5, 4.5]
    assert found["main_effect"].dropna().tolist() == [2.5, 1.5]
