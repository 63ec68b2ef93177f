"""Sharing the nodes' CPUs and GPUs out among runs."""

import math
import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from ...studies.spec.options import Options
from ...trainers.errors import ClusterAway, InputError
from .health import Card, Cards

Nodes = list[dict[str, float]]  # the resources of each, as Ray names them
_APPLE = r"accelerator_type:M\d(-\w+)?"  # Ray declares its GPU, which has no CUDA


@dataclass(frozen=True)
class Share:
    """What each run gets."""

    cpus: float
    gpus: float
    limit: int | None  # --parallel

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def fit(self, nodes: Nodes) -> int:
        return sum(self._fit(node) for node in nodes)

    def slots(self, nodes: Nodes) -> int:
        return min(self.fit(nodes), self.limit or self.fit(nodes))

    def _fit(self, node: dict[str, float]) -> int:
        by_cpus = int(node.get("CPU", 0) / self.cpus + 1e-6)
        if not self.gpus:
            return by_cpus
        cards = node.get("GPU", 0)  # a share cannot span two cards
        by_gpus = cards * int(1 / self.gpus + 1e-6) if self.gpus < 1 else cards // self.gpus
        return min(by_cpus, int(by_gpus))


class Pool:
    """The nodes as they now are, and how a study's runs are laid over them."""

    def __init__(self, options: Options, parallel: int | None, nodes: Nodes) -> None:
        self._options, self.cards = options, Cards()
        self.share = share_out(options, nodes, parallel)
        self.update(nodes)

    def update(self, nodes: Nodes) -> None:
        """New cards are used. Lost ones are waited for, since packing the rest could fill them."""
        with suppress(InputError):
            share = share_out(self._options, nodes, self.share.limit)
            if share.gpus and share.gpus >= self.share.gpus:
                self.share = share
        self.fit, self.slots = self.share.fit(nodes), self.share.slots(nodes)
        self.card_count = int(_count_cards(nodes) // max(self.share.gpus, 1))

    def is_crowded(self, card: Card, busy: Counter[Card]) -> bool:
        """Whether it has its part of the runs. Ray would fill one card before the next."""
        if self._options.gpus_per_run is not None:
            return False
        each, extra = divmod(self.slots, max(self.card_count - len(self.cards.resting), 1))
        return busy[card] >= each + (sum(runs > each for runs in busy.values()) < extra)


def allowed_cores() -> int:
    """By affinity and control groups, and by SLURM's allocation where that does not pin a job."""
    import joblib

    cores: int = joblib.cpu_count()
    return min(cores, int(os.environ.get("SLURM_CPUS_ON_NODE") or cores))


def _count_cards(nodes: Nodes) -> float:
    cuda = (node for node in nodes if not any(re.fullmatch(_APPLE, name) for name in node))
    return sum(node.get("GPU", 0) for node in cuda)


def share_out(options: Options, nodes: Nodes, parallel: int | None) -> Share:
    """By default one run to a GPU or, with none, to a core; `parallel` spreads or packs them."""
    if not any(node.get("CPU") for node in nodes):
        raise ClusterAway("no worker has joined the Ray cluster yet")
    cards = _count_cards(nodes)
    gpus = options.gpus_per_run
    if gpus is None:
        gpus = math.floor(100 / math.ceil((parallel or 1) / cards)) / 100 if cards else 0
    cpus = options.cpus_per_run
    if cpus is None:
        usable = [node for node in nodes if node.get("CPU") and node.get("GPU", 0) >= gpus]
        if gpus:
            cpus = min((node["CPU"] * gpus / node["GPU"] for node in usable), default=1)
        elif parallel and usable:
            cpus = min(node["CPU"] for node in usable) / math.ceil(parallel / len(usable))
        else:
            cpus = 1
        cpus = math.floor(cpus) or max(math.floor(cpus * 100) / 100, 0.01)
    share = Share(cpus, gpus, parallel)
    if not share.slots(nodes):
        have = "; ".join(f"{n.get('CPU', 0):g} CPUs, {n.get('GPU', 0):g} GPUs" for n in nodes)
        raise InputError(
            f"no node can give a run cpus_per_run: {cpus:g} and gpus_per_run: {gpus:g}. "
            f"The nodes have: {have}."
        )
    return share
