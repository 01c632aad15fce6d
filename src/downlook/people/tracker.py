"""Turns a stream of frames into tracks, with a fixed delay that lets gaps be filled in."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.motion import NO_STEP, carry_boxes, carry_picture, chain, divide, is_step
from downlook.geometry.views import GREY_SIDE_PX
from downlook.people.attention import Attention
from downlook.people.clothing import describe
from downlook.people.detector import Detector
from downlook.people.ego_motion import EgoMotion
from downlook.people.finding import find_people
from downlook.people.following import Patch
from downlook.people.ignoring import IgnoredAreas
from downlook.people.polarity import EitherPolarity
from downlook.people.roster import Look, continue_tracks, new_tracks
from downlook.people.survey import first_levels, survey
from downlook.people.track import PATIENCE_S, Track
from downlook.records import Array, CameraMotion, Detections, Frame, Image, Stretch, Trail

KEY_STEP_S = 0.25
"""The detector looks at most this often, and tubes are cut from the same frames."""
DELAY_S = PATIENCE_S + KEY_STEP_S
_LIVE_DELAY_S = 1.0
_LIVE_LOOK_STEP_S = 2.5  # however far behind. Following is cheap, so it has usually caught up by then
_LIVE_GAP_S = 30.0  # starting afresh takes a survey, during which more frames would be dropped
_FOLLOW_STEP_S = 1 / 16
_LEAST_SCORE_ALONE = (30, 60), (0.86, 0.7)  # by size in pixels, as any speck can pass for a person
_LOOKS_TO_CONFIRM = 3


@dataclass
class _Waiting:
    """A key frame and the frames up to the next one."""

    key_frame: Frame
    frames: list[int] = field(default_factory=list)
    times_s: list[float] = field(default_factory=list)
    steps: list[Array] = field(default_factory=list)
    """The camera's, into each frame."""
    suspects: list[Array] = field(default_factory=list)
    """Every box that was detected or followed in these frames."""


