"""Pictures like those that the networks will see, for calibrating them in int8 with no outside data."""

import math

import cv2
import numpy as np

from downlook.geometry.views import Panorama, look
from downlook.records import Array
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import random_scene

_WIDTH, _HEIGHT = 1024, 384


def typical_pictures(count: int = 12) -> list[Array]:
    """Batches of one panorama each."""
    rng, pictures = np.random.default_rng(0), []
    for seed in range(count):
        scene = random_scene(seed)
        view = Panorama(0, 1.75, (200, 320)[seed % 2], (_WIDTH, _HEIGHT))
        picture = look(Renderer(scene).render(1)[0], [view], scene.camera)[0].astype(np.float32)
        # Rendered rooms are bare. Without clutter, real scenes would overflow the measured ranges.
        for grain in (2, 8, 32) if seed % 3 else ():
            shape = _HEIGHT // grain, _WIDTH // grain
            clutter = rng.normal(0, 14, (*shape, 1)) + rng.normal(0, 5, (*shape, 3))
            edges = cv2.INTER_NEAREST if seed % 2 else cv2.INTER_LINEAR
            picture += cv2.resize(clutter, (_WIDTH, _HEIGHT), interpolation=edges)
        picture = (picture - 128) * rng.uniform(0.8, 1.6) + rng.uniform(80, 130)
        pictures.append(np.clip(picture, 0, 255).astype(np.uint8)[None])
    return pictures


def typical_close_ups(shape: tuple[int, ...]) -> list[Array]:
    """Batches of one input each, whose `shape` ends with height and width."""
    (*leading, height, width), batches = shape, []
    for (picture,) in typical_pictures(6):
        lefts = np.linspace(0, _WIDTH - 160, math.prod(leading)).astype(int)
        parts = [cv2.resize(picture[80:300, left : left + 160], (width, height)) for left in lefts]
        batches.append(np.reshape(parts, (1, *shape, 3)))
    return batches
