"""Who does what and where in a rendered room. Positions are world metres, as in `tracks.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FisheyeLens
from downlook.records import Array
from downlook.synthetic.figures import POSES, Capsules, Outfit, build_figure

Spot = tuple[float, float]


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
                return Moment(action, spot, _place(figure, spot, facing, lens_height_m))
            spot, began_s = spot + travel, began_s + step.duration_s
        return None


def _place(figure: Capsules, spot_m: Array, facing: Array, lens_height_m: float) -> Capsules:
    heading = np.arctan2(facing[1], facing[0])
    cos, sin = np.cos(heading), np.sin(heading)
    axes, origin = np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]]), [*spot_m, lens_height_m]
    return Capsules(figure.starts @ axes + origin, figure.ends @ axes + origin, figure.radii, figure.colours)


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
