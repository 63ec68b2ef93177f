from collections import Counter

import pytest
import torch

from bandsweep.search.scheduling import health as module
from bandsweep.search.scheduling.health import Card, Cards
from bandsweep.search.scheduling.resources import Pool
from bandsweep.studies.spec.options import Options
from bandsweep.trainers.training import device

A, B, C, D = (Card("node", f"GPU {number}") for number in range(4))


def test_a_card_is_blamed_for_a_run_that_works_elsewhere_and_tried_again_later(monkeypatch):
    cards = Cards()
    assert cards.excuse("run", A, "Traceback\nCUDA error", 4)
    assert (cards.resting, cards.notice) == ({A}, None)
    cards.vouch("run", B)
    assert cards.resting == {A}
    assert cards.notice.startswith("GPU 0 was set aside") and cards.notice.endswith(": CUDA error")
    later = module.time.monotonic() + module.REST_SECONDS
    monkeypatch.setattr(module.time, "monotonic", lambda: later)
    assert not cards.resting


def test_a_run_that_fails_on_a_sound_card_too_clears_the_first():
    cards = Cards()
    cards.vouch("other", B)
    assert cards.excuse("run", A, "bad", 4)
    assert not cards.excuse("run", B, "bad", 4)
    assert (cards.resting, cards.notice) == (set(), None)


def test_two_broken_cards_fail_no_run_and_the_last_card_never_rests():
    cards = Cards()
    assert [cards.excuse("run", card, "bad", 3) for card in (A, B)] == [True, True]
    assert not cards.excuse("other", C, "bad", 3)
    assert cards.resting == {A, B}


@pytest.mark.parametrize("parallel", range(1, 14))
def test_runs_spread_evenly_though_ray_fills_one_card_first(parallel):
    pool = Pool(Options(name="s"), parallel, [{"CPU": 16, "GPU": 4}])
    busy = Counter()
    for card in (A, B, C, D):
        for _ in range(pool.fit // 4):
            busy[card] += not pool.is_crowded(card, busy)
    assert busy.total() == parallel
    assert max(busy.values()) - min(busy.values()) <= 1


def test_the_share_grows_with_the_cluster_and_never_shrinks():
    cpus, card = {"CPU": 8}, {"CPU": 4, "GPU": 1}
    pool, shares = Pool(Options(name="s"), 4, [cpus]), []
    for nodes in ([cpus, cpus], [cpus, card], [cpus, card, card], [cpus, card], [cpus], []):
        pool.update(nodes)
        shares.append((pool.share.gpus, pool.slots))
    assert shares == [(0, 4), (0.25, 4), (0.5, 4), (0.5, 2), (0.5, 0), (0.5, 0)]


@pytest.mark.parametrize(("kind", "gpus"), [("M1-Pro", 0), ("M3", 0), ("M60", 1), ("A100", 1)])
def test_an_apple_gpu_is_not_asked_for(kind, gpus):
    node = {"CPU": 8, "GPU": 1, f"accelerator_type:{kind}": 1}
    assert Pool(Options(name="s"), None, [node]).share.gpus == gpus


@pytest.mark.parametrize(
    ("error", "capability", "words"),
    [
        ("CUDA error: no kernel image is available for execution\nmore", (7, 0), "whl/cu126"),
        ("CUDA error: no kernel image is available for execution", (12, 0), "whl/cu130"),
        ("The NVIDIA driver on your system is too old (found version 12020).", None, "whl/cu126"),
        ("Torch not compiled with CUDA enabled", None, "whl/cu130"),
        ("CUDA error: out of memory\nmore", None, "says: CUDA error: out of memory"),
    ],
)
def test_an_unusable_gpu_names_the_build_to_install(monkeypatch, error, capability, words):
    def fail(*_, **__):
        raise RuntimeError(error)

    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Some Card")
    assert device.gpu_fault().endswith(words)


@pytest.mark.gpu
def test_a_working_gpu_has_no_fault():
    assert device.gpu_fault() is None


@pytest.mark.parametrize("limit", ["AVX2", "avx512_core"])
def test_a_processor_held_to_older_kernels_trains_in_float32(monkeypatch, limit):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert device.best_precision(cpu=True) == "float32"
