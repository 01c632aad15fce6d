"""What the formats need to know of a result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from downlook.records import Position
from downlook.results.result import Result, as_one_line, read_run

Row = TypeVar("Row")


@dataclass(frozen=True)
class Footage:
    result: Result
    size_px: tuple[int, int]
    frames: int
    fps: float | None
    """None for a still."""
    actions: list[str]

    def rows(self, table: Iterator[Row]) -> Iterator[Row]:
        """One of the result's tables, with damage told from a fault in writing."""
        with as_one_line(self.result.folder):
            yield from table


def footage_of(result: Result) -> Footage:
    with as_one_line(result.folder):
        run = read_run(result.folder)
        facts = run["input"]
        # An unreadable picture in a folder keeps its number, but is not counted.
        frames = max(facts["frames"], round(result.duration_s * (facts["fps"] or 0)) * result.source.is_dir())
        return Footage(result, result.camera.lens.size_px, frames, facts["fps"], list(run["settings"]["actions"]))


def envelope(row: Position, within_px: tuple[int, int] | None = None) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of the unturned box round a turned one, cut to a picture's size if that is given."""
    cos, sin = (abs(part(math.radians(row.angle_deg))) for part in (math.cos, math.sin))
    across, down = (row.width * cos + row.height * sin) / 2, (row.width * sin + row.height * cos) / 2
    sides = row.cx - across, row.cy - down, row.cx + across, row.cy + down
    if within_px is None:
        return sides
    left, top, right, bottom = (min(max(side, 0), most) for side, most in zip(sides, within_px * 2, strict=True))
    return left, top, right, bottom
