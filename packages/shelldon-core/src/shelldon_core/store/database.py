"""Core's one connection, and its transactions."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from shelldon_contracts.errors import OwnerError

from .schema import MIGRATIONS

PAGE_BYTES = 1024
"""Small pages keep a commit to a few KB, which spares an SD card."""
_PLAUSIBLE_FORMATS = range(1000)


class StorageError(OwnerError):
    """Nothing of the transaction was stored."""


class Damaged(Exception):
    """The file is not a whole database."""


class _Rehearsed(Exception):
    pass


def is_the_disks_fault(error: BaseException) -> bool:
    """Python's own complaint of text that is not UTF-8 has no code, and SQLITE_ERROR is for bad SQL."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    return isinstance(error, OSError) or (
        isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR
    )


def storage_error(error: BaseException) -> StorageError:
    reason = error.strerror if isinstance(error, OSError) else error
    return StorageError(f"I cannot write to my disk ({reason}). Free some space, or check the disk.")


class Database:
    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self._on_commit: list[Callable[[], object]] = []
        self._on_rollback: list[Callable[[], object]] = []
        self.on_health: Callable[[str], None] = lambda _: None
        """Told of each write's failure, and told an empty text of each success."""
        with ExitStack() as on_failure:
            try:
                self.connection = sqlite3.connect(path, isolation_level=None)
                on_failure.callback(self.close)
                self._migrate(path, migrations)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if is_the_disks_fault(error):
                    raise StorageError(f"{path}: {storage_error(error)}") from None
                raise Damaged(str(error)[:200]) from None
            on_failure.pop_all()

    def _migrate(self, path: Path, migrations: Sequence[str]) -> None:
        version = self.value("PRAGMA user_version")
        if version not in _PLAUSIBLE_FORMATS or (not version and self.value("SELECT 1 FROM sqlite_master")):
            raise Damaged("its header is garbled")
        if version > len(migrations):
            raise OwnerError(
                f"{path} was written by a newer shelldon (format {version}; this one reads up to "
                f"{len(migrations)}). Upgrade shelldon-core."
            )
        self.connection.executescript(
            f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;"
            "PRAGMA journal_size_limit = 2097152; PRAGMA cache_size = -512; PRAGMA synchronous = FULL"
        )
        for number, step in enumerate(migrations[version:], version + 1):
            try:
                with self.connection:
                    self.connection.executescript(f"BEGIN; {step}; PRAGMA user_version = {number}; COMMIT")
            except sqlite3.OperationalError as error:
                if is_the_disks_fault(error):
                    raise
                raise OwnerError(f"{path} could not be brought to format {number}: {error}.") from None

    def execute(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.execute(sql, *parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self, *, synced: bool = True) -> Iterator[None]:
        """All or nothing; one inside another joins it. Unsynced, it outlives a crash but not a power cut."""
        if self.connection.in_transaction:
            yield
            return
        try:
            self.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            with self.connection:
                self.execute("BEGIN IMMEDIATE")
                yield
        except BaseException as error:
            self._run_hooks(self._on_rollback[::-1])
            if is_the_disks_fault(error):
                self.on_health(str(storage_error(error)))
                raise storage_error(error) from error
            raise
        self.on_health("")
        self._run_hooks(self._on_commit)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Within a transaction, a part that can fail alone."""
        hooks = len(self._on_commit)
        self.execute("SAVEPOINT part")
        try:
            yield
        except OwnerError:
            self.execute("ROLLBACK TO part")
            del self._on_commit[hooks:]
            raise
        self.execute("RELEASE part")

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """A transaction that is always rolled back."""
        with suppress(_Rehearsed), self.transaction():
            yield
            raise _Rehearsed

    def truncate_log(self) -> bool:
        """Leave no old page in the write-ahead log. False if a reader or a full disk is in the way."""
        with suppress(sqlite3.OperationalError):
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        return False

    def after_commit(self, action: Callable[[], object]) -> None:
        """Outside a transaction, that is now."""
        if self.connection.in_transaction:
            self._on_commit.append(action)
        else:
            action()

    def after_rollback(self, action: Callable[[], object]) -> None:
        self._on_rollback.append(action)

    def _run_hooks(self, hooks: list[Callable[[], object]]) -> None:
        self._on_commit, self._on_rollback = [], []
        for hook in hooks:
            hook()

    def close(self) -> None:
        self.connection.close()
