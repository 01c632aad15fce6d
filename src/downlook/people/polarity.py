"""Thermal cameras show people bright on dark. The detector finds far more of them in the negative."""

from collections.abc import Sequence

import numpy as np

from downlook.people.detector import Detect
from downlook.records import Array, Image

_SURE_SCORE = 0.7
_ENOUGH_SIGHTINGS = 20
_GREY_LEVELS = 3


class EitherPolarity:
    """Shows the detector grey pictures both ways, until it is clear which way suits this footage."""

    def __init__(self, detect: Detect) -> None:
        self._detect, self._as_is, self._inverted = detect, 0, 0

    def __call__(self, pictures: Sequence[Image]) -> list[Array]:
        if not all(map(is_grey, pictures)):
            return self._detect(pictures)
        if self._as_is + self._inverted >= _ENOUGH_SIGHTINGS:
            return self._detect([255 - picture for picture in pictures] if self._is_negative_better else pictures)
        as_is, inverted = self._detect(pictures), self._detect([255 - picture for picture in pictures])
        self._as_is += _sightings(as_is)
        self._inverted += _sightings(inverted)
        return inverted if self._is_negative_better else as_is

    @property
    def _is_negative_better(self) -> bool:
        return self._inverted > 1.3 * self._as_is


def is_grey(picture: Image) -> bool:
    return bool(np.ptp(picture[:: (step := len(picture) // 32 + 1), ::step], axis=-1).max() <= _GREY_LEVELS)


def _sightings(found: list[Array]) -> int:
    return sum(int((rows[:, 4] > _SURE_SCORE).sum()) for rows in found)
