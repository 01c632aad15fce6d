"""Articulated figures made of capsules.

A figure's own axes are forward, left and up, in metres from the floor between its feet.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from downlook.records import Array

Colour = tuple[int, int, int]
Pair = tuple[float, float]


@dataclass(frozen=True)
class Outfit:
    shirt: Colour = (190, 45, 45)
    trousers: Colour = (40, 50, 85)
    skin: Colour = (222, 172, 140)
    hair: Colour = (45, 30, 22)
    shoes: Colour = (30, 30, 32)
    sleeves: Literal["long", "short"] = "short"
    legs: Literal["long", "short", "skirt"] = "long"
    hat: Colour | None = None
    backpack: Colour | None = None
    has_long_hair: bool = False


@dataclass(frozen=True)
class Pose:
    """Joint angles in radians. Pairs are (left, right), and zero hangs straight down."""

    hip: Pair = (0.04, -0.04)
    knee: Pair = (0.05, 0.05)
    shoulder: Pair = (0.0, 0.0)
    elbow: Pair = (0.25, 0.25)
    arm_out: Pair = (0.14, 0.14)
    forearm_out: Pair = (0.1, 0.1)
    bend: float = 0.0
    topple: float = 0.0
    """The whole body, tipped backwards about the feet."""


def _stride(time_s: float, steps_hz: float, swing: float, elbow: float, bend: float) -> Pose:
    phase = np.pi * steps_hz * time_s
    reach, lift = swing * np.sin(phase), 1.7 * swing * np.cos(phase)
    knee = (0.1 + max(lift, 0), 0.1 + max(-lift, 0))
    return Pose((reach + 0.1, 0.1 - reach), knee, (-reach, reach), (elbow, elbow), bend=bend)


POSES: dict[str, Callable[[float], Pose]] = {
    "standing still": lambda t: Pose(shoulder=(0.03 * np.sin(t), -0.03 * np.sin(t))),
    "walking": lambda t: _stride(t, 1.9, 0.42, 0.35, 0.03),
    "running": lambda t: _stride(t, 2.9, 0.75, 1.5, 0.2),
    "waving hand": lambda t: Pose(
        elbow=(0.25, 0.0), arm_out=(0.14, 1.9), forearm_out=(0.1, 2.9 + 0.55 * np.sin(9 * t))
    ),
    "picking up something": lambda t: Pose(
        bend=0.7 * (1 - np.cos(2.6 * t)), shoulder=(0.7 * (1 - np.cos(2.6 * t)),) * 2
    ),
    "sitting": lambda t: Pose(hip=(1.5, 1.5), knee=(1.5, 1.5), shoulder=(0.3, 0.3), elbow=(0.9, 0.9)),
    "falling": lambda t: Pose(topple=np.pi / 2 * min(t / 0.9, 1) ** 2, arm_out=(0.5, 0.7)),
    "lying on the floor": lambda t: Pose(topple=np.pi / 2, arm_out=(0.5, 0.7)),
}
"""Each action's pose, by seconds since it began."""


@dataclass(frozen=True)
class Capsules:
    """Parallel arrays: both ends (N, 3), radius (N) and colour (N, 3)."""

    starts: Array
    ends: Array
    radii: Array
    colours: Array
    joints: Array
    """COCO's 17, (17, 3)."""

    def moved(self, axes: Array, origin: Array) -> "Capsules":
        starts, ends, joints = (points @ axes + origin for points in (self.starts, self.ends, self.joints))
        return Capsules(starts, ends, self.radii, self.colours, joints)


def _pitch(angle: float) -> Array:
    """Tips up towards forward."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def _limb(length_m: float, forward: float, out: float = 0.0) -> Array:
    return length_m * np.array([np.sin(forward), np.cos(forward) * np.sin(out), -np.cos(forward) * np.cos(out)])


def build_figure(pose: Pose, outfit: Outfit) -> Capsules:
    """An adult 1.7 m tall, resting on the floor."""
    lean = _pitch(pose.bend)

    def trunk(forward: float, left: float, up: float) -> Array:
        return lean @ [forward, left, up]

    parts = [
        (trunk(0, 0.06, 0), trunk(0, -0.06, 0), 0.115, outfit.trousers),
        (trunk(0, 0.13, 0.46), trunk(0, -0.13, 0.46), 0.07, outfit.shirt),
        (trunk(0, 0, 0.5), trunk(0.01, 0, 0.6), 0.045, outfit.skin),
        (trunk(0.025, 0, 0.635), trunk(0.02, 0, 0.68), 0.08, outfit.skin),
        (trunk(0.0, 0, 0.70), trunk(-0.015, 0, 0.675), 0.087, outfit.hair),
        (trunk(0.1, 0, 0.655), trunk(0.105, 0, 0.64), 0.014, outfit.skin),
    ]
    if outfit.hat:
        parts.append((trunk(0.035, 0, 0.735), trunk(-0.01, 0, 0.73), 0.092, outfit.hat))
    if outfit.backpack:
        parts.append((trunk(-0.16, 0, 0.2), trunk(-0.16, 0, 0.37), 0.135, outfit.backpack))
    if outfit.has_long_hair:
        parts.append((trunk(-0.05, 0, 0.65), trunk(-0.085, 0, 0.48), 0.08, outfit.hair))
    if outfit.legs == "skirt":
        parts.append((trunk(0, 0, -0.13), trunk(0, 0, -0.27), 0.19, outfit.trousers))
    joints = np.tile(trunk(0.105, 0, 0.645), (17, 1))
    for index, side in enumerate((1, -1)):
        hip = np.array([0, 0.085 * side, -0.03])
        knee = hip + _limb(0.42, pose.hip[index], 0.04 * side)
        ankle = knee + _limb(0.41, pose.hip[index] - pose.knee[index], 0.02 * side)
        shoulder = trunk(0, 0.185 * side, 0.45)
        elbow = shoulder + lean @ _limb(0.28, pose.shoulder[index], pose.arm_out[index] * side)
        forearm = lean @ _limb(0.25, pose.shoulder[index] + pose.elbow[index], pose.forearm_out[index] * side)
        eye = trunk(0.09, 0.032 * side, 0.675)
        joints[1 + index :: 2] = (
            eye,
            trunk(0.015, 0.08 * side, 0.66),
            shoulder,
            elbow,
            elbow + forearm,
            hip,
            knee,
            ankle,
        )
        parts += [
            (trunk(0, 0.045 * side, 0.12), trunk(0.005, 0.06 * side, 0.39), 0.108, outfit.shirt),
            (hip, knee, 0.077, outfit.trousers),
            (knee, ankle, 0.057, outfit.trousers if outfit.legs == "long" else outfit.skin),
            (ankle - [0.02, 0, 0.02], ankle - [-0.14, 0, 0.03], 0.042, outfit.shoes),
            (shoulder, elbow, 0.049, outfit.shirt),
            (elbow, elbow + forearm, 0.035, outfit.shirt if outfit.sleeves == "long" else outfit.skin),
            (elbow + 1.1 * forearm, elbow + 1.35 * forearm, 0.036, outfit.skin),
            (eye, eye + 1e-3, 0.011, outfit.hair),
        ]
    starts, ends, radii, colours = (np.array(column, float) for column in zip(*parts, strict=True))
    figure = Capsules(starts, ends, radii, colours, joints).moved(np.eye(3), np.array([0, 0, 0.93]))
    figure = figure.moved(_pitch(-pose.topple).T, np.zeros(3))
    return figure.moved(np.eye(3), np.array([0, 0, -(np.minimum(figure.starts, figure.ends)[:, 2] - radii).min()]))
