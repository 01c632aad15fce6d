"""Who crosses a line. Steps to and fro cancel out, and what is left counts once the person is clear of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from downlook.records import Array, Crossing
from downlook.zones.stays import Steps

# A stride and the tracker's error make someone who shuffles on the spot seem to move by up to half a metre.
_CLEAR_M, _NEARLY_CLEAR_M, _HOLD_S = 0.6, 0.35, 3.0
_OFF_M = 0.12
"""Will do where a track begins or ends, as a door is often the edge of what can be seen."""


@dataclass
class _Walker:
    spot: Array
    time_s: float
    away_m: float = 0.0
    has_side: bool = False
    """Whoever is first seen on the line came from nobody knows where."""
    net: int = 0
    """Crossings to the right, less those to the left, since they were last clear."""
    crossed_s: float = 0.0
    near_s: float = 0.0
    """When they were last close to the line."""


class LineCounter:
    def __init__(self, name: str, points: Array, directions: tuple[str, str]) -> None:
        """The first direction leads to the right of someone who walks along `points`."""
        self._name, self._points, self._directions = name, points, directions
        self._line, self._people = shapely.LineString(points), dict[int, _Walker]()

    def add(self, walks: Iterable[Steps], ended: Iterable[int]) -> list[Crossing]:
        crossings = [crossing for steps in walks for crossing in self._follow(steps)]
        for person in ended:
            if (last := self._people.pop(person, None)) and last.away_m > _OFF_M:
                crossings += self._count(person, last)
        return crossings

    def _follow(self, steps: Steps) -> Iterator[Crossing]:
        last = self._people.setdefault(steps.person, _Walker(steps.spots[0], steps.times_s[0]))
        aways = shapely.distance(self._line, shapely.points(steps.spots))
        for time_s, spot, away, metre in zip(steps.times_s, steps.spots, aways, steps.metre, strict=True):
            if last.has_side and away <= np.linalg.norm(spot - last.spot):
                for sign, share in self._cuts(last.spot, spot):
                    last.net, last.crossed_s = last.net + sign, last.time_s + share * (time_s - last.time_s)
            last.spot, last.time_s, last.away_m = spot, time_s, away / metre
            last.has_side |= last.away_m > _OFF_M
            if last.away_m < _NEARLY_CLEAR_M:
                last.near_s = time_s
            elif last.away_m > _CLEAR_M or time_s - max(last.near_s, last.crossed_s) >= _HOLD_S:
                yield from self._count(steps.person, last)

    def _cuts(self, start: Array, end: Array) -> Iterator[tuple[int, float]]:
        """Each piece of the line that a step cuts: which way, and how far along the step."""
        # A point that is exactly on something counts as left of it, so that no cut is missed or made twice.
        is_right = _cross(end - start, self._points - start) > 0
        for piece in np.flatnonzero(is_right[:-1] != is_right[1:]):
            first, second = self._points[piece : piece + 2]
            before, after = _cross(second - first, np.array([start, end]) - first)
            if (before > 0) != (after > 0):
                yield 1 if after > 0 else -1, float(before / (before - after))

    def _count(self, person: int, last: _Walker) -> list[Crossing]:
        net, last.net = last.net, 0
        return [Crossing(self._name, round(last.crossed_s, 3), person, self._directions[net < 0])] if net else []


def _cross(along: Array, offsets: Array) -> Array:
    """Positive to the right, as y points down."""
    return along[0] * offsets[:, 1] - along[1] * offsets[:, 0]
