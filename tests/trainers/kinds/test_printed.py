import json
import math
import random
import tracemalloc

import pytest

from bandsweep import InputError
from bandsweep.trainers.kinds.printed import NumberReader


def read(*pieces, metric="val_acc", split="validation", rng=None):
    """The epochs. A piece is text on standard output, or (stream, text)."""
    heard = []
    reader = NumberReader(metric, split, heard.append)
    for stream, text in (piece if isinstance(piece, tuple) else (1, piece) for piece in pieces):
        raw = text.encode()
        while raw:  # a pipe cuts anywhere, even within a character
            size = rng.randint(1, 40) if rng else len(raw)
            reader.feed(stream, raw[:size])
            raw = raw[size:]
    reader.finish()
    return heard


def scores(*pieces, metric="val_acc", **options):
    return [each[metric] for each in read(*pieces, metric=metric, **options)]


def bar(rng, name):
    def drawn(done):
        blocks = "█" * done + " " * (10 - done)
        end = f"[00:0{done % 10}<00:01, 9.5it/s, {name}={rng.random():.2f}]"
        return f"\r{done}0%|{blocks}| {done}/10 {end}"

    return "".join(map(drawn, range(1, 11))) + rng.choice(["\n", "\r" + " " * 60 + "\r", ""])


def pair(rng, name, text):
    colour = rng.choice(["{}", "{}", "\x1b[1;32m{}\x1b[0m"]).format
    form = rng.choice(["{}={}", "{}: {}", "{} = {}", "{}:\t{}", "'{}': {}", "{}: tensor({})"])
    return form.format(colour(name), colour(text)) + rng.choice(["", "", "%"])


@pytest.mark.parametrize("seed", range(200))
def test_the_scores_are_read_from_output_as_scripts_print_it(seed):
    rng = random.Random(seed)
    name = rng.choice(["val_acc", "acc", "val/top-1", "Acc@1", "f1", "précision", "Top-1 Accuracy"])
    others = [f"best_{name}", f"{name}_ema", f"{name}5", f"train/{name}", f"best {name}", "lr"]
    pieces, expected = [f"Namespace(lr=0.1, name='nancy', {name}_every=2)\n"], []
    for epoch in range(rng.randint(1, 8)):
        value = rng.choice([rng.random(), rng.uniform(-99, 99), 1e-7 * rng.random(), math.nan, 3.0])
        text = format(value, rng.choice([".4f", ".3e", "g", ""]))
        expected.append(float(text))
        pieces += [(rng.choice([1, 2]), bar(rng, name))] * rng.randint(0, 1)
        parts = [pair(rng, other, f"{rng.random():.3f}") for other in rng.sample(others, 3)]
        parts.insert(rng.randint(0, 3), pair(rng, name, text))
        start = rng.choice(["", f"Epoch {epoch}/9 - ", "2024-05-01 12:30:45,123 INFO main: "])
        line = start + rng.choice([" ", ", ", " | ", "\t"]).join(parts) + rng.choice(["", "."])
        if rng.random() < 0.2:
            line = "\n" + json.dumps({others[0]: 1, name: float(text), "note": f"{name}=7"})
        pieces.append(line + rng.choice(["\n", "\r\n"]))
    assert scores(*pieces, metric=name, rng=rng) == pytest.approx(expected, nan_ok=True, rel=0)


@pytest.mark.parametrize(
    ("text", "metric", "expected"),
    [
        ("val_acc=0.5", "val_acc", [0.5]),
        ("val_acc: 0.5\nBest val_acc: 0.9\nBest epoch 3: val_acc=0.9\n", "val_acc", [0.5]),
        ("train acc: 0.9 val acc: 0.5 test acc: 0.7\n", "acc", [0.5]),
        ("train acc: 0.9 val acc: 0.5\n", "train acc", [0.9]),
        ("Average loss: 0.03, Accuracy: 9876/10000 (99%)\n", "Accuracy", [98.76]),
        ('{"val": {"acc": 1}, "train": {"acc": 2}}\n{"val": {"acc": 3}}\n', "val.acc", [1, 3]),
        ("Train: loss=1 acc=99\nVal: loss=1 acc=80\nTest: loss=1 acc=70\n", "acc", [80]),
        ("[val] acc: 80\n[train] acc: 99\n[test] acc: 70\n", "test acc", [70]),
        ("top-1 acc: 80\ntop-5 acc: 97\n", "top-1 acc", [80]),
        ("val_acc: 80\nEMA val_acc: 70\nBest: val_acc=9\nBest so far val_acc=9\n", "val_acc", [80]),
        ("Epoch 2 (best epoch 1) val_acc: 50\nNew best model! val_acc: 6\n", "val_acc", [50, 6]),
        ("acc: None\nacc: 450 / 500 = 0.90\nacc: [0.5]\nacc: 91.5/99.5\n", "acc", [90, 0.5, 91.5]),
        ("1/2 - val_acc: 0.1\b\b\b\b2/2 - val_acc: 0.2\n", "val_acc", [0.2]),
        (
            "\r50%|█ | 1/2 [00:01<00:01, 2it/s, f1=.1]\r100%|██| [00:02<00:00, 2s/it, f1=.3]\n",
            "f1",
            [0.3],
        ),
        ("loss=−1.5e-3\nloss=-inf\n", "loss", [-0.0015, -math.inf]),
    ],
)
def test_real_lines(text, metric, expected):
    assert scores(text, metric=metric) == pytest.approx(expected)


def test_a_line_s_other_numbers_are_kept_and_an_echo_is_no_epoch():
    line = "Epoch [3/9] loss=2 val_acc=1\n"
    assert read(line, (2, line)) == [{"epoch": 3, "loss": 2, "val_acc": 1}]
    assert len(read(line, line)) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "epoch=1 loss: 0.5 my_val_acc=3\n",
            "no number named 'val_acc', only: epoch, loss, my_val_acc",
        ),
        ("val_acc=0,91\nval_acc: 5k\nval_acc=information\n", "last val_acc is no number"),
        ('val_acc=1\n{"val_acc": null}\n', "last val_acc is no number"),
        ("val_acc: 87.500 ( 71.230)\n", "two values"),
        ("fast val_acc=1 plain val_acc=2\n", "two values"),
    ],
)
def test_what_cannot_be_read_is_an_error_that_says_what_was_there(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@pytest.mark.parametrize(
    "chunk", [b"loss=0.5 step=3\n" * 4096, b"val_acc " * 8192, b"\r50%" * 16384]
)
def test_memory_does_not_grow_with_the_output(chunk):
    reader = NumberReader("val_acc", "test", print)
    tracemalloc.start()
    for _ in range(1000):
        reader.feed(1, chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21
