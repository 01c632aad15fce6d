"""The few records that stages pass on."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Protocol
from zoneinfo import ZoneInfo

import numpy as np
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


def clock_at(start: datetime, time_s: float) -> datetime:
    """The wall-clock time `time_s` after `start`, also across a change to or from summer time."""
    elapsed = timedelta(seconds=time_s)
    return (start.astimezone(UTC) + elapsed).astimezone(start.tzinfo) if start.tzinfo else start + elapsed


def clock_text(start: datetime | None, time_s: float) -> str:
    """That time in ISO 8601, or nothing where the start is not known."""
    return clock_at(start, time_s).isoformat(timespec="milliseconds") if start else ""


Plane = Any
"""uint8 (height, width): an array, or a tensor that stays on the GPU that decoded it."""


@dataclass(frozen=True)
class Planes:
    """A picture as a decoder leaves it: brightness, and two planes of colour of half its width and height."""

    luma: Plane
    chroma: tuple[Plane, Plane]
    colour_space: int
    """FFmpeg's number for it."""
    is_full_range: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.luma.shape, 3)


Pixels = Image | Planes
"""What views are read from."""


class Frame(Protocol):
    """One picture as a player shows it. Pixels are converted on request, as most frames are never read."""

    @property
    def index(self) -> int: ...

    @property
    def time_s(self) -> float: ...

    def pixels(self) -> Pixels:
        """In whichever form is cheapest to read a few views from."""

    def rgb(self, max_side_px: int = ...) -> Image: ...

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
    suspects: Array = field(default_factory=lambda: np.empty((0, 5)))
    """Boxes round all that may be a person in any of these frames, however doubtful. `--blur` hides them."""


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


PlaceKind = Literal["zone", "line", "ignore"]


@dataclass(frozen=True)
class Place:
    """A zone, a line or an area to ignore."""

    kind: PlaceKind
    name: str
    key: str
    """Where the site file has its points."""
    points: tuple[tuple[float, float], ...]
    in_metres: bool
    """On the floor, and not in the picture."""
    directions: tuple[str, str] = ("in", "out")
    """Of a line: towards the right of someone who walks along it, and towards their left."""


@dataclass(frozen=True)
class Rule:
    """Each field is the site file's key of the same name."""

    name: str
    zone: str | None = None
    line: str | None = None
    direction: str | None = None
    action: str | None = None
    more_than: int | None = None
    for_s: float = 0.0


@dataclass(frozen=True)
class Site:
    path: Path
    places: tuple[Place, ...]
    rules: tuple[Rule, ...]
    size_px: tuple[int, int] | None
    """Of the picture that its pixels are those of."""
    timezone: ZoneInfo | None

    def of_kind(self, kind: PlaceKind) -> list[Place]:
        return [place for place in self.places if place.kind == kind]


@dataclass(frozen=True, slots=True)
class Crossing:
    """A row of `crossings.csv`: someone has crossed a line."""

    line: str
    time_s: float
    person: int
    direction: str


@dataclass(frozen=True, slots=True)
class ZoneVisit:
    """A row of `visits.csv`: one person's stay in a zone."""

    zone: str
    person: int
    start_s: float
    end_s: float
    dwell_s: float


@dataclass(frozen=True, slots=True)
class Occupancy:
    """A row of `occupancy.csv`: how many are in a zone from this moment on."""

    zone: str
    time_s: float
    people: int


@dataclass(frozen=True, slots=True)
class Alert:
    """A row of `alerts.csv`: a rule has held from `since_s`, and is met at `time_s`."""

    rule: str
    time_s: float
    since_s: float
    place: str
    """The rule's zone or line. Empty for a rule about the whole picture."""
    person: int | None
    """None for a rule about the number of people."""
    people: int
    action: str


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
    ongoing: list[tuple[Event, Array]] = field(default_factory=list)
    """Events that are certain but not over, as far as they have come."""
    alerts: list[Alert] = field(default_factory=list)
    crossings: list[Crossing] = field(default_factory=list)
    zone_visits: list[ZoneVisit] = field(default_factory=list)
    occupancy: list[Occupancy] = field(default_factory=list)
    """Changes, each zone's in order of time."""
    headcounts: dict[str, int] = field(default_factory=dict)
    """By zone, before those changes, so that a table can begin at any of these records."""
