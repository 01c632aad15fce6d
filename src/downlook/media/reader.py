"""One pass over a source, with progress."""

from collections.abc import Iterator

from downlook.media.source import Source
from downlook.records import Frame, Progress, Warn


class Reader:
    """A source's frames, counted and reported as they pass."""

    def __init__(self, source: Source, verb: str, progress: Progress, warn: Warn) -> None:
        self._source, self._task, self._progress, self._warn = (
            source,
            f"{verb} {source.path.name}",
            progress,
            warn,
        )
        self.step_s = 1 / source.fps if source.fps else 0.0
        self.count, self.duration_s = 0, 0.0

    def __iter__(self) -> Iterator[Frame]:
        stated_s = self._source.duration_s
        for frame in self._source.frames(self._warn):
            self.count, self.duration_s = self.count + 1, round(frame.time_s + self.step_s, 3)
            self._progress(self._task, min(frame.time_s / stated_s, 1) if stated_s else None)
            yield frame
