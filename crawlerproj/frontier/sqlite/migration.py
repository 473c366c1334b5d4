"""Bringing a job folder from an older format to the present one."""

import sqlite3

from crawlerproj.frontier.gates import gate_as_values
from crawlerproj.frontier.sqlite.database import FORMAT_VERSION, format_of
from crawlerproj.frontier.sqlite.values import write_values

_FROM_FORMAT_1 = (
    "ALTER TABLE links ADD COLUMN priority INTEGER NOT NULL DEFAULT 0",
    "DROP INDEX waiting",
    "CREATE INDEX waiting ON links (host, priority DESC, depth) WHERE state = 0",
    "CREATE TABLE named_values (name BLOB PRIMARY KEY, value BLOB NOT NULL)",
)


def migrate(db: sqlite3.Connection) -> None:
    """Migrate in one transaction, so that a kill leaves the job as it was.

    No link or visit is rewritten: format 3 only adds fields that they may lack.
    """
    with db:
        db.execute("BEGIN IMMEDIATE")
        if format_of(db) == 1:
            for change in _FROM_FORMAT_1:
                db.execute(change)
            for (state,) in db.execute("""SELECT state FROM hosts WHERE state LIKE '%"gate":%'"""):
                write_values(db, gate_as_values(state))
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
