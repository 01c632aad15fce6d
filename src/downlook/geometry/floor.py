"""Where on the floor someone stands, and how far away they are."""

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import unit
from downlook.records import Array

BODY_HEIGHT_M = 1.7
BODY_DEPTH = 0.2
"""Front to back, in body heights. It is what is left of a box's height straight below the lens."""
HEAD_AND_FEET = np.array([[0.0, -0.5], [0.0, 0.5]])
_SLIM = 0.33  # width over height, of someone seen from the side
_STEEP_NADIR = 0.7  # picture widths below the middle, for a wide camera that looks down by about 40°
_HORIZON_RAD = np.radians(87)


def _ends_from_nadir(boxes: Array) -> tuple[Array, Array]:
    """Signed angles of each box's top and bottom from the nadir, along the azimuth of its centre."""
    center = np.arccos(np.clip(boxes[..., 2], -1, 1))
    half = 2 * np.arctan(boxes[..., 4] / 4)
    return center + half, center - half


def floor_positions_m(boxes: Array, height_m: float | None) -> Array:
    """(..., 2) metres from the point below the lens; NaN where the feet are at the horizon or above it."""
    if height_m is None:
        return np.full((*boxes.shape[:-1], 2), np.nan)
    _, feet = _ends_from_nadir(boxes)
    # The bottom of a box is the near edge of the body, not its middle.
    by_feet = height_m * np.tan(np.minimum(feet, _HORIZON_RAD)) + BODY_DEPTH * BODY_HEIGHT_M / 2
    # Under the lens the shoulders hide the feet, and the box's centre says more.
    center = np.arccos(np.clip(boxes[..., 2], 1e-3, 1))
    by_center = max(height_m - 0.7 * BODY_HEIGHT_M, 0.1) * np.tan(center)
    trust_feet = np.clip(feet / np.radians(10), 0, 1)
    distance_m = np.where(feet < _HORIZON_RAD, trust_feet * by_feet + (1 - trust_feet) * by_center, np.nan)
    azimuth = np.arctan2(boxes[..., 1], boxes[..., 0])
    return distance_m[..., None] * np.stack([np.cos(azimuth), np.sin(azimuth)], -1)


def feet_rays(boxes: Array, camera: Camera) -> Array:
    """(N, 3) towards where each person stands, also where the floor is not known."""
    if camera.lens.kind == "flat":
        return camera.rays(_feet_in_a_flat_picture(boxes, camera))
    spots_m = floor_positions_m(boxes, camera.height_m)
    on_floor = unit(np.column_stack([spots_m, np.full(len(boxes), camera.height_m or np.nan)]))
    return np.where(np.isnan(on_floor), head_and_feet(boxes)[:, 1], on_floor)


def _feet_in_a_flat_picture(boxes: Array, camera: Camera) -> Array:
    """The tilt is not known, but a box shows it: seen from above, a person is stouter and leans out of the picture."""
    x, y, width, height, _ = sphere.to_picture(boxes, camera).T
    stoutness = np.clip(width - _SLIM * height, 0, _SLIM * height)
    side, rows = camera.lens.size_px
    lean = (side / 2 - x) / np.maximum(rows / 2 + _STEEP_NADIR * side - y, 1)
    return np.column_stack(
        [x + np.clip(0.4 * height * lean, -stoutness / 2, stoutness / 2), y + 0.47 * height - 0.4 * stoutness]
    )


def lens_heights_m(boxes: Array) -> Array:
    """The lens height at which each box holds a standing adult; NaN where a box cannot tell."""
    head, feet = _ends_from_nadir(boxes)
    usable = (feet > np.radians(15)) & (feet < np.radians(78))
    # The box runs from the near side of the feet to the far side of the head.
    with np.errstate(divide="ignore", invalid="ignore"):
        heights = BODY_HEIGHT_M * (1 + BODY_DEPTH / 2 / np.tan(head)) / (1 - np.tan(feet) / np.tan(head))
    return np.where(usable, heights, np.nan)


def adult_sizes_rad(rays: Array, height_m: float) -> Array:
    """Roughly how large a standing adult looks whose middle is on each ray."""
    ranges_m = max(height_m - BODY_HEIGHT_M / 2, 0.5) / np.maximum(rays[..., 2], 1e-3)
    return np.minimum(BODY_HEIGHT_M * np.maximum(np.hypot(rays[..., 0], rays[..., 1]), 0.5) / ranges_m, 1)


def uprightness_of(boxes: Array) -> Array:
    """About 1 for the tall, narrow box of someone standing, and 0.3 to 0.8 for someone who sits or lies."""
    # Seen from above, everyone's box is rounder than from the side.
    return boxes[..., 4] / boxes[..., 3] / (1 + 1.6 * np.hypot(boxes[..., 0], boxes[..., 1]))


def ranges_in_bodies(boxes: Array) -> Array:
    """Distance from the lens in body heights, from apparent size alone: it needs no height or floor."""
    down = np.abs(boxes[..., 2])
    return (np.sqrt(1 - np.minimum(down, 1) ** 2) + 1.5 * BODY_DEPTH * down) / boxes[..., 4]  # with a stride


def head_and_feet(boxes: Array) -> Array:
    """Rays (..., 2, 3) through the middle of each box's top and bottom edge."""
    return sphere.points_in(boxes, HEAD_AND_FEET)
