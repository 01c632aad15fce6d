"""Each person's visit, boiled down from `tracks.csv` to what a map and a timeline need."""

import math
from collections import defaultdict
from collections.abc import Iterable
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


def gather_visits(rows: Iterable[Position], on_floor: bool) -> list[Visit]:
    visits: dict[int, Visit] = {}
    step_s, points = 0.25, 0
    for row in rows:
        visit = visits.setdefault(row.person, Visit(row.person, row.time_s, row.time_s))
        visit.end_s = row.time_s
        x, y = (row.floor_x, row.floor_y) if on_floor else (round(row.cx), round(row.cy + row.height / 2))
        if x is None or y is None:
            continue
        if visit.path:
            last_s, *last = visit.path[-1]
            if row.time_s - last_s < step_s or math.dist(last, (x, y)) < (0.2 if on_floor else 0.1 * row.height):
                continue
        visit.path.append((round(row.time_s, 1), x, y))
        points += 1
        if points > _MOST_POINTS + 4 * len(visits):  # halve the detail, now and from here on
            for other in visits.values():
                other.path[1:-1] = other.path[2:-1:2]
            step_s, points = 2 * step_s, sum(len(other.path) for other in visits.values())
    return list(visits.values())


def starting_points(
    rows: Iterable[Position], events: Iterable[Event], size_px: tuple[int, int]
) -> dict[Event, tuple[float, float]]:
    """Where in the picture each event's person is as it starts."""
    waiting, points, last_points = defaultdict(list), {}, {}
    for event in sorted(events, key=lambda event: -event.start_s):
        waiting[event.person].append(event)
    for row in rows:
        own, point = waiting[row.person], (min(max(row.cx, 0), size_px[0]), min(max(row.cy, 0), size_px[1]))
        while own and own[-1].start_s <= row.time_s + 1e-3:
            points[own.pop()] = point
        last_points[row.person] = point
    return points | {event: last_points[person] for person, own in waiting.items() for event in own}
