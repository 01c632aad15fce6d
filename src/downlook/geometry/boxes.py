"""Upright boxes on the sphere of rays, and their rotated counterparts in the picture.

A *box* is five numbers: the world ray through its centre, then its width and height in radians. Height runs
along the world's vertical. Such a box knows nothing of lenses or seams. Functions take arrays (..., 5).
"""

import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.lenses import unit
from downlook.records import Array

# A person fills the ellipse inside a box much better than its corners, which a lens would fling outward.
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
ELLIPSE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], -1) / 2


def upright_axes(rays: Array) -> Array:
    """Rows right, down and forward (..., 3, 3) of someone who looks along `rays` with a level head."""
    x, y, z = rays[..., 0], rays[..., 1], rays[..., 2]
    azimuth = np.arctan2(y, x)
    cos, sin = np.cos(azimuth), np.sin(azimuth)
    rows = [-sin, cos, np.zeros_like(x), -z * cos, -z * sin, np.hypot(x, y), x, y, z]
    return np.stack(rows, -1).reshape(*rays.shape[:-1], 3, 3)


def from_local(axes: Array, points: Array) -> Array:
    """Rays (..., P, 3) of points (..., P, 2) given in radians right of and below the axes' forward ray.

    The projection is stereographic: it keeps shapes, and stays finite for someone right under the lens.
    """
    x, y = points[..., 0], points[..., 1]
    scale = 4 / (4 + x * x + y * y)
    return np.stack([x * scale, y * scale, 2 * scale - 1], -1) @ axes


def to_local(axes: Array, rays: Array) -> Array:
    """The inverse of `from_local`."""
    local = rays @ np.swapaxes(axes, -1, -2)
    return 2 * local[..., :2] / np.maximum(1 + local[..., 2:], 1e-9)


def points_in(boxes: Array, fractions: Array) -> Array:
    """Rays (..., P, 3) at `fractions` (P, 2) of each box's size from its centre; (0, 0.5) is the feet."""
    return from_local(upright_axes(boxes[..., :3]), boxes[..., None, 3:] * fractions)


def enclose(outlines: Array) -> Array:
    """The upright box around each outline of rays (..., P, 3)."""
    center = unit(outlines.mean(-2))
    axes = upright_axes(center)
    local = to_local(axes, outlines)
    low, high = local.min(-2), local.max(-2)
    return np.concatenate([from_local(axes, (low + high)[..., None, :] / 2)[..., 0, :], high - low], -1)


def offsets(boxes: Array, others: Array) -> Array:
    """Where each of `others` (M) lies as seen from each of `boxes` (N): (N, M, 2) radians right and down."""
    return to_local(upright_axes(boxes[:, :3]), others[None, :, :3])


def overlaps(boxes: Array, others: Array) -> tuple[Array, Array]:
    """Intersection over union, and the share of each of `others` that each of `boxes` covers: (N, M) each."""
    apart = np.abs(offsets(boxes, others))
    size, other_size = boxes[:, None, 3:], others[None, :, 3:]
    shared = np.clip((size + other_size) / 2 - apart, 0, np.minimum(size, other_size)).prod(-1)
    area, other_area = size.prod(-1), other_size.prod(-1)
    return shared / (area + other_area - shared + 1e-12), shared / (other_area + 1e-12)


def interpolate(times_s: Array, known_times_s: Array, known: Array) -> Array:
    """Boxes at `times_s`, on straight lines between the `known` ones and held still beyond them."""
    boxes = np.stack([np.interp(times_s, known_times_s, column) for column in known.T], -1)
    return renormalize(boxes)


def renormalize(boxes: Array) -> Array:
    """Make the ray a unit vector again after arithmetic on boxes."""
    return np.concatenate([unit(boxes[..., :3]), boxes[..., 3:]], -1)


def to_picture(boxes: Array, camera: Camera) -> Array:
    """Rotated boxes (..., 5) in source pixels: cx, cy, width, height, degrees clockwise from image-up."""
    rays = points_in(boxes, np.vstack([[0, 0], [0, -0.01], ELLIPSE]))
    return enclose_in_picture(rays[..., 2:, :], rays[..., 0, :], rays[..., 1, :], camera)


def enclose_in_picture(outlines: Array, centers: Array, above: Array, camera: Camera) -> Array:
    """The rotated box around each outline (..., P, 3), with its height running from `centers` to `above`."""
    center_px = camera.pixels(centers)
    outline_px = camera.pixels(outlines) - center_px[..., None, :]
    up = unit(camera.pixels(above) - center_px)
    if camera.lens.kind != "fisheye":
        up = np.broadcast_to([0.0, -1.0], up.shape)
    if camera.lens.kind == "equirect":
        lap = camera.lens.size_px[0]
        outline_px[..., 0] = (outline_px[..., 0] + lap / 2) % lap - lap / 2
    axes = np.stack([np.stack([-up[..., 1], up[..., 0]], -1), up], -2)
    local = outline_px @ np.swapaxes(axes, -1, -2)
    low, high = local.min(-2), local.max(-2)
    center_px = center_px + ((low + high)[..., None, :] / 2 @ axes)[..., 0, :]
    if camera.lens.kind == "equirect":
        center_px[..., 0] %= camera.lens.size_px[0]
    angle_deg = np.degrees(np.arctan2(up[..., :1], -up[..., 1:]))
    return np.concatenate([center_px, high - low, angle_deg], -1)
