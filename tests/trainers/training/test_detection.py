import csv
import math

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from bandsweep.trainers.data import open_data
from bandsweep.trainers.data.voc import CLASSES, Objects
from bandsweep.trainers.errors import InputError
from bandsweep.trainers.metrics.average_precision import Detections, judge, mean_average_precision
from bandsweep.trainers.training.learner import Learner
from bandsweep.trainers.training.prepare import prepare
from bandsweep.trainers.training.tasks import open_task

A, B, ELSEWHERE = [1, 1, 10, 10], [21, 1, 30, 10], [51, 51, 60, 60]


def truth(boxes, labels=None, difficult=None):
    labels, difficult = labels or [1] * len(boxes), difficult or [0] * len(boxes)
    return Objects(np.reshape(boxes, (-1, 4)), np.array(labels, int), np.array(difficult, bool))


def found(boxes, labels=None, scores=None):
    labels, scores = labels or [1] * len(boxes), scores or [0.5] * len(boxes)
    return Detections(np.reshape(boxes, (-1, 4)), np.array(labels, int), np.array(scores))


def annotation(name="person", box=(1, 9, 16, 40), size=(64, 48)):
    corners = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    return (
        f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>{name}</name><bndbox>{''.join(f'<{k}>{v}</{k}>' for k, v in corners)}"
        "</bndbox></object></annotation>"
    )


def test_the_published_example(shared_data):
    def rows(name):
        with (shared_data / "ap-example" / name).open() as file:
            return list(csv.DictReader(file))

    def boxes(rows):
        return [[float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")] for row in rows]

    detections, truths = [], []
    for image in sorted({row["image"] for row in rows("ground_truths.csv")}):
        mine = [row for row in rows("detections.csv") if row["image"] == image]
        detections.append(found(boxes(mine), scores=[float(row["score"]) for row in mine]))
        truths.append(truth(boxes(r for r in rows("ground_truths.csv") if r["image"] == image)))
        right = judge(detections[-1], truths[-1], 0.3) > 0
        assert right.tolist() == [row["true_positive"] == "1" for row in mine]
    assert mean_average_precision(detections, truths, 0.3) == pytest.approx(26.839827)


@pytest.mark.parametrize(
    ("detections", "objects", "expected"),
    [
        (found([B, B, A]), truth([A, B], difficult=[0, 1]), 100),
        (found([A, A, B]), truth([A, B]), 100 * (6 + 5 * 2 / 3) / 11),
        (found([ELSEWHERE, A]), truth([A]), 50),
        (found([A, B], [1, 2]), truth([A]), 100),
        (found([A], [1]), truth([A, B], [1, 2]), 50),
        (found([A], [2]), truth([A]), 0),
        (found([[1, 1, 10, 5]]), truth([A]), 100),
        (found([]), truth([A]), 0),
    ],
    ids=["difficult", "twice", "tie", "no truth", "missed", "wrong class", "half", "nothing"],
)
def test_the_rules(detections, objects, expected):
    assert mean_average_precision([detections], [objects]) == pytest.approx(expected)


def test_a_recall_of_exactly_three_tenths_counts():
    detections = [found([A])] * 3 + [found([])] * 7
    assert mean_average_precision(detections, [truth([A])] * 10) == pytest.approx(400 / 11)


def test_boxes_follow_their_objects(settle, voc):
    settings, code = settle(**voc | {"batch_size": 6})
    feed = open_task(settings, open_data(settings, code), "test").feed
    lefts = set()
    for seed in range(10):
        ((images, targets),) = feed.training(np.random.default_rng(seed))
        assert sorted(len(target["boxes"]) for target in targets) == [0, 0, 1, 1, 2, 2]
        for image, target in zip(images, targets, strict=True):
            assert set(target["labels"].tolist()) <= {CLASSES.index("person") + 1}
            mask = torch.zeros(48, 64, dtype=torch.bool)
            for left, top, right, bottom in target["boxes"].int().tolist():
                mask[top:bottom, left:right] = True
                lefts.add(left)
            assert torch.equal(image[0] > 0.5, mask)
    assert lefts == {0, 32, 48, 8}


def test_a_detector_that_returns_its_training_targets_scores_100(settle, voc):
    settings, code = settle(**voc | {"flip": False, "batch_size": 6})
    task = open_task(settings, open_data(settings, code), "test")
    ((images, targets),) = task.feed.training(np.random.default_rng(0))
    learner = Learner(settings, task, 0, code)

    def recall(module: nn.Module, inputs, outputs):
        same = [[torch.equal(x, image) for image in images].index(True) for x in inputs[0]]
        return [targets[i] | {"scores": torch.ones(len(targets[i]["labels"]))} for i in same]

    learner.model.register_forward_hook(recall)
    assert learner.score(task.feed.scoring()) == {"map": 100}
    nn.init.constant_(learner.model.rpn.head.cls_logits.bias, math.nan)
    assert math.isnan(learner.score(task.feed.scoring())["map"])


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("Annotations/1.xml", "<annotation>", r"1\.xml: expected a VOC annotation"),
        ("Annotations/7.xml", annotation("yeti"), r"7\.xml: .*classes .*not 'yeti'"),
        ("Annotations/7.xml", annotation(size=(128, 96)), r"7\.xml: .*64×48.*128×96"),
        ("Annotations/1.xml", annotation(size=(48, 64)), r"1\.xml: .*64×48.*48×64"),
        ("Annotations/1.xml", annotation(box=(5, 5, 90, 20)), r"1\.xml: .*outside"),
        ("Annotations/1.xml", annotation(box=(-9, 5, 30, 20)), r"1\.xml: .*outside"),
        ("Annotations/1.xml", annotation(box=(0.1, 0.2, 0.5, 1)), r"1\.xml: .*fractions"),
        ("ImageSets/Main/test.txt", "6", "an object that is not difficult"),
        ("Annotations/1.xml", "<a><object><name>cat</name></object></a>", "corners of a cat"),
        ("ImageSets/Main/test.txt", "99", r"99\.jpg"),
        ("ImageSets/Main/test.txt", "5", "not both"),
    ],
)
def test_broken_files_are_named(settle, voc, tmp_path, no_decoding, name, text, said):
    (tmp_path / "VOCdevkit" / "VOC2007" / name).write_text(text)
    with pytest.raises(InputError, match=said):
        prepare(*settle(**voc))


