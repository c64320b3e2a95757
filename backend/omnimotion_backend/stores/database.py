"""The tables of jobs and of the catalogue, in SQLite or PostgreSQL. Opening a database migrates it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, Integer, LargeBinary, Table, Text

from omnimotion_motion import files
from omnimotion_motion.errors import OmniMotionError, UnavailableError
from omnimotion_motion.settings import Settings

_MIGRATION_LOCK = 0x6F6D6E69
_MIGRATION_SECONDS = 3600
"""A step of a migration may rewrite a large table, or wait for another process that does."""
TABLES = sql.MetaData()
jobs = Table(
    "jobs",
    TABLES,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("key", Text, unique=True),
    Column("digest", Text, nullable=False),
    Column("checkpoint", Text, nullable=False),
    Column("created", Double, nullable=False, index=True),
)
items = Table(
    "items",
    TABLES,
    Column("job", Text, ForeignKey("jobs.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    Column("assets", Text, nullable=False),
    # The data set that it changes. `holding` is set to it while it runs, so no two change one at once.
    Column("dataset", Text),
    Column("holding", Text, unique=True),
    Column("state", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    # Attempts whose worker was never heard of again.
    Column("lost", Integer, nullable=False),
    # When it is queued, the time from which it may be taken. When it runs, the end of its lease. Else when it ended.
    Column("due", Double, nullable=False),
    Column("error", Text),
    Column("result", Text),
    Column("summary", LargeBinary),
    Index("ix_items_waiting", "state", "kind", "due", "number"),
)
assets = Table(
    "assets",
    TABLES,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("job", Text, index=True),
    Column("stored", Double, nullable=False),
)
models = Table(
    "models",
    TABLES,
    Column("name", Text, primary_key=True),
    Column("checkpoint", Text, nullable=False),
    Column("published", Double, nullable=False),
)


@contextmanager
def _reporting_outage() -> Iterator[None]:
    try:
        yield
    except (sql.exc.OperationalError, sql.exc.InterfaceError, sql.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise UnavailableError(f"the database is not available: {cause}") from error


class Database:
    def __init__(self, file: Path | None = None) -> None:
        """The one that the settings name, or a SQLite ``file``."""
        settings = Settings()
        try:
            named = settings.database_url and not file and settings.database_url.get_secret_value()
            url = sql.make_url(named or "sqlite://")
        except (sql.exc.ArgumentError, ValueError) as error:
            raise OmniMotionError("OMNIMOTION_DATABASE_URL: must be as postgresql://USER:PASSWORD@HOST/NAME") from error
        self._sqlite = url.get_backend_name() == "sqlite"
        if self._sqlite and not url.database:
            url = url.set(database=str(file or settings.sqlite_file))
        self._file = Path(url.database or "") if self._sqlite else None
        self.place = str(self._file or f"{url.host}:{url.port or 5432}/{url.database}")
        """Where it is, with no password."""
        options = {"timeout": 60, "isolation_level": None} if self._sqlite else {"connect_timeout": 5}
        url = url if self._sqlite else url.set(drivername="postgresql+psycopg")
        self._engine = sql.create_engine(url, pool_pre_ping=True, max_overflow=15, connect_args=options)
        if self._sqlite:
            # A transaction that reads before it writes could not wait for another writer.
            sql.event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("begin immediate"))
        else:
            from omnimotion_backend.stores import postgres

            sql.event.listen(
                self._engine, "do_connect", lambda _, __, args, options: postgres.Connection.connect(*args, **options)
            )
        self._migrated = False
        self._migrating = threading.Lock()

    def exists(self) -> bool:
        """Whether OmniMotion has ever written to it. Unlike a transaction, asking makes nothing."""
        if self._migrated:
            return True
        if self._file:
            return self._file.exists()
        with _reporting_outage():
            return sql.inspect(self._engine).has_table(jobs.name)

    @property
    def now(self) -> sql.ColumnElement[Any]:
        """Seconds since 1970 by the database's clock, which all machines share."""
        if self._sqlite:
            return (sql.func.julianday("now", type_=Double) - 2440587.5) * 86400
        return sql.cast(sql.extract("epoch", sql.func.now()), Double)

    @contextmanager
    def transaction(self, snapshot: bool = False) -> Iterator[sql.Connection]:
        """With ``snapshot``, all its statements see the tables as they were at the first, as SQLite's always do."""
        steady = snapshot and not self._sqlite
        engine = self._engine.execution_options(isolation_level="REPEATABLE READ") if steady else self._engine
        self.migrate()
        with _reporting_outage(), engine.begin() as connection:
            yield connection

    def migrate(self) -> None:
        """Make the tables, or bring them up to date."""
        with _reporting_outage(), self._migrating:
            if not self._migrated:
                self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        from alembic import command, config, migration, script, util

        if self._file:
            files.make_folder(self._file.parent)
        with self._engine.begin() as connection:
            steps = config.Config(attributes={"connection": connection})
            steps.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            latest = script.ScriptDirectory.from_config(steps).get_current_head()
            if migration.MigrationContext.configure(connection).get_current_revision() != latest:
                if not self._sqlite:
                    patient: Any = connection.connection.driver_connection
                    patient.silence_seconds = _MIGRATION_SECONDS
                    connection.detach()  # No other work is to inherit that patience from the pool.
                    connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                try:
                    command.upgrade(steps, "head")
                except util.CommandError as error:
                    raise OmniMotionError(
                        "the database was written by a newer OmniMotion; upgrade to open it"
                    ) from error
        self._migrated = True
