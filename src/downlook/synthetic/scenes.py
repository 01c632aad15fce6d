"""Who does what and where in a rendered room. Positions are world metres, as in `tracks.csv`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FisheyeLens, FlatLens
from downlook.records import Array
from downlook.synthetic.figures import POSES, Capsules, Outfit, build_figure

Spot = tuple[float, float]
_GAITS = {"standing still": 0.0, "walking": 1.35, "running": 3.2}  # metres a second


@dataclass(frozen=True)
class Step:
    """An action from `POSES`, done on the spot or on a straight line to `to_m`."""

    action: str
    duration_s: float
    to_m: Spot | None = None


@dataclass(frozen=True)
class Moment:
    """An actor at one instant."""

    action: str
    spot_m: Array
    body: Capsules


@dataclass(frozen=True)
class Actor:
    """Is in the room from `enters_s` until the last step is done, and at first faces the camera."""

    start_m: Spot
    steps: Sequence[Step]
    outfit: Outfit = field(default_factory=Outfit)
    enters_s: float = 0.0

    def at(self, time_s: float, lens_height_m: float) -> Moment | None:
        spot, began_s = np.array(self.start_m, float), self.enters_s
        facing, action, action_began_s = -spot, "", began_s
        for step in self.steps:
            travel = np.subtract(step.to_m or spot, spot)
            facing = travel if travel.any() else facing
            if step.action != action:
                action, action_began_s = step.action, began_s
            if began_s <= time_s < began_s + step.duration_s:
                spot = spot + travel * (time_s - began_s) / step.duration_s
                figure = build_figure(POSES[action](time_s - action_began_s), self.outfit)
                return Moment(action, spot, place(figure, spot, facing, lens_height_m))
            spot, began_s = spot + travel, began_s + step.duration_s
        return None


def place(figure: Capsules, spot_m: Array, facing: Array, lens_height_m: float) -> Capsules:
    heading = np.arctan2(facing[1], facing[0])
    cos, sin = np.cos(heading), np.sin(heading)
    return figure.moved(np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]]), np.array([*spot_m, lens_height_m]))


@dataclass(frozen=True)
class Viewpoint:
    """Where a drone is. At heading 0 a flat camera faces −y."""

    x_m: float
    y_m: float
    height_m: float
    heading_rad: float = 0.0

    @property
    def axes(self) -> Array:
        """Rows: the camera's own level axes, in the world's."""
        cos, sin = np.cos(self.heading_rad), np.sin(self.heading_rad)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


@dataclass(frozen=True)
class Scene:
    camera: Camera
    actors: Sequence[Actor]
    duration_s: float
    fps: int = 15
    pillars: Sequence[tuple[float, float, float]] = ()
    """x, y and radius of each."""
    room_half_m: Spot = (6.5, 5.5)
    seed: int = 0
    flight: Callable[[float], Viewpoint] | None = None
    """By time. With one, the scene is open ground and not a room."""


def drone_camera(size_px: tuple[int, int], pitch_deg: float, fov_deg: float = 70) -> Camera:
    pitch = np.radians(pitch_deg)
    return Camera(FlatLens(size_px, fov_deg), (0, np.cos(pitch), np.sin(pitch)))


def ceiling_fisheye(
    side_px: int = 720,
    fov_deg: float = 190,
    tilt_deg: float = 0,
    towards_deg: float = 90,
    height_m: float = 3.0,
) -> Camera:
    """The nadir lies `tilt_deg` from the axis, `towards_deg` clockwise of the picture's right."""
    tilt, towards, middle = np.radians(tilt_deg), np.radians(towards_deg), (side_px - 1) / 2
    down = (np.sin(tilt) * np.cos(towards), np.sin(tilt) * np.sin(towards), np.cos(tilt))
    return Camera(FisheyeLens((side_px, side_px), (middle, middle), 0.49 * side_px, fov_deg), down, height_m)


