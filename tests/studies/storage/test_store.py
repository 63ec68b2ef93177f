import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from postgres import PASSWORD
from simulate import simulate, study_of

import bandsweep
from bandsweep import InputError, StoreError
from bandsweep.search.planning.planner import Planner
from bandsweep.studies.records.run import Report
from bandsweep.studies.storage import leases, queries, queue, schema, store
from bandsweep.studies.storage.database import Database

STUDY = "name: s\ntrainer: json:loads\narms: {a: {}, b: {search: {x: [1, 2]}}}\nseeds: 2\n"


def objective(settings, seed, split):
    return [0.1, settings.get("x", 0) + seed % 7 / 3]


@pytest.fixture
def db(location):
    return Database(location, create=True)


def begin(db, text=STUDY):
    study, driver = study_of(text), leases.new_driver()
    leases.renew(db, driver)
    store.take_study(db, study.name, study.source, driver)
    planner = Planner(study, db)
    planner.start(driver)
    return planner, driver


def count(db, table):
    with db.snapshot() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(sa.table(table)))


def test_the_migrations_give_the_declared_schema(db):
    def ours(name, kind, parents):
        return kind != "table" or name in schema.metadata.tables

    with db.snapshot() as connection:
        options = {"include_name": ours, "version_table": schema.VERSION_TABLE}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.VERSION


def test_a_newer_database_is_refused(db, location):
    with db.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE bandsweep_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer bandsweep"):
        Database(location)


@pytest.mark.parametrize("dump", sorted(Path(__file__).parents[1].glob("stored/*.sql")), ids=str)
def test_databases_of_released_versions_open_whole(tmp_path, dump):
    with sqlite3.connect(tmp_path / "old.db") as connection:
        connection.executescript(dump.read_text())
    results = bandsweep.table("s", "results", tmp_path / "old.db")
    assert results["mean"].tolist() == pytest.approx([1 / 6, 2 + 1 / 6])
    db = Database(tmp_path / "old.db")
    run = queries.load(db, "s").rows[1].confirm[1]
    assert queries.curves(db, [run.id])[run.id] == [{"accuracy": 0.1}, {"accuracy": 2 + 1 / 3}]
    assert len(db.optuna_storage().get_all_studies()) == 2


def test_first_opens_at_once_all_succeed(location):
    code = (
        "import sys; from bandsweep.studies.storage.database import Database; "
        "Database(sys.argv[1], create=True)"
    )
    processes = [subprocess.Popen([sys.executable, "-P", "-c", code, location]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]


def test_of_many_drivers_one_gets_a_run(db):
    run = begin(db)[0].plans[0].links[0].run
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda driver: store.claim(db, run, driver), "abcdefgh"))
    assert claims.count(None) == 7


def test_a_second_driver_of_a_study_is_told_so(db):
    begin(db)
    with pytest.raises(store.StudyBusy, match="being run by process"):
        begin(db)


@pytest.mark.parametrize(
    ("change", "is_freed"),
    [
        ({"pid_started_at": 1.0}, True),
        ({"seen_at": 1.0}, False),
        ({"machine": "another"}, False),
        ({"machine": "another", "seen_at": 1.0}, True),
    ],
)
def test_claims_end_with_their_driver_here_and_expire_elsewhere(db, change, is_freed):
    planner, driver = begin(db)
    run, _ = planner.next_run()
    with db.engine.begin() as connection:
        connection.execute(schema.drivers.update().values(change))
    assert queries.load(db, "s").state == ("interrupted" if is_freed else "running")
    leases.release_dead(db)
    assert (store.claim(db, run, "other") is not None) == is_freed
    if is_freed:
        with pytest.raises(StoreError, match="lease"):
            store.record(db, run.id, driver, Report([{"accuracy": 1.0}], "done"), 0)


def test_a_write_that_is_repeated_after_an_outage_is_stored_once(db):
    planner, driver = begin(db)
    run, _ = planner.next_run()
    for before, state in ((0, "running"), (0, "running"), (1, "done"), (1, "done")):
        store.record(db, run.id, driver, Report([{"accuracy": before}], state), before)
    assert queries.curves(db, [run.id])[run.id] == [{"accuracy": 0}, {"accuracy": 1}]


def test_two_studies_that_need_a_run_train_it_once(db):
    first, second = begin(db)[0], begin(db, STUDY.replace("name: s", "name: t"))[0]
    trained = []
    while not (first.finished and second.finished):
        claimed = [(planner, planner.next_run()) for planner in (first, second)]
        for planner, (run, _) in ((p, c) for p, c in claimed if c):
            trained.append(run.id)
            planner.report(run.id, Report([{"accuracy": run.settings.get("x", 0)}], "done"))
        first.poll()
        second.poll()
    assert len(trained) == len(set(trained)) == 6
    assert queries.load(db, "s").rows == queries.load(db, "t").rows


def test_text_stays_text(db):
    name = "x'); DROP TABLE bandsweep_runs; -- é %s"

    def fails(settings, seed, split):
        raise ValueError("a\0b")

    study = simulate(STUDY.replace("name: s", f'name: "{name}"'), db, fails)
    assert (study.name, study.rows[0].confirm[0].error) == (name, "ValueError: ab")


