"""A camera's folder of segments: who may write there, what a killed run left, and what has expired."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from downlook.errors import DownlookError
from downlook.live.journal import JOURNAL_FILE
from downlook.live.messages import Message
from downlook.live.segment import MESSAGES_FILE, left_underway, recover
from downlook.records import Warn
from downlook.results.folders import RUN_FILE, clear_abandoned, numbered, writing_to

_NAME_FORMAT = "%Y-%m-%dT%H-%M-%SZ"
_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ(-\d+)?")


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    with writing_to(folder):
        if (folder / RUN_FILE).exists():
            raise DownlookError(folder, "holds the result of a recording; choose another --name")
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise DownlookError(folder, "another `watch` writes here; give each camera its own --name") from None
    try:
        yield
    finally:
        lock.release()


def make_segment_folder(folder: Path, start: datetime) -> Path:
    names = numbered(start.astimezone(UTC).strftime(_NAME_FORMAT))
    (place := folder / next(name for name in names if not os.path.lexists(folder / name))).mkdir(parents=True)
    return place


def recover_all(folder: Path, send: Callable[[Message], None], warn: Warn) -> None:
    """Events that were announced and never ended are ended now, at the last moment that was seen of them."""
    clear_abandoned(folder)
    for segment in _segments(folder):
        if not (segment / JOURNAL_FILE).exists():
            continue
        run = _run_of(segment)
        if run and run["live"]["state"] != "open":
            (segment / JOURNAL_FILE).unlink()
        elif run:
            with (segment / MESSAGES_FILE).open("a", encoding="ascii") as log:
                for message in left_underway(run):
                    print(message.to_json(), file=log)
                    send(message)
            try:
                recover(segment, run)
                warn(f"{segment} was left open by a run that was killed, and is whole now")
            except (DownlookError, ValueError, LookupError, TypeError, StopIteration) as error:
                warn(f"{segment} was left open and cannot be finished ({error}); its tables stay as they are")


def last_end(folder: Path) -> datetime | None:
    runs = filter(None, map(_run_of, reversed(_segments(folder))))
    return next((datetime.fromisoformat(run["end"]) for run in runs), None)


def expire(folder: Path, before: datetime, spared: Path | None) -> None:
    """Deletes segments that ended before then. Files that downlook did not write stay, and their folder with them."""
    last_name = before.astimezone(UTC).strftime(_NAME_FORMAT)
    for segment in _segments(folder):
        run = _run_of(segment) if segment.name <= last_name and segment != spared else None
        if run and datetime.fromisoformat(run["end"]) < before:
            # run.json goes last, so that a kill leaves the rest for the next run.
            for name in sorted({*run["files"], JOURNAL_FILE} & {*os.listdir(segment)}, key=RUN_FILE.__eq__):
                (segment / name).unlink()
            with suppress(OSError):
                segment.rmdir()


def _segments(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(folder / e.name for e in entries if _NAME.fullmatch(e.name) and e.is_dir(follow_symlinks=False))


def _run_of(segment: Path) -> dict[str, Any] | None:
    """None unless `watch` wrote it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        run = json.loads((segment / RUN_FILE).read_bytes())
        if run["live"]["state"] and run["files"] and datetime.fromisoformat(run["end"]).tzinfo:
            return run
    return None
