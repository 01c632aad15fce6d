"""The camera of a stream: from its first seconds, and again from later ones while parts of it are only assumed."""

import math
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.people.calibration import SAMPLE_COUNT
from downlook.pipeline.analyzer import Analyzer
from downlook.records import Frame, Image

_FIRST_STEP_S, _LATER_STEP_S = 0.25, 0.75
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 30.0, 3600.0
_DARK_LEVEL = 30


@dataclass
class _Glimpse:
    path: Path
    size_px: tuple[int, int]
    pictures: list[Image]
    fps: float | None = 1 / _FIRST_STEP_S

    def samples(self, count: int) -> list[Image]:
        return self.pictures[:count]


class Calibrator:
    """For one size of picture."""

    def __init__(
        self, analyzer: Analyzer, name: str, first: Frame, later: Iterable[Frame], earlier: Camera | None
    ) -> None:
        """`earlier` is the camera from before the picture changed its size."""
        self._analyzer, self._name = analyzer, name
        self._samples, self._due_s = [first.rgb()], first.time_s + _FIRST_STEP_S
        self.size_px = self._samples[0].shape[1], self._samples[0].shape[0]
        self._was_dark = self._samples[0].mean() < _DARK_LEVEL
        for frame in () if analyzer.settings.camera else later:
            if self._sample(frame, _FIRST_STEP_S):
                break
        self.camera, self.warnings = self._calibrate(self._take_samples())
        if earlier and earlier.known_height_m and self.camera.height_m and not self.camera.known_height_m:
            origins = {**self.camera.origins, "height": earlier.origins.get("height", "given")}
            self.camera = replace(self.camera, height_m=earlier.height_m, origins=origins)
        self._pause_s, self._attempt = _FIRST_PAUSE_S, Future[tuple[Camera, list[str]]]()
        self.has_people = False

    def offer(self, frame: Frame) -> None:
        """Gathers pictures with people in them, and calibrates from those on the side."""
        is_telling = self.has_people or self._doubts_lens
        if is_telling and self._can_improve and self._sample(frame, _LATER_STEP_S):
            self._due_s, worker = math.inf, ThreadPoolExecutor(1, "downlook-calibrate")
            self._attempt = worker.submit(self._calibrate, self._take_samples())
            worker.shutdown(wait=False)
        elif self._attempt.done() and not self.has_better:
            self._rest(frame.time_s)

    @property
    def has_better(self) -> bool:
        with suppress(DownlookError):
            return self._attempt.done() and _known(self._attempt.result()[0]) > _known(self.camera)
        return False

    def adopt_better(self, now_s: float) -> None:
        self.camera, self.warnings = self._attempt.result()
        self._rest(now_s)

    @property
    def _doubts_lens(self) -> bool:
        """In the dark, an image circle cannot be seen."""
        is_guess = self._was_dark or self.camera.origins.get("lens") == "assumed"
        return is_guess and self.camera.lens.kind == "flat" and not self._analyzer.settings.given_lens

    @property
    def _can_improve(self) -> bool:
        told_by_people = {"fisheye": ("tilt", "height"), "equirect": ("height",), "flat": ()}[self.camera.lens.kind]
        is_assumed = any(self.camera.origins.get(part) == "assumed" for part in told_by_people)
        return (is_assumed or self._doubts_lens) and not self._analyzer.settings.camera

    def _rest(self, now_s: float) -> None:
        self._attempt, self._due_s = Future(), now_s + self._pause_s
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)

    def _sample(self, frame: Frame, step_s: float) -> bool:
        """Whether there are enough now."""
        if frame.time_s >= self._due_s:
            self._samples.append(frame.rgb())
            self._due_s = frame.time_s + step_s
        return len(self._samples) == SAMPLE_COUNT

    def _take_samples(self) -> list[Image]:
        samples, self._samples = self._samples, []
        return samples

    def _calibrate(self, samples: list[Image]) -> tuple[Camera, list[str]]:
        glimpse, warnings = _Glimpse(Path(self._name), self.size_px, samples), list[str]()
        return self._analyzer.calibrate(glimpse, warnings.append).camera, warnings


def _known(camera: Camera) -> set[str]:
    return {part for part, origin in camera.origins.items() if origin != "assumed"}
