"""Tells fisheye, equirectangular and flat pictures apart, and finds a fisheye's image circle."""

import cv2
import numpy as np

from downlook.geometry.views import pixel_grid
from downlook.media.source import Samples
from downlook.records import Array, Image

Circle = tuple[float, float, float]
"""Centre x, centre y and radius, in pixels."""

_WORK_SIDE_PX = 480
_TOLERANCE_PX = 1.5


def is_equirectangular(grey: Image) -> bool:
    """Twice as wide as high, and either joined at its sides or pinched to a point at top and bottom."""
    height, width = grey.shape
    if abs(width / height - 2) > 0.03:
        return False
    small = cv2.resize(grey, (512, 256), interpolation=cv2.INTER_AREA).astype(np.float32)
    # Black bars match each other too, and say nothing.
    joins = np.abs(small[:, 0] - small[:, -1]).mean() < 0.5 * np.abs(small - np.roll(small, 128, axis=1)).mean()
    pinches = max(small[0].std(), small[-1].std()) < 0.15 * small.std()
    return bool((joins and small[:, 0].std() > 3) or (pinches and small[[0, -1]].mean() > 20))


def has_two_circles(samples: Samples) -> bool:
    """As a 360° camera records, before its software stitches the picture."""
    height, width = samples.first.shape[:2]
    if width <= 1.7 * height:
        return False
    return all(map(find_circle, np.array_split(cv2.cvtColor(samples.all[-1], cv2.COLOR_RGB2GRAY), 2, axis=1)))


def find_circle(grey: Image) -> Circle | None:
    """The edge between the picture and its dark surround, if that edge is a circle.

    The circle may be cropped or off centre. Clocks, logos and dark patches inside it are outvoted.
    """
    scale = min(_WORK_SIDE_PX / max(grey.shape), 1)
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = cv2.medianBlur(small, 3)
    black, white = np.percentile(small, [1, 95])
    if white - black < 8:
        return None
    # Glare lights the surround, and dark scenes are barely brighter than it: no one threshold suits both.
    fits = [_fit_circle(small > black + max(share * (white - black), 3)) for share in (0.03, 0.08, 0.16, 0.28)]
    quality, circle = max(fits, key=lambda fit: fit[0])
    if quality < 0.36:
        return None
    x, y, radius = circle
    return float((x + 0.5) / scale - 0.5), float((y + 0.5) / scale - 0.5), float((radius + 0.5) / scale)


def _fit_circle(lit: Array) -> tuple[float, Array]:
    """The best circle through the outline of `lit`, and the share of its visible rim that the outline follows."""
    size = np.array(lit.shape[::-1])
    blobs = cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(blobs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.vstack([np.empty((0, 2)), *(contour[:, 0] for contour in contours)])
    points = points[((points > 1) & (points < size - 2)).all(1)]
    if len(points) < 60:
        return 0.0, np.zeros(3)

    rng = np.random.default_rng(0)
    circles = _circles_through(points[rng.integers(len(points), size=(600, 3))])
    central = (np.abs(circles[:, :2] / size - 0.5) < 0.25).all(1)
    sound = central & (circles[:, 2] > 0.25 * size.min()) & (circles[:, 2] < 0.52 * np.hypot(*size))
    if not sound.any():
        return 0.0, np.zeros(3)
    voters = points[:: len(points) // 1000 + 1]
    circle = circles[sound][(np.abs(_rim_distances(circles[sound], voters)) < _TOLERANCE_PX).sum(1).argmax()]
    for _ in range(3):
        on_rim = points[np.abs(_rim_distances(circle[None], points)[0]) < _TOLERANCE_PX]
        circle = _circles_through(on_rim[None])[0]

    turns = np.linspace(-np.pi, np.pi, 180, endpoint=False) + np.pi / 180
    rim = circle[:2] + circle[2] * np.column_stack([np.cos(turns), np.sin(turns)])
    visible = ((rim > 1) & (rim < size - 2)).all(1)
    followed = np.histogram(np.arctan2(*(on_rim - circle[:2]).T[::-1]), 180, (-np.pi, np.pi))[0] > 1
    beyond = np.linalg.norm(pixel_grid(tuple(size)) - circle[:2], axis=-1) - circle[2]
    if visible.mean() < 0.15 or not (beyond > 3).any() or lit[beyond < 0].mean() < 0.4:
        return 0.0, circle
    return float(followed[visible].mean() - lit[beyond > 3].mean()), circle


def _circles_through(points: Array) -> Array:
    """The least-squares circle (N, 3) of each set of points (N, P, 2)."""
    design = np.concatenate([2 * points, np.ones_like(points[..., :1])], -1)
    solution = (np.linalg.pinv(design) @ (points**2).sum(-1, keepdims=True))[..., 0]
    radii = np.sqrt(np.maximum(solution[:, 2] + (solution[:, :2] ** 2).sum(1), 0))
    return np.column_stack([solution[:, :2], radii])


def _rim_distances(circles: Array, points: Array) -> Array:
    return np.linalg.norm(points - circles[:, None, :2], axis=-1) - circles[:, 2:]
