"""Keeps count of the frames that were analysed, and tells of the others without filling a log."""

from collections import deque
from collections.abc import Iterable, Iterator

from downlook.records import Frame, Warn

_FIRST_PAUSE_S, _PAUSE_S = 5.0, 60.0


class Drops:
    def __init__(self, name: str, warn: Warn) -> None:
        self._name, self._warn, self._indices = name, warn, deque[int]()

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        last_index, dropped, told_s, pause_s = 0, 0, 0.0, _FIRST_PAUSE_S
        for number, frame in enumerate(frames):
            if number < 2:  # the first frame is surveyed in full, which takes a while on any machine
                told_s = frame.time_s
            else:
                dropped += frame.index - last_index - 1
            if dropped and (span_s := frame.time_s - told_s) > pause_s:
                self._warn(f"{self._name}: cannot keep up; dropped {dropped} of its frames in {span_s:.0f} s")
                dropped, told_s, pause_s = 0, frame.time_s, _PAUSE_S
            self._indices.append(last_index := frame.index)
            yield frame

    def take_analysed(self, last_index: int) -> int:
        """How many frames up to that one have passed since the last call."""
        count = 0
        while self._indices and self._indices[0] <= last_index:
            self._indices.popleft()
            count += 1
        return count
