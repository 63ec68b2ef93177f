"""Checks the layers and a short training on a GPU against the CPU, then times them beside stock.

Usage: python benchmarks/gpu_check.py [--device cpu] [--no-compile]

It needs no Ray, no data and no install of bandsweep. `--device cpu` runs the same code at a
small size, with the CPU on both sides. The exit code is 1 if a check fails; times fail nothing.
"""

import argparse
import copy
import importlib.util
import math
import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean
from unittest.mock import patch

CHECKOUT = Path(__file__).resolve().parents[1]
# The checkout serves as the package, so a machine with torch needs no install.
spec = importlib.util.spec_from_file_location("bandsweep", CHECKOUT / "__init__.py")
sys.modules["bandsweep"] = importlib.util.module_from_spec(spec)

# ruff: noqa: E402
import numpy as np
import stock_layers
import torch
from accuracy import AUGMENTED, Transformed, textbook_optimizer, textbook_step
from layers import LAYOUTS, forward_and_backward, take_turns
from PIL import Image
from torch.utils.data import DataLoader

from bandsweep.trainers import layers
from bandsweep.trainers.cache import cache_folder
from bandsweep.trainers.config.resolve import resolve
from bandsweep.trainers.data import open_data
from bandsweep.trainers.methods import METHODS
from bandsweep.trainers.models.resnet import resnet
from bandsweep.trainers.plugins.usercode import UserCode
from bandsweep.trainers.training.device import best_precision, device, device_name
from bandsweep.trainers.training.learner import Learner
from bandsweep.trainers.training.loop import train
from bandsweep.trainers.training.tasks import open_task

CODE = UserCode(Path(__file__).parent)
SPECTRAL = ("swd1d", "swd2d", "sfd1d", "sfd2d")
SIZES = {
    "cuda": {"width": 64, "batch": 128, "count": 12_800, "seconds": 4, "runs": (1, 2, 4)},
    "cpu": {"width": 4, "batch": 16, "count": 64, "seconds": 0.2, "runs": (1, 2)},
}
SHORT = {"width": 8, "batch": 16, "count": 320}  # for trainings that a CPU must repeat
# With these arguments a seed gives the same output on every device.
EXACT = {
    "WaveletDropout1d": (0.4,),
    "WaveletDropout2d": (0.4,),
    "FourierDropout1d": (0.0, 0.2),
    "FourierDropout2d": (0.0, 0.2),
    "WaveletGain2d": (8, 8),
}
# These masks are drawn on the device, so only their statistics can agree.
RANDOM = {
    "FourierDropout1d": (0.3, 0.2),
    "FourierDropout2d": (0.3, 0.2),
    "Dropout2d": (0.3,),
    "DropBlock2d": (0.3, 3),
}


def stripes(split, count):
    """Noisy 32×32 images whose class is the frequency of their stripes."""
    rng = np.random.default_rng(split == "test")
    labels = np.arange(count) % 10
    phases = rng.uniform(0, 7, (count, 1)) + np.arange(32) * (labels[:, None] + 1) * math.pi / 16
    pixels = 96 + 64 * np.sin(phases)[:, :, None, None] + rng.integers(64, size=(count, 32, 32, 3))
    return list(zip(pixels.astype(np.uint8), labels, strict=True))


def write_stripes(split, count):
    for number, (pixels, label) in enumerate(stripes(split, count)):
        folder = cache_folder() / "stripes" / split / str(label)
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.bmp")


def settings_for(size, **given):
    base = {"dataset": "folder", "data_dir": str(cache_folder() / "stripes")}
    base |= {"train_size": size["count"], "width": size["width"]}
    return resolve(base | {"batch_size": size["batch"], "stages": [3], "p": 0.2} | given, CODE)


def make_learner(settings):
    task = open_task(settings, open_data(settings, CODE), "test")
    return Learner(settings, task, 0, CODE)


def relative_error(ours, theirs):
    return ((ours.cpu().double() - theirs.double()).norm() / theirs.double().norm()).item()


def report(what, value, limit):
    passed = value <= limit  # NaN fails
    print(f"{'ok' if passed else 'FAILED':<8}{what}: {value:.2g} (at most {limit:g})", flush=True)
    return passed