def test_delete_keeps_the_runs_that_others_use(db):
    simulate(STUDY, db, objective)
    other = simulate("name: t\ntrainer: json:loads\narms: {z: {}}\nseeds: 2", db, None)
    assert queue.count_runs(db, "s") == (4, 2)
    queue.delete(db, "s")
    assert queries.study_names(db) == ["t"]
    assert queries.load(db, "t") == other
    assert [count(db, t) for t in ("bandsweep_runs", "bandsweep_epochs", "studies")] == [2, 4, 1]


def test_a_running_study_is_neither_deleted_nor_replaced(db):
    study = begin(db)[0].study
    for act in (lambda: queue.delete(db, "s"), lambda: queue.submit(db, "s", study.source)):
        with pytest.raises(store.StudyBusy):
            act()
    assert len(queries.load(db, "s").rows) == 2


def test_the_queue_gives_the_oldest_study_that_is_not_paused(db):
    sources = {name: study_of(STUDY.replace("name: s", f"name: {name}")).source for name in "ba"}
    for name, source in sources.items():
        queue.submit(db, name, source)
    assert queue.next_study(db)[1].text == sources["b"].text
    assert queue.pause(db, "b")
    assert queue.next_study(db)[1].text == sources["a"].text


@pytest.mark.parametrize("meanwhile", ["submit", "pause", "delete"])
def test_serve_does_not_take_what_changed_since_it_looked(db, meanwhile):
    source = study_of(STUDY).source
    queue.submit(db, "s", source)
    name, seen = queue.next_study(db)
    getattr(queue, meanwhile)(db, "s", *[source] * (meanwhile == "submit"))
    with pytest.raises(store.StudyBusy):
        store.take_study(db, name, seen, "serve")


def test_a_study_run_by_hand_leaves_the_queue(db):
    queue.submit(db, "s", study_of(STUDY).source)
    assert simulate(STUDY, db, objective, stop_after=1).state == "interrupted"
    assert queue.next_study(db) is None


def test_a_full_disk_says_what_to_do_and_the_study_resumes(tmp_path):
    db = Database(tmp_path / "r.db", create=True)
    sa.event.listen(db.engine, "checkout", lambda c, *_: c.execute("PRAGMA max_page_count=1"))
    with pytest.raises(StoreError, match=r"free some space.*resumes"):
        simulate(STUDY, db, lambda *_: [1.0] * 2000)
    db = Database(tmp_path / "r.db")
    with db.engine.begin() as connection:  # the driver has since ended
        connection.execute(schema.drivers.update().values(pid_started_at=1.0))
    leases.release_dead(db)
    assert simulate(STUDY, db, objective).state == "done"


def test_errors_do_not_show_the_password(postgres):
    url = postgres.new_database()
    assert PASSWORD not in str(Database(url, create=True))
    bad = [url + "x", url.replace("lab:", "who:"), url.replace(PASSWORD, f"a@{PASSWORD}")]
    for each in [*bad, url.replace("postgresql", "mysql"), url.replace("@127.0.0.1", "")]:
        with pytest.raises(InputError) as raised:
            Database(each)
        assert PASSWORD not in str(raised.value)


def test_reading_makes_no_database_and_spoils_no_file(tmp_path):
    with pytest.raises(InputError, match="no database"):
        Database(tmp_path / "typo.db")
    (tmp_path / "notes.txt").write_text("precious " * 99)
    with pytest.raises(InputError, match="not a database"):
        Database(tmp_path / "notes.txt", create=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_resumed_run_counts_the_seconds_of_every_attempt(db):
    planner, driver = begin(db)
    run, _ = planner.next_run()
    planner.report(run.id, Report([{"accuracy": 1.0}], seconds=30))
    planner.requeue_live()
    leases.release(db, driver)
    study = simulate(STUDY, db, objective)
    assert {r.id: r.seconds for row in study.rows for r in row.runs}[run.id] == 31


def test_the_file_alone_holds_every_commit_and_needs_no_shared_memory(tmp_path):
    db = Database(tmp_path / "r.db", create=True)
    study = simulate(STUDY, db, objective)
    assert [path.name for path in tmp_path.iterdir()] == ["r.db"]  # while it is still open
    (tmp_path / "copy.db").write_bytes(db.file.read_bytes())
    assert queries.load(Database(tmp_path / "copy.db"), "s") == study


@pytest.mark.parametrize("is_old", [False, True])
def test_a_database_in_a_read_only_folder_is_read_and_left_alone(tmp_path, absent, is_old):
    file = tmp_path / "r.db"
    if is_old:
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
            connection.executescript((Path(__file__).parents[1] / "stored/0001.sql").read_text())
    else:
        simulate(STUDY, file, objective)
    before, command = file.read_bytes(), [sys.executable, "-P", "-m", "bandsweep.cli"]
    if os.geteuid() == 0:  # to whom permissions would not apply
        command[:0] = [shutil.which("setpriv") or absent("setpriv"), "--bounding-set=-dac_override"]

    def bandsweep(*arguments):
        return subprocess.run([*command, *arguments, "--db", file], capture_output=True, text=True)

    tmp_path.chmod(0o555)
    try:
        assert "2.167" in bandsweep("table", "s", "results").stdout
        assert "read-only" in bandsweep("delete", "s", "--yes").stderr
    finally:
        tmp_path.chmod(0o755)
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], before)
