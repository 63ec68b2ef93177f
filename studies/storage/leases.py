"""Which drivers are alive. The claims of a dead one go back to the queue."""

import os
import socket
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import sqlalchemy as sa

from .database import OUTAGE_SECONDS, transaction, upsert
from .schema import drivers, runs, studies

LEASE_SECONDS = 60
_NOW = sa.extract("epoch", sa.func.current_timestamp())  # the database's: machines' clocks differ


def new_driver() -> str:
    return uuid.uuid4().hex


@transaction
def renew(connection: sa.Connection, driver: str) -> None:
    add = upsert(connection, drivers, "seen_at").values(id=driver, seen_at=_NOW)
    add = add.values(pid=os.getpid(), pid_started_at=psutil.Process().create_time())
    connection.execute(add.values(host=socket.gethostname(), machine=machine()))


def dead_drivers(connection: sa.Connection) -> set[str]:
    expired = drivers.c.seen_at < _NOW - LEASE_SECONDS
    if connection.dialect.name == "postgresql":  # nobody could renew while the server was down
        is_settled = sa.extract("epoch", sa.func.pg_postmaster_start_time()) < _NOW - LEASE_SECONDS
        expired &= is_settled | (drivers.c.seen_at < _NOW - LEASE_SECONDS - OUTAGE_SECONDS)
    return {
        driver.id
        for driver in connection.execute(sa.select(drivers, expired.label("expired")))
        if (not _is_running(driver) if driver.machine == machine() else driver.expired)
    }


def _free(connection: sa.Connection, driver: str) -> None:
    its_studies = studies.c.driver == driver
    # A study that is still new never began, because its input was bad. It leaves nothing behind.
    connection.execute(studies.delete().where(its_studies, studies.c.state == "new"))
    state = sa.case((studies.c.state == "running", "interrupted"), else_=studies.c.state)
    connection.execute(studies.update().where(its_studies).values(driver=None, state=state))
    its_runs = runs.update().where(runs.c.driver == driver)
    connection.execute(its_runs.values(driver=None, state="queued"))
    connection.execute(drivers.delete().where(drivers.c.id == driver))


def free_dead(connection: sa.Connection) -> None:
    for driver in dead_drivers(connection):
        _free(connection, driver)


release = transaction(_free)
release_dead = transaction(free_dead)


def _is_running(driver: sa.Row[Any]) -> bool:
    try:
        process = psutil.Process(driver.pid)
        is_same = abs(process.create_time() - driver.pid_started_at) < 2  # pids are reused
        return bool(is_same and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


@cache
def machine() -> str:
    """Equal for two processes only if each can see the other's pid; containers cannot."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
        parts.append(str(Path("/proc/self/ns/pid").readlink()))
    return " ".join(parts)
