"""A Ray cluster of several nodes on loopback, run by a process of its own."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil


def is_actor(process):
    with suppress(psutil.Error):
        return re.match("ray::.*(Worker|Inner|Trainable)", " ".join(process.cmdline()))
    return False


class RayCluster:
    """`env` is what a driver needs to join. Nodes are added and removed by number."""

    def __init__(self, extra_env):
        self.folder = Path(tempfile.mkdtemp(prefix="rc", dir="/tmp"))
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = {
            "RAY_TMPDIR": str(self.folder),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        self.process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=os.environ | self.env | extra_env | {"HOME": str(self.folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.folder,
            text=True,
        )
        self.address = self.add(num_cpus=0, include_dashboard=False)

    def add(self, **resources):
        return self._ask(resources)

    def remove(self, number):
        self._ask(number)

    def _ask(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return next(line for line in self.process.stdout if line.startswith("at ")).split()[1]

    def close(self):
        self.process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


if __name__ == "__main__":
    from ray.cluster_utils import Cluster

    cluster, nodes = Cluster(), []
    for request in map(json.loads, sys.stdin):
        if isinstance(request, dict):
            nodes.append(cluster.add_node(object_store_memory=80 * 2**20, wait=False, **request))
        else:
            cluster.remove_node(nodes.pop(request), allow_graceful=False)
        print("at", cluster.address, flush=True)
    cluster.shutdown()
