"""What the pipeline asks of whatever judges actions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from downlook.actions.tubes import WINDOW_S, Tube
from downlook.records import Array, Frame, HeatMap, Stretch

_LONGEST_LOOK_BACK_S = 10.0


def look_back_s(clip_s: float) -> float:
    """How much of the past a network sees for each window, when it was trained on clips of this length."""
    return min(max(clip_s, WINDOW_S), _LONGEST_LOOK_BACK_S)


class Scorer:
    """Scores the people of one input. Every frame passes through `watch` before its stretch is added.

    `watch` may run in another thread than `add`, and any way ahead of it.
    """

    actions: Sequence[str]
    thresholds: Mapping[str, float] = {}
    """The score from which an action makes an event, where that is not the usual one. At 1 it never does."""

    def watch(self, frames: Iterable[Frame]) -> Iterable[Frame]:
        return frames

    def add(self, stretch: Stretch) -> Iterator[tuple[Tube, Array]]:
        """Windows with each action's score from 0 to 1, each person's in order of time."""
        raise NotImplementedError

    def take_heat_maps(self) -> list[HeatMap]:
        """Those made since the last call."""
        return []
