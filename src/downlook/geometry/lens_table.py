"""Every lens that `--lens` and a camera file can name."""

from typing import Any

from downlook.geometry.lenses import EquirectLens, FisheyeLens, FlatLens
from downlook.geometry.stereographic import StereographicLens

_ROWS = FisheyeLens, StereographicLens, EquirectLens, FlatLens
LENSES: dict[str, Any] = {lens.name: lens for lens in _ROWS}