def output_and_gradient(layer, x, dtype, where):
    x = x.detach().to(where, dtype).requires_grad_()
    layer = copy.deepcopy(layer).to(where)
    with torch.autocast(where.type, dtype, enabled=dtype != torch.float32):
        y = layer(x)
    return y.detach(), torch.autograd.grad(y, x, x.detach().flip(0))[0]


def check_layers():
    cpu, passed = torch.device("cpu"), []
    for dtype in dict.fromkeys([torch.float32, getattr(torch, best_precision()), torch.float16]):
        for name, arguments in EXACT.items():
            layer, errors = getattr(layers, name)(*arguments), []
            for seed, (shape, layout) in enumerate(product([(4, 4), (16, 16), (25, 31)], LAYOUTS)):
                x = torch.randn(4, 8, *shape).to(dtype, memory_format=layout)
                sides = []
                for side in ((dtype, device()), (torch.float32, cpu)):
                    torch.manual_seed(seed)
                    sides.append(output_and_gradient(layer, x, *side))
                errors += map(relative_error, *sides)
            limit = 5e-3 if dtype == torch.float32 else 5e-2  # cuDNN may use TF32
            passed.append(report(f"{name}, {dtype}, error", np.max(errors), limit))
    x = torch.randn(128, 128, 8, 8)
    for name, arguments in RANDOM.items():
        layer = getattr(layers, name)(*arguments)
        sides = [output_and_gradient(layer, x, torch.float32, where) for where in (device(), cpu)]
        moments = [
            torch.stack([y.norm(), dx.norm(), (y.cpu() * x).sum().sqrt().to(y)]) for y, dx in sides
        ]
        passed.append(report(f"{name}, random masks, error", relative_error(*moments), 0.03))
    return all(passed)


def check_training():
    def records(**given):
        settings = settings_for(SHORT, **given)
        return list(train(settings, seed=0, split="test", code=CODE))

    gentle = {"epochs": 1, "lr": 0.001, "precision": "float32", "method": "swd1d"}
    with patch("torch.cuda.is_available", return_value=False):
        reference = records(**gentle)[0]["train_loss"]
    passed = []
    for precision in dict.fromkeys(["float32", best_precision(), "float16"]):
        # float16 skips its first steps while it finds a scale.
        loss = records(**gentle | {"precision": precision})[0]["train_loss"]
        limit = 0.01 if precision == "float32" else 0.05
        passed.append(report(f"loss in {precision}, error", abs(loss / reference - 1), limit))
    for method in ("none", *METHODS):
        accuracy = records(method=method, epochs=8, lr=0.02, schedule="cosine", crop="none")[-1][
            "accuracy"
        ]
        passed.append(report(f"training with {method}, % wrong", 100 - accuracy, 45))  # chance: 90
    return all(passed)


def check_no_waiting(size):
    """Fails if, within an epoch, the host waits for the device."""
    passed = True
    for method in ("none", *METHODS):
        learner = make_learner(settings_for(size, method=method))
        learner.train_epoch(1)
        batches = learner.task.feed.training(np.random.default_rng(0))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            for batch in batches:
                learner.step(batch, 0.01)
            torch.cuda.set_sync_debug_mode("default")
        waits = sum("called a synchronizing" in str(warning.message) for warning in caught)
        passed &= report(f"waits in an epoch with {method}", waits, 0)
    return passed


def time_layers(size):
    print("\nForward and backward in float32: stock ms, our ms, speed-up")
    for name, arguments in (EXACT | RANDOM).items():
        if hasattr(stock_layers, name):
            for channels, side in ((8, 4), (4, 8), (1, 32)):
                shape = (size["batch"], channels * size["width"], side, side)
                if name == "WaveletGain2d":
                    arguments = shape[1], shape[1]
                sides = [getattr(m, name)(*arguments).to(device()) for m in (stock_layers, layers)]
                works = [forward_and_backward(s, shape, LAYOUTS[0], device()) for s in sides]
                stock, ours = map(mean, take_turns(works, device(), size["seconds"] / 8, 5))
                label = f"{name} {'×'.join(map(str, shape))}"
                print(f"{label:<36}{stock * 1e3:>8.2f}{ours * 1e3:>8.2f}{stock / ours:>7.1f}×")


