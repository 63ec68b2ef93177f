"""Times the layers against their plain library forms, and their cost in a whole training step.

Usage: OMP_NUM_THREADS=1 python benchmarks/layers.py [swd] [sfd] [gain] [sizes] [share] [step]

The sides of a comparison take turns. On a CPU the clock is the process's CPU time, so that other
work on the machine matters less, and freed memory is kept, as in training, so that neither side
pays for page faults.
"""

import argparse
import math
import random
import statistics
import time
from collections import Counter
from itertools import product
from operator import truediv
from pathlib import Path

import stock_layers
import torch
import torch.nn.functional as F
import torchvision
from scipy.stats import trim_mean

from bandsweep.trainers import layers
from bandsweep.trainers.config.resolve import resolve
from bandsweep.trainers.layers.dropout_layer import DropoutLayer
from bandsweep.trainers.plugins.usercode import UserCode
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.device import best_precision, keep_freed_memory

LAYOUTS = (torch.channels_last, torch.contiguous_format)

# The maps of the paper's CIFAR, ImageNet and VOC models.
PAPER_SHAPES = [
    (128, 512, 4, 4),
    (128, 256, 8, 8),
    (128, 128, 16, 16),
    (128, 64, 32, 32),
    (32, 2048, 7, 7),
    (16, 1024, 14, 14),
    (2, 1024, 38, 63),
]
# Narrow, odd and large maps.
OTHER_SHAPES = [
    (128, 16, 8, 8),
    (64, 96, 5, 5),
    (24, 40, 11, 13),
    (8, 72, 28, 28),
    (2, 24, 100, 168),
]
# Networks and their input sizes, from whose maps a sample is drawn that nothing was tuned to.
NETWORKS = {
    "convnext_tiny": 224,
    "densenet121": 224,
    "efficientnet_b3": 300,
    "mobilenet_v2": 224,
    "regnet_y_1_6gf": 224,
    "resnet34": 96,
    "vgg16": 64,
    "wide_resnet50_2": 176,
}
# WaveLeNet's two layers: the input's shape, and the output channels.
GAIN_SHAPES = [((128, 3, 32, 32), 6), ((128, 6, 16, 16), 16)]
# Recipe, model, width and batch size: the paper's models, then narrow ones.
STEP_MODELS = [
    ("cifar10", "resnet18", 64, 128),
    ("cifar10", "resnet50", 64, 128),
    ("imagenet", "resnet50", 64, 16),
    ("cifar10", "resnet18", 16, 128),
    ("cifar10", "resnet50", 16, 128),
    ("cifar10", "resnet18", 8, 128),
]
METHODS = ("swd1d", "swd2d", "sfd1d", "sfd2d")


def seconds(work, device):
    if device.type == "cpu":
        start = time.process_time()
        work()
        return time.process_time() - start
    torch.accelerator.synchronize()
    start = time.perf_counter()
    work()
    torch.accelerator.synchronize()
    return time.perf_counter() - start


def take_turns(works, device, budget, least):
    """Each work's times, after a warm-up: at least `least` turns, and more within `budget` s."""
    for work in works:
        work()
    times = [[] for _ in works]
    while len(times[0]) < least or sum(map(sum, times)) < budget:
        for work, record in zip(works, times, strict=True):
            record.append(seconds(work, device))
    return times


def forward_and_backward(layer, shape, layout, device, dtype=torch.float32):
    x = (
        torch.randn(shape, device=device)
        .to(dtype)
        .contiguous(memory_format=layout)
        .requires_grad_()
    )
    channels = getattr(layer, "lowpass", x[0]).shape[0]
    grad = torch.randn(shape[0], channels, *shape[2:], device=device, dtype=dtype)
    grad = grad.contiguous(memory_format=layout)
    return lambda: torch.autograd.grad(layer(x), [x, *layer.parameters()], grad)


