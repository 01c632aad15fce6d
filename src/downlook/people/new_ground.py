"""A moving camera brings new ground into view, and whoever stands on it makes no movement to be noticed by."""

import cv2
import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.motion import carry_rays, is_step
from downlook.geometry.views import Panorama, View, pixel_grid
from downlook.people.survey import flat_levels, survey_views
from downlook.records import Array

_PROBES = (32, 24)
_PERSON_PX = 45  # how tall people should be in a tile
_WORTH_A_LOOK = 0.3  # of a tile, less a little for every second that it has waited


class NewGround:
    """Keeps a coarse map, over the picture, of what has come into view since the last look at it."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._cell_px = camera, np.divide(camera.lens.size_px, _PROBES)
        self._rays = camera.rays((pixel_grid(_PROBES) + 0.5) * self._cell_px - 0.5)
        self._unseen = np.zeros(_PROBES[::-1], np.float32)
        in_view = camera.sees(self._rays).astype(np.uint8)
        self._is_inner = cv2.erode(in_view, np.ones((5, 5), np.uint8), borderValue=0).astype(bool)
        self._looked_s, self._person_rad = -np.inf, 0.0

    def views(self, step: Array, known: Array, now_s: float) -> list[View]:
        """At most one tile: the one that holds the most of it."""
        if is_step(step):
            before_px = self._camera.pixels(carry_rays(self._rays, np.linalg.inv(step)))
            grid = ((before_px + 0.5) / self._cell_px - 0.5).astype(np.float32)
            self._unseen = cv2.remap(self._unseen, grid, None, cv2.INTER_LINEAR, None, cv2.BORDER_CONSTANT, 1)
            self._unseen *= self._camera.sees(self._rays)
        if self._unseen.max() < 0.5:
            return []
        self._person_rad = float(np.percentile(known[:, 3:].max(1), 25)) if len(known) else self._person_rad
        tiles = self._tiles()
        inside = [((px := tile.pixels(self._rays)) >= 0).all(-1) & (px < tile.size_px).all(-1) for tile in tiles]
        if is_step(step):  # while ground keeps coming, whoever is at the border is not yet whole
            inside = [own & self._is_inner for own in inside]
        shares = [self._unseen[own].sum() / max(own.sum(), 1) for own in inside]
        best = int(np.argmax(shares))
        if shares[best] < _WORTH_A_LOOK * np.clip(1 - (now_s - self._looked_s) / 1.5, 0.1, 1):
            return []
        self._looked_s, self._unseen[inside[best]] = now_s, 0
        return [tiles[best]]

    def _tiles(self) -> list[Panorama]:
        """At the coarsest scale that suits the people seen so far, or the finest while there have been none."""
        if self._camera.lens.kind != "flat":
            return [view for view in survey_views(self._camera, levels=1) if isinstance(view, Panorama)]
        levels = flat_levels(self._camera)
        return next((level for level in levels if level[0].px_per_rad * self._person_rad > _PERSON_PX), levels[-1])