def our_epoch(size, **given):
    learner = make_learner(settings_for(size, **given))
    return partial(learner.train_epoch, 1), learner.task.feed.count


def stock_epoch(size, method):
    """torchvision's loader and transforms, float32, and the libraries' own transforms."""
    settings = settings_for(size, method=method)
    model = resnet(settings, 10)
    if method != "none":
        arguments = [settings[key] for key in ("p", "eta") if key in settings]
        factory = partial(getattr(stock_layers, METHODS[method].layer_name), *arguments)
        layers.insert(model, factory, ["layer3"], settings["placement"])
    optimizer = textbook_optimizer(model.to(device()))
    examples = [(Image.fromarray(x), y) for x, y in stripes("train", size["count"])]
    options = {"num_workers": 4, "persistent_workers": True, "pin_memory": True}
    options = options if device().type == "cuda" else {}
    loader = DataLoader(Transformed(examples, AUGMENTED), size["batch"], shuffle=True, **options)

    def epoch():
        for batch in loader:
            textbook_step(model, optimizer, *batch)

    return epoch, len(examples)


def rates(epochs, size):
    """Images a second for each (epoch, images), taking turns."""
    times = take_turns([work for work, _ in epochs], device(), size["seconds"], least=2)
    return [count / mean(each) for (_, count), each in zip(epochs, times, strict=True)]


def time_steps(size, compiled):
    methods = ("none", *SPECTRAL)
    ours = rates([our_epoch(size, method=method) for method in methods], size)
    print("\nResNet-18, the method at stage 3, input included: images a second")
    print(f"{'method':<16}{'stock':>9}{'ours':>9}{'speed-up':>10}{'our TTM':>9}")
    stock = {}
    for method, rate in zip(methods, ours, strict=True):
        (stock[method],) = rates([stock_epoch(size, method)], size)
        gain = rate / stock[method]
        print(f"{method:<16}{stock[method]:>9.0f}{rate:>9.0f}{gain:>9.1f}×{ours[0] / rate:>9.2f}")
    if compiled:
        (rate,) = rates([our_epoch(size, method="swd1d", compile=True)], size)
        print(f"{'swd1d, compiled':<25}{rate:>9.0f}{rate / stock['swd1d']:>9.1f}×")
    return stock["swd1d"]


def share_the_card(size, barrier):
    torch.set_num_threads(1)
    epoch, count = our_epoch(size, method="swd1d")
    epoch()
    barrier.wait(timeout=120)
    start, images = time.perf_counter(), 0
    while time.perf_counter() - start < size["seconds"]:
        epoch()
        images += count
    return images / (time.perf_counter() - start)


def time_runs_per_card(size, stock):
    print("\nRuns at once with swd1d: images a second in all, and over one stock run")
    spawn, most = multiprocessing.get_context("spawn"), max(size["runs"])
    with spawn.Manager() as manager, spawn.Pool(most) as pool:
        for runs in size["runs"]:
            total = sum(pool.starmap(share_the_card, [(size, manager.Barrier(runs))] * runs, 1))
            print(f"{runs:>4}{total:>9.0f}{total / stock:>9.1f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=SIZES, default="cuda")
    parser.add_argument("--no-compile", action="store_true", help="leave out the compiled step")
    options, start = parser.parse_args(), time.perf_counter()
    if options.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif not torch.cuda.is_available():
        parser.error("torch finds no CUDA device; --device cpu runs the same code without one")
    sys.stdout.reconfigure(line_buffering=True)
    torch.manual_seed(0)
    size = SIZES[options.device]
    print(f"{device_name()}, torch {torch.__version__}, {best_precision()}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["BANDSWEEP_CACHE"] = cache
        write_stripes("train", max(size["count"], SHORT["count"]))
        write_stripes("test", SHORT["count"])
        results = [check_layers(), check_training()]
        if options.device == "cuda":
            results.append(check_no_waiting(size))
        time_layers(size)
        time_runs_per_card(size, time_steps(size, compiled=not options.no_compile))
    verdict = "All checks passed" if all(results) else "Some checks FAILED"
    print(f"\n{verdict}, in {time.perf_counter() - start:.0f} s")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
