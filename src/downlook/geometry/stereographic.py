"""A fisheye that gives more of its pixels to the rim, as many made for ceilings do."""

import numpy as np

from downlook.geometry.lenses import FisheyeLens
from downlook.records import Array


class StereographicLens(FisheyeLens):
    name = "stereographic"

    @staticmethod
    def radius_at(angle_rad: Array) -> Array:
        return 2 * np.tan(np.minimum(angle_rad, 3.1) / 2)

    @staticmethod
    def angle_at(radius: Array) -> Array:
        return 2 * np.arctan(radius / 2)
