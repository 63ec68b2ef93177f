"""Study files that would give a wrong number with no error."""

import pytest
from simulate import simulate, study_of

from bandsweep import InputError

OWN = "trainer: json:loads\n"
DATA = """
import numpy as np
def dots(split, noise=0, test_noise=0, unused=0):
    rng = np.random.default_rng(split == "test")
    level = 1 + noise + test_noise * (split == "test")
    return [(rng.random((8, 8)) / level, n % 2) for n in range(20)]
"""


@pytest.mark.parametrize(
    ("arm", "words"),
    [
        ("{search: {train_size: [10, 20]}}", "train_size: cannot be searched"),
        ("{search: {validation_fraction: {low: 0.1, high: 0.3}}}", "cannot be searched"),
        ("{search: {dataset: [digits, 'made:dots']}}", "dataset: cannot be searched"),
        ("{search: {dataset.noise: [0, 1]}}", "dataset.noise: cannot be searched"),
        ("{search: {dataset.test_noise: [0, 1]}}", "cannot be searched"),
        ("{dataset.test_noise: 1}", "dataset.test_noise: gives other test images than a"),
        ("{ablate: {dataset.noise: [0, 1]}}", "other test images"),
        ("{dataset: digits}", "dataset: gives other test images"),
    ],
)
def test_scores_on_different_images_are_neither_ranked_nor_compared(tmp_path, arm, words):
    (tmp_path / "made.py").write_text(DATA)
    with pytest.raises(InputError, match=f"line 4: .*{words}.*put it under across"):
        study_of(f"base: {{dataset: 'made:dots'}}\narms:\n  a: {{}}\n  b: {arm}", tmp_path)


def test_rows_may_differ_in_what_leaves_the_scored_images_alone(tmp_path):
    (tmp_path / "made.py").write_text(DATA)
    text = "base: {dataset: 'made:dots'}\nacross: {dataset.noise: [0, 1]}\narms:\n  a: {}\n"
    text += "  b: {train_size: 10, search: {dataset.unused: [1, 2], image_size: [8, 16]}}"
    assert len(study_of(text, tmp_path).rows) == 4


@pytest.mark.parametrize(
    "metric",
    ["wer", "fid", "ece", "latency", "f", "score", "top1_error", "acc_drop", "1-acc", "損失"],
)
def test_a_metric_that_is_not_plainly_maximized_needs_a_direction(metric):
    with pytest.raises(InputError, match="add `direction: minimize`"):
        study_of(OWN + f"metric: {metric}\narms: {{a: {{}}}}")


@pytest.mark.parametrize("metric", ["val_acc", "val/Top-1", "f1_score", "mAP@0.5", "roc_auc"])
def test_a_metric_that_is_plainly_maximized_needs_none(metric):
    assert study_of(OWN + f"metric: {metric}\narms: {{a: {{}}}}").options.direction == "maximize"


@pytest.mark.parametrize(
    "differing", ["ablate: {momentum: [0, 0.99]}", "ablate: {lr_drop: [0.1, 0.5]}"]
)
def test_rows_that_differ_only_past_the_first_point_have_a_search_each(differing):
    text = "base: {weight_decay: 0}\narms:\n  a: {}\n  b:\n    " + differing
    text += "\n    search: {schedule: [cosine, step], optimizer: [adam, sgd], lr: [0.1, 0.2]}"
    _, first, second = study_of(text).rows
    assert first.search_start == second.search_start
    assert first.search_id != second.search_id


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "arms: {a: {method: 'json:loads', search: {method.k: {low: 0, high: 1}}}}",
            r"ambiguous: write \{low: 0.0, high: 1.0\}.*\{low: 0, high: 1, step: 1\}",
        ),
        (OWN + "arms: {a: {search: {exponent: {low: -5, high: -1}}}}", "ambiguous"),
        (
            "arms: {a: {method: dropblock, search: {block_size: {low: 3, high: 7}}}}",
            "block_size: expected an odd number, not 4",
        ),
        (
            OWN + "arms: {a: {search: {block: [{kind: skip}, {size: {low: 2, high: 5}}]}}}",
            "block: a range inside a listed value",
        ),
        (OWN + "arms: {a: {search: {optimizer: {lr: [1, 2]}}}}", r"as in optimizer\.NAME"),
        (OWN + "arms: {a: {opt: {kind: sgd}, opt.kind.x: 1}}", "not a mapping"),
        (OWN + "arms: {a: {layers: [{n: 1}], layers.1.n: 2}}", "nor a list with an item 1"),
        (OWN + "base: {o.lr: 1}\narms: {a: {o: {lr: 2}}}", "also given within o"),
        (OWN + "arms: {a: {o.lr: 1, search: {o: [{lr: 2}, {lr: 3}]}}}", "also given within o"),
    ],
)
def test_a_search_that_would_not_be_the_one_meant_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        study_of(text)


def test_both_spellings_of_an_ambiguous_range_are_accepted():
    text = OWN + "arms: {a: {search: {x: {low: 0.0, high: 1.0}, y: {low: 0, high: 1, step: 1}}}}"
    space = study_of(text).rows[0].space
    assert (space["x"].whole, space["y"]) == (False, [0, 1])


def test_a_dotted_name_reaches_into_its_mapping(tmp_path):
    text = OWN + "seeds: 1\nbase: {optimizer: {kind: sgd, lr: 0.5, more: {a: 1}}, loss.k: 2}\n"
    text += "arms: {a: {optimizer.more.b: 2, search: {optimizer.lr: [0.1, 0.01, 0.001]}}}"
    row = simulate(text, tmp_path / "r.db", lambda s, *_: [-abs(s["optimizer"]["lr"] - 0.01)])
    assert row.rows[0].winner == {"optimizer.lr": 0.01}
    study = study_of(text)
    given = study.rows[0].confirm_runs(row.rows[0].winner)[0].content["settings"]
    inner = {"kind": "sgd", "lr": 0.01, "more": {"a": 1, "b": 2}}
    assert given == {"optimizer": inner, "loss.k": 2}
    assert study.rows[0].fixed["optimizer"] == {"kind": "sgd", "lr": 0.5, "more": {"a": 1}}


def test_a_dotted_name_reaches_into_a_list_and_joins_an_arm_s_mapping():
    text = "base: {layers: [{n: 1}], o.lr: 3}\narms: {a: {layers.0.n: 2, o: {kind: adam}}}"
    given = study_of(OWN + text).rows[0].confirm_runs({})[0].content["settings"]
    assert given == {"layers": [{"n": 2}], "o": {"kind": "adam", "lr": 3}}
