"""A person's colours from top to bottom: enough to tell two people apart when their paths cross."""

import itertools

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import pixel_grid
from downlook.media.sampling import sample
from downlook.records import Array, Pixels

_STRIPES, _COLUMNS, _ROWS = 3, 10, 30
_BODY = ((pixel_grid((_COLUMNS, _ROWS)) + 0.5) / (_COLUMNS, _ROWS) - 0.5).reshape(-1, 2) * (0.55, 0.8)
_LEVELS = (20, 75, 130, 185, 240), (-30, 0, 30), (-30, 0, 30)
_PALETTE = np.array(list(itertools.product(*_LEVELS)))
_SPREAD = np.array([30, 14, 14])


def describe(image: Pixels, boxes: Array, camera: Camera) -> Array:
    """Unit vectors (N, D), whose dot product is near 1 for people who are dressed alike."""
    if not len(boxes):
        return np.empty((0, _STRIPES * len(_PALETTE)))
    grid = camera.pixels(sphere.points_in(boxes, _BODY)).astype(np.float32)
    colours = cv2.cvtColor(sample(image, [grid], smooth=False)[0], cv2.COLOR_RGB2LAB) - np.array([0, 128, 128])
    colours = np.clip(colours, _PALETTE.min(0), _PALETTE.max(0))
    stripes = colours.reshape(len(boxes), _STRIPES, -1, 3)
    light, a, b = (np.exp(-0.5 * ((stripes[..., [i]] - _LEVELS[i]) / _SPREAD[i]) ** 2) for i in range(3))
    tints = (a[..., None] * b[..., None, :]).reshape(*a.shape[:-1], -1)
    histograms = (light.swapaxes(-1, -2) @ tints).reshape(len(boxes), _STRIPES, -1)
    return np.sqrt(histograms / histograms.sum(-1, keepdims=True) / _STRIPES).reshape(len(boxes), -1)


def unlikeness(some: Array, others: Array) -> Array:
    """From 0 to 1, between each of two sets of descriptions. One person's differ by about 0.15."""
    return np.sqrt(np.maximum(1 - some @ others.T, 0))