def speedups(name, shape, arguments, device, turns):
    """The library form's time in its faster layout, and that over ours in each layout."""
    stock, ours = (getattr(m, name)(*arguments).to(device) for m in (stock_layers, layers))
    works = []
    for layout in LAYOUTS:
        theirs, mine = (forward_and_backward(side, shape, layout, device) for side in (stock, ours))
        works += [theirs, mine]
    # Our time depends on the mask, so these are means.
    means = [statistics.mean(times) for times in take_turns(works, device, turns / 8, turns)]
    library = min(means[::2])
    return library, [library / mean for mean in means[1::2]]


def compare(name, groups, device, turns):
    print(f"\n{name}: forward and backward, float32")
    print(f"{'input':<26}{'library ms':>12}{'channels-last':>15}{'default':>10}")
    every = []
    for group, cases in groups.items():
        rows = []
        for shape, arguments in cases:
            library, row = speedups(name, shape, arguments, device, turns)
            print_row("×".join(map(str, shape)), f"{library * 1e3:.1f}", row)
            rows.append(row)
        print_row(f"geometric mean, {group}", "", geometric_means(rows))
        every += rows
    print_row("geometric mean, all", "", geometric_means(every))
    print_row("least", "", [min(column) for column in zip(*every, strict=True)])


def geometric_means(rows):
    return [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]


def print_row(label, milliseconds, ratios):
    print(f"{label:<26}{milliseconds:>12}{ratios[0]:>14.1f}×{ratios[1]:>9.1f}×", flush=True)


def drawn_shapes(seed, count=20, batch=16):
    """A sample of the distinct outputs of `NETWORKS`' convolutions, but for 1×1 and huge ones."""
    shapes = set()
    for name, size in NETWORKS.items():
        model = torchvision.models.get_model(name).to("meta").eval()
        for module in model.modules():
            if isinstance(module, torch.nn.Conv2d):
                module.register_forward_hook(lambda _, __, y: shapes.add(tuple(y.shape)))
        model(torch.empty(batch, 3, size, size, device="meta"))
    usable = sorted(shape for shape in shapes if shape[2] > 1 and math.prod(shape) <= 2**23)
    return sorted(random.Random(seed).sample(usable, count), key=lambda shape: shape[::-1])


def compare_dropouts(family, arguments, seed, device, turns):
    shapes = {"paper": PAPER_SHAPES, "other": OTHER_SHAPES, "drawn": drawn_shapes(seed)}
    groups = {group: [(shape, arguments) for shape in each] for group, each in shapes.items()}
    for dims in (1, 2):
        compare(f"{family}Dropout{dims}d", groups, device, turns)


def compare_gains(device, turns):
    cases = [(shape, (shape[1], out)) for shape, out in GAIN_SHAPES]
    compare("WaveletGain2d", {"paper": cases}, device, turns)


def compare_changing_sizes(device):
    print("\nSpeed-up when each call has a new size, as in detection: 2×256, sides of 25 to 63")
    for name, arguments in (("Wavelet", (0.2,)), ("Fourier", (0.2, 0.2))):
        for kind in (f"{name}Dropout1d", f"{name}Dropout2d"):
            sides = [getattr(m, kind)(*arguments).to(device) for m in (stock_layers, layers)]
            sizes = random.Random(0).sample(list(product(range(25, 64), repeat=2)), 40)
            totals = [0, 0, 0, 0]
            for size in sizes:
                for i, (layout, side) in enumerate(product(LAYOUTS, sides)):
                    work = forward_and_backward(side, (2, 256, *size), layout, device)
                    totals[i] += seconds(work, device)
            library = min(totals[::2])
            milliseconds = f"{library / len(sizes) * 1e3:.1f}"
            print_row(kind, milliseconds, [library / total for total in totals[1::2]])


def training_step(settings, batch, dtype, device):
    code = UserCode(Path.cwd())
    settings = resolve({"dataset": "cifar10", **settings}, code)
    model, size = build_model(settings, 10, code), settings["image_size"]
    model.to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, fused=True)
    images = torch.randn(batch, 3, size, size, device=device).to(memory_format=torch.channels_last)
    labels = torch.randint(10, (batch,), device=device)

    def step():
        with torch.autocast(device.type, getattr(torch, dtype), enabled=dtype != "float32"):
            loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    step.model = model
    return step


