"""Brings the 16 bits of a thermal or infrared sensor into the 8 that a screen and the networks take."""

import cv2
import numpy as np

from downlook.records import Array, Image

_FOLLOW_SHARE = 0.05


class Levels:
    """The values that stand for black and white. They follow the scene slowly, or every frame would flicker."""

    def __init__(self) -> None:
        self._range: Array | None = None

    def follow(self, deep: Array) -> tuple[float, float]:
        clean = cv2.medianBlur(deep, 3)  # without dead and stuck pixels
        low, high = np.percentile(clean[::4, ::4], (1, 99))
        # People may be less than a percent of the picture and the warmest in it. A fire must not black them out.
        reach = high - low if high > low else np.inf
        own = np.array([max(clean.min(), low - reach / 4), min(clean.max(), high + reach)], float)
        # A shutter's recalibration shifts everything at once.
        if self._range is None or np.abs(own - self._range).max() > np.ptp(self._range):
            self._range = own
        self._range = self._range + _FOLLOW_SHARE * (own - self._range)
        return self._range[0], self._range[1]


def stretch(deep: Array, levels: tuple[float, float]) -> Image:
    gain = 255 / max(levels[1] - levels[0], 1e-9)
    return cv2.addWeighted(deep, gain, deep, 0, -gain * levels[0], dtype=cv2.CV_8U)
