"""A miniature UAV-Human of rendered figures, in the layout of the real one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from downlook.media.writing import write_picture
from downlook.records import ATTRIBUTES, JOINTS, Image
from downlook.synthetic.figures import POSES, Colour, Outfit, Pose, build_figure
from downlook.synthetic.render import Renderer, Truth
from downlook.synthetic.scenes import Moment, Scene, Viewpoint, drone_camera, place
from downlook.synthetic.uav_actions import ACTIONS, write_sample

_COLOURS: dict[str, Colour] = {
    "red": (200, 35, 35),
    "black": (24, 24, 28),
    "blue": (40, 80, 190),
    "green": (40, 145, 70),
    "grey": (128, 128, 132),
    "white": (242, 242, 240),
    "yellow": (238, 205, 45),
    "dark brown": (92, 58, 34),
    "purple": (120, 50, 165),
    "pink": (245, 150, 185),
}
_UPRIGHT = ("standing still", "walking", "running", "waving hand", "picking up something", "sitting")
_FRAME_PX = (256, 192)


@dataclass(frozen=True)
class Subject:
    number: int
    attributes: dict[str, str]
    outfit: Outfit

    def code(self, frame: int) -> str:
        return f"{self.sample_code(0)}_{frame}"

    def sample_code(self, action: int) -> str:
        """With no second person, and at midnight on New Year's Day."""
        n = {name: values.index(self.attributes[name]) + 1 for name, values in ATTRIBUTES.items()}
        person = f"P{self.number:03}S00G{n['gender']}0B{n['backpack'] % 5}0H{n['hat'] % 5}0"
        clothes = f"UC{n['upper_colour']:02}{n['upper_style']}000LC{n['lower_colour']:02}{n['lower_style']}000"
        return f"{person}{clothes}A{action:03}R0_01010000"


def random_subject(number: int, rng: np.random.Generator) -> Subject:
    chosen = {name: str(rng.choice([v for v in values if v != "multicolour"])) for name, values in ATTRIBUTES.items()}
    chosen |= {"upper_style": str(rng.choice(["long", "short"]))}
    chosen |= {name: "none" for name in ("hat", "backpack") if rng.random() < 0.5}

    def shade(colour: Colour) -> Colour:
        red, green, blue = np.clip(colour + rng.normal(0, 6, 3), 0, 255).astype(int).tolist()
        return red, green, blue

    outfit = Outfit(
        shade(_COLOURS[chosen["upper_colour"]]),
        shade(_COLOURS[chosen["lower_colour"]]),
        shade([(222, 172, 140), (150, 100, 72)][rng.integers(2)]),
        sleeves="long" if chosen["upper_style"] == "long" else "short",
        legs=("long", "short", "skirt")[ATTRIBUTES["lower_style"].index(chosen["lower_style"])],
        hat=_COLOURS.get(chosen["hat"]),
        backpack=_COLOURS.get(chosen["backpack"]),
        has_long_hair=chosen["gender"] == "female",
    )
    return Subject(number, chosen, outfit)


def photograph(subjects: list[Subject], rng: np.random.Generator, any_pose: bool = True) -> tuple[Image, list[Truth]]:
    """One or two people side by side, from a few metres up."""
    pitch, range_m = np.radians(rng.uniform(10, 45)), rng.uniform(3.6, 5.2)
    x_m, y_m = rng.uniform(-20, 20, 2)
    at = Viewpoint(x_m, y_m + range_m * np.cos(pitch), 0.9 + range_m * np.sin(pitch))
    moments = []
    for slot, subject in enumerate(subjects):
        action = str(rng.choice(_UPRIGHT if any_pose else _UPRIGHT[:2]))
        pose = POSES[action](rng.uniform(0, 3))
        pose = _loosened(pose, rng) if any_pose else pose
        spot = np.array([x_m + 1.3 * (slot - (len(subjects) - 1) / 2), y_m]) + rng.uniform(-0.25, 0.25, 2)
        moments.append(
            Moment(action, spot, place(build_figure(pose, subject.outfit), spot, rng.normal(size=2), at.height_m))
        )
    camera = drone_camera(_FRAME_PX, np.degrees(pitch), fov_deg=48)
    return Renderer(Scene(camera, [], 0, seed=int(rng.integers(12)), flight=lambda _: at)).draw(moments, at)


