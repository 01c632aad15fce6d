"""The whole picture, as the networks that learn from raw video are shown it."""

from downlook.geometry.views import resized
from downlook.media.sampling import sample
from downlook.records import Array, Image


def reduced(picture: Image, size_px: tuple[int, int], grid: Array | None) -> Image:
    """Squeezed and not cropped, as people may be anywhere in it. With a `grid`, it is unwrapped first."""
    return resized(picture if grid is None else sample(picture, [grid])[0], size_px)
