"""Drives the real planner and store with an invented objective: no Ray, and no training."""

from collections import deque
from contextlib import closing
from pathlib import Path

from bandsweep.search import pinning
from bandsweep.search.execution.job import job_for
from bandsweep.search.execution.process import follow, new_host
from bandsweep.search.mirror import Mirror
from bandsweep.search.planning.planner import Planner
from bandsweep.studies.records.run import Report, Timing
from bandsweep.studies.records.stored import Pins, Source
from bandsweep.studies.spec import source
from bandsweep.studies.spec.study import load
from bandsweep.studies.storage import leases, queries, store
from bandsweep.studies.storage.database import Database
from bandsweep.studies.storage.files import files_folder, local
from bandsweep.trainers.plugins.logged import numbers


def study_of(text, folder=".", overrides=()):
    folder = str(Path(folder).absolute())
    return load(Source(text, "study.yaml", folder, list(overrides), folder))


def simulate(
    text,
    db,
    objective,
    *,
    slots=1,
    stop_after=None,
    folder=None,
    mirror=True,
    ttm=1.0,
    handed_out=None,
):
    """`objective(settings, seed, split)` gives each epoch's score or numbers, or raises.

    Returns the study's record. With `stop_after`, it is interrupted once so many runs are over.
    A list `handed_out` gets each run and timing as it is taken.
    """
    db = db if isinstance(db, Database) else Database(db, create=True)
    study = study_of(text, folder or (db.file.parent if db.file else "."))
    driver = leases.new_driver()
    leases.renew(db, driver)
    store.take_study(db, study.name, study.source, driver)
    planner = Planner(pinned(study, db, driver), db)
    planner.start(driver)
    live = deque()
    while not (planner.finished or planner.give_up or planner.trained == stop_after):
        while len(live) < slots and (claimed := planner.next_run(slots)):
            live.append(claimed)
            if handed_out is not None:
                handed_out.append(claimed[0])
        assert live or planner.finished
        if live:
            _play(planner, *live.popleft(), objective, ttm)
    if planner.finished or planner.give_up:
        store.update_study(db, study.name, driver, state=planner.state, error=planner.give_up)
    planner.requeue_live()
    if mirror:
        Mirror(planner).sync()
    leases.release(db, driver)
    return queries.load(db, study.name)


def pinned(study, db, driver):
    """As the driver does it, on a float32 machine."""
    seen = pinning.stored_pins(study, db).seen
    store.update_study(db, study.name, driver, pins={"seen": seen})
    return study.pinned(Pins("float32", seen=seen))


def _play(planner, run, prunable, objective, ttm):
    origin = {"host": "simulated", "device": "simulated", "versions": {}}
    report = Report(state="done", seconds=1.0, provenance=origin)
    try:
        is_timing = isinstance(run, Timing)
        for score in [ttm] if is_timing else objective(run.settings, run.seed, run.split):
            name = "ttm" if is_timing else run.metric
            report.epochs.append(numbers(score if isinstance(score, dict) else {name: score}))
            if report.epochs[-1][name] is None:
                report.state = "diverged"
                break
            if prunable and planner.report(run.id, Report([report.epochs.pop()])):
                return
    except Exception as error:
        report.state, report.error = "failed", f"{type(error).__name__}: {error}"
    planner.report(run.id, report)


def execute(file, db=None, *, stop_when=None, overrides=()):
    """Run a study file with real processes, one at a time and with no Ray.

    Returns its record, and how many runs were trained. `stop_when(news)` interrupts it.
    """
    study = load(source.read(file, overrides)).pinned(Pins("float32"))
    db, driver = (
        Database(db or Path(file).with_name("bandsweep.db"), create=True),
        leases.new_driver(),
    )
    leases.renew(db, driver)
    store.take_study(db, study.name, study.source, driver)
    planner, is_stopped = Planner(pinned(study, db, driver), db), False
    planner.start(driver)
    with closing(new_host(study.options, study.code, 1)) as host:
        while not is_stopped and (claimed := planner.next_run()):
            job = job_for(claimed[0], study.options, local(files_folder(db)), prunable=claimed[1])
            with closing(follow(host, job, study.code)) as reports:
                for news in reports:
                    if news.state == "killed":
                        planner.crashed(claimed[0].id, news)
                    elif planner.report(claimed[0].id, news):
                        break
                    is_stopped = bool(stop_when and stop_when(news))
                    if is_stopped:
                        break
    store.update_study(db, study.name, driver, state=planner.state)
    planner.requeue_live()
    leases.release(db, driver)
    return queries.load(db, study.name), planner.trained
