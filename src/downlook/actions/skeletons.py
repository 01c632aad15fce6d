"""Scores people with a network that was trained on skeletons."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from downlook.actions.scorer import Scorer, look_back_s
from downlook.actions.tubes import LONGEST_WINDOW_S, REACH_BODIES, Tube, TubeCutter
from downlook.geometry.boxes import to_local, upright_axes
from downlook.geometry.camera import Camera
from downlook.records import JOINTS, Array, Frame, Pixels, Stretch

_STEP_S = 0.1
"""`poses.csv` has two poses a second, which is too few for a wave."""
_LEAST_SCORE = 0.1


@dataclass(frozen=True)
class _Moment:
    time_s: float
    boxes: dict[int, Array]
    joints: dict[int, Array]
    """By person: rays, and NaN for a joint that was not seen."""


class SkeletonScorer(Scorer):
    def __init__(
        self,
        estimate: Callable[[Pixels, Array], tuple[Array, Array]],
        predict: Callable[[Array], Array],
        window_s: float,
        camera: Camera,
    ) -> None:
        """`estimate` gives the rays and scores of the joints in a picture's boxes. `predict` takes a sequence of
        COCO's joints, of the person and of any neighbour within reach."""
        self._estimate, self._predict, self._window_s = estimate, predict, look_back_s(window_s)
        self._cutter = TubeCutter(camera)
        self._frames: deque[Frame] = deque()
        self._moments: deque[_Moment] = deque()

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        taken_s = -np.inf
        for frame in frames:
            if frame.time_s - taken_s > 0.9 * _STEP_S:
                taken_s = frame.time_s
                self._frames.append(frame)
            yield frame

    def add(self, stretch: Stretch) -> Iterator[tuple[Tube, Array]]:
        while self._frames and self._frames[0].index <= stretch.last_frame:
            frame = self._frames.popleft()
            boxes = {t.person: t.boxes[t.frames == frame.index][0] for t in stretch.trails if frame.index in t.frames}
            if boxes:
                rays, scores = self._estimate(frame.pixels(), np.array(list(boxes.values())))
                seen = np.where(scores[..., None] < _LEAST_SCORE, np.nan, rays)
                self._moments.append(_Moment(frame.time_s, boxes, dict(zip(boxes, seen, strict=True))))
        for tube in self._cutter.add(stretch):
            sequence = self._sequence_of(tube)
            yield tube, np.zeros(len(self.actions)) if np.isnan(sequence[0]).all() else self._predict(sequence)
        needed_s = stretch.key_frame.time_s - self._window_s - LONGEST_WINDOW_S
        while self._moments and self._moments[0].time_s < needed_s:
            self._moments.popleft()

    def _sequence_of(self, tube: Tube) -> Array:
        """As an upright camera that follows the person would see them."""
        start_s = min(tube.start_s, tube.end_s - self._window_s)
        moments = [m for m in self._moments if start_s <= m.time_s <= tube.end_s and tube.person in m.joints]
        people = [tube.person, *([tube.neighbour] if tube.neighbour and tube.nearest_bodies < REACH_BODIES else [])]
        sequence = np.full((len(people), len(moments), len(JOINTS), 2), np.nan, np.float32)
        for at, moment in enumerate(moments):
            axes = upright_axes(moment.boxes[tube.person][:3])
            for own, person in zip(sequence, people, strict=True):
                if person in moment.joints:
                    own[at] = to_local(axes, moment.joints[person])
        return sequence
