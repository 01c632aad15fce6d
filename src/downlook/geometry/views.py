"""Views are virtual cameras. Each yields a grid of source positions, and `look` reads the pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from downlook.geometry import boxes
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import unit
from downlook.media.sampling import UNSEEN_PX, sample
from downlook.records import Array, Image, Pixels

GREY_SIDE_PX = 960
"""Of the reduced grey copy in which movement is measured."""
_GRID_STEP_PX = 4


@dataclass(frozen=True, eq=False)
class CloseUp:
    """An upright look along one ray: at a person, or straight down."""

    ray: Array
    px_per_rad: float
    size_px: tuple[int, int]
    turn_rad: float = 0.0
    """The view's up lies this far clockwise of the world's."""

    @classmethod
    def of(cls, box: Array, size_px: tuple[int, int], margin: float, turn_rad: float = 0.0) -> "CloseUp":
        """Frame `box` so that it, enlarged by `margin`, just fits."""
        px_per_rad = min(size_px[0] / box[3], size_px[1] / box[4]) / margin
        return cls(box[:3], float(px_per_rad), size_px, turn_rad)

    @cached_property
    def axes(self) -> Array:
        cos, sin = np.cos(self.turn_rad), np.sin(self.turn_rad)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ boxes.upright_axes(self.ray)

    def rays(self, pixels: Array) -> Array:
        middle = (np.array(self.size_px, pixels.dtype) - 1) / 2
        return boxes.from_local(self.axes.astype(pixels.dtype), (pixels - middle) / self.px_per_rad)


@dataclass(frozen=True)
class Panorama:
    """A gravity-aligned strip: azimuth across, and the angle from the nadir falling towards the bottom."""

    left_rad: float
    top_rad: float
    px_per_rad: float
    size_px: tuple[int, int]

    def rays(self, pixels: Array) -> Array:
        azimuth = self.left_rad + (pixels[..., 0] + 0.5) / self.px_per_rad
        from_nadir = self.top_rad - (pixels[..., 1] + 0.5) / self.px_per_rad
        ring = np.sin(from_nadir)
        return np.stack([ring * np.cos(azimuth), ring * np.sin(azimuth), np.cos(from_nadir)], -1)

    def pixels(self, rays: Array) -> Array:
        azimuth = (np.arctan2(rays[..., 1], rays[..., 0]) - self.left_rad) % (2 * np.pi)
        below_top = self.top_rad - np.arccos(np.clip(rays[..., 2], -1, 1))
        return np.stack([azimuth, below_top], -1) * self.px_per_rad - 0.5


@dataclass(frozen=True)
class FloorPlan:
    """The floor as a square map, with the point below the lens in its middle."""

    lens_height_m: float
    reach_m: float
    size_px: tuple[int, int]

    def rays(self, pixels: Array) -> Array:
        spots_m = ((pixels + 0.5) / self.size_px * 2 - 1) * self.reach_m
        return unit(np.concatenate([spots_m, np.full_like(spots_m[..., :1], self.lens_height_m)], -1))


View = CloseUp | Panorama | FloorPlan


def pixel_grid(size_px: tuple[int, int]) -> Array:
    """Every pixel's (x, y), as (height, width, 2)."""
    width, height = size_px
    grid = np.empty((height, width, 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(width), np.arange(height)[:, None]
    return grid


def source_grid(view: View, camera: Camera) -> Array:
    """The source position of each of the view's pixels, as (height, width, 2)."""
    (width, height), step = view.size_px, _GRID_STEP_PX
    if camera.lens.kind == "equirect":  # its seam and poles cannot be interpolated across
        return camera.pixels(view.rays(pixel_grid(view.size_px))).astype(np.float32, copy=False)
    # The mapping is smooth, so most of it is interpolated. One spare cell all round keeps the border exact.
    coarse_px = (pixel_grid((width // step + 3, height // step + 3)) - 0.5) * step - 0.5
    coarse = camera.pixels(view.rays(coarse_px)).astype(np.float32, copy=False)
    grid = cv2.resize(coarse, None, fx=step, fy=step)[step : step + height, step : step + width].copy()
    if not camera.lens.shows(coarse).all():
        grid[~camera.lens.shows(grid)] = UNSEEN_PX
    return grid


def full_panorama(camera: Camera, max_width_px: int) -> Panorama:
    """All the way round, from the nadir to a little above the horizon, at the source's sharpness."""
    top_rad = np.pi if camera.lens.kind == "equirect" else np.radians(max(camera.lens.fov_deg / 2, 105))
    width = 2 * round(min(max(2 * np.pi * camera.lens.px_per_rad, 1440), max_width_px) / 2)
    px_per_rad = width / (2 * np.pi)
    # Centre the strip on where the lens faces, so that the seam falls behind a tilted camera.
    facing = camera.to_world[:, 2] + [0, -0.05, 0]
    left_rad = float(np.arctan2(facing[1], facing[0]) - np.pi)
    return Panorama(left_rad, float(top_rad), px_per_rad, (width, 2 * round(top_rad * px_per_rad / 2)))


def polar_grid(
    center_px: tuple[float, float],
    source_size_px: tuple[int, int],
    fov_deg: float,
    height_px: int = 800,
    start_deg: float = 0.0,
) -> Array:
    """The 360Action paper's unwrap (eqs. 1, 3, 4): a polar map in pixels about `center_px`."""
    width_px = int(np.ceil(height_px * 2 * 360 / fov_deg - 0.5))
    (x, y), (source_width, source_height) = center_px, source_size_px
    reach_px = max(x, y, source_width - x, source_height - y)
    pixels = pixel_grid((width_px, height_px))
    angle = np.radians(start_deg - 360 * pixels[..., 0] / width_px)
    radius = reach_px * (height_px - pixels[..., 1]) / height_px
    grid = np.stack([x + radius * np.cos(angle), y - radius * np.sin(angle)], -1).astype(np.float32)
    grid[((grid < -0.5) | (grid > np.array(source_size_px) - 0.5)).any(-1)] = UNSEEN_PX
    return grid


def look(image: Pixels, views: Sequence[View], camera: Camera) -> list[Image]:
    """What each view shows of `image`, which may be a reduced copy of the camera's picture."""
    scale = image.shape[1] / camera.lens.size_px[0]
    return sample(image, [source_grid(view, camera) for view in views], scale)


def resized(picture: Image, size_px: tuple[int, int]) -> Image:
    is_shrinking = picture.shape[0] > size_px[1]
    return cv2.resize(picture, size_px, interpolation=cv2.INTER_AREA if is_shrinking else cv2.INTER_LINEAR)
