"""Stills, and folders of pictures that make one video."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from downlook.errors import DownlookError
from downlook.media.levels import Levels, stretch
from downlook.media.sampling import shrunk
from downlook.media.source import MAX_PIXELS, MAX_SIDE_PX, MIN_SIDE_PX, check_size, fit_within
from downlook.records import Frame, Image, Warn


def read_picture(path: Path, min_side_px: int = MIN_SIDE_PX, levels: Levels | None = None) -> Image:
    """As RGB, turned as its EXIF tag says. The size is checked before anything is decoded.

    `levels` carries the brightness of a deep grey picture over from the pictures before it.
    """
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(path) as stored:
            check_size(path, *stored.size, min_side_px)
            picture = ImageOps.exif_transpose(stored)
            if picture.mode[0] not in "IF":
                return np.asarray(picture.convert("RGB"))
            deep = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
            return cv2.cvtColor(stretch(deep, (levels or Levels()).follow(deep)), cv2.COLOR_GRAY2RGB)
    except Pillow.DecompressionBombError as error:
        raise DownlookError(path, f"too large; the limit is {MAX_PIXELS / 1e6:.0f} megapixels") from error
    except Pillow.UnidentifiedImageError as error:
        raise DownlookError(path, "not a picture") from error
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises all three for damage
        raise DownlookError(path, f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def read_crop(path: Path) -> Image:
    """A picture of one person, who may be far away."""
    return read_picture(path, min_side_px=1)


@dataclass(frozen=True)
class PictureFrame:
    index: int
    time_s: float
    picture: Image

    def pixels(self) -> Image:
        return self.picture

    def rgb(self, max_side_px: int = MAX_SIDE_PX) -> Image:
        return _within(self.picture, max_side_px)

    def grey(self, max_side_px: int) -> Image:
        return _within(cv2.cvtColor(self.picture, cv2.COLOR_RGB2GRAY), max_side_px)


def _within(picture: Image, max_side_px: int) -> Image:
    height, width = picture.shape[:2]
    return picture if max(width, height) <= max_side_px else shrunk(picture, fit_within((width, height), max_side_px))


class Still:
    """A `Source` of one frame."""

    fps: float | None = None
    duration_s: float | None = None

    def __init__(self, path: Path) -> None:
        self.path, self._picture = path, read_picture(path)
        self.size_px = self._picture.shape[1], self._picture.shape[0]

    def frames(self, warn: Warn, from_s: float = 0.0) -> Iterator[Frame]:
        yield PictureFrame(0, 0.0, self._picture)

    def samples(self, count: int) -> list[Image]:
        return [self._picture]


class FrameFolder:
    """A `Source`. A picture that cannot be read keeps its place in time."""

    def __init__(self, path: Path, files: Sequence[Path], fps: float) -> None:
        self.path, self._files, self._step_s = path, files, 1 / fps
        self.fps: float | None = fps
        self.duration_s: float | None = len(files) / fps
        faults: list[DownlookError] = []
        if (first := next(_read_all(files, faults), None)) is None:
            raise faults[0]
        self._first = first[1]
        self.size_px = self._first.shape[1], self._first.shape[0]

    def frames(self, warn: Warn, from_s: float = 0.0) -> Iterator[Frame]:
        faults: list[DownlookError] = []
        first = int(from_s / self._step_s)
        for index, picture in _read_all(self._files[first:], faults):
            yield PictureFrame(first + index, (first + index) * self._step_s, cv2.resize(picture, self.size_px))
        if faults:
            warn(f"{len(faults)} of {len(self._files)} pictures are left out, the first being {faults[0]}")

    def samples(self, count: int) -> list[Image]:
        chosen = self._files[:: max(len(self._files) // count, 1)][1:count]
        return [self._first, *(cv2.resize(picture, self.size_px) for _, picture in _read_all(chosen, []))]


def _read_all(files: Sequence[Path], faults: list[DownlookError]) -> Iterator[tuple[int, Image]]:
    levels = Levels()
    for index, file in enumerate(files):
        try:
            yield index, read_picture(file, levels=levels)
        except DownlookError as error:
            faults.append(DownlookError(*error.args))  # without the traceback, which holds pixels
