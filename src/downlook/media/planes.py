"""A decoded frame's own memory, read in place. Converting all of a large frame costs more than all else."""

from collections.abc import Sequence
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from downlook.media.levels import stretch
from downlook.media.sampling import RED_AND_BLUE, merged, shrunk
from downlook.records import Image, Plane, Planes

_LEAST_PIXELS = 1_500_000
BT709, _BT601 = 1, 6


def planes_of(frame: av.VideoFrame) -> Planes | None:
    """Only for what cameras usually deliver: large, progressive, 8 bits and 4:2:0."""
    is_large = frame.width * frame.height >= _LEAST_PIXELS and not frame.width % 2 and not frame.height % 2
    if not is_large or frame.interlaced_frame or frame.colorspace not in RED_AND_BLUE:
        return None
    is_full_range = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
    if frame.format.name in ("yuv420p", "yuvj420p"):
        planes: Sequence[Any] = frame.planes  # PyAV's types do not say that they are buffers
        luma, u, v = (np.frombuffer(p, np.uint8).reshape(-1, p.line_size)[:, : p.width] for p in planes)
    elif frame.format.name in ("cuda", "nv12"):
        luma, u, v = _tensors(frame)
    else:
        return None
    return Planes(luma, (u, v), frame.colorspace, is_full_range) if luma.itemsize == 1 else None


def _tensors(frame: av.VideoFrame) -> tuple[Plane, Plane, Plane]:
    """NVDEC's layout, wherever the frame is."""
    import torch

    # As capsules, since PyAV refuses the stream that PyTorch would name. Both use the default one.
    luma, chroma = (torch.from_dlpack(plane.__dlpack__()) for plane in frame.planes[:2])
    return luma, chroma[..., 0], chroma[..., 1]


def grey_of(planes: Planes, size_px: tuple[int, int]) -> Image:
    grey = shrunk(planes.luma, size_px)
    return grey if planes.is_full_range else stretch(grey, (16, 235))


def rgb_of(planes: Planes, size_px: tuple[int, int]) -> Image:
    return merged([shrunk(plane, size_px) for plane in (planes.luma, *planes.chroma)], planes)


def frame_of(planes: Planes) -> av.VideoFrame:
    """For an encoder. The planes are arrays."""
    rows = np.concatenate([plane.ravel() for plane in (planes.luma, *planes.chroma)]).reshape(-1, planes.shape[1])
    frame = av.VideoFrame.from_ndarray(rows, "yuv420p")
    frame.colorspace = BT709 if planes.colour_space == BT709 else _BT601  # unstated, a player would guess by the size
    frame.color_range = ColorRange.JPEG if planes.is_full_range else ColorRange.MPEG
    return frame
