"""Who is in a zone. It is harder to leave than to enter, so someone on its edge makes one visit."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import shapely

from downlook.records import Array, Occupancy, ZoneVisit

# How far past the edge someone has to be for it to count at once, and after `_HOLD_S` on that side.
_ENTER_M, _LEAVE_M = (0.15, 0.04), (0.6, 0.2)
_HOLD_S = 3.0
_REMEMBERED_S = 30.0  # actions are judged some seconds after the track


@dataclass(frozen=True)
class Steps:
    """A `Trail` on the ground."""

    person: int
    times_s: list[float]
    spots: Array
    metre: Array
    """The length of one at each spot."""
    end_s: float


@dataclass
class Stay:
    person: int
    start_s: float
    end_s: float
    """So far, until the person has left."""
    alerted: dict[str, float] = field(default_factory=dict)
    """By rule, the start of what it last raised an alert for."""


@dataclass
class _Whereabouts:
    time_s: float
    depth_m: float
    end_s: float
    stay: Stay | None = None
    doubt_s: float | None = None
    """Since when they have been on the other side of the edge than `stay` says."""


class ZoneCounter:
    """Without an `area`, the zone is the whole picture."""

    def __init__(self, name: str, area: shapely.Geometry | None) -> None:
        self.name, self._area = name, area
        self._half_width = math.inf
        if area is not None and not area.is_empty:
            shapely.prepare(area)
            self._edge, self._half_width = area.boundary, area.area / area.length
        self._people: dict[int, _Whereabouts] = {}
        self._changes: Counter[float] = Counter()
        self._left: list[Stay] = []
        self.stays: list[Stay] = []
        """Those that go on, and those that have just ended."""
        self.headcount, self.settled_s = 0, 0.0
        """The count is final up to that time."""

    def add(
        self, walks: Iterable[Steps], ended: Iterable[int], now_s: float
    ) -> tuple[list[ZoneVisit], list[Occupancy]]:
        """The visits that are now over, and the changes in number that are now final."""
        for steps in walks:
            self._follow(steps)
        for person in ended:
            if last := self._people.pop(person, None):
                self._lose(person, last)
        visits, self._left = [self._as_visit(stay) for stay in self._left], []
        going_on = {id(each.stay) for each in self._people.values()}
        self.stays = [stay for stay in self.stays if id(stay) in going_on or now_s - stay.end_s < _REMEMBERED_S]
        return visits, self._settle(now_s)

    def _follow(self, steps: Steps) -> None:
        depths_m = self._depths_m(steps).tolist()
        last = self._people.setdefault(steps.person, _Whereabouts(steps.times_s[0], depths_m[0], steps.end_s))
        for time_s, depth_m, metre in zip(steps.times_s, depths_m, steps.metre.tolist(), strict=True):
            past_m = -depth_m if last.stay else depth_m
            if past_m <= 0:
                last.doubt_s = None
            else:
                if last.doubt_s is None:
                    share = abs(last.depth_m) / max(abs(last.depth_m) + past_m, 1e-9)
                    last.doubt_s = last.time_s + share * (time_s - last.time_s)
                last.doubt_s = max(last.doubt_s, min(time_s - _HOLD_S, last.time_s))
                # The middle of a narrow zone is not far from its edge.
                at_once_m, in_time_m = _LEAVE_M if last.stay else np.minimum(_ENTER_M, self._half_width / metre / 2)
                if past_m > (in_time_m if time_s - last.doubt_s >= _HOLD_S - 1e-6 else at_once_m):
                    self._change_sides(steps.person, last, last.doubt_s)
            last.time_s, last.depth_m = time_s, depth_m
        last.end_s = steps.end_s
        if last.stay:
            last.stay.end_s = steps.end_s if last.doubt_s is None else last.doubt_s

    def _depths_m(self, steps: Steps) -> Array:
        """How far inside each spot is. Outside is negative."""
        if self._area is None or self._area.is_empty:
            return np.full(len(steps.spots), 1e3 if self._area is None else -1e3)
        sign = np.where(shapely.contains_xy(self._area, steps.spots), 1, -1)
        return sign * shapely.distance(self._edge, shapely.points(steps.spots)) / steps.metre

    def _change_sides(self, person: int, last: _Whereabouts, time_s: float) -> None:
        if last.stay:
            last.stay.end_s = time_s
            self._left.append(last.stay)
            # A still has no duration, and its people are there all the same.
            self._changes[round(time_s, 3)] -= time_s > last.stay.start_s
            last.stay = None
        else:
            last.stay = Stay(person, time_s, time_s)
            self.stays.append(last.stay)
            self._changes[round(time_s, 3)] += 1
        last.doubt_s = None

    def _lose(self, person: int, last: _Whereabouts) -> None:
        if last.doubt_s is not None and (last.stay or last.depth_m > _ENTER_M[1]):
            self._change_sides(person, last, last.doubt_s)
        if last.stay:
            self._change_sides(person, last, last.end_s)

    def _as_visit(self, stay: Stay) -> ZoneVisit:
        start_s, end_s = round(stay.start_s, 3), round(stay.end_s, 3)
        return ZoneVisit(self.name, stay.person, start_s, end_s, round(end_s - start_s, 3))

    def _settle(self, now_s: float) -> list[Occupancy]:
        """A change waits while someone else may yet turn out to have come or gone before it."""
        open_s = [each.time_s if each.doubt_s is None else each.doubt_s for each in self._people.values()]
        until_s, rows = min(open_s, default=math.inf), []
        for time_s in sorted(time_s for time_s in self._changes if time_s <= until_s):
            if change := self._changes.pop(time_s):
                self.headcount += change
                rows.append(Occupancy(self.name, time_s, self.headcount))
        self.settled_s = max([min(until_s, now_s), *(row.time_s for row in rows)])
        return rows
