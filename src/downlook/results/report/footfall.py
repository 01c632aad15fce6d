"""The heat map of where people's feet spent their time."""

from collections.abc import Iterable

import cv2
import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.floor import feet_rays
from downlook.media.source import fit_within
from downlook.records import Image, Trail

_SIDE_PX = 240


class Footfall:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._seconds = np.zeros(fit_within(camera.lens.size_px, _SIDE_PX)[::-1])

    def add(self, trails: Iterable[Trail]) -> None:
        cells = np.array(self._seconds.shape[::-1])
        for trail in trails:
            feet_px = self._camera.pixels(feet_rays(trail.boxes, self._camera))
            x, y = np.clip((feet_px + 0.5) / self._camera.lens.size_px * cells, 0, cells - 1).astype(int).T
            np.add.at(self._seconds, (y, x), np.diff(trail.times_s, append=trail.end_s))

    def overlay(self) -> Image | None:
        """RGBA, to lay over the whole picture. The scale is a square root, or one chair would outshine every path."""
        if not self._seconds.any():
            return None
        heat = cv2.GaussianBlur(self._seconds, (0, 0), 2.2)
        heat = np.sqrt(heat / heat.max())
        colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_PLASMA)[..., ::-1]
        return np.dstack([colours, (215 * np.minimum(5 * heat, 1)).astype(np.uint8)])
