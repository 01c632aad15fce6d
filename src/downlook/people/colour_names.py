"""Names the colour of a patch of clothing by its pixels."""

import cv2
import numpy as np

from downlook.records import ATTRIBUTES, Array, Image

# As cameras show clothes: duller and greyer than a colour chart.
_SHADES = {
    "red": [(200, 35, 35), (130, 35, 40)],
    "black": [(28, 28, 32), (55, 55, 58)],
    "blue": [(40, 80, 190), (50, 62, 95), (120, 145, 185), (72, 84, 108)],
    "green": [(40, 145, 70), (75, 100, 65), (130, 190, 150)],
    "grey": [(105, 105, 108), (150, 150, 152)],
    "white": [(235, 235, 235), (195, 197, 202)],
    "yellow": [(238, 205, 45), (215, 200, 120), (235, 140, 40)],
    "dark brown": [(92, 58, 34), (145, 120, 90)],
    "purple": [(120, 50, 165), (125, 100, 160)],
    "pink": [(245, 150, 185), (220, 70, 140), (220, 180, 190)],
}
_UNDECIDED = 0.1  # single pixels say nothing for or against "multicolour"


def _lab(colours: object) -> Array:
    return cv2.cvtColor(np.array(colours, np.float32).reshape(-1, 1, 3) / 255, cv2.COLOR_RGB2Lab)


def colour_shares(patch: Image) -> Array:
    """For each of the attributes' colours, roughly the share of pixels that have it."""
    pixels, votes = _lab(patch), {}
    for name, shades in _SHADES.items():
        centers = _lab(shades)[:, 0]
        spreads = (12, 9, 9) + np.hypot(centers[:, 1:2], centers[:, 2:]) * (0.1, 0.25, 0.25)  # vivid colours vary more
        likelihoods = np.exp(-0.5 * (((pixels - centers) / spreads) ** 2).sum(-1)) / np.sqrt(spreads.prod(1))
        votes[name] = likelihoods.mean(1) + 1e-9
    total = np.sum(list(votes.values()), 0)
    return np.array(
        [np.mean(votes[name] / total) if name in votes else _UNDECIDED for name in ATTRIBUTES["upper_colour"]]
    )
