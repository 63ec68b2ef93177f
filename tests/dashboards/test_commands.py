import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from click.testing import CliRunner
from simulate import simulate

from bandsweep.cli.main import main
from bandsweep.dashboards.writers.render import render


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    db = tmp_path_factory.mktemp("done") / "runs.db"
    text = "name: done\narms: {a: {}, b: {method: swd1d}}\n"
    return db, simulate(text, db, lambda settings, seed, split: [seed * len(settings)])


def call(db, *arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--db", str(db)])


def test_the_format_follows_the_suffix_unless_given(done, tmp_path):
    db, record = done
    assert call(db, "table", "done", "results").stdout == render([record], "results", "text")
    file = tmp_path / "new" / "table.tex"
    result = call(db, "table", "done", "results", "-o", file, "--caption", "Mine")
    assert (result.exit_code, result.output) == (0, "")
    assert r"\caption{Mine}" in file.read_text()
    call(db, "table", "done", "results", "-o", file, "--format", "csv")
    assert file.read_text() == render([record], "results", "csv")


def test_a_partial_csv_is_clean_but_exits_1(stored):
    result = call(stored[0], "table", stored[1].name, "results", "--format", "csv")
    assert result.exit_code == 1
    assert result.stdout == render([stored[1]], "results", "csv")
    assert result.stderr == "PARTIAL: in demo / é, 2 runs failed.\n"


def test_bad_input_exits_2_and_loses_nothing(done, tmp_path):
    db = done[0]
    (file := tmp_path / "kept.txt").write_text("kept")
    for arguments, message in (
        (["table", "typo", "results", "-o", file], "its studies: done"),
        (["table", "done", "hyperparameters", "-o", file], "has a search"),
        (["table", "done", "result"], "hyperparameters"),
        (["table", "done", "results", "-o", db, "--format", "csv"], "is the database"),
        (["table", "done", "results", "-o", file / "t.tex"], "cannot write"),
        (["report", "done", "-o", file / "out"], "cannot write"),
    ):
        result = call(db, *arguments)
        assert result.exit_code == 2 and message in result.stderr
    assert file.read_text() == "kept"
    assert call(tmp_path / "typo.db", "dashboard").exit_code == 2
    assert not (tmp_path / "typo.db").exists()


def test_report_prints_its_page(done, tmp_path):
    result = call(done[0], "report", "done", "-o", tmp_path)
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path / 'index.html'}\n")
    assert (tmp_path / "results.tex").exists() and not (tmp_path / "bands.tex").exists()


def test_printing_a_table_loads_nothing_heavy(stored):
    arguments = ["table", stored[1].name, "results", "--db", str(stored[0])]
    command = [sys.executable, "-X", "importtime", "-m", "bandsweep.cli", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "R18 (baseline)" in result.stdout and "pandas" in loaded
    assert not loaded & {"torch", "ray", "optuna", "matplotlib", "scipy.stats"}


def test_the_dashboard_command_serves_until_it_is_stopped(done):
    command = [sys.executable, "-m", "bandsweep.cli", "dashboard", "--port", "0", "--db", done[0]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            (url,) = [w for w in process.stderr.readline().split() if w.startswith("http://127.")]
            assert b"10 of 10 runs" in build_opener(ProxyHandler({})).open(url).read()
        finally:
            process.terminate()
        assert process.wait() == 130
        assert "Traceback" not in process.stderr.read()


@pytest.mark.slow
def test_plain_optuna_dashboard_opens_the_database(done):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("optuna-dashboard")
    with subprocess.Popen([program, f"sqlite:///{done[0]}", "--port", str(port)]) as process:
        try:
            while process.poll() is None:
                try:
                    answer = build_opener(ProxyHandler({})).open(
                        f"http://127.0.0.1:{port}/api/studies"
                    )
                    break
                except OSError:
                    time.sleep(0.2)
            assert b"done / b (test)" in answer.read()
        finally:
            process.terminate()
