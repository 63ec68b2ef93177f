"""Times the layers against their plain library forms, and their cost in a whole training step.

Usage: OMP_NUM_THREADS=1 python benchmarks/layers.py [swd] [sfd] [gain] [step] [--device cuda]

The sides of a comparison take turns. On a CPU the clock is the process's CPU time, so that other
work on the machine matters less, and freed memory is kept, as in training, so that neither side
pays for page faults.
"""

import argparse
import statistics
import time
from functools import partial
from operator import truediv
from pathlib import Path

import stock_layers
import torch
import torch.nn.functional as F

from bandsweep.trainers import layers
from bandsweep.trainers.device import keep_freed_memory
from bandsweep.trainers.models import build_model
from bandsweep.trainers.resolve import resolve
from bandsweep.trainers.usercode import UserCode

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
# WaveLeNet's two layers: the input's shape, and the output channels.
GAIN_SHAPES = [((128, 3, 32, 32), 6), ((128, 6, 16, 16), 16)]
# Model, width and batch size. The wide models get small batches to keep the run short.
STEP_MODELS = [
    ("resnet18", 64, 32),
    ("resnet50", 64, 16),
    ("resnet18", 16, 128),
    ("resnet50", 16, 32),
    ("resnet18", 8, 128),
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


def forward_and_backward(layer, shape, layout, device):
    x = torch.randn(shape, device=device).contiguous(memory_format=layout).requires_grad_()
    channels = getattr(layer, "lowpass", x[0]).shape[0]
    grad = torch.randn(shape[0], channels, *shape[2:], device=device)
    grad = grad.contiguous(memory_format=layout)
    return lambda: torch.autograd.grad(layer(x), [x, *layer.parameters()], grad)


def compare(name, cases, device):
    """Print our speed-up in each layout over the library form in its faster layout."""
    print(f"\n{name}: forward and backward, float32")
    print(f"{'input':<18}{'library ms':>12}{'channels-last':>15}{'default':>10}")
    rows = []
    for shape, arguments in cases:
        sides = [getattr(module, name)(*arguments).to(device) for module in (stock_layers, layers)]
        works = [
            forward_and_backward(s, shape, layout, device) for s in sides for layout in LAYOUTS
        ]
        # Means, over several calls of ours a turn: its time depends on the mask that it draws.
        times = take_turns(works[:2] + works[2:] * 2, device, budget=0.4, least=3)
        library = min(map(statistics.mean, times[:2]))
        rows.append([library / statistics.mean(times[i] + times[i + 2]) for i in (2, 3)])
        print_row("×".join(map(str, shape)), f"{library * 1e3:.1f}", rows[-1])
    for label, summary in (("geometric mean", statistics.geometric_mean), ("least", min)):
        print_row(label, "", [summary(column) for column in zip(*rows, strict=True)])


def print_row(label, milliseconds, speedups):
    print(f"{label:<18}{milliseconds:>12}{speedups[0]:>14.1f}×{speedups[1]:>9.1f}×", flush=True)


def compare_dropouts(family, arguments, device):
    for dims in (1, 2):
        cases = [(shape, arguments) for shape in PAPER_SHAPES + OTHER_SHAPES]
        compare(f"{family}Dropout{dims}d", cases, device)


def compare_gains(device):
    compare("WaveletGain2d", [(shape, (shape[1], out)) for shape, out in GAIN_SHAPES], device)


def training_step(settings, batch, dtype, device):
    code = UserCode(Path.cwd())
    model = build_model(resolve({"recipe": "cifar10", **settings}, code), 10, code)
    model.to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, fused=True)
    images = torch.randn(batch, 3, 32, 32, device=device).to(memory_format=torch.channels_last)
    labels = torch.randint(10, (batch,), device=device)

    def step():
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == "bfloat16"):
            loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def paper_setting(model, method):
    """Where the paper puts a method on CIFAR-10. The placement is the method's default."""
    stage = 3 if model == "resnet18" and method.startswith("swd") else 4
    pruning = {"eta": 0.2} if method.startswith("sfd") else {}
    return {"method": method, "stages": [stage], "p": 0.2, **pruning}


def compare_steps(device):
    print("\nA training step over the baseline's: 32×32, channels-last, median of the turns")
    names = "".join(f"{name:>8}" for name in METHODS)
    print(f"{'model':<10}{'width':>6}{'batch':>6}{'precision':>11}{'baseline ms':>13}{names}")
    for model, width, batch in STEP_MODELS:
        for dtype in ("float32", "bfloat16"):
            base = {"model": model, "width": width}
            arms = [base] + [base | paper_setting(model, method) for method in METHODS]
            works = [training_step(arm, batch, dtype, device) for arm in arms]
            baseline, *others = take_turns(works, device, budget=6, least=5)
            ratios = [statistics.median(map(truediv, times, baseline)) for times in others]
            cells = "".join(f"{ratio:>8.3f}" for ratio in ratios)
            milliseconds = statistics.median(baseline) * 1e3
            print(
                f"{model:<10}{width:>6}{batch:>6}{dtype:>11}{milliseconds:>13.0f}{cells}",
                flush=True,
            )


def main():
    parts = {
        "swd": partial(compare_dropouts, "Wavelet", (0.2,)),
        "sfd": partial(compare_dropouts, "Fourier", (0.2, 0.2)),
        "gain": compare_gains,
        "step": compare_steps,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--device", type=torch.device, default="cpu")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    torch.manual_seed(0)
    keep_freed_memory()
    print(f"torch {torch.__version__}, {options.device}, {torch.get_num_threads()} thread(s)")
    for part in options.parts or parts:
        parts[part](options.device)


if __name__ == "__main__":
    main()
