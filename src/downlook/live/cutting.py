"""Decides where segments end, and makes each one's findings stand on their own."""

import math
from dataclasses import replace

from downlook.live.journal import key_of
from downlook.live.segment import end_of
from downlook.people.appearance import AppearanceReader
from downlook.records import Appearance, Array, Event, Findings

_DESCRIBE_AFTER_S = 10.0


class Cutter:
    """Of one pass over a stream."""

    def __init__(self, segment_s: float, appearance: AppearanceReader) -> None:
        self._segment_s, self._appearance = segment_s, appearance
        self._start_s: float | None = None
        self._written_s: dict[tuple[int, str, float], float] = {}
        """How far earlier segments hold the events that went on past them."""
        self._due_s: dict[int, float] = {}
        """When each person who is there will be described, unless they leave first."""

    def fit(self, findings: Findings, step_s: float) -> tuple[Findings, bool]:
        """The findings as their segment takes them, and whether they are its last."""
        stretch = findings.stretch
        now_s = stretch.key_frame.time_s
        self._start_s = now_s if self._start_s is None else self._start_s
        is_last = end_of(findings, step_s) - self._start_s >= self._segment_s - step_s / 2

        # A visit is described when it ends, but `find` has to know of it in every segment, and after a kill.
        self._due_s = {trail.person: now_s + _DESCRIBE_AFTER_S for trail in stretch.trails} | self._due_s
        for person in stretch.ended:
            self._due_s.pop(person, None)
        due = [person for person, due_s in self._due_s.items() if due_s <= now_s][:1]  # each takes a moment
        self._due_s |= dict.fromkeys(due, math.inf)
        fitted = replace(
            findings,
            events=self._remainders(findings.events),
            ongoing=self._remainders(findings.ongoing),
            appearances=findings.appearances + self._appearance.so_far(due),
        )
        if is_last:
            self._start_s = None
            self._written_s = {key_of(event): event.end_s for event, _ in findings.ongoing}
        return fitted, is_last

    def describe_the_rest(self) -> list[Appearance]:
        """Call it as a segment ends."""
        due_s, self._due_s = self._due_s, {}
        return self._appearance.so_far({person for person in due_s if due_s[person] < math.inf})

    def _remainders(self, events: list[tuple[Event, Array]]) -> list[tuple[Event, Array]]:
        rests = ((replace(e, start_s=self._written_s.get(key_of(e), e.start_s)), clip) for e, clip in events)
        return [(event, clip) for event, clip in rests if event.end_s > event.start_s]
