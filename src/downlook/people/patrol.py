"""Goes round the survey's tiles, for whoever was missed and does not move."""

import math
from collections import deque
from dataclasses import dataclass, field

import cv2
import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.views import View, source_grid
from downlook.media.sampling import NOISE_LEVELS, sample
from downlook.people.survey import first_levels, survey_views
from downlook.records import Array, Image

LONGEST_ROUND_S = 240.0
"""No tile waits much longer than this for a look, changed or not."""
_STEP_S = 8.0
_SKETCH_STEP_PX = 4
_LEAST_CHANGED = 6  # of a sketch's pixels; the smallest person who can be found in a tile covers more


@dataclass
class _Tile:
    view: View
    looked_s: float
    grid: Array | None = None
    sketch: Image = field(default_factory=lambda: np.empty(0))


class Patrol:
    """The detector would say the same again of a tile that looks the same, so an empty room costs next to nothing."""

    def __init__(self, camera: Camera, now_s: float) -> None:
        self._camera, self._stepped_s = camera, now_s
        self._tiles = deque(_Tile(view, -math.inf) for view in reversed(survey_views(camera)))
        self._unsurveyed = len(self._tiles) - len(survey_views(camera, first_levels(camera, is_video=True)))

    def views(self, grey: Image, now_s: float) -> list[View]:
        """At most one tile."""
        if not self._tiles or now_s - self._stepped_s < (_STEP_S / 2 if self._unsurveyed > 0 else _STEP_S):
            return []
        self._stepped_s, tile = now_s, self._tiles[0]
        self._tiles.rotate(-1)
        self._unsurveyed -= 1
        if tile.grid is None:
            tile.grid = source_grid(tile.view, self._camera)[::_SKETCH_STEP_PX, ::_SKETCH_STEP_PX].copy()
        sketch = sample(grey, [tile.grid], grey.shape[1] / self._camera.lens.size_px[0])[0]
        is_recent = now_s - tile.looked_s < LONGEST_ROUND_S - _STEP_S * len(self._tiles)
        if is_recent and (cv2.absdiff(sketch, tile.sketch) > NOISE_LEVELS).sum() < _LEAST_CHANGED:
            return []
        tile.looked_s, tile.sketch = now_s, sketch
        return [tile.view]
