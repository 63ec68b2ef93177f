"""Sharing the nodes' CPUs and GPUs out among runs."""

import math
from dataclasses import dataclass

from ..studies.options import Options
from ..trainers.errors import ClusterAway, InputError


@dataclass(frozen=True)
class Share:
    """What each run gets."""

    cpus: float
    gpus: float
    limit: int | None  # --parallel

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def slots(self, nodes: list[dict[str, float]]) -> int:
        fit = sum(self._fit(node) for node in nodes)
        return min(fit, self.limit or fit)

    def _fit(self, node: dict[str, float]) -> int:
        by_cpus = int(node.get("CPU", 0) / self.cpus + 1e-6)
        if not self.gpus:
            return by_cpus
        cards = node.get("GPU", 0)  # a share cannot span two cards
        by_gpus = cards * int(1 / self.gpus + 1e-6) if self.gpus < 1 else cards // self.gpus
        return min(by_cpus, int(by_gpus))


def share_out(options: Options, nodes: list[dict[str, float]], parallel: int | None) -> Share:
    """By default one run to a GPU or, with none, to a core; `parallel` spreads or packs them."""
    if not any(node.get("CPU") for node in nodes):
        raise ClusterAway("no worker has joined the Ray cluster yet")
    cards = sum(node.get("GPU", 0) for node in nodes)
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
