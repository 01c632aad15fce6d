"""Finds a published data set in the folder that it was unpacked into."""

from collections.abc import Callable, Iterator
from pathlib import Path

from downlook.errors import DownlookError
from downlook.media.inputs import subfolders

_MOST_DEPTH = 2
_MOST_FOLDERS = 20  # more than this are classes or frame folders, not parts of a data set


def find_root(data: Path, is_root: Callable[[Path], bool]) -> Path | None:
    """`data` itself, or the one folder a level or two below it that has the layout."""
    found = list(_roots(data, is_root, _MOST_DEPTH)) if data.is_dir() else []
    if len(found) > 1:
        raise DownlookError(data, f"holds both {found[0].name} and {found[1].name}; name one of them")
    return found[0] if found else None


def _roots(folder: Path, is_root: Callable[[Path], bool], depth: int) -> Iterator[Path]:
    if is_root(folder):
        yield folder
    elif depth and len(inner := subfolders(folder)) <= _MOST_FOLDERS:
        for each in inner:
            yield from _roots(each, is_root, depth - 1)


def child(folder: Path, name: str) -> Path | None:
    """In any letter case."""
    return next((inner for inner in subfolders(folder) if inner.name.lower() == name), None)
