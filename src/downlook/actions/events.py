"""Merges windows of scores into events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from downlook.actions.tubes import LONGEST_WINDOW_S, Tube
from downlook.records import Array, Event

START_SCORE = 0.5
_KEEP_SCORE = 0.3
_BRIDGE_SCORE = 0.05
_SHORTEST_S = 0.7
_ALONE_SCORE = 0.65  # what one window needs when no other backs it up, and no data have set a threshold


@dataclass
class _Open:
    start_s: float
    end_s: float
    score_seconds: float
    best_level: float
    pictures: Array
    gap_score: float | None = None
    """The score of the one weak window since `end_s`, if there was one."""


class EventBuilder:
    """An event starts at a good window, lasts through fair ones, and bridges a single weak one."""

    def __init__(self, actions: Sequence[str], thresholds: Mapping[str, float] = {}) -> None:
        """An action with a threshold of its own has every level below shifted, in odds, by as much."""
        self._actions, self._thresholds = actions, [thresholds.get(action, START_SCORE) for action in actions]
        self._is_calibrated = bool(thresholds)
        self._open: dict[tuple[int, str], _Open] = {}

    def add(self, tube: Tube, scores: Array) -> list[tuple[Event, Array]]:
        """The events that this window ends, each with the pictures of its best window."""
        ended = []
        for action, threshold, score in zip(self._actions, self._thresholds, scores.tolist(), strict=True):
            key = tube.person, action
            level = score * (1 - threshold) / max(score * (1 - threshold) + (1 - score) * threshold, 1e-12)
            if key not in self._open and level < START_SCORE:
                continue
            event = self._open.setdefault(key, _Open(tube.start_s, tube.start_s, 0.0, 0.0, tube.pictures))
            is_over = tube.is_last
            if level >= (_KEEP_SCORE if event.gap_score is None else START_SCORE):
                event.score_seconds += (event.gap_score or 0) * (tube.start_s - event.end_s)
                event.score_seconds += score * (tube.end_s - tube.start_s)
                event.end_s, event.gap_score = tube.end_s, None
                if level > event.best_level:
                    event.best_level, event.pictures = level, tube.pictures
            elif event.gap_score is None and level >= _BRIDGE_SCORE:
                event.gap_score = score
            else:
                is_over = True
            if is_over:
                ended += self._if_certain(key, self._open.pop(key))
        return ended

    def ongoing(self) -> list[tuple[Event, Array]]:
        """The events that are not over but certain to be reported, as far as they have come."""
        return [found for key, event in self._open.items() for found in self._if_certain(key, event)]

    def _if_certain(self, key: tuple[int, str], event: _Open) -> list[tuple[Event, Array]]:
        duration_s = event.end_s - event.start_s
        is_backed = duration_s > LONGEST_WINDOW_S or event.best_level >= _ALONE_SCORE or self._is_calibrated
        if duration_s < _SHORTEST_S or not is_backed:
            return []
        values = (round(v, 3) for v in (event.start_s, event.end_s, event.score_seconds / duration_s))
        return [(Event(*key, *values), event.pictures)]
