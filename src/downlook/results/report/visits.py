"""Each person's visit, boiled down from `tracks.csv` to what a map and a timeline need."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from downlook.records import Event, Position

_MOST_POINTS = 40_000


@dataclass
class Visit:
    person: int
    start_s: float
    end_s: float
    path: list[tuple[float, float, float]] = field(default_factory=list)
    """Time, x and y: floor metres, or the feet's pixels where there is no floor."""


def gather_visits(
    rows: Iterable[Position], events: Sequence[Event], on_floor: bool, size_px: tuple[int, int]
) -> tuple[list[Visit], dict[Event, tuple[float, float]]]:
    """The visits, and where in the picture each event's person is as it starts. `events` are in order of time."""
    waiting, points, last_points = defaultdict(list), {}, {}
    for event in reversed(events):
        waiting[event.person].append(event)
    paths = _Paths(on_floor)
    for row in rows:
        paths.add(row)
        own, point = waiting[row.person], (min(max(row.cx, 0), size_px[0]), min(max(row.cy, 0), size_px[1]))
        while own and own[-1].start_s <= row.time_s + 1e-3:
            points[own.pop()] = point
        last_points[row.person] = point
    for person, own in waiting.items():
        # A segment may get the last event of someone who left in the one before.
        paths.visits.setdefault(person, Visit(person, 0, 0))
        points |= dict.fromkeys(own, last_points.get(person, (0, 0)))
    return list(paths.visits.values()), points


class _Paths:
    def __init__(self, on_floor: bool) -> None:
        self.visits: dict[int, Visit] = {}
        self._on_floor, self._step_s, self._points = on_floor, 0.25, 0

    def add(self, row: Position) -> None:
        visit = self.visits.setdefault(row.person, Visit(row.person, row.time_s, row.time_s))
        visit.end_s = row.time_s
        x, y = (row.floor_x, row.floor_y) if self._on_floor else (round(row.cx), round(row.cy + row.height / 2))
        if x is None or y is None:
            return
        if visit.path:
            last_s, *last = visit.path[-1]
            least = 0.2 if self._on_floor else 0.1 * row.height
            if row.time_s - last_s < self._step_s or math.dist(last, (x, y)) < least:
                return
        visit.path.append((round(row.time_s, 1), x, y))
        self._points += 1
        if self._points > _MOST_POINTS + 4 * len(self.visits):  # halve the detail, now and from here on
            for other in self.visits.values():
                other.path[1:-1] = other.path[2:-1:2]
            self._step_s, self._points = 2 * self._step_s, sum(len(other.path) for other in self.visits.values())
