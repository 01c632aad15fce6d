"""The CSV tables. Each row is one of the records, and the columns are its fields."""

import csv
import dataclasses
import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import numpy as np

from downlook.geometry.boxes import to_picture
from downlook.geometry.camera import Camera
from downlook.geometry.floor import floor_positions_m
from downlook.records import Alert, Crossing, Event, HeatPeak, Occupancy, Position, Score, Trail, ZoneVisit, clock_text

Row = TypeVar("Row", Position, Score, Event, HeatPeak, Alert, Crossing, ZoneVisit, Occupancy)
TABLE_NAMES = {
    Position: "tracks.csv",
    Score: "scores.csv",
    Event: "events.csv",
    HeatPeak: "heat.csv",
    Alert: "alerts.csv",
    Crossing: "crossings.csv",
    ZoneVisit: "visits.csv",
    Occupancy: "occupancy.csv",
}
_CLOCK_COLUMNS: dict[type, dict[str, str]] = {
    Alert: {"time": "time_s"},
    Crossing: {"time": "time_s"},
    ZoneVisit: {"start": "start_s", "end": "end_s"},
    Occupancy: {"time": "time_s"},
}
"""Columns after the record's own, each with the field whose wall-clock time it is."""

# A spreadsheet runs a cell that starts with one of the first four. An apostrophe in front keeps it text.
_NEEDS_APOSTROPHE = ("=", "+", "-", "@", "'")
_PARSERS: dict[Any, Any] = {
    int: int,
    int | None: lambda cell: int(cell) if cell else None,
    float: float,
    float | None: lambda cell: float(cell) if cell else None,
    str: lambda cell: cell.removeprefix("'"),
}


class TableWriter(Generic[Row]):
    def __init__(self, file: IO[str], kind: type[Row], start: datetime | None) -> None:
        self._writer, self.flush = csv.writer(file, lineterminator="\n"), file.flush
        self._columns = [field.name for field in dataclasses.fields(kind)]
        self._start = start
        self._clock_columns: dict[str, str] = _CLOCK_COLUMNS.get(kind, {})
        self._writer.writerow([*self._columns, *self._clock_columns])

    def write(self, rows: Iterable[Row]) -> None:
        self._writer.writerows(map(self._cells, rows))

    def _cells(self, row: Row) -> list[object]:
        cells = [as_cell(getattr(row, column)) for column in self._columns]
        return cells + [clock_text(self._start, getattr(row, column)) for column in self._clock_columns.values()]


def as_cell(value: object) -> object:
    """Text stays text in a spreadsheet."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_NEEDS_APOSTROPHE) else value


@contextmanager
def open_table(folder: Path, kind: type[Row], start: datetime | None = None) -> Iterator[TableWriter[Row]]:
    with (folder / TABLE_NAMES[kind]).open("w", newline="", encoding="utf-8") as file:
        yield TableWriter(file, kind, start)


def read_table(folder: Path, kind: type[Row]) -> Iterator[Row]:
    parsers = {field.name: _PARSERS[field.type] for field in dataclasses.fields(kind)}
    with (folder / TABLE_NAMES[kind]).open(newline="", encoding="utf-8-sig") as file:
        for cells in csv.DictReader(file):
            yield kind(**{name: parse(cells[name]) for name, parse in parsers.items()})


def rewrite_table(folder: Path, kind: type[Row], rows: Iterable[Row]) -> Iterator[Row]:
    """Passes `rows` on, which may be read from the table itself. After the last of them they replace it."""
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        with open_table(Path(aside), kind) as table:
            for row in rows:
                table.write([row])
                yield row
        Path(aside, TABLE_NAMES[kind]).replace(folder / TABLE_NAMES[kind])


def positions(trails: Iterable[Trail], camera: Camera, height_m: float | None) -> list[Position]:
    """Trails as rows of `tracks.csv`, by frame and then by person. `height_m` is the lens's, where it is known."""
    rows = []
    for trail in trails:
        shapes = np.round(to_picture(trail.boxes, camera), 1).tolist()
        spots = np.round(floor_positions_m(trail.boxes, height_m), 2).tolist()
        times_s, scores = np.round(trail.times_s, 3).tolist(), np.round(trail.scores, 3).tolist()
        for frame, time_s, shape, score, spot in zip(
            trail.frames.tolist(), times_s, shapes, scores, spots, strict=True
        ):
            cx, cy, width, height, angle_deg = shape
            x, y = (None, None) if math.isnan(spot[0]) else spot
            rows.append(
                Position(frame, time_s, trail.person, cx, cy, width, height, angle_deg, score, x, y, trail.person)
            )
    return sorted(rows, key=lambda row: (row.frame, row.person))
