"""The package as it is installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

FOLDERS = ("cli/", "dashboards/", "search/", "studies/", "trainers/", "__init__.py")
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def checkout(request, tmp_path_factory):
    copy = tmp_path_factory.mktemp("install") / "band-sweep"
    skipped = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "lab", "bandsweep.db*"
    )
    return shutil.copytree(request.config.rootpath, copy, ignore=skipped)


@pytest.fixture(scope="module")
def wheel(checkout):
    pip = [sys.executable, "-m", "pip", "wheel", *OFFLINE]
    subprocess.run([*pip, "--wheel-dir", checkout.parent, checkout], check=True)
    return next(checkout.parent.glob("*.whl"))


def test_the_wheel_holds_every_module_and_data_file(checkout, wheel):
    files = (
        path.relative_to(checkout).as_posix() for path in checkout.rglob("*") if path.is_file()
    )
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {f"bandsweep/{name}" for name in files if name.startswith(FOLDERS)}


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_runs_the_quickstart_beside_a_user_s_own_modules(checkout, wheel, tmp_path, origin):
    target = wheel
    if origin == "git":
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (
            ["init"],
            ["add", ".", ":!build", ":!*.egg-info"],
            [*who, "commit", "-m", "all"],
        ):
            subprocess.run(["git", *step], cwd=checkout, check=True, capture_output=True)
        target = f"git+{checkout.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    # The dependencies are borrowed. The editable install is not: its .pth file is not read.
    libraries = next(tmp_path.glob("env/lib/*/site-packages"))
    for name in ("setuptools*", "pkg_resources", "_distutils_hack"):
        for stale in libraries.glob(name):
            shutil.rmtree(stale)
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run(
        [tmp_path / "env/bin/pip", "install", *OFFLINE, "--ignore-installed", target], check=True
    )
    (tmp_path / "trainers").mkdir()
    for own in ("trainers/__init__.py", "search.py"):
        (tmp_path / own).write_text("raise RuntimeError('this is the user module')")
    run = [tmp_path / "env/bin/bandsweep", "run", "quickstart", "--set=epochs=1", "--set=seeds=2"]
    assert "1D-SWD" in subprocess.check_output(run, cwd=tmp_path, text=True)
    where = [tmp_path / "env/bin/python", "-c", "import bandsweep; print(bandsweep.__file__)"]
    assert os.fspath(libraries) in subprocess.check_output(where, cwd=tmp_path, text=True)
