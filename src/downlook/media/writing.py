"""Video and pictures out."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import ExifTags
from PIL import Image as Pillow

from downlook.media.planes import BT709, frame_of
from downlook.media.source import fit_within
from downlook.records import Image, Pixels, Planes

VIDEO_FILE = "annotated.mp4"
VIDEO_SIDE_PX = 1920
WRITTEN_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_TICKS_PER_S = 90_000
_SIGNATURE = "made by downlook"
_IN_FRAGMENTS = {"movflags": "+empty_moov+default_base_moof", "frag_duration": "2000000", "flush_packets": "1"}


def playable_size(size_px: tuple[int, int], max_side_px: int) -> tuple[int, int]:
    """No larger than the source, and even, as 4:2:0 needs."""
    width, height = fit_within(size_px, max_side_px)
    return max(width - width % 2, 2), max(height - height % 2, 2)


def write_video(path: Path, frames: Iterable[tuple[float, Pixels]], size_px: tuple[int, int], fps: float) -> None:
    """(time_s, picture) pairs to H.264 in MP4, 4:2:0 with the index in front: what every player takes."""
    with open_video(path, size_px, fps) as write:
        for time_s, picture in frames:
            write(time_s, picture)


@contextmanager
def open_video(
    path: Path, size_px: tuple[int, int], fps: float, is_live: bool = False
) -> Iterator[Callable[[float, Pixels], None]]:
    """A live one is written in fragments, so it plays as far as it came if the process is killed."""
    layout = _IN_FRAGMENTS if is_live else {"movflags": "+faststart"}
    with av.open(str(path.absolute()), "w", "mp4", container_options=layout) as container:
        container.metadata["comment"] = _SIGNATURE
        rate = Fraction(fps).limit_denominator(1001)
        tuning = {"tune": "zerolatency"} if is_live else {}
        stream = container.add_stream("libx264", rate, {"crf": "21", "preset": "veryfast", **tuning})
        stream.width, stream.height, stream.pix_fmt = *size_px, "yuv420p"
        stream.codec_context.time_base = Fraction(1, _TICKS_PER_S)
        stream.thread_type = "AUTO"
        tick, reformat = -1, VideoReformatter().reformat

        def write(time_s: float, picture: Pixels) -> None:
            nonlocal tick
            is_planes, codec = isinstance(picture, Planes), stream.codec_context
            frame = frame_of(picture) if isinstance(picture, Planes) else av.VideoFrame.from_ndarray(picture, "rgb24")
            if tick < 0:  # untagged, players would guess by the picture's size
                codec.colorspace, codec.color_range = (
                    (frame.colorspace, frame.color_range) if is_planes else (BT709, ColorRange.MPEG)
                )
            colours = Colorspace.ITU709 if codec.colorspace == BT709 else Colorspace.ITU601
            frame = reformat(frame, *size_px, "yuv420p", dst_colorspace=colours, dst_color_range=codec.color_range)
            tick = max(round(time_s * _TICKS_PER_S), tick + 1)
            frame.pts, frame.time_base = tick, Fraction(1, _TICKS_PER_S)
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())


def write_picture(path: Path, picture: Image) -> None:
    """In the format that the name's suffix stands for."""
    exif = Pillow.Exif()
    exif[ExifTags.Base.Software] = _SIGNATURE
    Pillow.fromarray(picture).save(path, quality=90, exif=exif)


def encode_webp(picture: Image, quality: int) -> bytes:
    buffer = io.BytesIO()
    Pillow.fromarray(picture).save(buffer, "webp", quality=quality, method=1)
    return buffer.getvalue()


def is_own_media(path: Path) -> bool:
    """Whether `write_video` or `write_picture` made this file, so that it may be replaced."""
    with suppress(OSError, av.FFmpegError, Pillow.DecompressionBombError):
        if path.suffix.lower() == ".mp4":
            with av.open(str(path.absolute()), format="mp4", metadata_errors="replace") as container:
                return container.metadata.get("comment") == _SIGNATURE
        with Pillow.open(path) as picture:
            return picture.getexif().get(ExifTags.Base.Software) == _SIGNATURE
    return False
