"""One person's path, and what is believed about it."""

import bisect
from dataclasses import dataclass, field

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import unit
from downlook.geometry.motion import carry_boxes
from downlook.people.following import STILL_SHARE, Patch
from downlook.records import Array

PATIENCE_S = 2.0
"""How long someone may be out of sight and still be the same visit."""
_PATIENCE_UNDER_LENS_S = 6.0  # nobody leaves from there, and the top of a head is hard to recognise
_UNDER_LENS = np.cos(np.radians(28))
_BELIEF_TO_CONFIRM = 0.6
_SURE_SCORE = 0.9
_RESHAPED = np.log(1.5)
_UNSEEN_SCORE = 0.6  # of the last sighting's, for boxes that are only inferred


@dataclass(eq=False)
class Track:
    """`times_s`, `boxes` and `scores` are knots. Those after the last sighting were followed, not detected."""

    times_s: list[float]
    boxes: list[Array]
    scores: list[float]
    clothing: Array
    usual_clothing: Array
    """Follows `clothing` slowly, so that it still shows whose track this was after it has strayed to someone else."""
    patch: Patch
    """The place as it looked at the last sighting."""
    first_box: Array
    seen_s: float
    """Also advances while nothing in the box changes."""
    sought_s: float
    looks: int = 1
    misses: int = 0
    belief: float = 0.0
    """That this is a person. It sums how far each look's score was above or below what that takes."""
    last_score: float = 0.0
    changed_share: float = 0.0
    """Of the box, since the last sighting."""
    stirs: int = 0
    """How many sightings found the box changed."""
    has_moved: bool = False
    surprised: bool = True
    """The last sighting was not what following had led to expect."""
    changes_shape: bool = False
    """And its box had other proportions, which following cannot foresee: arms are flung out, or the person falls."""
    confirmed: bool = False
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    """Of the ray's point on a level plane, per second."""
    usual_size: Array = field(default_factory=lambda: np.zeros(2))
    """Shrinks only slowly, so that close-ups of someone half hidden keep room for the rest."""
    last_s: float = np.inf
    """When the visit ended, once it has."""
    person: int | None = None
    """Given when the track is first reported."""
    _withheld: float = 0.0

    @classmethod
    def start(cls, time_s: float, box: Array, score: float, clothing: Array, patch: Patch) -> "Track":
        track = cls([time_s], [box], [score], clothing, clothing, patch, box, time_s, time_s)
        track._weigh(score)
        return track

    @property
    def _seen_index(self) -> int:
        return max(bisect.bisect_right(self.times_s, self.seen_s) - 1, 0)

    @property
    def is_under_lens(self) -> bool:
        return bool(self.boxes[-1][2] > _UNDER_LENS)

    def carry(self, step: Array, camera: Camera) -> None:
        """A track is a path over the ground, held as the latest frame would see it."""
        seen = self.boxes[self._seen_index]
        ahead = np.array([*unit(_on_plane(seen[:3]) + 0.1 * self.velocity), *seen[3:]])
        *self.boxes, self.first_box, ahead = carry_boxes(np.array([*self.boxes, self.first_box, ahead]), step)
        carried = self.boxes[self._seen_index]
        self.velocity = (_on_plane(ahead[:3]) - _on_plane(carried[:3])) / 0.1
        self.usual_size = self.usual_size * carried[4] / seen[4]
        self.patch.carry(step, camera)

    def follow_to(self, time_s: float, box: Array) -> None:
        self.times_s.append(time_s)
        self.boxes.append(box)
        self.scores.append(self.scores[self._seen_index] * (_UNSEEN_SCORE if self.misses else 1))

    def coasted(self, time_s: float) -> Array:
        """Where the person would be had they kept their course since the last sighting."""
        seen = self.boxes[self._seen_index]
        point = _on_plane(seen[:3]) + self.velocity * min(time_s - self.seen_s, PATIENCE_S)
        return np.array([*unit(point), *seen[3:]])

    @property
    def is_still(self) -> bool:
        return self.changed_share < STILL_SHARE

    @property
    def is_newcomer(self) -> bool:
        """It may yet turn out to be a person: it looks like one, or it stirs and has not been seen often."""
        has_hope = self.last_score > _SURE_SCORE if self.is_still else self.looks <= 4 or self.belief > 0
        return has_hope and not self.confirmed and not self.misses

    @property
    def can_be_held(self) -> bool:
        """Someone who walked in and was last seen clearly is there for as long as the pixels stay the same."""
        return self.confirmed and self.is_still and (self.belief > 0 or (self.has_moved and self.last_score > 0.9))

    def hold(self, time_s: float) -> None:
        self._close_gap(time_s, self.boxes[self._seen_index], self.scores[self._seen_index])

    def sighted(self, time_s: float, box: Array, score: float, patch: Patch, is_alone: bool) -> None:
        course = self.velocity
        self.looks, self.sought_s, self.patch = self.looks + 1, time_s, patch
        self.stirs += not self.is_still
        self.has_moved |= bool(np.linalg.norm(box[:3] - self.first_box[:3]) > 0.4 * self.first_box[3:].max())
        agreement = float(sphere.overlaps(box[None], self.boxes[-1][None])[0][0, 0])
        self.surprised = score < 0.7 or agreement < 0.65
        self.changes_shape = bool(abs(np.log(box[3] / box[4] * self.boxes[-1][4] / self.boxes[-1][3])) > _RESHAPED)
        for at in range(self._seen_index + 1, len(self.scores) - 1):  # boxes between two unlike ones are guesses
            self.scores[at] *= float(np.interp(agreement, (0.3, 0.75), (_UNSEEN_SCORE, 1)))
        self.usual_size = np.maximum(box[3:], 0.9 * self.usual_size)
        self._weigh(score, is_alone)
        # Whoever has been seen well is a person in a doubtful frame too.
        self._close_gap(time_s, box, 0.5 * (score + self.scores[self._seen_index]))
        if not is_alone and self.looks > 3:  # the box may hold some of someone else, who goes another way
            self.velocity = 0.6 * course + 0.4 * self.velocity

    def wears(self, clothing: Array) -> None:
        self.clothing = unit(0.8 * self.clothing + 0.2 * clothing)
        self.usual_clothing = unit(self.usual_clothing + max(1 / self.looks, 0.05) * (clothing - self.usual_clothing))

    def trade_pasts(self, other: "Track", time_s: float) -> None:
        """Each turns out to continue the other's path, from `time_s` on."""
        own, theirs = (bisect.bisect_right(track.times_s, time_s) for track in (self, other))
        self.times_s[:own], other.times_s[:theirs] = other.times_s[:theirs], self.times_s[:own]
        self.boxes[:own], other.boxes[:theirs] = other.boxes[:theirs], self.boxes[:own]
        self.scores[:own], other.scores[:theirs] = other.scores[:theirs], self.scores[:own]
        self.person, other.person = other.person, self.person
        self.usual_clothing, other.usual_clothing = other.usual_clothing, self.usual_clothing
        self.clothing, other.clothing = self.usual_clothing, other.usual_clothing

    def missed(self, time_s: float) -> None:
        self.looks, self.sought_s, self.misses = self.looks + 1, time_s, self.misses + 1
        self.belief = max(self.belief - 0.2, -0.1) if self.confirmed else self.belief - 0.2

    def is_lost(self, time_s: float) -> bool:
        if not self.confirmed:
            return self.belief < -0.3 or self.misses > 2 or (self.looks > 8 and self.belief < 0.3)
        patience_s = _PATIENCE_UNDER_LENS_S if self.is_under_lens else PATIENCE_S
        return time_s - self.seen_s > patience_s or (self.belief < -0.3 and not self.misses)

    def boxes_at(self, times_s: Array) -> tuple[Array, Array]:
        boxes = sphere.interpolate(times_s, np.array(self.times_s), np.array(self.boxes))
        return boxes, np.interp(times_s, self.times_s, self.scores)

    def forget_before(self, time_s: float) -> None:
        count = max(min(bisect.bisect_right(self.times_s, time_s) - 1, self._seen_index), 0)
        del self.times_s[:count], self.boxes[:count], self.scores[:count]

    def _weigh(self, score: float, is_alone: bool = True) -> None:
        # Coat stands and posters score well now and then, but they never stir. What does stir gets the benefit
        # of the doubt, though only a person's score can confirm it. Beside someone else, the stir may be theirs.
        is_stirring = self.looks == 1 or not self.is_still
        is_lively = is_stirring and (self.has_moved or self.stirs >= 2) and (is_alone or self.confirmed)
        gain = max(score - (0.5 if is_lively else 0.78), -0.03 if is_lively else -0.06 if is_stirring else -0.4)
        if is_lively:  # and earlier sure looks, which might have been at a poster, now count in full
            gain, self._withheld = gain + self._withheld, 0.0
        elif score > _SURE_SCORE and is_stirring:
            self._withheld = 0.78 - 0.5
        self.belief, self.last_score = min(self.belief + gain, 2.0), score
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