def _loosened(pose: Pose, rng: np.random.Generator) -> Pose:
    limbs = [field.name for field in fields(pose) if isinstance(getattr(pose, field.name), tuple)]
    return replace(pose, **{name: tuple(getattr(pose, name) + rng.normal(0, 0.18, 2)) for name in limbs})  # type: ignore[arg-type]


def _crops(subject: Subject, count: int, rng: np.random.Generator) -> Iterator[tuple[int, Image]]:
    for frame in range(count):
        picture, (truth,) = photograph([subject], rng, any_pose=False)
        low, high = (
            np.round(truth.box_px[:2] + side * truth.box_px[2:4]).clip(0).astype(int) for side in (-0.54, 0.54)
        )
        yield frame, picture[low[1] : high[1], low[0] : high[0]]


def _pose_labels(truths: list[Truth]) -> dict[str, object]:
    def item(joint: str, x: float, y: float) -> dict[str, object]:
        side, _, part = joint.rpartition("_")
        value = {"x": x, "y": y, "width": 0.2, "keypointlabels": [side + part.title() if side else part]}
        return {"original_width": _FRAME_PX[0], "original_height": _FRAME_PX[1], "value": value}

    percents = [np.round(100 * truth.joints_px / _FRAME_PX, 3).tolist() for truth in truths]
    named = [
        [item(joint, x, y) for joint, (x, y) in zip(JOINTS, own, strict=True) if 0 < x < 100 and 0 < y < 100]
        for own in percents
    ]
    return {"completions": [{"result": items} for items in named]}


def write_action_clips(root: Path, actors: int, seed: int = 0) -> None:
    """Each actor does six actions. Their numbers count from 0, so the real protocols split them."""
    for number in range(actors):
        rng = np.random.default_rng((seed, number))
        subject = random_subject(number, rng)
        for action in ACTIONS:
            write_sample(root, subject.sample_code(action), action, subject.outfit, rng)


def write_miniature(
    root: Path, subjects: int = 24, crops_each: int = 6, pose_frames: int = 120, seed: int = 0, actors: int = 12
) -> None:
    """All four tasks. About a quarter of the people and frames are for testing."""
    write_action_clips(root / "ActionRecognition", actors, seed)
    rng = np.random.default_rng(seed)

    def write(folder: str, name: str, picture: Image) -> None:
        (root / folder).mkdir(parents=True, exist_ok=True)
        write_picture(root / folder / f"{name}.jpg", picture)

    for subject in [random_subject(number, rng) for number in range(subjects)]:
        is_test = subject.number % 4 == 3
        for frame, crop in _crops(subject, crops_each, rng):
            write(f"AttributeRecognition/{'test' if is_test else 'train'}", subject.code(frame), crop)
            role = "bounding_box_train" if not is_test else "bounding_box_test" if frame else "query"
            write(f"PersonReID/{role}", f"{subject.code(frame)}_bbx", crop)
    for frame, crop in _crops(random_subject(0, rng), 2, rng):
        write("PersonReID/bounding_box_test", f"D000_{frame:05}_bbx", crop)

    (root / "PoseEstimation/annotations").mkdir(parents=True, exist_ok=True)
    for frame in range(pose_frames):
        # Under the CSv1 protocol subject 1 is tested on, and subjects 10 to 21 are trained on.
        cast = [random_subject(1 if frame % 4 == 3 else 10 + frame % 12, rng) for _ in range(rng.integers(1, 3))]
        picture, truths = photograph(cast, rng)
        write("PoseEstimation/frames", cast[0].code(frame), picture)
        (root / f"PoseEstimation/annotations/{cast[0].code(frame)}.json").write_text(json.dumps(_pose_labels(truths)))
