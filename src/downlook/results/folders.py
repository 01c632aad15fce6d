"""Puts results in place whole or not at all, and never at the cost of a file that downlook did not write.

A result is built in a hidden draft folder beside its place and then renamed into it. The result that it
replaces is moved into the draft first. Whatever stops a run, `_clear_away` can finish or undo that.
"""

import itertools
import json
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from downlook.errors import DownlookError

RUN_FILE = "run.json"
INDEX_FILE = "index.html"
EVENTS_FILE = "events.csv"
"""With `INDEX_FILE`, what a batch writes beside its result folders."""
_DRAFT_PREFIX = ".downlook-draft-"


@dataclass
class Draft:
    folder: Path
    """Write the result here, `run.json` included."""
    published: Path | None = None
    """Where it went."""


class Places:
    """Gives each source its folder in `out`, which is listed only once however many ask."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._taken = {INDEX_FILE, EVENTS_FILE}
        self._numbered: dict[str, list[str]] = defaultdict(list)
        for name in sorted(os.listdir(out)) if out.is_dir() else []:
            if match := re.fullmatch(r"(.*)-[0-9]+", name, re.DOTALL):
                self._numbered[match[1]].append(name)
        self._owners: dict[str, dict[str | None, str]] = {}
        self._untried: dict[str, Iterator[str]] = {}

    def existing(self, source: Path) -> Path | None:
        """The folder that is already this source's."""
        stem = _stem_of(source)
        if stem not in self._owners:
            self._owners[stem] = {_source_of(self._out / name): name for name in [*self._numbered[stem], stem]}
        name = self._owners[stem].get(str(source.resolve()))
        return None if name is None else self._out / name

    def reserve(self, source: Path) -> Path:
        """The first name that is free. Later sources do not get it, even before it has been written."""
        stem = _stem_of(source)
        names = self._untried.setdefault(stem, numbered(stem))
        name = next(name for name in names if name not in self._taken and not os.path.lexists(self._out / name))
        self._taken.add(name)
        return self._out / name


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """`hall`, `hall-2`, `hall-3` and so on."""
    yield stem + suffix
    yield from (f"{stem}-{number}{suffix}" for number in itertools.count(2))


@contextmanager
def draft_result(out: Path, source: Path, place: Path | None = None) -> Iterator[Draft]:
    """On leaving without an error, the draft becomes `out/<stem>`, or `<stem>-2` if that is another's.

    A batch passes the `place` that `Places` gave, and calls `clear_abandoned` itself. Then `out` is not listed.
    """
    if place is None:
        clear_abandoned(out)
    with writing_to(out), workspace_in(out) as workspace:
        draft = Draft(workspace / "new")
        draft.folder.mkdir()
        yield draft
        draft.published = _publish(workspace, source, place)


@contextmanager
def workspace_in(out: Path) -> Iterator[Path]:
    """A hidden folder for work in progress. If this process is killed, `clear_abandoned` removes it."""
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        workspace = Path(tempfile.mkdtemp(prefix=_DRAFT_PREFIX, dir=out))
    with FileLock(workspace / "lock"):
        try:
            yield workspace
        finally:
            _clear_away(workspace)


@contextmanager
def draft_file(target: Path, is_own: Callable[[Path], bool]) -> Iterator[Path]:
    """A path to write to, which then takes `target`'s place. Only downlook's own files are replaced."""
    with writing_to(target):
        if target.is_dir():
            raise DownlookError(target, "is a folder; name the file to write")
        if target.exists() and not (target.is_file() and (not target.stat().st_size or is_own(target))):
            raise DownlookError(target, "exists and was not made by downlook; remove it or choose another name")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".downlook-", dir=target.parent) as workspace:
            yield Path(workspace, target.name)
            Path(workspace, target.name).replace(target)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise DownlookError(error.filename or path, "is a file, where a folder is needed") from error
    except OSError as error:
        raise DownlookError(path, f"cannot be written: {error.strerror or error}") from error


def _publish(workspace: Path, source: Path, target: Path | None) -> Path:
    """Each rename either happens whole or fails, so runs side by side need no lock."""
    while True:
        if target is None:
            places = Places(workspace.parent)
            target = places.existing(source) or places.reserve(source)
        if _source_of(target) == str(source.resolve()):
            with suppress(FileNotFoundError):
                target.rename(Path(tempfile.mkdtemp(prefix="old-", dir=workspace), target.name))
        try:
            return (workspace / "new").rename(target)
        except OSError:
            if not os.path.lexists(target):
                raise
        target = None  # another run was quicker


def _stem_of(source: Path) -> str:
    name = source.resolve().name if source.is_dir() else source.stem
    return os.fsdecode(os.fsencode(name)[:240]) if name.strip(". ") else "input"


def _run_of(folder: Path) -> tuple[str, list[str]] | None:
    """The source of the result in `folder`, and the files that downlook wrote there."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        run = json.loads((folder / RUN_FILE).read_bytes())
        return run["input"]["path"], list(run["files"])
    return None


def _source_of(folder: Path) -> str | None:
    run = _run_of(folder)
    return None if run is None or folder.is_symlink() else str(run[0])


def clear_abandoned(out: Path) -> None:
    """Finish or undo what killed runs left in `out`."""
    with writing_to(out):
        workspaces = list(out.glob(f"{_DRAFT_PREFIX}*"))
    for workspace in workspaces:
        with suppress(Timeout, OSError):
            # A very young draft may not have taken its lock yet.
            if any(workspace.glob("*/")) or time.time() - workspace.stat().st_mtime > 5:
                with FileLock(workspace / "lock", timeout=0):
                    _clear_away(workspace)


def _clear_away(workspace: Path) -> None:
    """Put back a result that was never replaced, or else carry the user's own files over. Then delete."""
    for old in list(workspace.glob("old-*/*")):
        target = workspace.parent / old.name
        if not target.exists():
            old.rename(target)
            continue
        _, own_files = _run_of(old) or ("", [])
        for entry in list(old.iterdir()):
            if entry.name not in own_files or entry.is_dir():
                names = numbered(entry.stem, entry.suffix)
                entry.rename(next(target / name for name in names if not os.path.lexists(target / name)))
        # Half deleted and without its run.json, its files would pass for the user's.
        old.parent.rename(workspace / f"spent-{old.parent.name}")
    shutil.rmtree(workspace, ignore_errors=True)
