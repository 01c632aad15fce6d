"""Parts of the picture in which whatever looks like a person is none: posters, screens and mirrors."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.media.source import fit_within
from downlook.records import Array, Image

_MASK_SIDE_PX = 2048
_FIGURE = np.array([(x, y) for x in (-0.2, 0, 0.2) for y in np.linspace(-0.45, 0.45, 7)])
# Whoever passes in front of a poster has at least their legs outside it.
_SHARE_WITHIN = 0.75


class IgnoredAreas:
    def __init__(self, outlines_px: Sequence[Array], size_px: tuple[int, int]) -> None:
        width, height = fit_within(size_px, _MASK_SIDE_PX)
        self._scale, self._mask = width / size_px[0], np.zeros((height, width), np.uint8)
        # Only a picture of this shape can be equirectangular, and have an area that runs on past its edge.
        laps = (-width, 0, width) if size_px[0] == 2 * size_px[1] else (0,)
        for outline, lap in itertools.product(outlines_px, laps):
            cv2.fillPoly(self._mask, [np.round(outline * self._scale).astype(np.int32)], 1, offset=(lap, 0))

    def hold(self, boxes: Array, camera: Camera) -> Array:
        """Whether each box's figure lies within them."""
        spots = np.round(camera.pixels(sphere.points_in(boxes, _FIGURE)) * self._scale)
        cells = np.clip(spots, 0, np.subtract(self._mask.shape[::-1], 1)).astype(int)
        return self._mask[cells[..., 1], cells[..., 0]].mean(-1) >= _SHARE_WITHIN

    def mask(self, size_px: tuple[int, int]) -> Array:
        """1 within them, for the picture at this size."""
        return cv2.resize(self._mask, size_px, interpolation=cv2.INTER_NEAREST)

    def painted_out(self, image: Image) -> Image:
        return np.where(self.mask((image.shape[1], image.shape[0]))[..., None], np.uint8(128), image)
