"""A person's colours from top to bottom: enough to tell two people apart when their paths cross."""

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import pixel_grid, sample
from downlook.records import Array, Image

_STRIPES, _COLUMNS, _ROWS = 3, 10, 30
_BODY = ((pixel_grid((_COLUMNS, _ROWS)) + 0.5) / (_COLUMNS, _ROWS) - 0.5).reshape(-1, 2) * (0.55, 0.8)
_PALETTE = np.array([(light, a, b) for light in (20, 75, 130, 185, 240) for a in (-30, 0, 30) for b in (-30, 0, 30)])
_SPREAD = np.array([30, 14, 14])


def describe(image: Image, boxes: Array, camera: Camera) -> Array:
    """Unit vectors (N, D), whose dot product is near 1 for people who are dressed alike."""
    if not len(boxes):
        return np.empty((0, _STRIPES * len(_PALETTE)))
    grid = camera.pixels(sphere.points_in(boxes, _BODY)).astype(np.float32)
    colours = cv2.cvtColor(sample(image, [grid], smooth=False)[0], cv2.COLOR_RGB2LAB) - np.array([0, 128, 128])
    colours = np.clip(colours, _PALETTE.min(0), _PALETTE.max(0))
    votes = np.exp(-0.5 * (((colours[..., None, :] - _PALETTE) / _SPREAD) ** 2).sum(-1))
    histograms = votes.reshape(len(boxes), _STRIPES, -1, len(_PALETTE)).sum(2)
    return np.sqrt(histograms / histograms.sum(-1, keepdims=True) / _STRIPES).reshape(len(boxes), -1)