class Tracker:
    def __init__(
        self,
        camera: Camera,
        detector: Detector,
        first_people: Detections | None = None,
        ignored: IgnoredAreas | None = None,
        is_behind: Callable[[], bool] | None = None,
    ) -> None:
        """`first_people` is a survey of the first frame, if one has been made already.

        With `is_behind` the frames are live: stretches leave as soon as they can, and while it holds, people are
        mostly followed rather than detected.
        """
        self._camera, self._detector, self._first_people = camera, EitherPolarity(detector), first_people
        self._ignored, self._is_behind = ignored, is_behind
        self._attention: Attention | None = None
        self._person_numbers = itertools.count(1)
        self._live: list[Track] = []
        self._finished: list[Track] = []
        self._waiting: deque[_Waiting] = deque()
        self._grey: Image = np.empty(0)
        self._followed_s = self._next_key_s = self._looked_s = 0.0
        self._since_look, self._is_video = NO_STEP, True
        self._ego_motion, self._unfollowed, self._has_moved = EgoMotion(camera), 0, False

    def run(self, frames: Iterable[Frame], frame_step_s: float) -> Iterator[Stretch]:
        """`frame_step_s` is how long a frame lasts when no other follows it."""
        self._is_video = frame_step_s > 0
        longest_gap_s = _LIVE_GAP_S if self._is_behind else DELAY_S
        for frame in frames:
            if self._waiting and frame.time_s - self._waiting[-1].times_s[-1] > longest_gap_s:
                yield from self._finish(frame_step_s)  # nobody can be followed across such a gap
            self._take(frame)
            while len(self._waiting) > 1 and self._waiting[1].times_s[0] <= self._final_until_s():
                yield self._settle(self._waiting[1].times_s[0])
        yield from self._finish(frame_step_s)

    def _final_until_s(self) -> float:
        if not self._is_behind:
            return self._waiting[-1].times_s[0] - DELAY_S
        # Later sightings change a path only from its last sighting on.
        open_s = (track.seen_s if track.confirmed else track.times_s[0] - KEY_STEP_S / 2 for track in self._live)
        return max(min(open_s, default=np.inf), self._waiting[-1].times_s[-1] - _LIVE_DELAY_S)

    def _take(self, frame: Frame) -> None:
        now_s = frame.time_s
        is_key = not self._waiting or now_s >= self._next_key_s - 1e-3
        if is_key:
            self._waiting.append(_Waiting(frame))
            self._next_key_s = max(self._next_key_s + KEY_STEP_S, now_s + KEY_STEP_S / 2)
        self._waiting[-1].frames.append(frame.index)
        self._waiting[-1].times_s.append(now_s)
        self._waiting[-1].steps.append(NO_STEP)
        self._unfollowed += 1
        if is_key or ((self._live or self._ego_motion.is_moving) and now_s - self._followed_s >= _FOLLOW_STEP_S):
            grey = frame.grey(GREY_SIDE_PX)
            self._move_with_the_camera(grey)
            for track in self._live:
                # Someone motionless looks as at their last sighting, and cannot get far before the next key frame.
                is_at_rest = track.is_still and track.looks > 1 and not self._has_moved
                if is_key or not is_at_rest:
                    patch = track.patch if is_at_rest else Patch(self._grey, track.boxes[-1], self._camera)
                    track.follow_to(now_s, patch.follow(grey))
                    self._waiting[-1].suspects.append(track.boxes[-1])
            self._grey, self._followed_s, self._unfollowed = grey, now_s, 0
            if is_key and not self._must_hurry(now_s):
                self._look(frame, grey, now_s)

    def _must_hurry(self, now_s: float) -> bool:
        is_fresh = self._attention is not None and now_s - self._looked_s < _LIVE_LOOK_STEP_S
        return is_fresh and self._is_behind is not None and self._is_behind()

    def _move_with_the_camera(self, grey: Image) -> None:
        """Bring all that is remembered into this frame. After that, the camera might as well have stood still."""
        step = self._ego_motion.step_to(grey, np.reshape([track.boxes[-1] for track in self._live], (-1, 5)))
        if not is_step(step):
            return
        self._has_moved = True
        parts, self._since_look = divide(step, self._unfollowed), step @ self._since_look
        for waiting in reversed(self._waiting):
            for at in reversed(range(len(waiting.steps))[-len(parts) :] if parts else ()):
                waiting.steps[at] = parts.pop()
        for track in self._live + self._finished:
            track.carry(step, self._camera)
        if self._live:
            self._grey = carry_picture(self._grey, step, self._camera, grey)

    def _look(self, frame: Frame, grey: Image, now_s: float) -> None:
        for track in self._live:
            track.changed_share = track.patch.changed_share(grey)
        if self._attention:
            if not (plan := self._attention.plan(self._live, grey, self._since_look, now_s)):
                return
            (sought, views, changes), image = plan, frame.pixels()
            found = find_people(image, views, self._camera, self._detector)
        else:
            sought, changes, self._attention = [], np.empty((0, 5)), Attention(self._camera, grey, now_s)
            image = frame.pixels()
            first, self._first_people, levels = self._first_people, None, first_levels(self._camera, self._is_video)
            found = survey(image, self._camera, self._detector, levels) if first is None else first
        self._looked_s, self._since_look = now_s, NO_STEP
        self._waiting[-1].suspects += list(found.boxes)
        if self._ignored:
            found = found[~self._ignored.hold(found.boxes, self._camera)]
        look = Look(now_s, grey, found, describe(image, found.boxes, self._camera), sought, changes)
        is_free = continue_tracks(self._live, look, self._camera)
        for track in list(self._live):
            # A moving camera may well swing back.
            has_left = track.misses > 1 and not self._ego_motion.is_moving and not self._is_in_view(track, now_s)
            is_overlooked = self._is_behind is not None and track not in sought  # looks may be seconds apart
            if has_left or (track.is_lost(now_s) and not is_overlooked):
                self._end(track, track.seen_s + KEY_STEP_S / 2)
        self._live += new_tracks(self._live, look, is_free, self._camera, self._is_video)

    def _is_in_view(self, track: Track, now_s: float) -> bool:
        return bool(self._camera.sees(track.coasted(now_s)[:3]))

    def _end(self, track: Track, last_s: float) -> None:
        self._live.remove(track)
        track.last_s = last_s
        if track.confirmed:
            self._finished.append(track)

    def _finish(self, frame_step_s: float) -> Iterator[Stretch]:
        """The footage stops here."""
        if not self._waiting:
            return
        last_s, self._attention = self._waiting[-1].times_s[-1], None
        for track in list(self._live):
            # A still, or a few frames, leaves no time to confirm anyone. The detector's word has to do.
            if len(self._waiting) <= _LOOKS_TO_CONFIRM and not track.misses and not self._is_behind:
                size_px = track.boxes[-1][3:].max() * self._camera.lens.px_per_rad
                track.confirmed |= bool(track.scores[-1] > np.interp(size_px, *_LEAST_SCORE_ALONE))
            self._end(track, track.seen_s + KEY_STEP_S / 2 if track.misses > 1 else last_s)
        while self._waiting:
            yield self._settle(self._waiting[1].times_s[0] if len(self._waiting) > 1 else last_s + frame_step_s)

    def _settle(self, end_s: float) -> Stretch:
        waiting = self._waiting.popleft()
        frames, times_s, trails = np.array(waiting.frames), np.array(waiting.times_s), []
        since = [*waiting.steps[1:], *(step for later in self._waiting for step in later.steps)]
        back = np.linalg.inv([chain(since[at:]) for at in range(len(frames))]) if any(map(is_step, since)) else None
        for track in self._finished + self._live:
            # A person came into view some time between two looks.
            present = (times_s >= track.times_s[0] - KEY_STEP_S / 2) & (times_s <= track.last_s)
            if self._is_behind and track.misses and track in self._live and not track.is_under_lens:
                present &= times_s <= track.seen_s + KEY_STEP_S / 2  # too soon to tell hidden from gone
            boxes, scores = track.boxes_at(times_s)
            if back is not None:
                boxes = carry_boxes(boxes, back)
                present &= self._camera.sees(boxes[:, :3])
            # Also where a newcomer is about to be seen, as they may have been there already.
            waiting.suspects += list(boxes[[0, len(boxes) // 2, -1]])
            if track.confirmed and present.any():
                track.person = track.person or next(self._person_numbers)
                until_s = float(np.append(times_s[1:], end_s)[present][-1])
                trails.append(
                    Trail(track.person, frames[present], times_s[present], boxes[present], scores[present], until_s)
                )
            track.forget_before(times_s[0])
        over = [track for track in self._finished if track.last_s < end_s or not self._waiting]
        self._finished = [track for track in self._finished if track not in over]
        ended = [track.person for track in over if track.person]
        steps = dict(zip(waiting.frames, waiting.steps, strict=True))
        motion = CameraMotion(steps, self._ego_motion.pitch_rad) if any(map(is_step, waiting.steps)) else None
        trails.sort(key=lambda trail: trail.person)
        return Stretch(
            waiting.key_frame, trails, ended, waiting.frames[-1], motion, np.reshape(waiting.suspects, (-1, 5))
        )
