"""Tagged clips: what every method for actions learns from."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from downlook.errors import DownlookError
from downlook.media.inputs import open_source
from downlook.media.source import Source
from downlook.records import Frame, Warn

Split = Literal["train", "val", "test"]
SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
SKELETON_SUFFIXES = {".npy", ".skeleton", ".txt"}
FOLDER_FPS = 25.0
"""Of a folder of frames whose rate nobody gave."""


@dataclass(frozen=True)
class Clip:
    path: Path
    labels: tuple[str, ...]
    split: Split | None = None
    start_s: float = 0.0
    end_s: float = math.inf
    point_px: tuple[float, float] | None = None
    """On the one person meant, at `start_s`."""
    unsure: tuple[str, ...] = ()
    """Actions that may or may not happen, and so count neither way."""
    group: str = ""
    """Clips of one group, such as a subject or a recording, stay on one side of the validation split."""
    guide: Path | None = None
    fps: float | None = None
    origin: str = field(default="", compare=False, repr=False)
    """Where it was listed, for messages."""
    member: str = ""
    """Its name within a file that holds many."""
    layout: Path | None = None
    """The file that names a skeleton's joints."""
    modality: str = ""
    protocol: str = ""
    """These two as they were chosen, where the data offer a choice."""

    @property
    def is_skeleton(self) -> bool:
        return bool(self.member) or self.path.suffix.lower() in SKELETON_SUFFIXES

    def fault(self, cause: str) -> DownlookError:
        return DownlookError(f"{self.origin}: {self.path}" if self.origin else self.path, cause)

    def open(self) -> Source:
        try:
            return open_source(self.path, self.fps or FOLDER_FPS)
        except DownlookError as error:
            raise self.fault(error.args[1]) from error

    def frames(self, source: Source, warn: Warn) -> Iterator[Frame]:
        # Times in tables are rounded to a millisecond.
        frames = itertools.dropwhile(lambda f: f.time_s < self.start_s - 1e-3, source.frames(warn, self.start_s))
        first = next(frames, None)
        if first is None:
            raise self.fault(f"has no frame from {self.start_s:g} s on")
        yield first
        yield from itertools.takewhile(lambda frame: frame.time_s < self.end_s - 1e-3, frames)


def check_footage(clip: Clip) -> None:
    """What can be told of a video without reading it through."""
    source = clip.open()
    if source.fps is None:
        raise clip.fault("is a still, and actions need video")
    if source.duration_s and clip.start_s >= source.duration_s:
        raise clip.fault(f"start_s is {clip.start_s:g}, but it lasts only {source.duration_s:.1f} s")
    if clip.point_px and not all(0 <= at <= side for at, side in zip(clip.point_px, source.size_px, strict=True)):
        raise clip.fault("x,y lies outside its {}x{} pixels".format(*source.size_px))


def merge_clips(clips: Sequence[Clip]) -> list[Clip]:
    """In an order of their own, with the tags of a clip that is listed more than once put together."""
    merged: dict[tuple[str, str, float, float, tuple[float, ...]], Clip] = {}
    for clip in clips:
        key = str(clip.path), clip.member, clip.start_s, clip.end_s, clip.point_px or ()
        if (first := merged.setdefault(key, clip)) is clip:
            continue
        if (first.split or "train") != (clip.split or "train"):
            raise clip.fault(f"is in the {clip.split or 'train'} split, but not so in {first.origin}")
        labels = {*first.labels, *clip.labels}
        unsure = {*first.unsure, *clip.unsure} - labels
        merged[key] = replace(first, labels=tuple(sorted(labels)), unsure=tuple(sorted(unsure)))
    return [merged[key] for key in sorted(merged)]


def tidy_label(text: str) -> str:
    """`Waving ` and `waving` are one action."""
    return " ".join("".join(letter if letter >= " " else " " for letter in text).lower().split())
