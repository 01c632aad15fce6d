"""How the parts of each person move. A tube has four pictures a second, which is too few for a hop or a punch."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.motion import carry_picture, chain, is_step
from downlook.geometry.views import GREY_SIDE_PX, CloseUp, source_grid
from downlook.media.sampling import sample
from downlook.records import Array, Frame, Image, Stretch

_STEP_S = 0.06
_KEPT_S = 3.0
_PATCH_PX, _PATCH_BODIES, _CELLS = 64, 1.25, 16
_TRUNK = np.s_[:, 4:9, 7:9]
_BANDS_HZ = np.arange(0.5, 4.5, 0.25).reshape(8, 2)
FLOW_FEATURES = 64 + 6 + 4 * len(_BANDS_HZ)


@dataclass(frozen=True)
class _Step:
    time_s: float
    field: Array
    """(cells, cells, 2): right and down, in body heights a second."""


class FlowWatcher:
    """Frames pass through `watch` before their stretch is added."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._greys: deque[tuple[int, float, Image]] = deque()
        self._before: tuple[float, Image] | None = None
        self._camera_steps: dict[int, Array] = {}
        self._sizes_rad: dict[int, float] = {}
        self._steps: dict[int, deque[_Step]] = defaultdict(deque)

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        taken_s = -np.inf
        for frame in frames:
            if frame.time_s - taken_s >= _STEP_S:
                taken_s = frame.time_s
                self._greys.append((frame.index, frame.time_s, frame.grey(GREY_SIDE_PX)))
            yield frame

    def add(self, stretch: Stretch) -> None:
        for person, steps in list(self._steps.items()):
            while steps and steps[0].time_s < stretch.key_frame.time_s - _KEPT_S:
                steps.popleft()
            if not steps:
                del self._steps[person]
                self._sizes_rad.pop(person, None)
        self._camera_steps |= stretch.motion.steps if stretch.motion else {}
        while self._greys and self._greys[0][0] <= stretch.last_frame:
            index, time_s, grey = self._greys.popleft()
            step = chain(self._camera_steps.pop(frame) for frame in list(self._camera_steps) if frame <= index)
            if self._before and stretch.trails and is_step(step):
                self._before = self._before[0], carry_picture(self._before[1], step, self._camera, grey)
            for trail in stretch.trails:
                if self._before and index in trail.frames:
                    box = trail.boxes[trail.frames == index][0]
                    field = self._flow(trail.person, box, self._before[1], grey) / (time_s - self._before[0])
                    self._steps[trail.person].append(_Step(time_s, field))
            self._before = time_s, grey

    def _flow(self, person: int, box: Array, before: Image, after: Image) -> Array:
        size_rad = max(box[3:].max(), 0.98 * self._sizes_rad.get(person, 0))  # who bends is no smaller for it
        self._sizes_rad[person] = size_rad
        grid = source_grid(CloseUp(box[:3], _PATCH_PX / _PATCH_BODIES / size_rad, (_PATCH_PX,) * 2), self._camera)
        patches = [sample(grey, [grid], after.shape[1] / self._camera.lens.size_px[0])[0] for grey in (after, before)]
        flow_px = -cv2.calcOpticalFlowFarneback(*patches, None, 0.5, 2, 7, 2, 5, 1.1, 0)
        return cv2.resize(flow_px, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA) * _PATCH_BODIES / _PATCH_PX

    def describe(self, person: int | None, from_s: float, to_s: float) -> Array:
        """`FLOW_FEATURES` numbers, all 0 for someone who is motionless or not there."""
        steps = [step for step in self._steps.get(person or 0, ()) if from_s <= step.time_s <= to_s]
        if not steps:
            return np.zeros(FLOW_FEATURES)
        return describe_flow(np.array([step.time_s for step in steps]), np.array([step.field for step in steps]))


def describe_flow(times_s: Array, fields: Array) -> Array:
    """Where a body moves which way, and in what rhythm. A mirror image gives the same."""
    half = _CELLS // 2
    energy = np.linalg.norm(fields, axis=-1)
    # Turn everyone to travel to the right, or else to use the arm on the right.
    if fields[_TRUNK][..., 0].mean() + energy[..., half:].mean() - energy[..., :half].mean() < 0:
        fields = fields[:, :, ::-1] * [-1, 1]
    directions = np.maximum(np.concatenate([fields, -fields], -1), 0).mean(0)
    regions = directions.reshape(4, _CELLS // 4, 4, _CELLS // 4, 4).mean((1, 3))

    across, down = fields[_TRUNK].mean((1, 2)).T
    parting = (fields[:, :, half:, 0] - fields[:, :, :half, 0]).mean(2)
    signals = np.array([across, down, parting[:, :half].mean(1), parting[:, -half // 2 - 1 :].mean(1)])
    signals -= signals.mean(1, keepdims=True)
    rhythms = np.abs(signals @ np.exp(2j * np.pi * times_s[:, None] * _BANDS_HZ.ravel())) / len(times_s)
    overall = [abs(across.mean()), *signals.std(1), np.percentile(energy.mean((1, 2)), 90)]
    return np.sqrt(np.concatenate([regions.ravel(), overall, rhythms.reshape(-1, _BANDS_HZ.shape[1]).mean(1)]))
