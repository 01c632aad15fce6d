"""Digests of files, and a way to tell without reading them that they have not changed."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from downlook.results.folders import workspace_in

_MEMO_FILE = ".downlook-digests.json"
_FORMAT_VERSION = 1
_WORTH_KEEPING_BYTES = 100_000


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def content_of(files: Sequence[Path]) -> str:
    """Reads them all. The name of a lone file is no part of its content."""
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append((path.name * (len(files) > 1), hashlib.file_digest(file, "sha256").hexdigest()))
    return digest(digests)


def stamp_of(files: Sequence[Path]) -> str:
    """Changes with any write after this call. The time of change, unlike that of modification, cannot be put back."""
    facts = [file.stat() for file in files]
    # A write within the same tick of the file system's clock would go unseen, so let that tick pass.
    latest_ns = max((own.st_ctime_ns for own in facts), default=0)
    tick_s = 0.02 if latest_ns % 10**9 else 2.0
    if 0 <= (age_s := time.time() - latest_ns / 1e9) < tick_s:
        time.sleep(tick_s - age_s)
    return digest(
        [(f.name, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for f, own in zip(files, facts, strict=True)]
    )


class Contents:
    """Remembers in `out` what it has read, so that a model or a touched input is read once and not at every rerun."""

    def __init__(self, out: Path) -> None:
        self._path, self._is_changed = out / _MEMO_FILE, False
        self._known: dict[str, tuple[str, str]] = {}
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):  # then the files are read again
            stored = json.loads(self._path.read_bytes())
            if stored["format_version"] == _FORMAT_VERSION:
                self._known = {key: (stamp, content) for key, (stamp, content) in stored["files"].items()}

    def of(self, path: Path, files: Sequence[Path]) -> str:
        """`files` are what `path` stands for."""
        key, stamp = digest(os.path.realpath(path)), stamp_of(files)
        if key not in self._known or self._known[key][0] != stamp:
            self._known[key] = stamp, content_of(files)
            self._is_changed |= sum(file.stat().st_size for file in files) > _WORTH_KEEPING_BYTES
        return self._known[key][1]

    def save(self) -> None:
        if self._is_changed:
            with workspace_in(self._path.parent) as workspace:
                text = json.dumps({"format_version": _FORMAT_VERSION, "files": self._known})
                (workspace / _MEMO_FILE).write_text(text)
                (workspace / _MEMO_FILE).replace(self._path)
