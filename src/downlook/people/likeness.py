"""Describes a person's looks so that they can be known again. It needs no labels.

A descriptor is DINOv2's features and colour histograms, in stripes from head to foot.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from downlook.geometry.lenses import unit
from downlook.geometry.views import resized
from downlook.records import Array, Image, Progress
from downlook.runtime.blueprint import Blueprint, Int8, Network, TypicalInputs
from downlook.runtime.devices import Device
from downlook.runtime.weights import locate

if TYPE_CHECKING:
    from torch import nn

LIKENESS_MODEL = "facebook/dinov2-small"
_LAYERS = 8  # of 12. The later ones know that it is a person, and forget which.
_CROP_PX, _STRIPES = (56, 168), 4
_COLOUR_PX, _COLOUR_STRIPES = (24, 64), 8
_LIGHTS, _TINTS = np.linspace(5, 95, 8), np.array([-36, -18, -7, 0, 7, 18, 36])
_TINT_SPREADS = np.array([12, 8, 4.5, 3.5, 4.5, 8, 12])
COLOUR_LENGTH = _COLOUR_STRIPES * (len(_LIGHTS) + len(_TINTS) ** 2)
"""A descriptor ends with this many numbers for the colours as they are."""
LENGTH = _STRIPES * 384 + 2 * COLOUR_LENGTH
_MOST_VARIATIONS = 1500
_WHITENING_FLOOR = 0.2


class LikenessDescriber:
    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, crops: Sequence[Image]) -> Array:
        """Tight, upright pictures of one person each, to a row each."""
        stripes = self._network(np.stack([resized(crop, _CROP_PX) for crop in crops]))[0]
        small = np.stack([resized(crop, _COLOUR_PX) for crop in crops]).astype(np.float32) / 255
        # Cameras differ in exposure and white balance, which dividing by the mean colour undoes.
        balanced = 0.4 * small / (small.mean((1, 2), keepdims=True) + 1e-3)
        parts = stripes.reshape(len(crops), -1) / _STRIPES**0.5, 0.8 * _colours(balanced), 0.35 * _colours(small)
        return np.hstack(parts, dtype=np.float32)


def _colours(pictures: Array) -> Array:
    lab = cv2.cvtColor(pictures.clip(0, 1).reshape(-1, _COLOUR_PX[0], 3), cv2.COLOR_RGB2Lab).reshape(
        len(pictures), _COLOUR_STRIPES, -1, 3
    )
    # The person is in the middle, and what is behind them at the sides.
    weights = np.resize(np.exp(-0.5 * (np.linspace(-1, 1, _COLOUR_PX[0]) / 0.45) ** 2), lab.shape[2])[:, None]
    light = _shares(lab[..., :1], _LIGHTS, 8)
    a, b = (_shares(lab[..., axis, None].clip(-40, 40), _TINTS, _TINT_SPREADS) for axis in (1, 2))
    tints = ((a * weights).swapaxes(-1, -2) @ b).reshape(*lab.shape[:2], -1)
    return unit(np.sqrt(np.concatenate([(light * weights).sum(2), tints], -1)).reshape(len(pictures), -1))


def _shares(values: Array, bins: Array, spreads: Array | float) -> Array:
    votes = np.exp(-0.5 * ((values - bins) / spreads) ** 2)
    return votes / votes.sum(-1, keepdims=True)


def variations(descriptors: Array, identities: Array) -> Array:
    """How pictures of one person differ from their mean."""
    own = [descriptors[identities == identity] for identity in np.unique(identities)]
    return np.vstack([descriptors[:0], *(rows - rows.mean(0) for rows in own if len(rows) > 1)])


@dataclass(frozen=True)
class Whitening:
    """Plays down the directions in which one person's pictures vary: pose, light and background."""

    center: Array
    axes: Array
    """The one of most variation last."""
    shrinkage: Array

    @classmethod
    def fit(cls, variations: Array, center: Array) -> "Whitening":
        rows = variations[:: len(variations) // _MOST_VARIATIONS + 1].astype(np.float32)
        spreads, mixes = np.linalg.eigh(rows @ rows.T)
        kept = spreads > 1e-5 * spreads.max(initial=1e-3)
        floor = _WHITENING_FLOOR * spreads.sum() / max(len(spreads), 1)
        axes = (mixes[:, kept] / np.sqrt(spreads[kept])).T @ rows
        return cls(center.astype(np.float32), axes, 1 - (1 + spreads[kept] / floor) ** -0.5)

    def __call__(self, descriptors: Array) -> Array:
        centered = descriptors - self.center
        return centered - (centered @ self.axes.T * self.shrinkage) @ self.axes


def load_likeness(typical: TypicalInputs, device: Device, progress: Progress) -> LikenessDescriber:
    example = np.zeros((1, *_CROP_PX[::-1], 3), np.uint8)
    int8 = Int8("linear", partial(typical, _CROP_PX[::-1]))
    blueprint = Blueprint("likeness-model-2", locate(LIKENESS_MODEL, progress), build_likeness, (example,), ((),), int8)
    return LikenessDescriber(device.load(blueprint, progress))


def build_likeness(weights: Path) -> "nn.Module":
    from transformers import Dinov2Model

    from downlook.models.dinov2 import StripeEncoder

    return StripeEncoder(Dinov2Model.from_pretrained(weights), _LAYERS, _STRIPES)
