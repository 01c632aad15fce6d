"""Follows people between detections by the motion of their pixels."""

import cv2
import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.motion import carry_grid
from downlook.geometry.views import CloseUp, source_grid
from downlook.media.sampling import NOISE_LEVELS, sample
from downlook.records import Array, Image

_PATCH_PX = (64, 64)
# The trunk moves with the person. Arms and legs swing, and the corners of a box are background.
_TRUNK = np.array([(x, y) for x in (-0.17, 0, 0.17) for y in (-0.36, -0.24, -0.12, 0, 0.12)])
STILL_SHARE = 0.03
"""Below this `changed_share`, a person has not stirred."""


class Patch:
    """A small upright picture of the place where someone is, to compare later frames with."""

    def __init__(self, grey: Image, box: Array, camera: Camera) -> None:
        self._box, self._view = box, CloseUp.of(box, _PATCH_PX, margin=1.6)
        self._grid, self._scale = source_grid(self._view, camera), grey.shape[1] / camera.lens.size_px[0]
        self._picture = self._cut(grey)
        self._middle, self._body_px = (np.array(_PATCH_PX) - 1) / 2, box[3:] * self._view.px_per_rad

    def carry(self, step: Array, camera: Camera) -> None:
        """Keep looking at the same ground."""
        self._grid = carry_grid(self._grid, step, camera)

    def _cut(self, grey: Image) -> Image:
        return sample(grey, [self._grid], self._scale)[0]

    def follow(self, grey: Image) -> Array:
        """The box, moved as its contents have moved in `grey`."""
        points = (self._middle + _TRUNK * self._body_px).astype(np.float32)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(self._picture, self._cut(grey), points, None, None, None, (9, 9), 2)
        shifts = (moved - points)[found[:, 0] == 1]
        if len(shifts) < 3:
            return self._box
        return np.array([*self._view.rays(self._middle + np.median(shifts, 0)[None])[0], *self._box[3:]])

    def changed_share(self, grey: Image) -> float:
        """How much of the box and its fringe differs in `grey` by more than noise."""
        left, top = np.maximum(self._middle - 0.65 * self._body_px, 0).astype(int)
        difference = cv2.absdiff(cv2.blur(self._picture, (3, 3)), cv2.blur(self._cut(grey), (3, 3)))
        return float((difference[top : _PATCH_PX[1] - top, left : _PATCH_PX[0] - left] > NOISE_LEVELS).mean())
