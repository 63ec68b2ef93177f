"""Seeded simulations through the planner's own rows and comparisons, and the results table."""

from dataclasses import replace
from importlib.resources import files
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from simulate import study_of

from bandsweep.dashboards.analysis.entries import entries_of
from bandsweep.dashboards.analysis.scores import results
from bandsweep.search.planning.comparison_plan import ComparisonPlan
from bandsweep.search.planning.reuse import Finder
from bandsweep.search.planning.row_plan import RowPlan
from bandsweep.studies.records.seeds import seen_in
from bandsweep.studies.records.stored import Pins, RunRecord, StudyRecord
from bandsweep.studies.records.winner import Outcome

RANGE = "{low: 5, high: 40}"


def slow(count):
    return pytest.param(count, marks=pytest.mark.slow)


def comparison(arms, seeds, margin="null"):
    rows = ", ".join(f"a{n}: {{x: {n}}}" for n in range(arms + 1))
    return study_of(f"trainer: json:loads\nseeds: {seeds}\nmargin: {margin}\narms: {{{rows}}}")


def play(study, scores):
    """`scores` are by row and seed. Gives each arm's result, and the rows as they are stored."""
    finder = Finder(study, None)
    plans = [RowPlan(row, position, finder) for position, row in enumerate(study.rows)]
    together, changed = ComparisonPlan(plans), [(plan, plan.next_stage()) for plan in plans]
    while changed:
        for plan, links in changed:
            for link in links:
                plan.outcomes[link.run.id] = Outcome("done", scores[plan.position][link.run.seed])
        changed = together.advance()
    rows = [replace(plan.record(), confirm=finished(plan)) for plan in plans]
    found = results(entries_of([StudyRecord("s", "done", None, 1, study.source, rows)]))
    return list(found.values())[1:], rows


def finished(plan):
    ends = [(link.run, plan.outcomes[link.run.id]) for link in plan.confirming]
    rest = 1, 0.0, None, {}, None, None
    return [RunRecord(run.id, "confirm", {}, {}, run.seed, *end, *rest) for run, end in ends]


def drawn(means, deviations, count, seed=0):
    noise = np.random.default_rng(seed).standard_normal((count, len(means), 40))
    return (np.c_[means] + np.c_[deviations] * noise).tolist()


def at_most_5_percent(hits, what):
    print(f"{what}: {fmean(hits):.2%} of {len(hits)}")
    assert fmean(hits) <= 0.05 + 2.5 * (0.05 * 0.95 / len(hits)) ** 0.5


def claims(found):
    return any(result.verdict in ("better", "worse") for result in found)


@pytest.mark.parametrize("count", [40, slow(6000)])
@pytest.mark.parametrize("spread", ["equal", "unequal"])
@pytest.mark.parametrize("arms", [1, 2, 4, 8])
def test_with_no_true_effect_few_comparisons_make_a_claim(arms, spread, count):
    deviations = np.geomspace(0.05, 0.8, arms + 1) if spread == "unequal" else [0.2] * (arms + 1)
    study, all_scores = comparison(arms, RANGE), drawn([94] * (arms + 1), deviations, count, arms)
    hits = [claims(play(study, scores)[0]) for scores in all_scores]
    at_most_5_percent(hits, f"claims with {arms} arms, {spread} variances")


@pytest.mark.parametrize("count", [100, slow(1000)])
@pytest.mark.parametrize(("arms", "seeds"), [(1, 5), (4, 5), (8, 3), (4, 2), (2, RANGE)])
def test_nor_with_counts_of_right_answers(arms, seeds, count):
    study = comparison(arms, seeds)
    all_scores = np.random.default_rng(0).binomial(360, 0.96, (count, arms + 1, 40)) / 3.6
    hits = [claims(play(study, scores)[0]) for scores in all_scores.tolist()]
    at_most_5_percent(hits, f"claims with {arms} arms, seeds {seeds}, counted scores")


@pytest.mark.parametrize("count", [40, slow(1000)])
@pytest.mark.parametrize(("arms", "deviation"), [(1, 0.1), (1, 0.4), (4, 0.2)])
def test_a_difference_at_the_margin_is_seldom_called_equivalent(arms, deviation, count):
    study = comparison(arms, RANGE, 0.3)
    all_scores = drawn([94] + [94.3] * arms, [deviation] * (arms + 1), count)
    found = [result for scores in all_scores for result in play(study, scores)[0]]
    at_most_5_percent([r.verdict == "equivalent" for r in found], f"equivalent, {arms} arms")
    at_most_5_percent([r.is_within_margin for r in found], f"within the margin, {arms} arms")


@pytest.mark.parametrize("count", [15, slow(250)])
def test_most_of_the_paper_s_effects_are_decided_with_half_the_runs(count):
    paper = pd.read_csv(files("bandsweep.dashboards.tables") / "paper_data/paper_scores.csv")
    paper = paper.query("table in ('I', 'II')").drop_duplicates(["dataset", "model", "method"])
    study, decided, runs, inflation = comparison(4, RANGE, 0.3), [], [], []
    for seed, (_, truth) in enumerate(paper.groupby(["dataset", "model"])):
        assert list(truth["method"] == "none") == [True, False, False, False, False]
        effects = truth["mean"].iloc[1:] - truth["mean"].iloc[0]
        for scores in drawn(truth["mean"], truth["std"], count, seed):
            found, rows = play(study, scores)
            decided += [result.verdict != "undecided" for result in found]
            runs.append(sum(len(row.confirm) for row in rows))
            pairs = zip(found, effects, strict=True)
            inflation += [(r.delta, true) for r, true in pairs if r.verdict == "better"]
    reported, true = np.mean(inflation, 0)
    print(f"{fmean(decided):.1%} decided with {fmean(runs):.1f} runs")
    print(f"rows called better report {reported:.3f} where the truth is {true:.3f}")
    assert len(decided) == 32 * count
    assert fmean(decided) >= 0.85
    assert fmean(runs) <= 110


@pytest.mark.slow
@pytest.mark.parametrize("steps", [(5, 10, 15, 20, 30), (5, "{low: 5, high: 30}")])
def test_a_user_who_adds_seeds_until_a_star_appears(steps):
    studies, hits = [comparison(1, seeds) for seeds in steps], []
    ids = [row.confirm_runs({})[0].id for row in studies[0].rows]
    for scores in drawn([94, 94], [0.2, 0.2], 3000):
        seen = {}
        for study in studies:
            found, rows = play(study.pinned(Pins(seen=seen)), scores)
            if claims(found):
                break
            seen = {
                id: seen_in(vars(row), id, row.seeds) for id, row in zip(ids, rows, strict=True)
            }
        hits.append(claims(found))
    print(f"going through {steps}: {fmean(hits):.1%} make a false claim")
    assert 0.05 < fmean(hits) < 0.105  # 0.15 if no look were counted
