"""The few records that stages pass on."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]
"""uint8, (height, width, 3) in RGB order or (height, width) in grey."""

JOINTS = (
    "nose",
    *(
        f"{side}_{part}"
        for part in ["eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"]
        for side in ("left", "right")
    ),
)
"""COCO's 17."""
# fmt: off
BONES = (
    (10, 8), (8, 6), (9, 7), (7, 5), (15, 13), (13, 11), (16, 14), (14, 12), (11, 5), (12, 6), (11, 12), (5, 6),
    (5, 0), (6, 0), (1, 0), (2, 0), (3, 1), (4, 2),
)
# fmt: on

_COLOURS = ("red", "black", "blue", "green", "multicolour", "grey", "white", "yellow", "dark brown", "purple", "pink")
ATTRIBUTES = {
    "gender": ("male", "female"),
    "backpack": ("red", "black", "green", "yellow", "none"),
    "hat": ("red", "black", "yellow", "white", "none"),
    "upper_colour": _COLOURS,
    "upper_style": ("long", "short", "skirt"),
    "lower_colour": _COLOURS,
    "lower_style": ("long", "short", "skirt"),
}
"""UAV-Human's seven, each with its values in the order in which it numbers them."""
_ENDS = itertools.accumulate(map(len, ATTRIBUTES.values()), initial=0)
ATTRIBUTE_SLICES = dict(zip(ATTRIBUTES, itertools.starmap(slice, itertools.pairwise(_ENDS)), strict=True))
"""Where each one's values lie in a row of probabilities."""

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
class CameraMotion:
    """How the camera moves during a stretch. See `geometry.motion` for steps."""

    steps: dict[int, Array]
    """To each frame from the one before it."""
    pitch_rad: float | None
    """How far a flat camera looks down, if its movement has shown that."""


@dataclass(frozen=True)
class Stretch:
    """A fraction of a second of footage in which every track is final. Its first frame is `key_frame`."""

    key_frame: Frame
    trails: list[Trail]
    ended: list[int]
    """People whose visit has no frames after this stretch."""
    last_frame: int
    motion: CameraMotion | None = None
    """None while the camera is at rest."""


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
class Pose:
    """A row of `poses.csv`."""

    frame: int
    time_s: float
    person: int
    joints: Array
    """(17, 3): x and y in source pixels, and a score, for each of `JOINTS`."""


@dataclass(frozen=True)
class Appearance:
    """How one visit's person looked."""

    person: int
    identity: int
    start_s: float
    end_s: float
    portrait: Image
    height_px: float
    """Of the person in the source, in that picture."""
    has_colour: bool
    descriptors: Array
    """Of each of the best few views."""
    chances: Array | None
    """Of the values of `ATTRIBUTES`."""
    meaning: Array | None
    """SigLIP's embedding."""


@dataclass(frozen=True)
class Findings:
    """What has become final since the last such record."""

    stretch: Stretch
    scores: list[Score] = field(default_factory=list)
    events: list[tuple[Event, Array]] = field(default_factory=list)
    """Each with a few close-ups of its person."""
    heat_maps: list[HeatMap] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)
    appearances: list[Appearance] = field(default_factory=list)