def demo_scene() -> Scene:
    """Four people in a hall, under a camera that hangs 12° off level."""
    stroller = [Step("walking", 4, (1.2, -2.4)), Step("standing still", 4), Step("walking", 2, (3.2, -1.2))]
    runner = [Step("running", 2.4, (3.4, 2.2)), Step("running", 1.6, (4.2, -3.0))]
    greeter = [Step("waving hand", 6), Step("standing still", 4)]
    faller = [Step("walking", 4, (-1.2, 2.0)), Step("falling", 1.5), Step("lying on the floor", 4.5)]
    actors = [
        Actor((-3.6, -2.2), stroller),
        Actor((-3.0, 0.2), greeter, Outfit((240, 190, 40), (60, 60, 64), (150, 100, 72), (20, 18, 18))),
        Actor((3.0, 1.2), faller, Outfit((50, 140, 90), (110, 85, 60), hair=(150, 110, 50))),
        Actor((-4.2, 3.6), runner, Outfit((45, 95, 200), (25, 25, 28)), enters_s=5),
    ]
    return Scene(ceiling_fisheye(960, tilt_deg=12), actors, duration_s=10)


def random_scene(seed: int) -> Scene:
    """A handful of people doing anything, anywhere, under any ceiling fisheye."""
    rng = np.random.default_rng(seed)
    camera = ceiling_fisheye(720, rng.uniform(180, 235), rng.uniform(0, 35), rng.uniform(0, 360), rng.uniform(2.6, 3.6))
    actors = []
    for azimuth in rng.uniform(0, 2 * np.pi) + np.arange(5) * 1.2:
        x, y = rng.uniform(1.2, 4.5) * np.array([np.cos(azimuth), np.sin(azimuth)])
        shirt, trousers = (tuple(rng.integers(10, top, 3)) for top in (250, 130))
        actors.append(Actor((x, y), [Step(str(rng.choice(list(POSES))), 2)], Outfit(shirt, trousers)))
    return Scene(camera, actors, duration_s=2, seed=seed)


def random_flight(seed: int, manoeuvre: Literal["cruising", "turning", "climbing"], duration_s: float = 4) -> Scene:
    """Someone standing, someone walking and someone running, each any way round, as a drone sees them."""
    rng = np.random.default_rng(seed)
    pitch_deg, height_m, heading = rng.uniform(25, 55), rng.uniform(8, 11), rng.uniform(0, 2 * np.pi)
    ahead_m, course = height_m / np.tan(np.radians(pitch_deg)), rng.uniform(0, 2 * np.pi)
    side = rng.choice([-1, 1])

    def flight(time_s: float) -> Viewpoint:
        at = time_s / duration_s - 0.5
        x, y = ahead_m * np.array([-np.sin(heading), np.cos(heading)])
        if manoeuvre == "cruising":
            return Viewpoint(x + 6 * at * np.cos(course), y + 6 * at * np.sin(course), height_m, heading)
        if manoeuvre == "turning":
            return Viewpoint(x, y, height_m, heading + 0.6 * side * at)
        return Viewpoint(x, y, height_m + 4 * side * at, heading)

    actors = []
    for (action, pace_m_s), turn in zip(_GAITS.items(), rng.uniform(0, 6) + 2.1 * np.arange(3), strict=True):
        middle, bearing = 2.2 * np.array([np.cos(turn), np.sin(turn)]), rng.uniform(0, 2 * np.pi)
        half = pace_m_s * duration_s / 2 * np.array([np.cos(bearing), np.sin(bearing)])
        outfit = Outfit(tuple(rng.integers(10, 250, 3)), tuple(rng.integers(10, 130, 3)))
        actors.append(Actor(tuple(middle - half), [Step(action, duration_s, tuple(middle + half))], outfit))
    return Scene(drone_camera((960, 540), pitch_deg), actors, duration_s, seed=seed, flight=flight)