def paper_setting(model, method):
    """Where the paper puts a method. The placement is the method's default."""
    stage = 3 if model == "resnet18" and method.startswith("swd") else 4
    pruning = {"eta": 0.2} if method.startswith("sfd") else {}
    return {"method": method, "stages": [stage], "p": 0.2, **pruning}


def step_cases(device):
    """Print the headings, then yield each row's settings, batch size, precision and label."""
    names = "".join(f"{name:>8}" for name in METHODS)
    print(
        f"{'recipe, model':<20}{'width':>6}{'batch':>6}{'precision':>11}{'baseline ms':>13}{names}"
    )
    for recipe, model, width, batch in STEP_MODELS:
        for dtype in dict.fromkeys(["float32", best_precision(cpu=device.type == "cpu")]):
            label = f"{f'{recipe}, {model}':<20}{width:>6}{batch:>6}{dtype:>11}"
            yield {"recipe": recipe, "model": model, "width": width}, batch, dtype, label


def layer_seconds(settings, batch, dtype, device, turns):
    """What a model's dropout layers take of one step, timed alone on maps like their inputs."""
    step, inputs = training_step(settings, 2, dtype, device), Counter()
    dropouts = [module for module in step.model.modules() if isinstance(module, DropoutLayer)]
    for layer in dropouts:
        layer.register_forward_pre_hook(lambda _, xs: inputs.update([(xs[0].shape, xs[0].dtype)]))
    step()
    total = 0
    for (shape, kind), count in list(inputs.items()):
        work = forward_and_backward(dropouts[0], (batch, *shape[1:]), LAYOUTS[0], device, kind)
        total += count * statistics.mean(take_turns([work], device, turns / 40, turns)[0])
    return total


def compare_shares(device, turns):
    """Much quicker and steadier than `compare_steps`, but blind to effects on the other layers."""
    print("\nThe layers' own time, in percent of the baseline's step: channels-last")
    for base, batch, dtype, label in step_cases(device):
        (times,) = take_turns([training_step(base, batch, dtype, device)], device, 1, 2)
        baseline = statistics.median(times)
        arms = [base | paper_setting(base["model"], method) for method in METHODS]
        shares = [layer_seconds(arm, batch, dtype, device, turns) / baseline for arm in arms]
        cells = "".join(f"{100 * share:>8.1f}" for share in shares)
        print(f"{label}{baseline * 1e3:>13.0f}{cells}", flush=True)


def compare_steps(device, turns):
    print("\nA training step over the baseline's: channels-last, mean of the middle turns")
    for base, batch, dtype, label in step_cases(device):
        arms = [base] + [base | paper_setting(base["model"], method) for method in METHODS]
        works = [training_step(arm, batch, dtype, device) for arm in arms]
        baseline, *others = take_turns(works, device, budget=turns, least=turns)
        ratios = [trim_mean(list(map(truediv, times, baseline)), 0.15) for times in others]
        cells = "".join(f"{ratio:>8.3f}" for ratio in ratios)
        print(f"{label}{statistics.median(baseline) * 1e3:>13.0f}{cells}", flush=True)


def main():
    parts = {
        "swd": lambda *how: compare_dropouts("Wavelet", (0.2,), options.seed, *how),
        "sfd": lambda *how: compare_dropouts("Fourier", (0.2, 0.2), options.seed, *how),
        "gain": compare_gains,
        "sizes": lambda device, _: compare_changing_sizes(device),
        "share": compare_shares,
        "step": compare_steps,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--seed", type=int, default=3, help="of the drawn shapes")
    parser.add_argument("--turns", type=int, default=16, help="the fewest timings of each side")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    torch.manual_seed(0)
    keep_freed_memory()
    print(f"torch {torch.__version__}, {options.device}, {torch.get_num_threads()} thread(s)")
    for part in options.parts or parts:
        parts[part](options.device, options.turns)


if __name__ == "__main__":
    main()
