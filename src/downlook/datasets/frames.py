"""Chosen frames of a clip, at a network's size. Worker processes import this, so it needs no PyTorch."""

import av
import numpy as np
from PIL import Image as Pillow

from downlook.datasets.clips import Clip
from downlook.geometry.whole import reduced
from downlook.media.inputs import PICTURE_SUFFIXES, files_in
from downlook.media.source import Source
from downlook.records import Array, no_warning

_DEPTH_HOLES = 0.005


def duration_of(clip: Clip, source: Source | None = None) -> float:
    source = source or clip.open()
    whole_s = source.duration_s or max(frame.time_s for frame in clip.frames(source, no_warning))
    return min(whole_s, clip.end_s) - clip.start_s


def frames_at(
    clip: Clip, moments: Array, size_px: tuple[int, int], grid: Array | None = None
) -> tuple[Array, list[str]]:
    """uint8 (moments, height, width, 3) for `moments` from 0 to 1 of the clip, and what is wrong with the file."""
    source, warnings = clip.open(), list[str]()
    wanted_s, order = clip.start_s + moments * duration_of(clip, source), np.argsort(moments).tolist()
    pictures, step_s = np.empty((len(moments), *size_px[::-1], 3), np.uint8), 1 / (source.fps or 1)
    for frame in clip.frames(source, warnings.append):
        due = [order.pop(0) for at in list(order) if wanted_s[at] < frame.time_s + step_s]
        if due:
            pictures[due] = reduced(frame.rgb(), size_px, grid)
        if not order:
            break
    else:  # the file is shorter than it says
        pictures[order] = reduced(frame.rgb(), size_px, grid)
    return pictures, warnings


def is_depth(clip: Clip) -> bool:
    """Grey of more than 8 bits, with the zeros that a depth sensor leaves where nothing returns. Heat has none."""
    try:
        if clip.path.is_dir():
            with Pillow.open(files_in(clip.path, PICTURE_SUFFIXES)[0]) as picture:
                is_deep, values = picture.mode[0] in "IF", np.asarray(picture)
        else:
            with clip.path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                frame = next(container.decode(video=0))
                is_deep = len(frame.format.components) == 1 and frame.format.components[0].bits > 8
                values = frame.to_ndarray(format="gray16le")
    except (OSError, av.FFmpegError, LookupError, StopIteration, ValueError):  # reading it for training says why
        return False
    return is_deep and bool((values == 0).mean() > _DEPTH_HOLES)
