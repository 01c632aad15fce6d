"""The only code that reads full-size pixels: at a grid's positions, from an RGB picture or from a decoder's planes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from downlook.records import Array, Image, Pixels, Plane, Planes

UNSEEN_PX = -1e4
"""Where a grid points for rays that the lens does not see. They come out black."""
NOISE_LEVELS = 14
"""Two pictures of a still scene differ by less, once they are slightly blurred."""
RED_AND_BLUE = {1: (0.2126, 0.0722), 2: (0.299, 0.114), 5: (0.299, 0.114), 6: (0.299, 0.114)}
"""Their shares of the brightness, by FFmpeg's number for the colour space: BT.709, none stated, and BT.601."""
_MOST_HALVINGS = 5


def sample(source: Pixels, grids: Sequence[Array], scale: float = 1.0, smooth: bool = True) -> list[Image]:
    """Read `source` at each grid. `scale` is its size over the size that the grids refer to.

    With `smooth`, a grid that shrinks its source reads a reduced copy, or fine patterns would alias.
    """
    pictures = []
    for grid in grids:
        halvings, seen = _halvings(grid, scale) * smooth, (grid[..., 0] != UNSEEN_PX).view(np.uint8)
        if isinstance(source, Planes):
            colours = (_read(plane, grid, seen, scale / 2, max(halvings - 1, 0)) for plane in source.chroma)
            picture = merged([_read(source.luma, grid, seen, scale, halvings), *colours], source)
        else:
            picture = _read(source, grid, seen, scale, halvings)
        pictures.append(picture if seen.all() else cv2.copyTo(picture, seen))
    return pictures


def merged(values: Sequence[Image], source: Planes) -> Image:
    """RGB from what has been read of each of `source`'s planes."""
    return cv2.transform(cv2.merge(values), _to_rgb(source.colour_space, source.is_full_range))


@cache
def _to_rgb(colour_space: int, is_full_range: bool) -> Array:
    red, blue = RED_AND_BLUE[colour_space]
    green = 1 - red - blue
    mix = np.array(
        [[1, 0, 2 - 2 * red], [1, -blue * (2 - 2 * blue) / green, -red * (2 - 2 * red) / green], [1, 2 - 2 * blue, 0]]
    )
    black, gains = (0, np.ones(3)) if is_full_range else (16, 255 / np.array([219, 224, 224]))
    return np.column_stack([mix * gains, -(mix * gains) @ (black, 128, 128)])


def thumbnail(source: Pixels) -> Image:
    """32 × 32 pixels from all over it: enough to tell what colours it has."""
    spots = [(np.arange(32) + 0.5) * side / 32 - 0.5 for side in source.shape[1::-1]]
    grid = np.stack(np.meshgrid(*spots), -1).astype(np.float32)
    is_on_gpu = isinstance(source, Planes) and not isinstance(source.luma, np.ndarray)
    return sample(source, [grid], smooth=is_on_gpu)[0]  # from there, only what is reduced is cheap to fetch


def _halvings(grid: Array, scale: float) -> int:
    """By how many source pixels one step down the view typically spans."""
    stride = max(min(grid.shape[:2]) // 4, 1)
    upper, lower = grid[:-1:stride, ::stride], grid[1::stride, ::stride]
    steps = np.abs(upper - lower).max(-1)[upper[..., 0] != UNSEEN_PX]
    step_px = float(np.sort(steps)[len(steps) // 2]) if len(steps) else 1.0
    return min(int(np.log2(max(step_px * scale, 1))), _MOST_HALVINGS)


def _read(plane: Plane, grid: Array, seen: Array, scale: float, halvings: int) -> Image:
    cell, corner = 2**halvings, np.zeros(2)
    if halvings or not isinstance(plane, np.ndarray):  # only the part that the grid covers is reduced or fetched
        cells = np.maximum(np.array(plane.shape[1::-1]) // cell, 1)
        spans = np.array([cv2.minMaxLoc(axis, seen)[:2] for axis in cv2.split(grid)]) * scale / cell
        corner = np.clip(spans[:, 0] - 2, 0, cells - 1).astype(int)
        (left, top), (right, bottom) = corner * cell, np.clip(spans[:, 1] + 3, corner + 1, cells).astype(int) * cell
        plane = halved(plane[top:bottom, left:right], halvings)
    if (factor := scale / cell) != 1 or corner.any():
        grid = cv2.transform(grid, np.column_stack([factor * np.eye(2), factor / 2 - 0.5 - corner]))
    return cv2.remap(plane, grid, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def halved(plane: Plane, times: int) -> Image:
    """Means of squares of pixels, in this process's memory. What is on a GPU is reduced before it is fetched."""
    cell = min(2**times, *plane.shape[:2])
    plane = plane[: plane.shape[0] // cell * cell, : plane.shape[1] // cell * cell]
    if not isinstance(plane, np.ndarray):
        from torch.nn.functional import avg_pool2d

        return avg_pool2d(plane[None].float(), cell)[0].round().byte().cpu().numpy()
    for _ in range(cell.bit_length() - 1):  # OpenCV's mean over areas is quick only for halves
        plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return plane


def shrunk(plane: Plane, size_px: tuple[int, int]) -> Image:
    return cv2.resize(halved(plane, max(int(np.log2(plane.shape[1] / size_px[0])), 0)), size_px)


class Warp:
    """One grid for many frames. Planes come out as planes, so video is never converted to RGB and back."""

    def __init__(self, grid: Array) -> None:
        """The grid's sides are even."""
        self._grid, self._halvings = grid, _halvings(grid, 1)
        factor = 0.5**self._halvings
        self._luma = cv2.split((grid + 0.5) * factor - 0.5)
        corners = np.stack([grid[row::2, column::2] for row in (0, 1) for column in (0, 1)])
        # A mean across the seam of a 360° picture, or across the rim, would lie anywhere.
        middles = np.where(np.ptp(corners, axis=0).max(-1, keepdims=True) < 16, corners.mean(0), corners[0])
        self._chroma = cv2.split((middles + 0.5) * factor / 2 - 0.5)

    def __call__(self, source: Pixels) -> Pixels:
        if not isinstance(source, Planes):
            return sample(source, [self._grid])[0]
        blanks = 0 if source.is_full_range else 16, 128, 128
        luma, u, v = (
            cv2.remap(halved(plane, self._halvings), *maps, cv2.INTER_LINEAR, None, cv2.BORDER_CONSTANT, blank)
            for plane, maps, blank in zip(
                (source.luma, *source.chroma), (self._luma, self._chroma, self._chroma), blanks, strict=True
            )
        )
        return replace(source, luma=luma, chroma=(u, v))
