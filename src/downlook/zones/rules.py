"""Raises each rule's alert as soon as it is met, and once for as long as it holds."""

import math
from collections.abc import Iterable, Iterator, Sequence

from downlook.records import Alert, Crossing, Event, Occupancy, Rule
from downlook.zones.stays import Stay

_CALM_S = 5.0
"""A crowd that is back sooner than this is the same crowd."""
_ROUNDING_S = 2e-3


def crossing_alerts(rule: Rule, crossings: Iterable[Crossing]) -> Iterator[Alert]:
    for each in crossings:
        if each.line == rule.line and rule.direction in (None, each.direction):
            yield Alert(rule.name, each.time_s, each.time_s, each.line, each.person, 1, "")


def stay_alerts(rule: Rule, stays: Iterable[Stay], events: Sequence[Event]) -> Iterator[Alert]:
    """For being in the zone, or with an action for doing that in it. `events` need not be over."""
    for stay in stays:
        spans_s = [(stay.start_s, stay.end_s)]
        if rule.action:
            own = (event for event in events if (event.person, event.action) == (stay.person, rule.action))
            overlaps_s = ((max(event.start_s, stay.start_s), min(event.end_s, stay.end_s)) for event in own)
            spans_s = [(start_s, end_s) for start_s, end_s in overlaps_s if end_s - start_s > _ROUNDING_S]
        for start_s, end_s in spans_s:
            if end_s - start_s >= rule.for_s - _ROUNDING_S and start_s > stay.alerted.get(rule.name, -math.inf):
                stay.alerted[rule.name] = start_s
                yield _alert(rule, start_s, stay.person, 1)


class CrowdRule:
    def __init__(self, rule: Rule, most: int) -> None:
        self._rule, self._most, self._people = rule, most, 0
        self._since_s, self._ended_s, self._has_alerted = 0.0, -math.inf, False

    def alerts(self, changes: Iterable[Occupancy], settled_s: float) -> Iterator[Alert]:
        for change in changes:
            yield from self._if_due(change.time_s)
            if change.people > self._most >= self._people:
                self._since_s = change.time_s
                self._has_alerted &= change.time_s - self._ended_s < _CALM_S
            elif self._people > self._most >= change.people:
                self._ended_s = change.time_s
            self._people = change.people
        yield from self._if_due(settled_s)

    def _if_due(self, now_s: float) -> Iterator[Alert]:
        has_lasted = now_s - self._since_s >= self._rule.for_s - _ROUNDING_S
        if self._people > self._most and has_lasted and not self._has_alerted:
            self._has_alerted = True
            yield _alert(self._rule, self._since_s, None, self._people)


def _alert(rule: Rule, since_s: float, person: int | None, people: int) -> Alert:
    times_s = round(since_s + rule.for_s, 3), round(since_s, 3)
    return Alert(rule.name, *times_s, rule.zone or "", person, people, rule.action or "")
