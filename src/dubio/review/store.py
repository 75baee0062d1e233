"""The review's database: a log of answers that only ever grows."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from dubio.base.errors import InputError

DATABASE = "review.sqlite"
FORMAT = 1

_APPLICATION_ID = int.from_bytes(b"dubi")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS answers (
    number INTEGER PRIMARY KEY,
    step INTEGER NOT NULL,
    item TEXT NOT NULL,
    sample TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    shares TEXT NOT NULL,
    blind INTEGER NOT NULL,
    answered_at TEXT NOT NULL,
    undone_at TEXT
);
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass(frozen=True)
class Answer:
    """What one reviewer said of one item.

    Attributes
    ----------
    item, sample
        The item's name, and a digest of what it was. An answer counts only where both still agree.
    shares
        For each class named, its share of 1. A skip has none.
    blind
        Whether the given label and the model's opinion were hidden.
    answered_at
        In UTC. The store fills in this and the next two.
    number, step
        Its place in the log, and that of the first answer that was given with it. They are undone together.
    """

    item: str
    sample: str
    reviewer: str
    shares: Mapping[str, float]
    blind: bool = False
    answered_at: str = ""
    number: int = 0
    step: int = 0


class Store:
    """A folder's `review.sqlite`. Every change is on the disk when its method returns."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / DATABASE
        with self._opened("rwc") as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(_SCHEMA)
            owner, version = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if owner != _APPLICATION_ID:
            raise InputError(f"{self.path} is another program's database. Move it away.")
        if version > FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and this dubio reads formats up to {FORMAT}. Upgrade dubio."
            )

    def answers(self) -> list[Answer]:
        """Those that were not undone, oldest first."""
        columns = "item, sample, reviewer, shares, blind, answered_at, number, step"
        with self._opened() as database:
            rows = database.execute(f"SELECT {columns} FROM answers WHERE undone_at IS NULL ORDER BY number").fetchall()
        return [
            Answer(item, sample, reviewer, json.loads(shares), bool(blind), *rest)
            for item, sample, reviewer, shares, blind, *rest in rows
        ]

    def add(self, answers: Sequence[Answer]) -> list[Answer]:
        """Log answers as one step, all or none, and return them with their time and numbers."""
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            (step,) = database.execute("SELECT coalesce(max(number), 0) + 1 FROM answers").fetchone()
            now = _now()
            added = [replace(each, answered_at=now, number=step + at, step=step) for at, each in enumerate(answers)]
            database.executemany(
                "INSERT INTO answers VALUES (:number, :step, :item, :sample, :reviewer, :shares, :blind, :answered_at,"
                " NULL)",
                [vars(each) | {"shares": json.dumps(each.shares)} for each in added],
            )
        return added

    def undo(self, answers: Sequence[Answer]) -> None:
        """Mark answers as taken back. They stay in the log."""
        with self._opened() as database:
            changes = [(_now(), each.number) for each in answers]
            database.executemany("UPDATE answers SET undone_at = ? WHERE number = ?", changes)

    def classes(self) -> list[str]:
        """The answers that were last put on offer, if any were."""
        with self._opened() as database:
            row = database.execute("SELECT value FROM settings WHERE name = 'classes'").fetchone()
        return list(json.loads(row[0])) if row else []

    def offer(self, classes: Sequence[str]) -> None:
        """Remember the answers on offer."""
        with self._opened() as database:
            database.execute("INSERT OR REPLACE INTO settings VALUES ('classes', ?)", [json.dumps(list(classes))])

    @contextmanager
    def _opened(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        # Opened for each change: a connection that was kept would go on writing to a file that has been deleted.
        try:
            # With its slashes quoted too, a network share's name is not taken for a host, which SQLite would refuse.
            address = f"file:{quote(os.fsencode(self.path.resolve()), safe='')}?mode={mode}"
            with closing(sqlite3.connect(address, uri=True)) as database:
                # The rollback journal works on network drives, where a write-ahead log does not.
                database.execute("PRAGMA synchronous = EXTRA")
                with database:
                    yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self.path} cannot be used: {error}. Check that it is there and may be written, and that the disk "
                "has room."
            ) from error


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
