"""What every kind of input offers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

from downlook.errors import DownlookError
from downlook.records import Frame, Image, Warn

MIN_SIDE_PX = 32
MAX_SIDE_PX = 16_384
MAX_PIXELS = 16_384 * 8_192


class Sampled(Protocol):
    """As much as calibrating needs."""

    path: Path
    size_px: tuple[int, int]
    """Width and height as a player shows the first frame. Later frames are scaled to it."""
    fps: float | None
    """The nominal rate; None for a still."""

    def samples(self, count: int) -> list[Image]:
        """Between one and `count` RGB pictures, spread over the footage."""


class Source(Sampled, Protocol):
    duration_s: float | None
    """As the file states it, if it does."""

    def frames(self, warn: Warn, from_s: float = 0.0) -> Iterator[Frame]:
        """Every readable frame, in order. `warn` hears of damage.

        Frames before `from_s` may be skipped. Times stay true then, but indices need not.
        """


class Samples:
    """Pictures from all over some footage. Any but the first may take decoding all of it, so they wait to be needed."""

    def __init__(self, first: Image, take_all: Callable[[], Sequence[Image]] | None = None) -> None:
        """A still has no `take_all`."""
        self.first, self._take_all, self.is_video = first, take_all, take_all is not None

    @classmethod
    def of(cls, source: Sampled, count: int) -> "Samples":
        return cls(source.samples(1)[0], partial(source.samples, count) if source.fps else None)

    @cached_property
    def all(self) -> Sequence[Image]:
        return self._take_all() if self._take_all else [self.first]

    def __iter__(self) -> Iterator[Image]:
        yield self.first
        yield from self.all[1:]

    def edited(self, edit: Callable[[Image], Image]) -> "Samples":
        return Samples(edit(self.first), (lambda: [*map(edit, self.all)]) if self.is_video else None)


def check_size(path: Path | str, width: int, height: int, min_side_px: int = MIN_SIDE_PX) -> None:
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        limit = f"the limit is {MAX_SIDE_PX} pixels a side and {MAX_PIXELS / 1e6:.0f} megapixels"
        raise DownlookError(path, f"too large at {width}x{height}; {limit}")
    if min(width, height) < min_side_px:
        raise DownlookError(path, f"too small at {width}x{height}; the least is {min_side_px} pixels a side")


def fit_within(size_px: tuple[int, int], max_side_px: int) -> tuple[int, int]:
    scale = min(max_side_px / max(size_px), 1)
    return max(round(size_px[0] * scale), 1), max(round(size_px[1] * scale), 1)
