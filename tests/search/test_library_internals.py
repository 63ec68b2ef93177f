"""What we rely on in Ray and Optuna beyond their stable interfaces. An upgrade may break these."""

import inspect
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from bandsweep.search.scheduling import cluster

RAY = Path(find_spec("ray").origin).parent


def test_ray_still_knows_each_variable_that_we_set():
    ours = "".join(file.read_text() for file in Path(cluster.__file__).parent.glob("*.py"))
    unknown = set(re.findall(r'"((?:RAY|TUNE)_\w+)"', ours))
    assert len(unknown) > 10
    for file in RAY.rglob("*.py"):
        unknown -= set(re.findall(r"(?:RAY|TUNE)_\w+", file.read_text(errors="ignore")))
    # Ray's C++ reads this one. The test of the allowed cores checks its effect.
    assert unknown <= {"RAY_worker_niceness"}


def test_a_ray_head_with_a_bootstrap_file_does_not_ask_which_cloud_it_is_on(tmp_path, monkeypatch):
    from ray._common.usage import usage_lib

    asked = []
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: asked.append(1))
    monkeypatch.setattr(usage_lib.requests, "get", lambda *_, **__: asked.append(1))
    file = tmp_path / "ray_bootstrap_config.yaml"
    usage_lib.get_cluster_config_to_report(str(file))
    assert asked
    asked.clear()
    file.write_text("{}")
    usage_lib.get_cluster_config_to_report(str(file))
    assert not asked
    head = (RAY / "dashboard/modules/usage_stats/usage_stats_head.py").read_text()
    assert f'"~/{file.name}"' in head


def test_a_private_ray_keeps_to_its_folder_and_never_hears_our_command_line(tmp_path):
    script = (
        "from bandsweep.search.scheduling import cluster\n"
        "with cluster.connected(None) as scratch:\n"
        "    import ray\n"
        "    assert ray.get_runtime_context().get_temp_dir() == str(scratch)\n"
        "    assert ray.nodes()[0]['NodeManagerAddress'] == '127.0.0.1'\n"
        "    (job,) = ray._private.state.jobs()\n"
        "    assert job['Entrypoint'] == 'bandsweep' and 'open-sesame' not in str(job)\n"
    )
    command = [sys.executable, "-P", "-c", script, "open-sesame"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)


def test_optuna_s_schema_is_the_one_that_we_write():
    from optuna.storages import RDBStorage

    assert RDBStorage("sqlite://").get_head_version() == "v3.2.0.a"


def test_tune_still_lets_a_scheduler_stop_a_trial():
    from ray.tune.execution.tune_controller import TuneController

    assert '"stop_trial"' in inspect.getsource(TuneController._wrapped)  # what it lets through
    assert list(inspect.signature(TuneController.stop_trial).parameters) == ["self", "trial"]


def test_an_optimiser_still_imports_what_we_preload():
    script = "import sys, torch; torch.optim.SGD([torch.ones(1)]); sys.modules['torch._dynamo']"
    subprocess.run([sys.executable, "-c", script], check=True)
