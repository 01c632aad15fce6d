"""Credits what a `miml` model sees in the whole panorama to the people under its heat maps."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from downlook.actions.panorama import PanoramaClip, PanoramaClipper
from downlook.actions.scorer import Scorer
from downlook.actions.tubes import LONGEST_WINDOW_S, Tube, TubeCutter
from downlook.geometry.camera import Camera
from downlook.records import Array, Frame, HeatMap, HeatPeak, Stretch

_LOCALIZED_FROM = 0.5


@dataclass(frozen=True)
class _Credit:
    start_s: float
    end_s: float
    by_person: dict[int, Array]


class HeatScorer(Scorer):
    def __init__(
        self, clipper: PanoramaClipper, localize: Callable[[Array, Array], tuple[Array, Array]], camera: Camera
    ) -> None:
        """`localize` takes a clip's features and mask, and gives each action's probability and heat map."""
        self._clipper, self._localize, self._cutter = clipper, localize, TubeCutter(camera)
        self._credits: deque[_Credit] = deque()
        self._waiting: deque[Tube] = deque()
        self._heat_maps: list[HeatMap] = []

    def watch(self, frames: Iterable[Frame]) -> Iterable[Frame]:
        return self._clipper.watch(frames)

    def add(self, stretch: Stretch) -> Iterator[tuple[Tube, Array]]:
        self._credits += map(self._credit, self._clipper.add(stretch))
        self._waiting += self._cutter.add(stretch)
        while self._waiting and self._waiting[0].end_s <= self._clipper.settled_s:
            tube = self._waiting.popleft()
            yield tube, self._scores_of(tube)
        needed_s = min([stretch.key_frame.time_s, *(tube.start_s for tube in self._waiting)]) - 2 * LONGEST_WINDOW_S
        while self._credits and self._credits[0].end_s < needed_s:
            self._credits.popleft()

    def take_heat_maps(self) -> list[HeatMap]:
        taken, self._heat_maps = self._heat_maps, []
        return taken

    def _credit(self, clip: PanoramaClip) -> _Credit:
        """The hottest person gets an action's whole probability, and the others their share of that heat."""
        chances, heat = self._localize(clip.features, clip.mask())
        for action, chance, own in zip(self.actions, chances.tolist(), heat, strict=True):
            if chance > _LOCALIZED_FROM and own.any() and self.thresholds.get(action) != 1:
                x, y = self._clipper.source_px(*np.unravel_index(own.argmax(), own.shape))
                peak = HeatPeak(action, round(clip.start_s, 3), round(clip.end_s, 3), round(chance, 3), x, y)
                self._heat_maps.append(HeatMap(peak, clip.picture, own / own.max()))
        shares = {person: clip.coverage(person) for person in clip.people}
        warmth = {person: (heat * share).sum((1, 2)) / max(share.sum(), 1e-9) for person, share in shares.items()}
        hottest = np.max([np.full(len(chances), 1e-300), *warmth.values()], 0)
        return _Credit(clip.start_s, clip.end_s, {person: chances * own / hottest for person, own in warmth.items()})

    def _scores_of(self, tube: Tube) -> Array:
        """The mean over the clips in the window, or else the nearest clip that shows the person."""
        own = [credit for credit in self._credits if tube.person in credit.by_person]
        gaps_s = [max(credit.start_s - tube.end_s, tube.start_s - credit.end_s, 0) for credit in own]
        nearest = [
            credit.by_person[tube.person] for credit, gap_s in zip(own, gaps_s, strict=True) if gap_s == min(gaps_s)
        ]
        return np.mean(nearest or [np.zeros(len(self.actions))], 0)
