"""Runs an object detector on pictures, packing small ones side by side."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from downlook.records import Array, Image
from downlook.runtime.blueprint import Network

MIN_SCORE = 0.25
SHAPE_SCORE = 0.2
"""Marks a box that the detector takes for something else. Small, bent or odd people pass for animals and bags."""
MOSAIC_PX = (640, 640)  # DETR's boxes get worse in mosaics that are larger, or long and thin
_MOST_TILES = 20  # with more, it has too few queries to go round

Detect = Callable[[Sequence[Image]], list[Array]]
"""A `Detector`, or something that stands in front of one."""


class Detector:
    def __init__(self, network: Network, fixed_size_px: tuple[int, int] | None) -> None:
        """`network` answers as `PersonDetector` does. `fixed_size_px` is the only size that it takes, if it has one."""
        self._network, self._fixed_size_px = network, fixed_size_px

    def __call__(self, pictures: Sequence[Image]) -> list[Array]:
        """For each picture, rows of cx, cy, width, height in its pixels, and score."""
        by_shape = defaultdict(list)
        for index, picture in enumerate(pictures):
            by_shape[picture.shape].append(index)
        found: dict[int, Array] = {}
        for indices in by_shape.values():
            found.update(zip(indices, self._detect_alike([pictures[i] for i in indices]), strict=True))
        return [found[index] for index in range(len(pictures))]

    def _detect_alike(self, tiles: list[Image]) -> list[Array]:
        size = np.array(tiles[0].shape[1::-1])
        if self._fixed_size_px and (size > self._fixed_size_px).any():
            smaller = (size * min(self._fixed_size_px / size)).astype(int)
            tiles = [cv2.resize(tile, smaller.tolist(), interpolation=cv2.INTER_AREA) for tile in tiles]
            return [rows * [*size / smaller, *size / smaller, 1] for rows in self._detect_alike(tiles)]

        most_columns, most_rows = np.maximum((self._fixed_size_px or MOSAIC_PX) // size, 1)
        per_mosaic = math.ceil(len(tiles) / math.ceil(len(tiles) / min(most_columns * most_rows, _MOST_TILES)))
        rows = min(max(round(math.sqrt(per_mosaic * 0.9)), math.ceil(per_mosaic / most_columns)), most_rows)
        columns = math.ceil(per_mosaic / rows)
        width, height = self._fixed_size_px or size * (columns, rows)
        mosaics = np.zeros((math.ceil(len(tiles) / per_mosaic), height, width, 3), np.uint8)
        corners = [size * divmod(slot, columns)[::-1] for slot in range(per_mosaic)]
        for index, tile in enumerate(tiles):
            x, y = corners[index % per_mosaic]
            mosaics[index // per_mosaic, y : y + size[1], x : x + size[0]] = tile

        found = []
        for as_person, as_anything, boxes in zip(*self._network(mosaics), strict=True):
            kept = np.maximum(as_person, as_anything / 2) > MIN_SCORE
            scores = np.where(as_person > MIN_SCORE, as_person, SHAPE_SCORE)[kept]
            boxes = boxes[kept] * np.tile([width, height], 2)
            found += [_within(boxes, scores, corner, size) for corner in corners]
        return found[: len(tiles)]


def _within(boxes: Array, scores: Array, corner: Array, size: Array) -> Array:
    """The boxes that lie mostly in one tile, clipped to it and in its pixels."""
    low, high = (np.clip(boxes[:, :2] + side * boxes[:, 2:] - corner, 0, size) for side in (-0.5, 0.5))
    inside = ((high - low).prod(1) > 0.7 * boxes[:, 2:].prod(1)) & (high - low > 2).all(1)
    return np.column_stack([(low + high) / 2 - 0.5, high - low, scores])[inside]
