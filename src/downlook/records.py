"""The few records that stages pass on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]
"""uint8, (height, width, 3) in RGB order or (height, width) in grey."""

Progress = Callable[[str, float | None], None]
"""Told what is being done, and the fraction of it that is finished where that is known."""


def no_progress(task: str, fraction: float | None) -> None:
    """The `Progress` of callers who want none."""


Warn = Callable[[str], None]
"""Told of something that went wrong without stopping the work."""


def no_warning(message: str) -> None:
    """The `Warn` of callers who want none."""


class Frame(Protocol):
    """One picture as a player shows it. Pixels are converted on request, as most frames are never read."""

    @property
    def index(self) -> int: ...

    @property
    def time_s(self) -> float: ...

    def rgb(self) -> Image: ...

    def grey(self, max_side_px: int) -> Image: ...


@dataclass(frozen=True)
class Detections:
    """People in one frame. See `geometry.boxes` for the boxes."""

    boxes: Array
    scores: Array

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Array | list[int] | slice) -> "Detections":
        return Detections(self.boxes[chosen], self.scores[chosen])


@dataclass(frozen=True)
class Trail:
    """A person's settled boxes over some consecutive frames."""

    person: int
    frames: Array
    times_s: Array
    boxes: Array
    scores: Array
    end_s: float
    """When the last of these frames gives way to the next."""


@dataclass(frozen=True)
class Stretch:
    """A fraction of a second of footage in which every track is final. Its first frame is `key_frame`."""

    key_frame: Frame
    trails: list[Trail]
    ended: list[int]
    """People whose visit has no frames after this stretch."""
    last_frame: int


@dataclass(frozen=True)
class Labels:
    """What a trained model tells apart."""

    classes: tuple[str, ...]
    exclusive: bool = False
    """Exactly one of them holds, so their scores sum to 1."""
    background: str | None = None
    """The class, such as `no_fight`, that only means that none of the others happens."""


@dataclass(frozen=True, slots=True)
class Position:
    """A row of `tracks.csv`: one person in one frame."""

    frame: int
    time_s: float
    person: int
    cx: float
    cy: float
    width: float
    height: float
    angle_deg: float
    score: float
    floor_x: float | None
    floor_y: float | None
    identity: int


@dataclass(frozen=True, slots=True)
class Score:
    """A row of `scores.csv`: how well one action fits one person in one window, from 0 to 1."""

    person: int
    start_s: float
    end_s: float
    action: str
    score: float


@dataclass(frozen=True, slots=True)
class Event:
    """A row of `events.csv`: a stretch of time in which one person does one thing."""

    person: int
    action: str
    start_s: float
    end_s: float
    score: float


@dataclass(frozen=True, slots=True)
class HeatPeak:
    """A row of `heat.csv`: where a `miml` model sees an action in one 16-frame clip."""

    action: str
    start_s: float
    end_s: float
    score: float
    x: float
    y: float


@dataclass(frozen=True)
class HeatMap:
    peak: HeatPeak
    picture: Image
    heat: Array
    """From 0 to 1, over the whole picture but coarser."""


@dataclass(frozen=True)
class Findings:
    """What has become final since the last such record."""

    stretch: Stretch
    scores: list[Score] = field(default_factory=list)
    events: list[tuple[Event, Array]] = field(default_factory=list)
    """Each with a few close-ups of its person."""
    heat_maps: list[HeatMap] = field(default_factory=list)
