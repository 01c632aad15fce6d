"""`labels.csv`: a row for each tagged clip."""

import math
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath

from downlook.datasets.clips import SPLITS, Clip, tidy_label
from downlook.datasets.sheets import Sheet, read_sheet
from downlook.errors import DownlookError

_COLUMNS = {
    "video": ("videos", "clip", "file", "filename", "file_name", "path", "video_path"),
    "labels": ("label", "tags", "tag", "actions", "action", "class"),
    "split": ("subset", "set"),
    "start_s": ("start", "start_time", "start_sec", "start_seconds"),
    "end_s": ("end", "end_time", "end_sec", "end_seconds"),
    "x": (),
    "y": (),
    "unsure": (),
    "group": ("subject", "source"),
    "guide": (),
    "fps": (),
}
_CHECKED = {"split", "start_s", "end_s", "x", "y", "fps"}  # a label that strayed into these would be noticed


def read_labels_table(path: Path) -> list[Clip]:
    """Whether the videos exist is left to the caller, who may not need all of them."""
    sheet = read_sheet(path, _COLUMNS, required=("video", "labels"))
    listing = cache(_names_by_lower_case)
    clips = []
    for number, cells in sheet.rows:
        origin = f"{path}, row {number}"
        try:
            clips.append(_clip(_by_column(cells, sheet), lambda text: _locate(text, path.parent, listing), origin))
        except ValueError as error:
            raise DownlookError(origin, str(error)) from error
    if not clips:
        raise DownlookError(path, "lists no clips")
    return clips


def _by_column(cells: list[str], sheet: Sheet) -> dict[str, str]:
    if (surplus := len(cells) - len(sheet.columns)) > 0:
        at = sheet.columns.index("labels")
        # Where semicolons separate both columns and labels, the labels may lack their quotes.
        if sheet.separator != ";" or not _CHECKED.union({"video"}).issuperset(sheet.columns[at + 1 :]):
            advice = 'separate labels by semicolons and put them in quotes, as in "waving;running"'
            raise ValueError(f"has {len(cells)} cells under {len(sheet.columns)} columns; {advice}")
        cells = [*cells[:at], ";".join(cells[at : at + surplus + 1]), *cells[at + surplus + 1 :]]
    # An apostrophe in front is what keeps a cell text in a spreadsheet.
    texts = (re.sub(r"^'(?=[=+\-@'])", "", cell) for cell in cells)
    return dict.fromkeys(_COLUMNS, "") | dict(zip(sheet.columns, texts, strict=False))


def _clip(row: dict[str, str], locate: Callable[[str], Path], origin: str) -> Clip:
    if not row["video"]:
        raise ValueError("names no video")
    if row["split"].lower() not in ("", *SPLITS):
        raise ValueError(f"its split is {row['split']!r}, which is none of train, val and test")
    start_s, end_s, x, y, fps = (_number(row, column) for column in ("start_s", "end_s", "x", "y", "fps"))
    if end_s is not None and end_s <= (start_s or 0):
        raise ValueError("end_s is not after start_s")
    if (x is None) != (y is None):
        raise ValueError("has only one of x and y")
    return Clip(
        locate(row["video"]),
        _labels(row["labels"]),
        SPLITS.get(row["split"].lower()),
        start_s or 0.0,
        end_s or math.inf,
        None if x is None or y is None else (x, y),
        _labels(row["unsure"]),
        row["group"].lower(),
        locate(row["guide"]) if row["guide"] else None,
        fps or None,
        origin,
    )


def _labels(cell: str) -> tuple[str, ...]:
    return tuple(sorted({tidy_label(label) for label in re.split(r"[;\n]", cell)} - {""}))


def _number(row: dict[str, str], column: str) -> float | None:
    """With a decimal point or comma. Times may be written as 1:05.5 too."""
    if not (text := row[column]):
        return None
    is_time = column.endswith("_s")
    text = re.sub(r"(?<=\d) ?s$", "", text) if is_time else text
    if not re.fullmatch(
        r"\+?(\d+:){0,2}\d*[.,]?\d+([eE][+-]?\d+)?" if is_time else r"\+?\d*[.,]?\d+([eE][+-]?\d+)?", text
    ):
        raise ValueError(f"{column} is {text!r}, which is not a number from 0 up")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{column} is {text!r}, whose comma may mark decimals or thousands; write it with a point")
    value = sum(float(part) * 60**place for place, part in enumerate(reversed(text.replace(",", ".").split(":"))))
    if not math.isfinite(value):
        raise ValueError(f"{column} is too large")
    return value


def _locate(text: str, base: Path, listing: Callable[[Path], dict[str, list[str]]]) -> Path:
    """As typed if that exists. Otherwise as Windows would read it, with the table's folder for the drive."""
    if os.path.exists(base / text):  # unlike Path.exists, it never raises
        return Path(os.path.normpath(base.resolve() / text))
    typed = PureWindowsPath(text)
    parts = typed.parts[bool(typed.anchor) :]
    # Of a path from another machine, the longest tail that lies beside the table.
    for skipped in range(len(parts) if typed.anchor else 1):
        found = base.resolve()
        for part in parts[skipped:]:
            names = [part] if part == ".." else listing(found).get(part.lower(), [])
            if len(names) > 1 and part not in names:
                raise ValueError(f"{text} could be {names[0]} or {names[1]}")
            found /= names[0] if len(names) == 1 else part
        if os.path.exists(found):
            return Path(os.path.normpath(found))
    return base / text


def _names_by_lower_case(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        names.setdefault(name.lower(), []).append(name)
    return names
