"""Video files, as a player shows them."""

import itertools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from downlook.errors import DownlookError
from downlook.media.levels import Levels, stretch
from downlook.media.nvdec import nvdec_on
from downlook.media.planes import BT709, grey_of, planes_of, rgb_of
from downlook.media.source import MAX_PIXELS, MAX_SIDE_PX, check_size, fit_within
from downlook.records import Frame, Image, Pixels, Planes, Warn

# FFmpeg would draw a text file as a video, and follow a playlist wherever it points.
_NOT_FOOTAGE = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash", "sdp"}
_OPEN_OPTIONS = {"protocol_whitelist": "file"}
_CONVERTIBLE_COLOURS = (*range(8), 9)  # FFmpeg's converter refuses the other tags outright
_SEEK_BEYOND_S = 4.0
_ROUNDING_LEVELS = 4
_NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS: a bare stream, whose stamps are guesses


class Display:
    """Turns stored pictures into displayed ones: square pixels, the rotation tag, one field if interlaced."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        self._flip_x, self._flip_y = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        width, height = round(first.width * pixel_aspect), first.height
        self.size_px = (height, width) if self._transposed else (width, height)
        self._reformatters = {"rgb24": VideoReformatter(), "gray": VideoReformatter()}
        self._deep_reformatter = VideoReformatter()
        self._lock = threading.Lock()  # a reformatter takes one frame at a time

    def levelled(self, frame: av.VideoFrame, levels: Levels) -> av.VideoFrame:
        """Grey of more than 8 bits comes from a sensor, which fills any part of that range. The rest is as it was."""
        if len(frame.format.components) != 1 or frame.format.components[0].bits <= 8:
            return frame
        deep = self._deep_reformatter.reformat(frame, format="gray16le").to_ndarray()
        return av.VideoFrame.from_ndarray(stretch(deep, levels.follow(deep)), "gray")

    def planes(self, frame: av.VideoFrame) -> Planes | None:
        """Where the stored picture is the displayed one."""
        is_turned = self._transposed or self._flip_x or self._flip_y
        return None if is_turned or (frame.width, frame.height) != self.size_px else planes_of(frame)

    def show(self, frame: av.VideoFrame, pixel_format: str, size_px: tuple[int, int]) -> Image:
        width, height = size_px[::-1] if self._transposed else size_px
        reformat = self._reformatters[pixel_format].reformat
        if frame.colorspace not in _CONVERTIBLE_COLOURS:
            frame.colorspace = BT709
        with self._lock:
            if frame.interlaced_frame:
                picture = cv2.resize(reformat(frame, format=pixel_format).to_ndarray()[::2], (width, height))
            else:
                picture = reformat(frame, width, height, pixel_format, interpolation="AREA").to_ndarray()
        picture = picture.swapaxes(0, 1) if self._transposed else picture
        return np.ascontiguousarray(picture[:: -1 if self._flip_y else 1, :: -1 if self._flip_x else 1])


@dataclass(frozen=True)
class VideoFrame:
    index: int
    time_s: float
    _stored: av.VideoFrame
    _display: Display

    def pixels(self) -> Pixels:
        return self._display.planes(self._stored) or self.rgb()

    def rgb(self, max_side_px: int = MAX_SIDE_PX) -> Image:
        size_px = fit_within(self._display.size_px, max_side_px)
        planes = size_px != self._display.size_px and self._display.planes(self._stored)
        return rgb_of(planes, size_px) if planes else self._display.show(self._stored, "rgb24", size_px)

    def grey(self, max_side_px: int) -> Image:
        size_px, planes = fit_within(self._display.size_px, max_side_px), self._display.planes(self._stored)
        return grey_of(planes, size_px) if planes else self._display.show(self._stored, "gray", size_px)


class Video:
    """A `Source`."""

    gpu: str | None
    """The one that decodes `frames`."""

    def __init__(self, path: Path) -> None:
        self.path, self.gpu = path, None
        with self._open() as (container, stream):
            if stream.width and stream.height:
                check_size(path, stream.width, stream.height)
            first = next(_decode(container, stream, []), None)
            if first is None:
                raise DownlookError(path, "no frame of its video can be decoded")
            self._display = Display(first, float(stream.sample_aspect_ratio or 1))
            self._start_s = first.time or 0.0
            self._is_bare = bool(container.format.flags & _NO_TIMESTAMPS)
            self._step_s = 1 / _frame_rate(stream, self._is_bare)
            self.fps: float | None = 1 / self._step_s
            self.duration_s = _stated_duration_s(container, stream)
        self.size_px = self._display.size_px
        check_size(path, *self.size_px)

    def decode_on(self, gpu: str) -> None:
        """From now on, if it is worth it, and if that GPU gives the same first frame as the CPU does."""

        def first_grey(device: str | None) -> Image | None:
            with self._open(device) as (container, stream):
                planes = self._display.planes(next(_decode(container, stream, [])))
                return grey_of(planes, (64, 64)) if planes else None

        if (expected := first_grey(None)) is not None:
            # No NVDEC, or none for this format or size: FFmpeg and CUDA each have their errors.
            with suppress(Exception):
                self.gpu = gpu if cv2.absdiff(first_grey(gpu), expected).max() <= _ROUNDING_LEVELS else None

    @contextmanager
    def _open(self, gpu: str | None = None) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            # An absolute path, because FFmpeg reads `cam1:door.mp4` as a URL.
            path, hwaccel = str(self.path.absolute()), nvdec_on(gpu) if gpu else None
            container = av.open(path, metadata_errors="replace", options=_OPEN_OPTIONS, hwaccel=hwaccel)
        except av.FFmpegError as error:
            raise DownlookError(self.path, _why_unreadable(self.path, error)) from error
        with container:
            if container.format.name in _NOT_FOOTAGE:
                raise DownlookError(self.path, "not a video or a picture")
            streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
            if not streams:
                raise DownlookError(self.path, "has no video stream")
            if streams[0].codec_context is None:
                raise DownlookError(self.path, "its video is in a format that FFmpeg cannot decode")
            streams[0].thread_type = "SLICE" if gpu else "AUTO"  # a thread for each frame would use up NVDEC's surfaces
            streams[0].codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            yield container, streams[0]

    def frames(self, warn: Warn, from_s: float = 0.0) -> Iterator[Frame]:
        faults, levels = list[str](), Levels()
        time_s, shift_s, lasts_s = -self._step_s, -self._start_s, self._step_s
        latest_s = self._start_s + 2 * (self.duration_s or math.inf) + 60
        with self._open(self.gpu) as (container, stream):
            if from_s > _SEEK_BEYOND_S and not self._is_bare:
                # Some containers land on the key frame after the one that is asked for.
                self._seek(container, stream, from_s - _SEEK_BEYOND_S)
            for index, stored in enumerate(_decode(container, stream, faults)):
                expected_s = time_s + self._step_s
                # A stamp long after the file's own end is damage.
                is_stamped = not self._is_bare and stored.pts is not None and stored.time < latest_s
                stamp_s = stored.time + shift_s if is_stamped else expected_s
                if stamp_s < time_s - 1:  # the recorder's clock started again
                    shift_s, stamp_s = shift_s + expected_s - stamp_s, expected_s
                time_s = stamp_s if stamp_s > time_s else time_s + self._step_s / 10
                lasts_s = max(float((stored.duration or 0) * (stored.time_base or 0)), self._step_s)
                yield VideoFrame(index, time_s, self._display.levelled(stored, levels), self._display)
        if self.duration_s and time_s + lasts_s < self.duration_s - max(0.5, 3 * self._step_s):
            warn(f"the video is cut short: only {time_s:.1f} s of {self.duration_s:.1f} s can be read")
        elif faults:
            warn(f"the video is damaged ({faults[0]}); frames that cannot be decoded are left out")

    def samples(self, count: int) -> list[Image]:
        pictures = []
        gap_s = (self.duration_s or _SEEK_BEYOND_S) / count
        with self._open() as (container, stream):
            frames = _decode(container, stream, [])
            for number in range(count):
                if number and gap_s > _SEEK_BEYOND_S:
                    if self._seek(container, stream, number * gap_s):
                        frames = _decode(container, stream, [])
                elif number:
                    frames = itertools.islice(frames, max(round(gap_s / self._step_s) - 1, 0), None)
                if (stored := next(frames, None)) is not None:
                    pictures.append(self._display.show(self._display.levelled(stored, Levels()), "rgb24", self.size_px))
        return pictures

    def _seek(self, container: InputContainer, stream: VideoStream, time_s: float) -> bool:
        with suppress(av.FFmpegError):
            if stream.time_base:
                container.seek(int((self._start_s + time_s) / stream.time_base), stream=stream)
                return True
        return False


def _decode(container: InputContainer, stream: VideoStream, faults: list[str]) -> Iterator[av.VideoFrame]:
    """Every frame that can be had, stepping over damage and noting it in `faults`."""

    def note(fault: str) -> None:
        faults[:] = faults or [fault]

    def packets() -> Iterator[av.Packet | None]:
        try:
            yield from container.demux(stream)
        except (av.FFmpegError, IndexError) as error:  # IndexError: noise that parses as a new stream
            note(getattr(error, "strerror", "broken container"))
            yield None  # drains the decoder

    for packet in packets():
        if packet is not None and packet.is_corrupt:
            note("incomplete data")
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            note(str(error.strerror))
            continue
        for frame in frames:
            if frame.is_corrupt:
                note("corrupt frames")
            yield frame


def _frame_rate(stream: VideoStream, is_bare: bool) -> float:
    average = float((stream.codec_context.framerate if is_bare else stream.average_rate) or 0)
    usual = float(stream.guessed_rate or 0)
    # A recorder that pauses while nothing moves has an average far below the rate that it films at.
    if not is_bare and 2.2 * average < usual <= 240:
        return usual
    return average if 1e-3 < average <= 1000 else 25


def _stated_duration_s(container: InputContainer, stream: VideoStream) -> float | None:
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # the header's count survives truncation
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    start_s = float((stream.start_time or 0) * (stream.time_base or 0))
    with suppress(KeyError, ValueError):  # Matroska has each stream's end as a tag
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - start_s
    # The container's length would be the sound's, where that runs longer.
    return container.duration / av.time_base - start_s if container.duration and len(container.streams) == 1 else None


def _why_unreadable(path: Path, error: av.FFmpegError) -> str:
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror}"
    with path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp":
            return "its MP4 index is missing or damaged, as when a recording is not stopped properly"
    return "not a video or a picture"
