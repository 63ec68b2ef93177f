"""The further numbers of a confirming run, against plain NumPy."""

import math
from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage, special

from bandsweep.trainers.errors import InputError
from bandsweep.trainers.metrics import DIRECTIONS, LABELS
from bandsweep.trainers.metrics.calibration import calibration_error
from bandsweep.trainers.metrics.corruptions import corrupted
from bandsweep.trainers.metrics.frequencies import with_band_noise
from bandsweep.trainers.training import measuring
from bandsweep.trainers.training.loop import train
from bandsweep.trainers.training.measuring import measure, measure_kept, white_noise

BOTH = ("corruptions", "frequencies")
LENET = {"model": "lenet", "image_size": 16, "train_size": 200, "epochs": 3, "batch_size": 20}
LENET |= {"optimizer": "adam", "lr": 0.003, "schedule": "constant", "precision": "float32"}


@pytest.fixture
def trained(settle):
    """A run's epochs and its learner."""

    def trained(names=(), weights_file=None, **given):
        settings, code = settle(**LENET | given)
        learners = []

        def finish(learner):
            learners.append(learner)
            return measure(learner, names)

        how = {"measure": finish, "weights_file": weights_file}
        return list(train(settings, seed=1, split="test", code=code, **how)), *learners

    return trained


def pictures(side):
    return np.random.default_rng(0).integers(256, size=(3, side, side, 3), dtype=np.uint8)


def copies(make, pixels):
    found = make(torch.from_numpy(pixels), white_noise(0, pixels.shape))
    return {name: copy.numpy() for name, copy in found}


def logits(learner, pixels):
    mean, deviation = map(np.array, learner.task.feed.statistics)
    images = torch.tensor((pixels / 255 - mean) / deviation).float().permute(0, 3, 1, 2)
    return learner.model.eval()(images).detach().cpu().double().numpy()


def images_of(chosen):
    found = (chosen.part.image(n).resize((16, 16), Image.BILINEAR) for n in chosen.indices)
    return np.stack(list(found)), chosen.labels[chosen.indices]


def plain_calibration_error(confidences, right):
    total = 0
    for n in range(15):
        inside = (confidences > n / 15) & (confidences <= (n + 1) / 15)
        if inside.any():
            total += inside.mean() * abs(right[inside].mean() - confidences[inside].mean())
    return 100 * total


def test_calibration_error_counts_too_much_and_too_little_confidence():
    found = calibration_error(np.array([1.0, 1.0, 0.5, 0.5]), np.array([1.0, 0.0, 1.0, 1.0]))
    assert found == pytest.approx(50)
    rng = np.random.default_rng(0)
    confidences, right = rng.uniform(0.1, 1, 999), rng.integers(2, size=999)
    expected = plain_calibration_error(confidences, right)
    assert calibration_error(confidences, right) == pytest.approx(expected)


