"""Scores people with a network that was trained on raw video: on their own tubes, or on the whole picture."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.ndimage import map_coordinates

from downlook.actions.scorer import Scorer, look_back_s
from downlook.actions.tubes import LONGEST_WINDOW_S, Tube, TubeCutter
from downlook.geometry.camera import Camera
from downlook.geometry.whole import reduced
from downlook.records import Array, Frame, Image, Stretch

Localize = Callable[[Array], tuple[Array, Array]]
"""uint8 (frames, height, width, 3) to each action's probability, and its map of logits over the picture."""


def picked(pictures: Array, moments: Array) -> Array:
    """Of evenly spaced pictures, those at `moments` from 0 to 1."""
    return pictures[np.minimum((moments * len(pictures)).astype(int), len(pictures) - 1)]


class TubeVideoScorer(Scorer):
    def __init__(self, localize: Localize, moments: Array, camera: Camera) -> None:
        self._localize, self._moments, self._cutter = localize, moments, TubeCutter(camera)

    def add(self, stretch: Stretch) -> Iterator[tuple[Tube, Array]]:
        for tube in self._cutter.add(stretch):
            yield tube, self._localize(picked(tube.pictures, self._moments))[0]


class WholeVideoScorer(Scorer):
    """The person where an action's map is highest gets its whole probability, and the others their share."""

    def __init__(
        self,
        localize: Localize,
        moments: Array,
        size_px: tuple[int, int],
        window_s: float,
        camera: Camera,
        grid: Array | None,
    ) -> None:
        """With a `grid`, the picture is unwrapped by it."""
        self._grid = grid
        self._localize, self._moments, self._size_px = localize, moments, size_px
        self._window_s, self._camera, self._cutter = look_back_s(window_s), camera, TubeCutter(camera)
        self._pictures: deque[tuple[float, Image]] = deque()
        self._places: deque[tuple[float, int, Array]] = deque()
        self._latest: tuple[float, Array, Array] | None = None

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        step_s = self._window_s / max(2 * len(self._moments), 32)
        for frame in frames:
            if not self._pictures or frame.time_s >= self._pictures[-1][0] + step_s:
                self._pictures.append((frame.time_s, reduced(frame.rgb(), self._size_px, self._grid)))
            yield frame

    def add(self, stretch: Stretch) -> Iterator[tuple[Tube, Array]]:
        for trail in stretch.trails:
            self._places.append((trail.times_s[0], trail.person, self._place_of(trail.boxes[0])))
        for tube in self._cutter.add(stretch):
            yield tube, self._scores_of(tube)
        needed_s = stretch.key_frame.time_s - self._window_s - LONGEST_WINDOW_S
        for kept in (self._pictures, self._places):
            while len(kept) > 1 and kept[1][0] < needed_s:
                kept.popleft()

    def _place_of(self, box: Array) -> Array:
        """Down and across what the network is shown, from 0 to 1."""
        center_px = self._camera.pixels(box[:3])
        if self._grid is None:
            return ((center_px + 0.5) / self._camera.lens.size_px)[::-1]
        gaps_px = np.abs(self._grid[::4, ::4] - center_px).sum(-1)
        return np.divide(np.unravel_index(gaps_px.argmin(), gaps_px.shape), gaps_px.shape)

    def _scores_of(self, tube: Tube) -> Array:
        kept = list(self._pictures)  # `watch` adds to them in another thread
        times_s = np.array([time_s for time_s, _ in kept])
        start_s = max(min(tube.start_s, tube.end_s - self._window_s), times_s[0])
        # A crowd's windows end at many moments, and one look serves all that nearly coincide.
        if not self._latest or abs(self._latest[0] - tube.end_s) > 0.5:
            nearest = np.abs(times_s - (start_s + self._moments[:, None] * (tube.end_s - start_s))).argmin(1)
            self._latest = tube.end_s, *self._localize(np.stack([kept[at][1] for at in nearest]))
        _, chances, maps = self._latest

        places: dict[int, list[Array]] = {}
        for time_s, person, place in self._places:
            if tube.start_s - 0.5 <= time_s <= tube.end_s:
                places.setdefault(person, []).append(place * maps.shape[1:] - 0.5)
        if tube.person not in places:
            return chances
        heats = {
            person: np.array([map_coordinates(one, np.transpose(own), order=1, mode="nearest").mean() for one in maps])
            for person, own in places.items()
        }
        return chances * np.exp(heats[tube.person] - np.max(list(heats.values()), 0))
