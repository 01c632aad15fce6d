"""Messages that the broker has not confirmed yet. They wait on disk, so they outlast a restart."""

import sqlite3
import threading
from collections.abc import Iterable
from pathlib import Path

from downlook.errors import DownlookError

FORMAT_VERSION = 1
MOST_MESSAGES = 1_000_000


class Outbox:
    """For any number of threads."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        if self._run("PRAGMA user_version")[0][0] > FORMAT_VERSION:
            raise DownlookError(path, "needs a newer downlook")
        self._run("CREATE TABLE IF NOT EXISTS waiting (number INTEGER PRIMARY KEY AUTOINCREMENT, topic, payload)")
        self._run(f"PRAGMA user_version = {FORMAT_VERSION}")

    def add(self, topic: str, payload: str) -> bool:
        """Whether the oldest message had to make room."""
        [(number,)] = self._run("INSERT INTO waiting (topic, payload) VALUES (?, ?) RETURNING number", topic, payload)
        return bool(self._run("DELETE FROM waiting WHERE number <= ? RETURNING number", number - MOST_MESSAGES))

    def after(self, number: int, count: int) -> list[tuple[int, str, str]]:
        """The number, topic and payload of the next `count`."""
        return self._run("SELECT * FROM waiting WHERE number > ? ORDER BY number LIMIT ?", number, count)

    def remove(self, numbers: Iterable[int]) -> None:
        if listed := tuple(numbers):
            self._run(f"DELETE FROM waiting WHERE number IN ({','.join('?' * len(listed))})", *listed)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, *values: object) -> list:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise DownlookError(self._path, f"cannot be used: {error}") from error
