"""Tables as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from downlook.errors import DownlookError

MOST_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 30


@dataclass(frozen=True)
class Sheet:
    separator: str
    columns: list[str]
    """Under their standard names. Others are lower case."""
    rows: list[tuple[int, list[str]]]
    """Each row's number as a spreadsheet shows it, and its cells."""


def read_sheet(path: Path, names: Mapping[str, Sequence[str]], required: Sequence[str]) -> Sheet:
    """The header is the first line that has the `required` columns. `names` gives other names of columns."""
    lines = io.StringIO(_read_text(path), newline=None).readlines()
    for number, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            columns = _standard_names(_rows(path, [line], separator, number, strict=False), names)
            if set(required) <= set(columns):
                if twice := [name for name in names if columns.count(name) > 1]:
                    raise DownlookError(f"{path}, row {number + 1}", f"two columns are named {twice[0]}")
                rows = _rows(path, lines[number + 1 :], separator, number + 1)
                # Joined files repeat their header.
                return Sheet(separator, columns, [row for row in rows if _standard_names([row], names) != columns])
    raise DownlookError(path, f"no header row with the columns {' and '.join(required)}")


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise DownlookError(path, f"too large for a table; the limit is {MOST_BYTES // 10**6} MB")
        text = from_bytes(path.read_bytes(), threshold=1.0, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    except OSError as error:
        raise DownlookError(path, f"cannot be read: {error.strerror}") from error
    if text is None or str(text).startswith("PK\x03\x04"):
        raise DownlookError(path, "not a text file; save the table as CSV")
    return str(text).replace("\ufeff", "").rstrip("\x1a")


def _rows(
    path: Path, lines: list[str], separator: str, before: int, strict: bool = True
) -> list[tuple[int, list[str]]]:
    rows = []
    for number, line in enumerate(_records(path, lines, separator, before, strict), before + 1):
        cells = [cell.strip() for cell in line]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((number, cells))
    return rows


def _records(path: Path, lines: list[str], separator: str, before: int, strict: bool) -> list[list[str]]:
    records: list[list[str]] = []
    # A space after a closing quote is harmless, but strict reading is what notices a quote that never closes.
    tight = (re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) for line in lines)
    try:
        for record in csv.reader(tight, delimiter=separator, skipinitialspace=True, strict=strict):
            records.append(record)  # one by one, as their count names the row at fault
    except csv.Error as error:
        raise DownlookError(f"{path}, row {before + len(records) + 1}", f"not valid CSV: {error}") from error
    return records


def _standard_names(rows: list[tuple[int, list[str]]], names: Mapping[str, Sequence[str]]) -> list[str]:
    """A column goes by another name only where none has the standard one."""
    found = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for _, cells in rows for cell in cells]
    for name, others in names.items():
        if name not in found and (other := next((other for other in others if other in found), None)):
            found[found.index(other)] = name
    return found
