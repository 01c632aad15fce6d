"""Chooses the format, and puts its file in place."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from downlook.errors import DownlookError
from downlook.results.exports.ava import label_map, write_ava
from downlook.results.exports.coco import write_coco
from downlook.results.exports.cvat import write_cvat
from downlook.results.exports.footage import footage_of
from downlook.results.exports.mot import write_mot
from downlook.results.folders import RUN_FILE, draft_file
from downlook.results.result import Result, load_result
from downlook.runtime.cache import cache_root

_WRITERS = {"mot": write_mot, "cvat": write_cvat, "ava": write_ava, "coco": write_coco}


def export(
    result: Result | str | os.PathLike[str], out: str | os.PathLike[str], *, format: str, ground_truth: bool = False
) -> list[Path]:
    """Write a result, or the one in a folder, to the file `out` as `mot`, `cvat`, `ava` or `coco`.

    `ground_truth` chooses the layout of labels rather than that of results, where the format has both.
    Returns the files written: `out`, and for `ava` the label map beside it.
    """
    if (kind := format.strip().lower()) not in _WRITERS:
        raise DownlookError("--format", f"{format!r} is none of mot, cvat, ava and coco")
    if not isinstance(result, Result):
        if not os.path.exists(Path(result, RUN_FILE)):
            raise DownlookError(result, "is not a result of `analyze`; name one input's folder, such as OUT/hall")
        result = load_result(result)
    footage, written = footage_of(result), [Path(out)]
    with ExitStack() as stack:
        file = stack.enter_context(_replacing(written[0]))
        if kind == "ava":
            if written[0].suffix.lower() == ".pbtxt":
                raise DownlookError(out, "is the name of the label map; end the table's in .csv")
            written.append(written[0].with_suffix(".pbtxt"))
            stack.enter_context(_replacing(written[1])).write(label_map(footage))
        try:
            _WRITERS[kind](footage, file, ground_truth)
        except sqlite3.OperationalError as error:
            raise DownlookError(out, f"its rows cannot be sorted: {error}; set TMPDIR to a folder with room") from error
    return written


@contextmanager
def _replacing(target: Path) -> Iterator[TextIO]:
    with draft_file(target, lambda path: os.path.exists(_receipt(path))) as draft:
        with draft.open("w", newline="", encoding="utf-8", errors="replace") as file:
            yield file
        with suppress(OSError):  # without a receipt, the file is only not replaced
            (receipt := _receipt(draft)).parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()


def _receipt(path: Path) -> Path:
    """Most of these formats have no place for a signature, and an export that was corrected by hand must stay.

    So each export leaves an empty file in the cache, named by its digest.
    """
    with path.open("rb") as file:
        return cache_root() / "exports" / hashlib.file_digest(file, "sha256").hexdigest()
