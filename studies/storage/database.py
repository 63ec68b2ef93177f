"""Opening SQLite or PostgreSQL, bringing its schema up to date, and riding out a restart."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from ...trainers.errors import InputError, StoreError
from . import schema, secrets

if TYPE_CHECKING:
    from optuna.storages import RDBStorage

OUTAGE_SECONDS = 300
_SCHEMA_LOCK = 0x62616E64
Unreachable = sa.exc.OperationalError  # what a read raises during an outage

P = ParamSpec("P")
T = TypeVar("T")


class Database:
    """`location` is a path or a SQLAlchemy URL; by default BANDSWEEP_DB, then `bandsweep.db`."""

    def __init__(self, location: str | os.PathLike[str] | None, *, create: bool = False) -> None:
        self.url = parse_location(location)
        self.file = Path(self.url.database or "") if self.url.drivername == "sqlite" else None
        if self.file and not create and not self.file.exists():
            raise MissingDatabase(f"there is no database at {self.file}; name one with --db")
        waits = {"timeout": 60} if self.file else {"connect_timeout": 10}
        self._options: dict[str, Any] = {"connect_args": waits, "pool_pre_ping": not self.file}
        self.engine = sa.create_engine(self.url, **self._options)
        try:
            if self.file and not create and not _is_writable(self.file) and not self._is_current():
                self._read_a_copy(self.file)
            else:
                self._check_schema(create)
        except (sa.exc.DBAPIError, OSError) as error:
            raise InputError(f"cannot open the database {self}: {self.cause(error)}") from None

    def __str__(self) -> str:
        return str(self.file or self.url.difference_update_query(["password", "sslpassword"]))

    def optuna_storage(self, *, create: bool = False) -> "RDBStorage":
        from optuna.storages import RDBStorage

        url = self.url.render_as_string(hide_password=False)
        # Optuna fills in the URL as a format string.
        url = url.replace("{", "{{").replace("}", "}}")
        return RDBStorage(url, dict(self._options), skip_table_creation=not create)

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """A connection whose reads all see the same moment."""
        with self.engine.connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    def redacted(self, text: str) -> str:
        return secrets.redacted(text, self.url.render_as_string(hide_password=False))

    def cause(self, error: BaseException) -> str:
        text = " ".join(str(getattr(error, "orig", error)).split())
        if "disk is full" in text or "No space left" in text:
            return "its disk is full, so free some space"
        if self.file and self.file.parent.is_dir() and not _is_writable(self.file):
            return "it or its folder is read-only, so copy it or choose another place with --db"
        if "database is locked" in text:
            return "another program, such as an older bandsweep, keeps it locked, so end that"
        return text

    def _is_current(self) -> bool:
        try:
            return self._version() == schema.VERSION
        except sa.exc.OperationalError:  # a journal that cannot be played back in this folder
            return False

    def _read_a_copy(self, file: Path) -> None:
        """A file that cannot be written cannot be migrated either."""
        self._scratch = tempfile.TemporaryDirectory()
        copy = Path(self._scratch.name) / "copy.db"
        for suffix in ("", "-wal", "-journal"):
            if Path(f"{file}{suffix}").exists():
                shutil.copyfile(f"{file}{suffix}", f"{copy}{suffix}")
        self.url = parse_location(copy)
        self.engine = sa.create_engine(self.url, **self._options)
        self._check_schema(create=False)
        self.engine.dispose()
        sa.event.listen(self.engine, "connect", lambda c, _: c.execute("PRAGMA query_only=ON"))

    def _check_schema(self, create: bool) -> None:
        version = self._version()
        if version is None and not create:
            raise MissingDatabase(f"the database {self} holds no studies")
        if version is not None and version > schema.VERSION:
            raise InputError(
                f"the database {self} is from a newer bandsweep (schema {version}; this one "
                f"knows up to {schema.VERSION}). Upgrade bandsweep to open it."
            )
        if version != schema.VERSION:
            self._upgrade()

    def _version(self) -> str | None:
        with self.engine.connect() as connection:
            if not sa.inspect(connection).has_table(schema.VERSION_TABLE):
                return None
            query = sa.text(f"SELECT version_num FROM {schema.VERSION_TABLE}")
            version: str | None = connection.scalar(query)
            return version

    def _upgrade(self) -> None:
        from alembic import command, config

        with self._alone() as connection:
            self.optuna_storage(create=True).engine.dispose()
            if self.file:  # the sqlite3 module would commit each CREATE on its own
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", f"{__package__}:migrations")
            command.upgrade(settings, "head")

    @contextmanager
    def _alone(self) -> Iterator[sa.Connection]:
        """Two first opens at once would collide on creating the tables."""
        from filelock import FileLock

        if self.file:
            with FileLock(lock := f"{self.url.database}.lock"), self.engine.begin() as connection:
                # A write-ahead log keeps commits outside the file, and needs shared memory.
                connection.exec_driver_sql("PRAGMA journal_mode=DELETE")
                yield connection
            Path(lock).unlink(missing_ok=True)  # whoever comes now finds nothing left to do
        else:
            with self.engine.begin() as connection:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
                yield connection


class MissingDatabase(InputError):
    """Nothing has been stored there yet."""


def _is_writable(file: Path) -> bool:
    return all(os.access(path, os.W_OK) for path in (file, file.parent) if path.exists())


def parse_location(location: str | os.PathLike[str] | None) -> sa.URL:
    text = os.fspath(location or os.environ.get("BANDSWEEP_DB") or "bandsweep.db")
    try:
        url = sa.make_url(text) if "://" in text else sa.URL.create("sqlite", database=text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # The text is not shown, as it may hold a password.
    if url is None or "@" in (url.host or ""):
        raise InputError("the database URL is malformed; in a password, write @ as %40")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("the database must be a file path or a postgresql:// URL")
    return sa.URL.create("sqlite", database=str(Path(url.database or "").expanduser().resolve()))


def transaction(
    work: Callable[Concatenate[sa.Connection, P], T],
) -> Callable[Concatenate[Database, P], T]:
    """Run `work` in one transaction, again after an outage or a lock. It must be safe to repeat."""

    @wraps(work)
    def attempt(db: Database, /, *args: P.args, **kwargs: P.kwargs) -> T:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                with db.engine.begin() as connection:
                    return work(connection, *args, **kwargs)
            except sa.exc.OperationalError as error:
                is_full = getattr(error.orig, "sqlstate", None) == "53100"
                may_pass = "database is locked" in str(error.orig) if db.file else not is_full
                if not may_pass or time.monotonic() > deadline:
                    advice = "Nothing stored is lost; the same command resumes."
                    message = f"the database {db} failed: {db.cause(error)}. {advice}"
                    raise StoreError(message) from None
                time.sleep(0.5)

    return attempt


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    """Few enough at a time for one `IN (...)`."""
    rest = iter(items)
    while batch := list(islice(rest, 500)):
        yield batch


def upsert(connection: sa.Connection, table: sa.Table, *changed: str, where: Any = None) -> Any:
    """An INSERT that updates the `changed` columns, if any, of a row whose key is taken."""
    add = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
    if not changed:
        return add.on_conflict_do_nothing()
    changes = {name: add.excluded[name] for name in changed}
    return add.on_conflict_do_update(index_elements=table.primary_key, set_=changes, where=where)
