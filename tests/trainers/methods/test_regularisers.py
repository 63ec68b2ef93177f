"""Each regulariser against a reference that is written from its paper, or is torchvision's."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import special, stats
from torchvision import transforms

from bandsweep.trainers.config.identity import identity
from bandsweep.trainers.data import open_data
from bandsweep.trainers.errors import SettingError
from bandsweep.trainers.training.learner import Learner
from bandsweep.trainers.training.tasks import open_task

ON = [
    {"label_smoothing": 0.2},
    {"mixup": 0.4},
    {"cutmix": 1.0},
    {"erasing": 0.5},
    {"augment": "randaugment"},
    {"augment": "trivial"},
]
ALL = {"label_smoothing": 0.1, "mixup": 0.4, "cutmix": 1.0, "erasing": 0.5, "augment": "trivial"}
LENET = {"model": "lenet", "image_size": 16}


@pytest.fixture
def learner(settle):
    def learner(**given):
        settings, code = settle(**LENET | {"train_size": 64, "precision": "float32"} | given)
        return Learner(settings, open_task(settings, open_data(settings, code), "test"), 0, code)

    return learner


def flat_images(count=10, side=16):
    """Image n is all n + 1, and of class n."""
    labels = torch.arange(count) % 10
    return (labels + 1.0).view(-1, 1, 1, 1).expand(-1, 3, side, side).clone(), labels


def test_label_smoothing_is_the_cross_entropy_with_szegedy_s_targets(learner):
    ours = learner(label_smoothing=0.2, lr=1e-9)
    images, labels = next(ours.task.feed.scoring())
    logs = special.log_softmax(ours.model(images).detach().numpy(), axis=1)
    targets = 0.8 * np.eye(10)[labels] + 0.2 / 10
    expected = -(targets * logs).sum(1).mean()
    assert ours.step((images, labels), 0.0).item() == pytest.approx(expected, rel=1e-5)


def test_mixup_mixes_images_as_it_does_labels_by_a_beta_share(learner):
    (mixing,) = learner(mixup=0.4).methods
    images, labels = flat_images()
    shares = []
    for _ in range(400):
        mixed, targets = mixing.on_batch(images, labels)
        expected = targets @ torch.arange(1.0, 11)
        torch.testing.assert_close(mixed, expected.view(-1, 1, 1, 1).expand_as(mixed))
        shares.append(targets[0, 0].item())
    assert stats.kstest(shares, stats.beta(0.4, 0.4).cdf).pvalue > 0.01


def test_cutmix_pastes_one_rectangle_and_labels_by_its_area(learner):
    (mixing,) = learner(cutmix=1.0).methods
    images, labels = flat_images()
    areas = []
    for _ in range(100):
        mixed, targets = mixing.on_batch(images, labels)
        counted = [(mixed == number + 1).float().mean((1, 2, 3)) for number in range(10)]
        torch.testing.assert_close(targets, torch.stack(counted, 1))
        pasted = mixed[0, 0] != 1
        assert pasted.sum() == pasted.any(0).sum() * pasted.any(1).sum()
        areas.append(pasted.float().mean())
    assert 0.2 < np.mean(areas) < 0.4  # a half, less what falls outside the image


def test_with_both_each_batch_gets_mixup_or_cutmix(learner):
    (mixing,) = learner(mixup=1.0, cutmix=1.0).methods
    mixed = [mixing.on_batch(*flat_images())[0] for _ in range(200)]
    assert 70 < sum(each.equal(each.round()) for each in mixed) < 130


def test_erasing_draws_a_rectangle_for_each_image(learner):
    (erasing,) = learner(erasing=0.3).methods
    images, labels = flat_images(1000, 32)
    erased = erasing.on_batch(images, labels)[0]
    holes = erased == 0
    assert erased.where(~holes, images).equal(images)
    assert holes.all(1).equal(holes.any(1))
    holes = holes[holes.flatten(1).any(1), 0]
    assert stats.binomtest(len(holes), 1000, 0.3).pvalue > 0.01
    heights, widths = holes.any(2).sum(1), holes.any(1).sum(1)
    assert holes.sum((1, 2)).equal(heights * widths)
    assert 0.015 < (heights * widths).min() / 32**2 < 0.03 < 0.3 < (heights * widths).max() / 32**2
    assert len(holes.unique(dim=0)) > 0.95 * len(holes)


@pytest.mark.parametrize(
    ("name", "policy"),
    [("randaugment", transforms.RandAugment), ("trivial", transforms.TrivialAugmentWide)],
)
def test_a_policy_treats_each_image_as_torchvision_s_other_implementation_does(
    learner, name, policy
):
    ours = learner(augment=name)
    feed, pixels = ours.task.feed, np.random.default_rng(0).integers(60, 200, (16, 16, 3), "u1")
    batch = torch.from_numpy(np.stack([pixels] * 1500))
    assert feed.as_bytes(feed.normalise(batch)).equal(batch)
    found = feed.as_bytes(ours.methods[0].on_batch(feed.normalise(batch), None)[0]).numpy()
    torch.manual_seed(0)
    expected = np.stack([policy()(Image.fromarray(pixels)) for _ in batch])
    assert len(np.unique(found, axis=0)) > 100
    for measure in (np.mean, np.std):
        samples = (measure(each, axis=(1, 2, 3)).round() for each in (found, expected))
        assert stats.ks_2samp(*samples).pvalue > 0.01


@pytest.mark.parametrize("key", ALL)
def test_the_neutral_value_is_the_same_run_as_none(settle, run, key):
    off = {key: "none" if key == "augment" else 0}
    assert identity(*settle(**off)) == identity(*settle()) != identity(*settle(**{key: ALL[key]}))
    assert run(**LENET | off) == run(**LENET)


@pytest.mark.parametrize("crop", ["pad", "resized"], ids=["held", "streamed"])
@pytest.mark.parametrize("given", [*ON, ALL], ids=str)
def test_it_changes_the_run_and_a_resumed_one_is_the_same(start, run, tmp_path, given, crop):
    plain = LENET | {"crop": crop, "checkpoint_seconds": 0}
    whole = run(**plain | given)
    assert whole != run(**plain)
    next(start(checkpoint=tmp_path / "state.pt", **plain | given))
    assert (tmp_path / "state.pt").exists()
    assert run(checkpoint=tmp_path / "state.pt", **plain | given) == whole


def test_batches_crops_and_other_methods_draws_stay_as_they_were(learner, monkeypatch):
    def epoch(**given):
        batches, step = [], Learner.step
        with monkeypatch.context() as patched:
            patched.setattr(Learner, "step", lambda *a: batches.append(a[1][0]) or step(*a))
            learner(method="dropout2d", batch_size=16, **given).train_epoch(1)
        return torch.cat(batches), torch.get_rng_state()

    assert all(map(torch.equal, epoch(), epoch(**ALL)))


def test_draws_follow_the_seed_and_the_epoch(learner):
    def holes(seed, epoch):
        ours = learner(erasing=1)
        ours.seed = seed
        ours.train_epoch(epoch)
        return ours.methods[0].on_batch(*flat_images())[0].numpy().tobytes()

    assert holes(0, 1) == holes(0, 1)
    assert len({holes(0, 1), holes(0, 2), holes(1, 1)}) == 3


@pytest.mark.parametrize("channels_last", [True, False])
def test_the_layout_of_a_batch_stays(learner, channels_last):
    ours = learner(channels_last=channels_last, **ALL)
    batch = next(ours.task.feed.scoring())
    strides = batch[0].stride()
    for method in ours.methods:
        batch = method.on_batch(*batch)
        assert batch[0].stride() == strides


@pytest.mark.slow
@pytest.mark.parametrize("given", [*ON, ALL], ids=str)
def test_a_compiled_run_is_the_eager_one(run, given):
    torch.compiler.reset()
    eager, compiled = (run(compile=flag, **LENET | given) for flag in (False, True))
    assert compiled[-1]["train_loss"] == pytest.approx(eager[-1]["train_loss"], rel=2e-3)


@pytest.mark.parametrize("given", ON, ids=str)
def test_a_detector_refuses_it(settle, voc, given):
    with pytest.raises(SettingError, match="is for classification") as caught:
        settle(**voc | given)
    assert [caught.value.key] == list(given)
