"""One connection to an RTSP stream. It is read as it comes, however slowly its frames are taken."""

import queue
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import av
from av.container import InputContainer

from downlook.errors import DownlookError
from downlook.live.addresses import Address
from downlook.live.clock import FrameClock
from downlook.media.source import MAX_PIXELS, check_size
from downlook.media.video import Display, VideoFrame

_OPEN_S, _SILENCE_S = 5.0, 4.0
_BURST_S = 0.25  # what piled up while the stream was opened arrives at once, and says nothing of when it was filmed
_MOST_WAIT_S = 2.0
_MOST_FRAMES = 32
_BLIND_S = 60.0  # longer than any camera waits between key frames
_LARGE_PX = 1920 * 1080
_SILENT = "the server does not answer"


class Feed:
    """A thread receives and another decodes. Frames bear `time.monotonic`, and those that wait too long are dropped.

    FFmpeg's exceptions hold the URL, password and all, so none leaves these threads.
    """

    def __init__(self, address: Address, ca_file: Path | None, has_to_stop: Callable[[], bool]) -> None:
        self._address, self._ca_file, self._has_to_stop = address, ca_file, has_to_stop
        self._packets = queue.SimpleQueue[tuple[av.Packet, float] | None]()
        self._frames, self._changed = deque[VideoFrame](), threading.Condition()
        self._is_closed = self._is_drained = False
        self._fault: DownlookError | None = None
        self.step_s = 0.04
        """Between frames, on average."""
        self.cause = "stopped"
        """Why the frames ended."""
        self.is_refused = False
        """The login was wrong."""
        threading.Thread(target=self._receive, name="downlook-receive", daemon=True).start()

    def close(self) -> None:
        self._is_closed = True

    @property
    def is_over(self) -> bool:
        return self._is_closed

    @property
    def backlog_s(self) -> float:
        with self._changed:
            return self._frames[-1].time_s - self._frames[0].time_s + self.step_s if self._frames else 0.0

    def __iter__(self) -> Iterator[VideoFrame]:
        """Goes on where the last iterator stopped. Indices count dropped frames too."""
        while not self._has_to_stop():
            with self._changed:
                if not self._changed.wait_for(lambda: self._frames or self._is_drained, 0.1):
                    continue
                if not self._frames:
                    break
                frame = self._frames.popleft()
            yield frame
        if self._fault:
            raise self._fault

    def skip_backlog(self) -> None:
        with self._changed:
            if self._frames:
                self._frames = deque([self._frames[-1]])

    def _receive(self) -> None:
        decoder = None
        try:
            with self._open() as container:
                stream = next((each for each in container.streams.video if each.codec_context), None)
                if stream is None:
                    self._fault = DownlookError(str(self._address), "has no video that FFmpeg can decode")
                    return
                arguments = stream.codec_context, float(stream.sample_aspect_ratio or 1)
                decoder = threading.Thread(target=self._decode, args=arguments, name="downlook-decode", daemon=True)
                decoder.start()
                heard_s = time.monotonic()
                for packet in container.demux(stream):
                    # At its first timeout FFmpeg only hands over the frame that it held, and goes on waiting.
                    if time.monotonic() - heard_s >= _SILENCE_S:
                        self._ended(_SILENT)
                    if self._is_closed:
                        return
                    if packet.size:
                        self._packets.put((packet, heard_s := time.monotonic()))
                self._ended("the server closed the stream")
        except av.FFmpegError as error:
            self.is_refused = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)
            self._ended("the user name or password is refused" if self.is_refused else self._in_words(error))
        finally:
            self._packets.put(None)
            if decoder is None:
                self._finish()

    def _ended(self, cause: str) -> None:
        if not self._is_closed:
            self.cause, self._is_closed = cause, True

    def _in_words(self, error: av.FFmpegError) -> str:
        if isinstance(error, av.ExitError | TimeoutError):
            return _SILENT
        if isinstance(error, av.HTTPNotFoundError):
            return "the server has no such stream"
        hint = "; if its certificate is not trusted, give --rtsp-ca" * (self._address.scheme == "rtsps")
        return f"{error.strerror}{hint * (not isinstance(error, ConnectionError))}"

    def _open(self) -> InputContainer:
        options = {
            "rtsp_transport": "tcp",  # UDP loses parts of pictures, and has to listen on ports of its own
            "allowed_media_types": "video",
            "analyzeduration": "200000",
            "fpsprobesize": "0",
            "tls_verify": "1",
        }
        if ca_file := self._ca_file or ssl.get_default_verify_paths().cafile:
            options["ca_file"] = str(ca_file)
        url, timeout = self._address.with_secrets(), (_OPEN_S, _SILENCE_S)
        return av.open(url, "r", "rtsp", container_options=options, metadata_errors="replace", timeout=timeout)

    def _decode(self, codec: av.VideoCodecContext, pixel_aspect: float) -> None:
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        if codec.width * codec.height > _LARGE_PX:  # each thread holds a frame back
            codec.thread_type, codec.thread_count = "AUTO", 4
        clock, display, size_px, last_s = FrameClock(), None, (0, 0), 0.0
        try:
            for index, stored, arrived_s, is_settled in self._decoded(codec):
                if not is_settled:
                    clock = FrameClock()
                time_s = clock.time_of(stored.time, arrived_s)
                if display is None:
                    display, size_px = Display(stored, pixel_aspect), (stored.width, stored.height)
                    check_size(str(self._address), *display.size_px)
                if (stored.width, stored.height) != size_px:
                    self.cause = "the picture changed its size"
                    return
                if is_settled:
                    self._offer(VideoFrame(index, time_s, stored, display))
                    if index:
                        self.step_s += max(1 / index, 0.01) * (time_s - last_s - self.step_s)
                    last_s = time_s
        except DownlookError as error:
            self._fault = error
        finally:
            self._finish()

    def _decoded(self, codec: av.VideoCodecContext) -> Iterator[tuple[int, av.VideoFrame, float, bool]]:
        """Each frame's index, the frame, when it arrived, and whether the opening burst is over."""
        index, needs_key, began_s = 0, False, time.monotonic()
        shown_s = began_s
        for packet, arrived_s in iter(self._packets.get, None):
            is_late = time.monotonic() - arrived_s > _MOST_WAIT_S
            needs_key = is_late or (needs_key and not packet.is_keyframe)
            if needs_key:  # even decoding cannot keep up
                index += 1
                continue
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                frames = []
            for frame in frames:
                is_settled, shown_s = arrived_s - began_s > _BURST_S, arrived_s
                yield index, frame, arrived_s, is_settled
                index += is_settled
            if arrived_s - shown_s > _BLIND_S:
                self.cause = "no frame of its video can be decoded"
                return

    def _offer(self, frame: VideoFrame) -> None:
        with self._changed:
            while self._frames and frame.time_s - self._frames[0].time_s > _MOST_WAIT_S:
                self._frames.popleft()
            if len(self._frames) >= _MOST_FRAMES:  # people are easier to follow over short gaps than over a long one
                self._frames = deque(list(self._frames)[::2])
            self._frames.append(frame)
            self._changed.notify()

    def _finish(self) -> None:
        with self._changed:
            self._is_drained = self._is_closed = True
            self._changed.notify()
