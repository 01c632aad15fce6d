"""AVA's CSV, and the label map that goes with it."""

import csv
import math
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TextIO

from downlook.errors import DownlookError
from downlook.records import Event, Score
from downlook.results.exports.footage import Footage, envelope
from downlook.results.tables import as_cell

# With MIN, SQLite takes the other columns from the row that has the least value.
_ROWS = """
SELECT second, x1, y1, x2, y2, action, person, AVG(score)
FROM spans JOIN (SELECT *, MIN(off_s) FROM boxes GROUP BY second, person) USING (second, person)
GROUP BY second, person, action ORDER BY second, person, action
"""


def write_ava(footage: Footage, file: TextIO, ground_truth: bool) -> None:
    """At each whole second: every action with its score, or as ground truth each event with its person."""
    stem = footage.result.source.stem
    video = stem if re.fullmatch(r"[\w-]+", stem) else as_cell(stem)  # AVA's own ids may start with a hyphen
    width, height = footage.size_px
    writer = csv.writer(file, lineterminator="\n")
    with closing(sqlite3.connect("")) as database:  # on disk, and gone when closed
        database.execute("CREATE TABLE boxes (second, person, off_s, x1, y1, x2, y2)")
        database.execute("CREATE TABLE spans (second, person, action, score)")
        boxes = (
            (round(row.time_s), row.person, abs(row.time_s - round(row.time_s)), *envelope(row, footage.size_px))
            for row in footage.rows(footage.result.tracks())
        )
        database.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?)", boxes)
        spans = footage.result.events if ground_truth else footage.rows(footage.result.scores())
        database.executemany("INSERT INTO spans VALUES (?, ?, ?, ?)", _by_second(spans, footage))
        for second, x1, y1, x2, y2, action, person, score in database.execute(_ROWS):
            corners = (f"{side:.4f}" for side in (x1 / width, y1 / height, x2 / width, y2 / height))
            if x1 < x2 and y1 < y2:
                writer.writerow([video, f"{second:04}", *corners, action, person if ground_truth else f"{score:.4g}"])


def _by_second(spans: Iterable[Event | Score], footage: Footage) -> Iterator[tuple[int, int, int, float]]:
    numbers = {action: number for number, action in enumerate(footage.actions, 1)}
    for span in spans:
        if span.action not in numbers:
            raise DownlookError(footage.result.folder, f"its action {span.action!r} is not among those in run.json")
        for second in range(max(math.ceil(span.start_s), 0), math.ceil(span.end_s)):
            yield second, span.person, numbers[span.action], span.score


def label_map(footage: Footage) -> str:
    """Laid out as AVA's own list is, since its scorer reads it line by line."""
    names = (re.sub(r'["\\]', r"\\\g<0>", " ".join(action.splitlines())) for action in footage.actions)
    return "".join(f'label {{\n  name: "{name}"\n  label_id: {number}\n}}\n' for number, name in enumerate(names, 1))