@pytest.mark.parametrize(("size", "box"), [((64, 48), (0, 0, 65, 48)), ((48, 64), (1, 1, 48, 64))])
def test_boxes_may_be_drawn_with_or_without_the_exif_rotation(settle, voc, tmp_path, size, box):
    year, exif = tmp_path / "VOCdevkit" / "VOC2007", Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (64, 48)).save(year / "JPEGImages/0.jpg", exif=exif)
    (year / "Annotations/0.xml").write_text(annotation(box=box, size=size))
    assert open_data(*settle(**voc)).train.image(0).size == size


def test_an_export_trains_on_its_own_classes(settle, run, tmp_path):
    for folder in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (tmp_path / folder).mkdir(parents=True)
    for number, name in enumerate(["Weed", "crop", "person", "weed", "weed", "person"]):
        Image.effect_noise((64, 48), 50).save(tmp_path / f"JPEGImages/plot {number}.PNG")
        (tmp_path / f"Annotations/plot {number}.xml").write_text(annotation(name))
    (tmp_path / "ImageSets/Main/train.txt").write_text("plot 0\nplot 1\nplot 2\nplot 3\n")
    (tmp_path / "ImageSets/Main/val.txt").write_text("plot 4\nplot 5\n")
    given = {"dataset": "voc", "data_dir": ".", "weights": "none", "width": 2, "image_size": 48}
    settings, code = settle(**given)
    prepare(settings, code)
    task = open_task(settings, open_data(settings, code), "test")
    ((_, objects),) = task.feed.scoring()
    assert (task.classes, task.feed.count) == (3, 4)
    assert "years" not in settings  # by which tables know that it is not Pascal VOC
    assert [each.labels.tolist() for each in objects] == [[3], [2]]
    assert math.isfinite(run(**given, split="test", epochs=1)[-1]["train_loss"])


def test_a_missing_year_is_an_error(settle, voc):
    with pytest.raises(InputError, match="VOC2012"):
        settle(dataset="voc", data_dir=".")


def test_real_annotations(settle, shared_data):
    settings, code = settle(dataset="voc", data_dir=str(shared_data / "voc-sample"), years=2007)
    part = open_data(settings, code).train
    difficult = np.concatenate([part.example(index)[1].difficult for index in range(len(part))])
    assert (len(part), len(difficult), difficult.sum()) == (48, 145, 30)
