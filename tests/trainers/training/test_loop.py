import math
import sys
from itertools import islice

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bandsweep.trainers.data import open_data
from bandsweep.trainers.training import speed
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.learner import Learner, learning_rate
from bandsweep.trainers.training.loop import train
from bandsweep.trainers.training.tasks import open_task

pytestmark = pytest.mark.usefixtures("on_the_cpu")


@pytest.fixture
def on_the_cpu(monkeypatch):
    """Only there are results the same to the bit."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture
def learner(settle):
    def make(**given):
        settings, code = settle(**{"width": 4, "train_size": 48, "batch_size": 16} | given)
        return Learner(settings, open_task(settings, open_data(settings, code), "test"), 0, code)

    return make


def test_it_learns_digits(settle):
    settings, code = settle(width=8, epochs=8)
    records = list(train(settings, seed=0, split="test", code=code))
    assert [set(record) for record in records] == [{"accuracy", "loss", "train_loss"}] * 8
    assert records[-1]["accuracy"] > 93


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
def test_steps_are_those_of_a_plain_loop(learner, code, optimizer):
    ours = learner(model="lenet", optimizer=optimizer, weight_decay=0.1, precision="float32")
    model = build_model(ours.settings, 10, code)
    model.load_state_dict(ours.model.state_dict())
    kind = {"sgd": "SGD", "adam": "Adam", "adamw": "AdamW"}[optimizer]
    options = {"momentum": 0.9} if optimizer == "sgd" else {}
    plain = getattr(torch.optim, kind)(model.parameters(), 0.003, weight_decay=0.1, **options)
    for images, labels in ours.task.feed.training(np.random.default_rng(0)):
        loss = torch.nn.functional.cross_entropy(model(images.contiguous()), labels)
        plain.zero_grad()
        loss.backward()
        plain.step()
        assert ours.step((images, labels), 0.003).item() == pytest.approx(loss.item(), rel=1e-3)
    torch.testing.assert_close(ours.model.fc3.weight, model.fc3.weight, rtol=0, atol=1e-4)


def test_schedules_are_torchs(settle):
    schedulers = torch.optim.lr_scheduler
    for name, make in {
        "step": lambda optimizer: schedulers.MultiStepLR(optimizer, [6, 12, 16], 0.2),
        "cosine": lambda optimizer: schedulers.CosineAnnealingLR(optimizer, 20),
    }.items():
        settings, _ = settle(dataset="cifar100", epochs=20, schedule=name)
        scheduler = make(optimizer := torch.optim.SGD([torch.zeros(1)], 0.1))
        for epoch in range(20):
            expected = scheduler.get_last_lr()[0]
            assert learning_rate(settings, 7 * epoch, 7) == pytest.approx(expected)
            optimizer.step()
            scheduler.step()
    settings, _ = settle(lr=1, warmup_steps=3)
    assert [learning_rate(settings, done, 99) for done in range(5)] == [0.25, 0.5, 0.75, 1, 1]


def test_a_result_depends_on_the_seed_and_on_nothing_that_ran_before(run, start):
    given = {"method": "sfd2d", "precision": "auto"}
    first = run(**given)
    assert run(seed=1, **given) != first
    other = start(method="swd1d", model="lenet", precision="bfloat16")
    assert [record for record, _ in zip(start(**given), other, strict=True)] == first


def test_arms_with_one_seed_see_the_same_batches(run):
    plain, idle = run(lr=0.001), run(lr=0.001, method="dropout2d", p=1e-9)
    assert idle[-1]["train_loss"] == pytest.approx(plain[-1]["train_loss"], rel=1e-4)


@pytest.mark.parametrize(
    "given",
    [
        {"method": "swd1d", "p": 0.5},
        {"method": "sfd2d", "precision": "bfloat16", "optimizer": "adam", "schedule": "cosine"},
        {"precision": "float16", "model": "lenet", "optimizer": "sgd"},
        "voc",
    ],
)
def test_a_resumed_run_equals_an_uninterrupted_one(start, run, voc, tmp_path, monkeypatch, given):
    given = (voc if given == "voc" else given) | {"epochs": 3, "checkpoint_seconds": 0}
    whole = run(**given, weights_file=tmp_path / "whole.pt")
    checkpoint = tmp_path / "state" / "run.pt"
    assert list(islice(start(**given, checkpoint=checkpoint), 2)) == whole[:2]
    (tmp_path / "state" / "run.pt.0123.partial").write_text("a write that was killed")

    trained, train_epoch = [], Learner.train_epoch
    monkeypatch.setattr(Learner, "train_epoch", lambda *a: trained.append(a[1]) or train_epoch(*a))
    assert run(**given, checkpoint=checkpoint, weights_file=tmp_path / "resumed.pt") == whole
    assert trained == [3]
    weights = [torch.load(tmp_path / name) for name in ("whole.pt", "resumed.pt")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert not list(checkpoint.parent.iterdir())


def test_checkpoints_are_written_by_time_and_serve_only_their_run(start, run, tmp_path):
    path = tmp_path / "run.pt"
    next(start(checkpoint=path, checkpoint_seconds=1e6))
    assert not path.exists()
    next(start(checkpoint=path, checkpoint_seconds=0))
    contents = path.read_bytes()
    assert run(checkpoint=path, seed=1) == run(seed=1)
    path.write_bytes(contents[:1000])
    assert run(checkpoint=path) == run()


@pytest.mark.parametrize("metric", ["accuracy", "map"])
def test_a_diverged_run_ends_with_nan(run, voc, tmp_path, metric):
    files = {"checkpoint": tmp_path / "run.pt", "weights_file": tmp_path / "kept.pt"}
    given = (voc if metric == "map" else {}) | {"epochs": 20, "lr": 1e12, "checkpoint_seconds": 0}
    scores = [record[metric] for record in run(**given, **files)]
    assert list(map(math.isnan, scores)) == [False] * (len(scores) - 1) + [True]
    assert not list(tmp_path.glob("*.pt"))


def test_a_last_batch_of_one_image_is_left_out(run):
    assert math.isfinite(run(train_size=33, image_size=8, split="test")[-1]["accuracy"])


@pytest.mark.parametrize("crop", ["pad", "resized"])
def test_a_search_reads_no_test_image_and_trains_on_no_validation_image(
    run, tmp_path, monkeypatch, crop
):
    # Every image is one grey level of its own, so a batch tells which files it came from.
    for level in range(60):
        folder = tmp_path / "data" / ("train" if level < 40 else "test") / str(level % 2)
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), level).save(folder / f"{level}.png")
    monkeypatch.setenv("BANDSWEEP_CACHE", str(tmp_path / "cache"))
    seen, touched = {}, []

    def watch(module, inputs):
        if isinstance(module, torch.nn.Conv2d) and module.in_channels == 3:
            levels = (inputs[0].amax((1, 2, 3)) * 255).round().int().tolist()
            seen.setdefault(module.training, set()).update(levels)

    def audit(event, args):
        if seen is not None and event in ("open", "os.scandir"):
            touched.append(str(args[0]))

    sys.addaudithook(audit)  # it cannot be removed, so it is switched off below
    given = {"dataset": "folder", "data_dir": "data", "normalize": "none", "crop": crop}
    try:
        with torch.nn.modules.module.register_module_forward_pre_hook(watch):
            for seed in range(2):
                run(**given, seed=seed, checkpoint=tmp_path / "run.pt")
            assert any("data/train" in path for path in touched)
            assert not any("data/test" in path for path in touched)
            assert (len(seen[True]), len(seen[False])) == (36, 4)
            assert seen[True] | seen[False] == set(range(40))
            seen.clear()
            run(**given, split="test")
            assert seen == {True: set(range(40)), False: set(range(40, 60))}
    finally:
        seen = None


@pytest.mark.parametrize("method", ["swd1d", "sfd2d"])
def test_an_epoch_reads_one_number_back(learner, method):
    class Reads(TorchDispatchMode):
        """Counts reads of what the epoch computed. A layer's rate is a constant on the host."""

        def __init__(self):
            super().__init__()
            self.count, self.computed = 0, {}

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            name = function.overloadpacket.__name__
            if name in ("_local_scalar_dense", "item", "nonzero", "equal"):
                self.count += id(args[0]) in self.computed
            result = function(*args, **kwargs or {})
            self.computed.update((id(leaf), leaf) for leaf in tree_leaves(result))
            return result

    warm = learner(method=method)
    warm.train_epoch(1)
    with Reads() as reads:
        warm.train_epoch(2)
    assert reads.count == 1


