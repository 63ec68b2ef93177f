import os
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")

CHECKOUT = Path(__file__).resolve().parents[1]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def absent():
    """Skip for want of something; under CI, which installs it all, fail."""

    def report(what):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is absent")

    return report


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("BANDSWEEP_TEST_DATA", CHECKOUT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the sample data sets are absent (BANDSWEEP_TEST_DATA)")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["BANDSWEEP_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["BANDSWEEP_FILES"] = str(tmp_path_factory.mktemp("files"))
    os.environ.pop("BANDSWEEP_DB", None)


@pytest.fixture(scope="session")
def postgres(absent):
    from postgres import Postgres, find_binaries

    if not find_binaries():
        absent("PostgreSQL")
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """A new, empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "results é.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def lab(tmp_path):
    from lab import Lab

    folder = tmp_path / "mon étude"
    folder.mkdir()
    lab = Lab(folder)
    yield lab
    lab.close()


@pytest.fixture
def cluster(lab):
    from raycluster import RayCluster

    cluster = RayCluster(lab.env | {"LAB_LOG": str(lab.folder / "log")})
    lab.env |= cluster.env
    yield cluster
    lab.close()
    cluster.close()


@pytest.fixture
def project(tmp_path):
    """Write a user's files, given by name, and return the study file among them."""

    def write(files, folder="project"):
        for name, text in files.items():
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / folder / "study.yaml"

    return write
