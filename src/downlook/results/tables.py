"""The CSV tables. Each row is one of the records, and the columns are its fields."""

import csv
import dataclasses
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from downlook.geometry.boxes import to_picture
from downlook.geometry.camera import Camera
from downlook.geometry.floor import floor_positions_m
from downlook.records import Event, HeatPeak, Position, Score, Trail

Row = TypeVar("Row", Position, Score, Event, HeatPeak)
TABLE_NAMES = {Position: "tracks.csv", Score: "scores.csv", Event: "events.csv", HeatPeak: "heat.csv"}

# A spreadsheet runs a cell that starts with one of the first four. An apostrophe in front keeps it text.
_NEEDS_APOSTROPHE = ("=", "+", "-", "@", "'")
_PARSERS: dict[Any, Any] = {
    int: int,
    float: float,
    float | None: lambda cell: float(cell) if cell else None,
    str: lambda cell: cell.removeprefix("'"),
}


class TableWriter(Generic[Row]):
    def __init__(self, writer: Any, kind: type[Row]) -> None:
        self._writer, self._columns = writer, [field.name for field in dataclasses.fields(kind)]
        writer.writerow(self._columns)

    def write(self, rows: Iterable[Row]) -> None:
        self._writer.writerows([as_cell(getattr(row, column)) for column in self._columns] for row in rows)


def as_cell(value: object) -> object:
    """Text stays text in a spreadsheet."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_NEEDS_APOSTROPHE) else value


@contextmanager
def open_table(folder: Path, kind: type[Row]) -> Iterator[TableWriter[Row]]:
    with (folder / TABLE_NAMES[kind]).open("w", newline="", encoding="utf-8") as file:
        yield TableWriter(csv.writer(file, lineterminator="\n"), kind)


def read_table(folder: Path, kind: type[Row]) -> Iterator[Row]:
    parsers = {field.name: _PARSERS[field.type] for field in dataclasses.fields(kind)}
    with (folder / TABLE_NAMES[kind]).open(newline="", encoding="utf-8-sig") as file:
        for cells in csv.DictReader(file):
            yield kind(**{name: parse(cells[name]) for name, parse in parsers.items()})


def join_identities(folder: Path, identities: Mapping[int, int]) -> None:
    """Rows are written before it is known who their person is."""
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        (folder / TABLE_NAMES[Position]).rename(Path(aside, TABLE_NAMES[Position]))
        with open_table(folder, Position) as table:
            table.write(
                dataclasses.replace(row, identity=identities[row.person]) for row in read_table(Path(aside), Position)
            )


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
