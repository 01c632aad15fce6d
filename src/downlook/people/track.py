"""One person's path, and what is believed about it."""

import bisect
from dataclasses import dataclass, field

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.lenses import unit
from downlook.people.following import Patch
from downlook.records import Array

PATIENCE_S = 2.0
"""How long someone may be out of sight and still be the same visit."""
_PATIENCE_UNDER_LENS_S = 6.0  # nobody leaves from there, and the top of a head is hard to recognise
_UNDER_LENS = np.cos(np.radians(28))
_BELIEF_TO_CONFIRM = 0.7
_UNSEEN_SCORE = 0.6  # of the last sighting's, for boxes that are only inferred


@dataclass(eq=False)
class Track:
    """`times_s`, `boxes` and `scores` are knots. Those after the last sighting were followed, not detected."""

    times_s: list[float]
    boxes: list[Array]
    scores: list[float]
    clothing: Array
    patch: Patch
    """The place as it looked at the last sighting."""
    first_box: Array
    seen_s: float
    detected_s: float
    """`seen_s` also advances while nothing in the box changes; this only when the detector agrees."""
    looks: int = 1
    misses: int = 0
    belief: float = 0.0
    has_moved: bool = False
    confirmed: bool = False
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    """Of the ray's point on a level plane, per second."""
    turn_rad: float = 0.0
    """The turn of the close-up that is being tried for someone who is not upright."""
    last_s: float = np.inf
    """When the visit ended, once it has."""
    person: int | None = None
    """Given when the track is first reported."""

    @classmethod
    def start(cls, time_s: float, box: Array, score: float, clothing: Array, patch: Patch) -> "Track":
        track = cls([time_s], [box], [score], clothing, patch, box, time_s, time_s)
        track._weigh(score)
        return track

    @property
    def _seen_index(self) -> int:
        return max(bisect.bisect_right(self.times_s, self.seen_s) - 1, 0)

    @property
    def is_under_lens(self) -> bool:
        return bool(self.boxes[-1][2] > _UNDER_LENS)

    def follow_to(self, time_s: float, box: Array) -> None:
        self.times_s.append(time_s)
        self.boxes.append(box)
        self.scores.append(self.scores[self._seen_index] * (_UNSEEN_SCORE if self.misses else 1))

    def coasted(self, time_s: float) -> Array:
        """Where the person would be had they kept their course since the last sighting."""
        seen = self.boxes[self._seen_index]
        point = _on_plane(seen[:3]) + self.velocity * min(time_s - self.seen_s, PATIENCE_S)
        return np.array([*unit(point), *seen[3:]])

    def hold(self, time_s: float) -> None:
        """Nothing in the box has changed, so the person is where they were."""
        self._close_gap(time_s, self.boxes[self._seen_index], self.scores[self._seen_index])

    def sighted(self, time_s: float, box: Array, score: float, patch: Patch) -> None:
        self.looks, self.detected_s, self.patch = self.looks + 1, time_s, patch
        self.has_moved |= bool(np.linalg.norm(box[:3] - self.first_box[:3]) > 0.4 * self.first_box[3:].max())
        self._weigh(score)
        # Whoever has been seen well is a person in a doubtful frame too.
        self._close_gap(time_s, box, 0.5 * (score + self.scores[self._seen_index]))

    def missed(self) -> None:
        self.looks, self.misses, self.belief = self.looks + 1, self.misses + 1, self.belief - 0.25

    def is_lost(self, time_s: float) -> bool:
        if not self.confirmed:
            return self.belief < -0.3 or self.misses > 2
        return time_s - self.seen_s > (_PATIENCE_UNDER_LENS_S if self.is_under_lens else PATIENCE_S)

    def boxes_at(self, times_s: Array) -> tuple[Array, Array]:
        boxes = sphere.interpolate(times_s, np.array(self.times_s), np.array(self.boxes))
        return boxes, np.interp(times_s, self.times_s, self.scores)

    def forget_before(self, time_s: float) -> None:
        count = max(min(bisect.bisect_right(self.times_s, time_s) - 1, self._seen_index), 0)
        del self.times_s[:count], self.boxes[:count], self.scores[:count]

    def _weigh(self, score: float) -> None:
        # Coat stands and posters score well now and then, but they stay where they are.
        self.belief = min(self.belief + score - (0.55 if self.has_moved else 0.75), 2.0)
        self.confirmed |= self.belief >= _BELIEF_TO_CONFIRM

    def _close_gap(self, time_s: float, box: Array, score: float) -> None:
        """Bend the followed path so that it ends on `box`."""
        start = self._seen_index
        times_s, followed = np.array(self.times_s[start:]), np.array(self.boxes[start:])
        along = ((times_s - times_s[0]) / (time_s - times_s[0]))[:, None]
        if self.misses and not self.is_under_lens:  # what was followed is whatever hid the person
            points = _on_plane(followed[0, :3]) * (1 - along) + _on_plane(box[:3]) * along
            path = np.hstack([points, followed[0, 3:] * (1 - along) + box[3:] * along])
        else:
            path = followed + along * (box - followed[-1])
        self.boxes[start:] = sphere.renormalize(path)
        self.scores[-1] = score

        earlier = min(bisect.bisect_left(self.times_s, time_s - 0.8), start)
        travel = _on_plane(box[:3]) - _on_plane(self.boxes[earlier][:3])
        self.velocity = travel / (time_s - self.times_s[earlier])
        self.seen_s, self.misses = time_s, 0


def _on_plane(ray: Array) -> Array:
    """Under a ceiling camera a straight walk is a straight line on this plane. It curls up at the horizon."""
    return ray / max(ray[2], 0.3)
