"""Lenses map pixels to unit rays and back.

Rays here are in the lens's own frame: x right, y down in the picture, z along the optical axis.
Pixel centres have whole coordinates, as in OpenCV.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from downlook.records import Array

LensKind = Literal["fisheye", "equirect", "flat"]
"""The families that stages tell apart. A lens of another projection takes after one of them."""
FOV_LIMITS_DEG: dict[LensKind, tuple[int, int]] = {
    "fisheye": (60, 300),
    "equirect": (360, 360),
    "flat": (5, 160),
}


def unit(vectors: Array) -> Array:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-24)[..., None]


def _in_picture(pixels: Array, size_px: tuple[int, int]) -> Array:
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= -0.5) & (y >= -0.5) & (x <= size_px[0] - 0.5) & (y <= size_px[1] - 0.5)


@dataclass(frozen=True)
class FisheyeLens:
    """Equidistant: the distance from the circle's centre grows in step with the angle from the axis.

    A fisheye of another projection differs only in `name`, `radius_at` and `angle_at`.
    """

    size_px: tuple[int, int]
    center_px: tuple[float, float]
    radius_px: float
    fov_deg: float
    name: ClassVar[str] = "fisheye"
    kind: ClassVar[LensKind] = "fisheye"
    level_down: ClassVar[tuple[float, float, float]] = (0.0, 0.0, 1.0)

    @staticmethod
    def radius_at(angle_rad: Array) -> Array:
        """In focal lengths."""
        return angle_rad

    @staticmethod
    def angle_at(radius: Array) -> Array:
        return radius

    @property
    def px_per_rad(self) -> float:
        """On average, from the centre to the rim."""
        return self.radius_px / float(np.radians(self.fov_deg / 2))

    @cached_property
    def _focal_px(self) -> float:
        return self.radius_px / float(self.radius_at(np.radians(self.fov_deg / 2)))

    def to_rays(self, pixels: Array) -> Array:
        offset = (pixels - self.center_px) / self._focal_px
        radius = np.linalg.norm(offset, axis=-1, keepdims=True) + 1e-12
        angle = self.angle_at(radius)
        return np.concatenate([offset * np.sin(angle) / radius, np.cos(angle)], -1)

    def to_pixels(self, rays: Array) -> Array:
        x, y, z = rays[..., 0], rays[..., 1], rays[..., 2]
        sideways = np.sqrt(x * x + y * y) + 1e-12
        scale = self._focal_px * self.radius_at(np.arctan2(sideways, z)) / sideways
        return np.stack([self.center_px[0] + x * scale, self.center_px[1] + y * scale], -1)

    def shows(self, pixels: Array) -> Array:
        x, y = pixels[..., 0] - self.center_px[0], pixels[..., 1] - self.center_px[1]
        return _in_picture(pixels, self.size_px) & (x * x + y * y <= self.radius_px**2)


@dataclass(frozen=True)
class EquirectLens:
    """The whole sphere: longitude across the picture, latitude down it."""

    size_px: tuple[int, int]
    fov_deg: ClassVar[float] = 360.0
    name: ClassVar[str] = "equirect"
    kind: ClassVar[LensKind] = "equirect"
    level_down: ClassVar[tuple[float, float, float]] = (0.0, 1.0, 0.0)

    @property
    def px_per_rad(self) -> float:
        return self.size_px[0] / (2 * np.pi)

    def to_rays(self, pixels: Array) -> Array:
        longitude = ((pixels[..., 0] + 0.5) / self.size_px[0] - 0.5) * 2 * np.pi
        latitude = ((pixels[..., 1] + 0.5) / self.size_px[1] - 0.5) * np.pi
        ring = np.cos(latitude)
        return np.stack([ring * np.sin(longitude), np.sin(latitude), ring * np.cos(longitude)], -1)

    def to_pixels(self, rays: Array) -> Array:
        x, y, z = rays[..., 0], rays[..., 1], rays[..., 2]
        across = np.arctan2(x, z) / (2 * np.pi) + 0.5
        down = np.arctan2(y, np.sqrt(x * x + z * z)) / np.pi + 0.5
        return np.stack([across * self.size_px[0] - 0.5, down * self.size_px[1] - 0.5], -1)

    def shows(self, pixels: Array) -> Array:
        return np.ones(pixels.shape[:-1], bool)


@dataclass(frozen=True)
class FlatLens:
    """A pinhole. `fov_deg` spans the longer side of the picture."""

    size_px: tuple[int, int]
    fov_deg: float
    name: ClassVar[str] = "flat"
    kind: ClassVar[LensKind] = "flat"
    level_down: ClassVar[tuple[float, float, float]] = (0.0, 1.0, 0.0)

    @property
    def px_per_rad(self) -> float:
        return max(self.size_px) / 2 / float(np.tan(np.radians(self.fov_deg / 2)))

    @property
    def center_px(self) -> tuple[float, float]:
        return (self.size_px[0] - 1) / 2, (self.size_px[1] - 1) / 2

    def to_rays(self, pixels: Array) -> Array:
        offset = (pixels - self.center_px) / self.px_per_rad
        return unit(np.concatenate([offset, np.ones_like(offset[..., :1])], -1))

    def to_pixels(self, rays: Array) -> Array:
        # Rays from behind the lens land far outside the picture.
        scale = self.px_per_rad / np.maximum(rays[..., 2], 1e-3)
        x, y = rays[..., 0] * scale, rays[..., 1] * scale
        return np.stack([self.center_px[0] + x, self.center_px[1] + y], -1)

    def shows(self, pixels: Array) -> Array:
        return _in_picture(pixels, self.size_px)


Lens = FisheyeLens | EquirectLens | FlatLens
