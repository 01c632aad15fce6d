"""A moving camera. A *step* is a 3×3 matrix that takes the rays of the ground from one frame to another.

Between any two views of a plane such a matrix exists, whatever the lens and however the camera moved.
"""

from collections.abc import Iterable
from functools import reduce

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import unit
from downlook.geometry.views import pixel_grid
from downlook.media.sampling import UNSEEN_PX
from downlook.records import Array, Image

NO_STEP = np.eye(3)
_FEET = np.array([[0.0, 0.5]])
_WARP_STEP_PX = 8


def is_step(step: Array) -> bool:
    return not np.array_equal(step, NO_STEP)


def chain(steps: Iterable[Array]) -> Array:
    """One after the other."""
    return reduce(lambda so_far, step: step @ so_far, steps, NO_STEP)


def divide(step: Array, count: int) -> list[Array]:
    """`count` nearly equal steps that make up `step`."""
    stops = [NO_STEP + (step - NO_STEP) * number / count for number in range(count + 1)]
    return [stops[number + 1] @ np.linalg.inv(stops[number]) for number in range(count)]


def carry_rays(rays: Array, step: Array) -> Array:
    """`step` may be one for each ray."""
    return unit((step @ rays[..., None])[..., 0])


def carry_boxes(boxes: Array, step: Array) -> Array:
    """Where people would be seen had they stood still. Only their feet are on the ground, so those are carried."""
    feet = sphere.points_in(boxes, _FEET)[..., 0, :]
    moved = carry_rays(feet, step)
    # An upright body grows as a level length across the line of sight does.
    right = sphere.upright_axes(feet)[..., 0, :]
    sizes = boxes[..., 3:] * np.linalg.norm(carry_rays(feet + 1e-5 * right, step) - moved, axis=-1)[..., None] / 1e-5
    centers = sphere.points_in(np.concatenate([moved, sizes], -1), -_FEET)[..., 0, :]
    return np.concatenate([centers, sizes], -1)


def carry_grid(grid: Array, step: Array, camera: Camera) -> Array:
    """A view's source positions, moved with the ground."""
    carried = camera.pixels(camera.rays(grid) @ step.T).astype(np.float32)
    carried[(grid[..., 0] == UNSEEN_PX) | ~camera.lens.shows(carried)] = UNSEEN_PX
    return carried


def carry_picture(before: Image, step: Array, camera: Camera, new: Image) -> Image:
    """A reduced picture as it would look after `step`. What has come into view is taken from `new`."""
    (height, width), cell = before.shape[:2], _WARP_STEP_PX
    scale = width / camera.lens.size_px[0]
    coarse_px = (pixel_grid((width // cell + 3, height // cell + 3)) - 0.5) * cell / scale - 0.5
    coarse = (camera.pixels(camera.rays(coarse_px) @ np.linalg.inv(step).T) + 0.5) * scale - 0.5
    grid = cv2.resize(coarse.astype(np.float32), None, fx=cell, fy=cell)[cell : cell + height, cell : cell + width]
    return cv2.remap(before, grid, None, cv2.INTER_LINEAR, new.copy(), cv2.BORDER_TRANSPARENT)


def pitched(camera: Camera, pitch_rad: Array | float) -> Array:
    """Rotations (..., 3, 3) from the rays of a flat camera that is taken as level, to true ones if it looks down."""
    cos, sin, zero = np.cos(pitch_rad), np.sin(pitch_rad), np.zeros_like(pitch_rad)
    about_x = np.stack([zero + 1, zero, zero, zero, cos, sin, zero, -sin, cos], -1).reshape(*np.shape(cos), 3, 3)
    return camera.to_world @ about_x @ camera.to_world.T


def misfit_by_pitch(step: Array, camera: Camera, pitches_rad: Array) -> Array:
    """Seen from straight above, the ground only shifts, turns and grows. How far `step` is from that at each pitch."""
    turns = pitched(camera, pitches_rad)
    from_above = turns @ step @ turns.transpose(0, 2, 1)
    (a, b, _), (c, d, _), (e, f, _) = from_above.transpose(1, 2, 0)
    return ((a - d) ** 2 + (b + c) ** 2) / 2 + e**2 + f**2
