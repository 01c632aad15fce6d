"""Puts results in place whole or not at all, and never at the cost of a file that downlook did not write.

A result is built in a hidden draft folder beside its place and then renamed into it. The result that it
replaces is moved into the draft first. Whatever stops a run, `_clear_away` can finish or undo that.
"""

import glob
import itertools
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from downlook.errors import DownlookError

RUN_FILE = "run.json"
_DRAFT_PREFIX = ".downlook-draft-"


@dataclass
class Draft:
    folder: Path
    """Write the result here, `run.json` included."""
    published: Path | None = None
    """Where it went."""


@contextmanager
def draft_result(out: Path, source: Path) -> Iterator[Draft]:
    """On leaving without an error, the draft becomes `out/<stem>`, or `<stem>-2` if that is another's."""
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(out)
        workspace = Path(tempfile.mkdtemp(prefix=_DRAFT_PREFIX, dir=out))
        with FileLock(workspace / "lock"):
            try:
                draft = Draft(workspace / "new")
                draft.folder.mkdir()
                yield draft
                draft.published = _publish(workspace, out, source)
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


def _publish(workspace: Path, out: Path, source: Path) -> Path:
    """Each rename either happens whole or fails, so runs side by side need no lock."""
    while True:
        target = _place_for(source, out)
        if _belongs_to(target, source):
            with suppress(FileNotFoundError):
                target.rename(Path(tempfile.mkdtemp(prefix="old-", dir=workspace), target.name))
        try:
            return (workspace / "new").rename(target)
        except OSError:
            if not os.path.lexists(target):
                raise


def _place_for(source: Path, out: Path) -> Path:
    """The folder that is already this source's, or else the first name that is free."""
    name = source.resolve().name if source.is_dir() else source.stem
    stem = os.fsdecode(os.fsencode(name)[:240]) if name.strip(". ") else "input"
    for folder in (out / stem, *out.glob(f"{glob.escape(stem)}-[0-9]*")):
        if _belongs_to(folder, source):
            return folder
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(out / name for name in names if not os.path.lexists(out / name))


def _run_of(folder: Path) -> tuple[str, list[str]] | None:
    """The source of the result in `folder`, and the files that downlook wrote there."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        run = json.loads((folder / RUN_FILE).read_bytes())
        return run["input"]["path"], list(run["files"])
    return None


def _belongs_to(folder: Path, source: Path) -> bool:
    run = _run_of(folder)
    return run is not None and run[0] == str(source.resolve()) and not folder.is_symlink()


def _clear_abandoned(out: Path) -> None:
    for workspace in out.glob(f"{_DRAFT_PREFIX}*"):
        with suppress(Timeout, OSError):
            # A very young draft may not have taken its lock yet.
            if any(workspace.glob("*/")) or time.time() - workspace.stat().st_mtime > 5:
                with FileLock(workspace / "lock", timeout=0):
                    _clear_away(workspace)


def _clear_away(workspace: Path) -> None:
    """Put back a result that was never replaced, or else carry the user's own files over. Then delete."""
    for old in workspace.glob("old-*/*"):
        target = workspace.parent / old.name
        if not target.exists():
            old.rename(target)
            continue
        _, own_files = _run_of(old) or ("", [])
        for entry in list(old.iterdir()):
            if entry.name not in own_files or entry.is_dir():
                names = itertools.chain([entry.name], (f"{entry.stem}-{n}{entry.suffix}" for n in itertools.count(2)))
                entry.rename(next(target / name for name in names if not os.path.lexists(target / name)))
    shutil.rmtree(workspace, ignore_errors=True)