def test_every_number_of_a_run_matches_numpy(trained, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    (*_, last), learner = trained(BOTH, method="dropout2d", p=0.2, flip=True)
    pixels, labels = images_of(learner.task.feed.scored)
    found = logits(learner, pixels)
    chances, right = special.softmax(found, 1), found.argmax(1) == labels
    seen, their_labels = images_of(learner.task.feed.trained)
    on_training = (logits(learner, seen).argmax(1) == their_labels).mean()
    expected = {
        "loss": -np.log(chances[np.arange(len(labels)), labels]).mean(),
        "calibration_error": plain_calibration_error(chances.max(1), right),
        "top5_accuracy": 100 * (np.argsort(-found)[:, :5] == labels[:, None]).any(1).mean(),
        "generalisation_gap": 100 * (on_training - right.mean()),
    }
    for name, make in zip(BOTH, (corrupted, with_band_noise), strict=True):
        # In one batch, where the run had many.
        parts = {
            f"{name}.{part}": 100 * (logits(learner, copy).argmax(1) == labels).mean()
            for part, copy in copies(make, pixels).items()
        }
        expected |= parts | {name: np.mean(list(parts.values()))}
    expected["corruptions.blur"] = np.mean([expected[f"corruptions.blur.{n}"] for n in (1, 2, 3)])
    assert {key: last[key] for key in expected} == pytest.approx(expected, abs=1e-3)
    assert last["accuracy"] > last["corruptions.contrast.3"] > 0
    assert {key.split(".")[0] for key in last} <= LABELS.keys() == DIRECTIONS.keys()


def test_measures_come_last_and_change_no_other_number(trained, code):
    epochs, learner = trained(BOTH, epochs=2)
    plain = list(train(learner.settings, seed=1, split="test", code=code))
    assert epochs[0] == plain[0]
    assert epochs[1].items() > plain[1].items()


def test_the_sample_of_training_images_is_fixed(trained):
    _, learner = trained(epochs=1)
    first, second = (torch.cat([x for x, _ in learner.task.feed.clean_training(30)]) for _ in "ab")
    assert len(first) == 30 < measuring.GAP_IMAGES
    assert first.equal(second)


def test_a_streamed_set_of_few_classes_is_measured_without_top_5(trained, class_folders, tmp_path):
    for part in ("train", "test"):
        class_folders(tmp_path / "data" / part, seed=len(part))
    data = {"dataset": "folder", "data_dir": "data", "train_size": 30, "crop": "resized"}
    (last,), learner = trained(BOTH, epochs=1, **data)
    assert not learner.task.feed._held
    assert "top5_accuracy" not in last
    assert all(0 <= last[name] <= 100 for name in (*BOTH, "calibration_error"))


def test_a_diverged_run_has_no_loss_and_is_not_measured(trained):
    (epochs,) = trained(BOTH, optimizer="sgd", lr=1e20)
    assert epochs[-1].keys() == {"accuracy", "loss", "train_loss"}
    assert math.isnan(epochs[-1]["loss"])


def test_kept_weights_give_the_same_numbers_or_an_error(trained, code, tmp_path):
    file = tmp_path / "kept.pt"
    (last,), learner = trained(BOTH, file, epochs=1, method="swd1d", p=0.2)
    kept = learner.settings, 1, code, file, BOTH
    found = measure_kept(*kept, last["accuracy"])
    assert found == {key: last[key] for key in last.keys() - {"accuracy", "loss", "train_loss"}}
    with pytest.raises(InputError, match="gives an accuracy of"):
        measure_kept(*kept, last["accuracy"] + 2)
    file.write_text("damaged")
    with pytest.raises(InputError, match="cannot be loaded"):
        measure_kept(*kept, last["accuracy"])


@pytest.mark.parametrize("side", [8, 32])
def test_corruptions_match_numpy_scipy_and_pillow(side):
    pixels = pictures(side)
    found, levels = copies(corrupted, pixels), pixels.astype(float)
    mean, sigma = levels.mean((1, 2), keepdims=True), 1.5 * math.sqrt(side / 32)
    Image.fromarray(pixels[1]).save(file := BytesIO(), "JPEG", quality=25)
    expected = {
        "noise.2": levels + 0.08 * 255 * white_noise(0, pixels.shape).numpy(),
        "blur.3": ndimage.gaussian_filter(levels, (0, sigma, sigma, 0), mode="mirror"),
        "contrast.1": (levels + mean) / 2,
    }
    assert len(found) == 12
    assert np.array_equal(found["jpeg.2"][1], Image.open(file))
    for name, copy in expected.items():
        assert np.abs(found[name] - copy.clip(0, 255)).max() < 0.6, name


@pytest.mark.parametrize(("side", "bands"), [(8, 4), (15, 7), (28, 8), (32, 8)])
def test_each_band_has_the_same_energy_and_all_of_it_inside(side, bands):
    pixels = pictures(side)
    found = copies(with_band_noise, pixels)
    assert list(found) == [str(n + 1) for n in range(bands)]
    radius = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side)] * 2))
    ring = np.ceil(np.round(radius / 0.5 * bands, 9))
    for band, copy in found.items():
        noise = (copy - pixels) / 255
        assert np.sqrt((noise**2).mean((1, 2, 3))) == pytest.approx(0.1, rel=1e-4)
        power = (np.abs(np.fft.fft2(noise, axes=(1, 2))) ** 2).sum((0, 3))
        assert np.array_equal(power > 1e-6, ring == int(band))
