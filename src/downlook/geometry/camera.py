"""A camera is a lens and a direction of gravity."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from downlook.geometry.lenses import Lens, unit
from downlook.records import Array

Origin = Literal["given", "estimated", "assumed"]
DOWN = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Camera:
    """Turns pixels into world rays: x and y along the floor, z down, the lens at the origin.

    Under a level fisheye x and y are the picture's right and down, so a floor map looks like the picture.
    """

    lens: Lens
    down: tuple[float, float, float]
    """Gravity in the lens's frame."""
    height_m: float | None = None
    """Above the floor; None where floor positions cannot be known."""
    origins: Mapping[str, Origin] = field(default_factory=dict, compare=False)
    """How each of `lens`, `circle`, `fov`, `tilt`, `nadir` and `height` came to be known."""

    @cached_property
    def to_world(self) -> Array:
        """The shortest rotation that takes `down` to z."""
        x, y, z = unit(np.array(self.down, float))
        if z < -1 + 1e-9:
            return np.diag([1.0, -1.0, -1.0])
        k = 1 / (1 + z)
        return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]])

    @property
    def known_height_m(self) -> float | None:
        """The height, unless it is a mere assumption, against which people's sizes would mean nothing."""
        return None if self.origins.get("height") == "assumed" else self.height_m

    @property
    def tilt_deg(self) -> float:
        return float(np.degrees(np.arccos(np.clip(self.to_world[2] @ self.lens.level_down, -1, 1))))

    @property
    def nadir_px(self) -> tuple[float, float] | None:
        """The pixel straight below the lens, which may lie outside the picture."""
        if self.lens.kind == "flat" and self.down[2] < 1e-2:
            return None
        x, y = self.pixels(DOWN)
        return float(x), float(y)

    def rays(self, pixels: Array) -> Array:
        return self.lens.to_rays(pixels) @ self.to_world.T

    def pixels(self, rays: Array) -> Array:
        return self.lens.to_pixels(rays @ self.to_world.astype(rays.dtype))

    def sees(self, rays: Array) -> Array:
        return self.lens.shows(self.pixels(rays))
