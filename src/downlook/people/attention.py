"""Spends the detector's time: on people who may have changed, on new movement, and now and then elsewhere."""

import itertools
from collections.abc import Sequence

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import View
from downlook.people.changes import ChangeFinder
from downlook.people.finding import close_up
from downlook.people.new_ground import NewGround
from downlook.people.survey import survey_views
from downlook.people.track import Track
from downlook.records import Array, Image

_RECHECK_STILL_S = 2.0
_RECHECK_CALM_S = 1.0
_CALM_SHARE = 0.2
_PATROL_STEP_S = 4.0  # one survey tile this often, for whoever was missed and does not move
_SETTLE_S = 0.5  # between an upheaval and the survey that it calls for
_MOST_CHANGES = 3


class Attention:
    def __init__(self, camera: Camera, grey: Image, now_s: float) -> None:
        """`grey` is a frame that has been surveyed in full."""
        self._changes, self._resurvey = ChangeFinder(camera, grey), survey_views(camera, levels=2)
        self._patrol = itertools.cycle(survey_views(camera))
        self._new_ground = NewGround(camera)
        self._planned_s = self._patrolled_s = now_s
        self._survey_due_s = np.inf
        self._plans = 0

    def plan(
        self, tracks: Sequence[Track], grey: Image, step: Array, now_s: float
    ) -> tuple[list[Track], list[View], Array]:
        """The tracks to look for in this key frame, all the views to look in, and where something new moves.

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

        since_s = np.array([self._planned_s, now_s])
        known = np.reshape([track.boxes_at(since_s)[0] for track in tracks if not track.misses], (-1, 5))
        changes = self._changes.find(grey, step, known, _MOST_CHANGES)
        views = [view for track in sought for view in _views_of(track, now_s)]
        views += [close_up(box, margin=1.7) for box in changes]
        views += self._new_ground.views(step, known, now_s)

        if now_s >= self._survey_due_s:
            self._survey_due_s = np.inf
            views += self._resurvey
        elif self._changes.upheaval:
            self._survey_due_s = min(self._survey_due_s, now_s + _SETTLE_S)
        elif now_s - self._patrolled_s >= _PATROL_STEP_S:
            self._patrolled_s = now_s
            views += itertools.islice(self._patrol, 1)
        self._planned_s = now_s
        return sought, views, changes

    def _is_due(self, track: Track, in_company: bool, now_s: float) -> bool:
        since_s = now_s - track.sought_s + 0.05
        if not track.confirmed or track.misses:
            return True
        # Routine looks wait for every second key frame, as one larger mosaic is cheaper than two small ones.
        is_routine = self._plans % 2 == 0
        if track.is_still:
            return is_routine and since_s >= _RECHECK_STILL_S
        if track.surprised:
            return True
        if track.changed_share < _CALM_SHARE:
            return is_routine and since_s >= _RECHECK_CALM_S
        return is_routine or in_company or since_s >= 0.5


def _views_of(track: Track, now_s: float) -> list[View]:
    followed = np.array([*track.boxes[-1][:3], *np.maximum(track.boxes[-1][3:], track.usual_size)])
    if not track.confirmed:  # a second opinion is worth more from another distance
        return [close_up(followed, margin=(1.55, 2.2, 1.4)[track.looks % 3])]
    views: list[View] = [close_up(track.coasted(now_s), margin=2.0) if track.misses else close_up(followed)]
    # People under the lens or on the floor lie any way round, so try each turn in time.
    if track.misses or track.is_under_lens:
        views.append(close_up(followed, (1 + track.looks % 3) * np.pi / 2))
    return views