@pytest.mark.slow
def test_one_compilation_serves_many_runs_but_never_another_model(run):
    from torch._dynamo.utils import counters

    def loss(**given):
        before = counters["stats"]["unique_graphs"]
        (record,) = run(model="lenet", epochs=1, **given)
        return record["train_loss"], counters["stats"]["unique_graphs"] - before

    plain, graphs = loss(compile=True)
    assert (plain, graphs) == (pytest.approx(loss()[0], rel=1e-3), 1)
    assert loss(compile=True, seed=1, lr=0.01, weight_decay=0)[1] == 0
    dropped, graphs = loss(compile=True, method="swd1d", p=0.5)
    assert (dropped != plain, graphs) == (True, 1)
    other, graphs = loss(compile=True, method="swd1d", p=0.2)
    assert (other != dropped, graphs) == (True, 0)
    assert loss(compile=True, method="swd1d", p=0.5, placement="before_conv")[0] != dropped
    assert loss(compile=True, method="swd1d", p=0.5) == (dropped, 0)
    assert loss(compile=True) == (plain, 0)


def test_timing_counts_the_work_and_downloads_nothing(settle, voc, tmp_path, monkeypatch):
    """On a clock that only work advances: a second per image trained, a quarter per one scored."""
    now = [0.0]

    def step(self, batch, rate):
        now[0] += len(batch[0]) * (1 if self.settings["method"] == "none" else 1.5)

    def score(self, batches):
        now[0] += sum(len(batch[0]) for batch in batches) / 4

    monkeypatch.setattr(Learner, "step", step)
    monkeypatch.setattr(Learner, "score", score)
    clocks = dict.fromkeys(["perf_counter", "thread_time"], staticmethod(lambda: now[0]))
    monkeypatch.setattr(speed, "time", type("Clocks", (), clocks))
    given = {"dataset": "cifar100", "data_dir": "data", "width": 2, "epochs": 2}
    reference, code = settle(**given)
    assert speed.step_ratio(settle(**given, method="swd1d")[0], reference, code) == 1.5
    assert speed.estimate_seconds(reference, code) == {
        "validation": 2 * (45_000 + 5000 / 4),
        "test": 2 * (50_000 + 10_000 / 4) + 20_000 / 4,
    }
    measured = speed.estimate_seconds(reference, code, ["frequencies"])
    assert measured["test"] == 2 * (50_000 + 10_000 / 4) + (20_000 + 8 * 10_000) / 4
    assert speed.estimate_seconds(*settle(**voc)) == {"validation": 3.75, "test": 6.75}
    assert not (tmp_path / "data").exists()
