"""Real Ray with several nodes and declared GPUs, and real PostgreSQL."""

import base64
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

import pandas as pd
import pytest
from lab import wait_until
from postgres import PASSWORD, Postgres, find_binaries, free_port
from raycluster import is_actor
from ruamel.yaml import YAML

import bandsweep
from bandsweep.studies.storage import queries
from bandsweep.studies.storage.database import Database


def workers(lab):
    """Those that ever trained, and still live."""
    return {line["host"] for line in lab.log()} & {process.pid for process in lab.processes()}


def state(url, name):
    return queries.load(Database(url), name).state


@pytest.mark.parametrize(
    ("runs", "faults"), [(36, 6), pytest.param(200, 30, marks=pytest.mark.slow)]
)
def test_faults_lose_nothing(lab, cluster, absent, request, runs, faults):
    if not find_binaries():
        absent("PostgreSQL")
    postgres = Postgres()
    request.addfinalizer(postgres.close)
    url = lab.env["BANDSWEEP_DB"] = postgres.new_database()
    for _ in range(2):
        cluster.add(num_cpus=1, num_gpus=1)
    space = f"{{x: {{low: 1, high: {runs - 10}}}}}"
    study = lab.write(
        f"sampler: grid\nbase: {{sleep: 0.15}}\narms: {{a: {{}}, b: {{search: {space}}}}}"
    )
    command = ("run", study, "--ray", cluster.address)
    kinds = ["driver", "worker", "pid", "host", "node", "database"] * (faults // 6)
    random.Random(7).shuffle(kinds)
    driver, finished = lab.start(*command), {}
    for number, kind in enumerate(kinds, 1):
        due = max(len(lab.log()) + 1, number * runs // (faults + 2))
        wait_until(lambda: len(lab.log()) >= due)  # noqa: B023
        assert driver.poll() is None
        if kind == "driver":
            driver.kill()
            driver.wait()
            driver = lab.start(*command)
        elif kind == "worker":
            wait_until(lambda: [p for p in lab.processes() if is_actor(p)])[0].kill()
        elif kind in ("pid", "host"):  # the run, or its fork server
            with suppress(ProcessLookupError):
                os.kill(lab.log()[-1][kind], signal.SIGKILL)
        elif kind == "node":
            cluster.remove(1)
            cluster.add(num_cpus=1, num_gpus=1)
        else:
            postgres.stop()
            time.sleep(1)
            postgres.start()
        for row in queries.load(Database(url), "study").rows:
            finished = {run.id: run for run in row.runs if run.state == "done"} | finished
    output = lab.finish(driver)
    wait_until(lambda: not workers(lab), 30)
    db = Database(url)
    stored = [run for row in queries.load(db, "study").rows for run in row.runs]
    assert [run.state for run in stored] == ["done"] * runs
    assert all(run == finished.get(run.id, run) for run in stored)
    assert [len(curve) for curve in queries.curves(db, [r.id for r in stored]).values()] == [
        2
    ] * runs
    assert {line["gpus"] for line in lab.log()} == {"0"}
    trials = [
        db.optuna_storage().get_all_trials(s._study_id)
        for s in db.optuna_storage().get_all_studies()
    ]
    assert [t.state.name for each in trials for t in each] == ["COMPLETE"] * (runs - 5)

    lab.run(*command, "--db", "calm.db", "--set", "sleep=0")
    calm = bandsweep.table("study", db=lab.folder / "calm.db")
    pd.testing.assert_frame_equal(bandsweep.table("study", db=url), calm)
    files = [path for path in cluster.folder.rglob("*") if path.is_file()]
    texts = [path.read_bytes() for path in files] + [(output.out + output.err).encode()]
    for secret in (PASSWORD, cluster.env["RAY_AUTH_TOKEN"]):
        assert not any(secret.encode() in text for text in texts)


def test_resources_are_checked_and_nodes_that_join_are_used(lab, cluster):
    cluster.add(num_cpus=2)
    study = lab.write("seeds: 500\ncpus_per_run: 2\nbase: {sleep: 0.2}\narms: {a: {}}")
    command = ("run", study, "--ray", cluster.address)
    assert "no node can give" in lab.run(*command, "--set", "gpus_per_run=1", code=2).err
    driver = lab.start(*command)
    wait_until(lab.log)
    (lab.folder / "quick.py").unlink()  # the new node gets the code from the driver
    cluster.add(num_cpus=2)
    wait_until(lambda: len({line["host"] for line in lab.log()}) == 2)
    assert {line["threads"] for line in lab.log()} == {"2"}
    lab.run("stop", "study")
    assert "paused" in lab.finish(driver, 1).err


def test_a_cluster_that_is_not_there_is_a_clear_error(lab):
    address = f"127.0.0.1:{free_port()}"
    assert "cannot join" in lab.run("run", lab.write("arms: {a: {}}"), "--ray", address, code=2).err


@pytest.fixture
def services(request):
    return YAML(typ="safe").load(request.config.rootpath / "docker-compose.yml")["services"]


@pytest.mark.slow
def test_the_compose_commands_serve_a_queue_across_a_restart(lab, cluster, postgres, services):
    cluster.add(num_cpus=2)
    url, port = postgres.new_database(), free_port()
    lab.env |= {"BANDSWEEP_DB": url.replace(f":{PASSWORD}", ""), "PGPASSWORD": PASSWORD}
    lab.env["BANDSWEEP_DASHBOARD_PASSWORD"] = "open-sesame"

    def start(script):
        line = next(line for line in script.split("\n") if line.startswith("bandsweep "))
        line = line.replace("ray-head:6379", cluster.address).replace("8080", str(port))
        return lab.start(*shlex.split(line.replace("0.0.0.0", "127.0.0.1").rstrip(" &"))[1:])

    dashboard, serve = (
        start(services["dashboard"]["command"]),
        start(services["serve"]["command"][-1]),
    )
    lab.run("submit", lab.write("seeds: 20\nbase: {sleep: 0.2}\narms: {a: {}}", "first"))
    (lab.folder / "broken.py").write_text("raise RuntimeError('no')")
    lab.run("submit", "first.yaml", "--set", "name=broken", "--set", "trainer=broken:train")
    lab.run("submit", lab.write("arms: {a: {x: 1}}", "second"))
    wait_until(lambda: len(lab.log("end")) >= 3)
    serve.kill()
    wait_until(lambda: state(url, "first") == "interrupted")
    serve = start(services["serve"]["command"][-1])
    wait_until(lambda: state(url, "second") == "done")
    assert [state(url, name) for name in ("first", "broken")] == ["done", "incomplete"]
    assert "cannot load broken:train" in lab.run("status").out

    key = base64.b64encode(b"any:open-sesame").decode()
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/api/studies", headers={"Authorization": f"Basic {key}"}
    )
    assert len(json.load(urllib.request.urlopen(request))["study_summaries"]) == 2
    health_check = services["dashboard"]["healthcheck"]["test"][-1].replace("8080", str(port))
    subprocess.run([sys.executable, "-c", health_check], check=True)
    for process in (serve, dashboard):
        process.terminate()
        process.wait(60)
        said = "".join(file.read_text() for file in process.files)
        assert not any(secret in said for secret in (PASSWORD, "open-sesame", "Traceback"))


def test_the_compose_file_is_valid_and_closed(absent, request, tmp_path):
    compose = shutil.which("docker-compose") or absent("docker-compose")
    for name in ("docker-compose.yml", "Makefile"):
        shutil.copy(request.config.rootpath / name, tmp_path)
    command = [compose, "--profile", "gpu", "config", "--format", "json"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode  # no password yet
    subprocess.run(["make", "--silent", ".env"], cwd=tmp_path, check=True)
    services = json.loads(subprocess.check_output(command, cwd=tmp_path))["services"]
    ports = [(name, p["host_ip"]) for name, each in services.items() for p in each.get("ports", [])]
    assert ports == [("dashboard", "127.0.0.1")]
    assert all(each["healthcheck"]["test"] and each["restart"] for each in services.values())
    for name in ("ray-head", "worker", "gpu-worker", "serve"):
        assert len(services[name]["environment"]["RAY_AUTH_TOKEN"]) == 48
    assert "PGPASSWORD" not in services["worker"]["environment"]


def test_two_drivers_share_one_worker_and_tell_ray_no_password(lab, cluster, postgres):
    cluster.add(num_cpus=1)
    body = "base: {sleep: 0.3}\narms: {a: {}, b: {x: %d}}"
    where = ("--ray", cluster.address, "--db", postgres.new_database())
    for driver in [lab.start("run", lab.write(body % n, f"s{n}"), *where) for n in (1, 2)]:
        lab.finish(driver)
    assert len(lab.log()) == 15
    script = f"import ray; ray.init({cluster.address!r}); print(ray._private.state.jobs())"
    jobs = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | lab.env, text=True
    )
    assert jobs.count("'Entrypoint': 'bandsweep'") == 2
    assert PASSWORD not in jobs
