"""Spends the detector's time: on people who may have changed, on new movement, and now and then elsewhere."""

import itertools
from collections.abc import Sequence

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import View
from downlook.people.changes import ChangeFinder
from downlook.people.finding import Glance, are_specks, close_ups
from downlook.people.new_ground import NewGround
from downlook.people.patrol import Patrol
from downlook.people.survey import survey_views
from downlook.people.track import Track
from downlook.records import Array, Image

_RECHECK_STILL_S = 2.0
_RECHECK_CALM_S = 1.0
_CALM_SHARE = 0.2
_SETTLE_S = 0.5  # between an upheaval and the survey that it calls for
_MOST_CHANGES = 3


class Attention:
    def __init__(self, camera: Camera, grey: Image, now_s: float) -> None:
        """`grey` is a frame that has been surveyed in full."""
        self._changes, self._resurvey = ChangeFinder(camera, grey), survey_views(camera, levels=2)
        self._patrol = Patrol(camera, now_s)
        self._new_ground = NewGround(camera)
        self._planned_s = now_s
        self._survey_due_s = np.inf
        self._camera, self._plans = camera, 0

    def plan(
        self, tracks: Sequence[Track], grey: Image, step: Array, now_s: float
    ) -> tuple[list[Track], list[View], Array] | None:
        """The tracks to look for in this key frame, all the views to look in, and where something new moves.

        None where the key frame is not worth a look.

        `step` is the camera's since the last key frame.
        """
        self._plans += 1
        boxes = np.reshape([track.boxes[-1] for track in tracks], (-1, 5))
        elbow_room = boxes * [1, 1, 1, 1.5, 1.1]
        in_company = (sphere.overlaps(elbow_room, elbow_room)[0] > 0).sum(1) > 1
        due = np.array([self._is_due(track, near, now_s) for track, near in zip(tracks, in_company, strict=True)], bool)
        # A track inside another may be on a part of the same person, which only a look at both can show.
        due |= (sphere.overlaps(boxes, boxes[due])[1] > 0.5).any(1)
        sought = list(itertools.compress(tracks, due))
        glances = [glance for track in sought for glance in _glances_at(track, now_s)]
        cross = (
            sphere.overlaps(boxes[due], boxes[np.array([track.confirmed for track in tracks], bool)])[1] > 0.15
        ).sum(1) > 1
        if tracks and self._plans % 2 and sum(map(_urgency, sought, cross)) < 1:
            return None

        since_s = np.array([self._planned_s, now_s])
        known = np.reshape([track.boxes_at(since_s)[0] for track in tracks if not track.misses], (-1, 5))
        changes = self._changes.find(grey, step, known, _MOST_CHANGES)
        # A shadow, or a limb outside its box, is in its owner's close-up already.
        shown = np.reshape([glance.box * [1, 1, 1, 2, 1.3] for glance in glances], (-1, 5))
        unshown = changes[~(sphere.overlaps(shown, changes)[1] > 0.6).any(0)]
        is_deciding = any(track.is_newcomer and track.looks > 2 for track in sought)  # two looks settle most
        views: list[View] = [*close_ups(glances + [Glance(box, margin=1.7) for box in unshown], is_deciding)]
        views += self._new_ground.views(step, known, now_s)

        if now_s >= self._survey_due_s:
            self._survey_due_s = np.inf
            views += self._resurvey
        elif self._changes.upheaval:
            self._survey_due_s = min(self._survey_due_s, now_s + _SETTLE_S)
        else:
            views += self._patrol.views(grey, now_s)
        self._planned_s = now_s
        return sought, views, changes

    def _is_due(self, track: Track, in_company: bool, now_s: float) -> bool:
        since_s = now_s - track.sought_s + 0.05
        # Routine looks wait for every second key frame, as one larger mosaic is cheaper than two small ones.
        is_routine = self._plans % 2 == 0
        if not is_routine and are_specks(track.boxes[-1][None], self._camera)[0]:
            return False
        if not track.confirmed or track.misses:
            return True
        if track.is_still:
            return is_routine and since_s >= _RECHECK_STILL_S
        if track.surprised:
            return True
        if track.changed_share < _CALM_SHARE:
            return is_routine and since_s >= _RECHECK_CALM_S
        return is_routine or in_company or since_s >= 0.5


def _urgency(track: Track, is_crossing: bool) -> float:
    """A look costs much the same for one person as for six, so one between two routine looks takes a sum of 1."""
    if track.is_newcomer or (track.confirmed and track.changes_shape and not (track.is_still or track.misses)):
        return 1
    return 0 if track.is_still else 1 / 2 if is_crossing else 1 / 3


def _glances_at(track: Track, now_s: float) -> list[Glance]:
    followed = np.array([*track.boxes[-1][:3], *np.maximum(track.boxes[-1][3:], track.usual_size)])
    if not track.confirmed:  # a second opinion is worth more from another distance
        return [Glance(followed, margin=(1.55, 2.2, 1.4)[track.looks % 3])]
    glances = [Glance(track.coasted(now_s), margin=2.0) if track.misses else Glance(followed)]
    # People under the lens or on the floor lie any way round, so try each turn in time.
    if track.misses or track.is_under_lens:
        glances.append(Glance(followed, turn_rad=(1 + track.looks % 3) * np.pi / 2))
    return glances
