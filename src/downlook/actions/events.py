"""Merges windows of scores into events."""

from collections.abc import Sequence
from dataclasses import dataclass

from downlook.actions.tubes import LONGEST_WINDOW_S, Tube
from downlook.records import Array, Event

START_SCORE = 0.5
_KEEP_SCORE = 0.3
_BRIDGE_SCORE = 0.05
_SHORTEST_S = 0.7
_ALONE_SCORE = 0.65  # what one window needs when no other backs it up


@dataclass
class _Open:
    start_s: float
    end_s: float
    score_seconds: float
    best_score: float
    pictures: Array
    gap_score: float | None = None
    """The score of the one weak window since `end_s`, if there was one."""


class EventBuilder:
    """An event starts at a good window, lasts through fair ones, and bridges a single weak one."""

    def __init__(self, actions: Sequence[str]) -> None:
        self._actions = actions
        self._open: dict[tuple[int, str], _Open] = {}

    def add(self, tube: Tube, scores: Array) -> list[tuple[Event, Array]]:
        """The events that this window ends, each with the pictures of its best window."""
        ended = []
        for action, score in zip(self._actions, scores.tolist(), strict=True):
            key = tube.person, action
            if key not in self._open and score < START_SCORE:
                continue
            event = self._open.setdefault(key, _Open(tube.start_s, tube.start_s, 0.0, 0.0, tube.pictures))
            is_over = tube.is_last
            if score >= (_KEEP_SCORE if event.gap_score is None else START_SCORE):
                event.score_seconds += (event.gap_score or 0) * (tube.start_s - event.end_s)
                event.score_seconds += score * (tube.end_s - tube.start_s)
                event.end_s, event.gap_score = tube.end_s, None
                if score > event.best_score:
                    event.best_score, event.pictures = score, tube.pictures
            elif event.gap_score is None and score >= _BRIDGE_SCORE:
                event.gap_score = score
            else:
                is_over = True
            if is_over:
                del self._open[key]
                duration_s = event.end_s - event.start_s
                if duration_s >= _SHORTEST_S and (duration_s > LONGEST_WINDOW_S or event.best_score >= _ALONE_SCORE):
                    values = (round(v, 3) for v in (event.start_s, event.end_s, event.score_seconds / duration_s))
                    ended.append((Event(tube.person, action, *values), event.pictures))
        return ended
