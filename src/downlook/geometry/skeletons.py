"""Joint layouts, and the one way in which a sequence of skeletons is made ready for a network.

A sequence is (people, frames, joints, dimensions), with NaN where a joint was not seen.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from downlook.records import JOINTS, Array


@dataclass(frozen=True)
class Skeleton:
    joints: tuple[str, ...]
    parents: tuple[int, ...]
    """A root is its own parent."""
    up: tuple[int, ...] = (0, -1)
    """The axis that points from the hips to the shoulders of most people. It has two numbers or three."""

    @property
    def dimensions(self) -> int:
        return len(self.up)

    def named(self, *words: str) -> list[int]:
        """The joints whose names have all of these words."""
        return [index for index, name in enumerate(self.joints) if set(words) <= set(name.split("_"))]

    @property
    def trunk(self) -> list[int]:
        return self.named("hip") + self.named("shoulder") or list(range(len(self.joints)))

    def facing_as(self, sequences: list[Array]) -> "Skeleton":
        """With the dimensions and the vertical of these sequences."""
        dimensions, hips, shoulders = sequences[0].shape[-1], self.named("hip"), self.named("shoulder")
        spine = -np.eye(dimensions)[1]
        if hips and shoulders:
            spines = [np.nansum(s[:, :, shoulders].mean(2) - s[:, :, hips].mean(2), (0, 1)) for s in sequences]
            spine = 1e-6 * spine + sum(own / (np.linalg.norm(own) + 1e-9) for own in spines)
        axis = np.abs(spine).argmax() if dimensions == 3 else 1
        return replace(self, up=tuple(int(np.sign(spine[at])) * int(at == axis) for at in range(dimensions)))


def joint_name(text: str) -> str:
    """`LeftWrist`, `l wrist` and `left_wrist` are one joint."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z])", " ", text).lower())
    return "_".join({"l": "left", "r": "right"}.get(word, word) for word in words)


COCO = Skeleton(JOINTS, (0, 0, 0, 1, 2, 0, 0, 5, 6, 7, 8, 5, 6, 11, 12, 13, 14))
_LIMBS = ("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot")
KINECT_V2 = Skeleton(
    (
        *("spine_base", "spine_mid", "neck", "head"),
        *(f"{side}_{part}" for limb in _LIMBS for side in ("left", "right") for part in limb),
        *("spine_shoulder", "left_hand_tip", "left_thumb", "right_hand_tip", "right_thumb"),
    ),
    (1, 20, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, 20, 22, 7, 24, 11),
)
"""NTU RGB+D's 25."""


@dataclass(frozen=True)
class Variation:
    """How training sequences are varied."""

    rng: np.random.Generator
    least_share: float
    """Of the clip's length, that a window has."""
    turn_rad: float
    stretch: float


def network_input(
    sequence: Array, skeleton: Skeleton, people: int, frames: int, variation: Variation | None = None
) -> Array:
    """(people, frames, joints, dimensions) with no gaps: upright, on the first person's trunk and in their size.

    Someone who is not there is all zeros. At least one joint has to have been seen.
    """
    sequence = liveliest(sequence, people)
    seen = np.flatnonzero(~np.isnan(sequence).all((0, 2, 3)))
    sequence = sequence[:, seen[0] : seen[-1] + 1]
    sequence = _normalized(np.stack([_filled(person, skeleton) for person in sequence]), skeleton)

    start, share = 0.0, 1.0
    if variation:
        share = variation.rng.uniform(variation.least_share, 1)
        start = variation.rng.uniform(0, 1 - share)
        sequence = sequence @ _other_view(skeleton.dimensions, variation)
    places = (start + share * np.linspace(0, 1, frames)) * (sequence.shape[1] - 1)
    before, later = np.floor(places).astype(int), (places % 1)[:, None, None]
    after = np.minimum(before + 1, sequence.shape[1] - 1)
    prepared = np.zeros((people, frames, *sequence.shape[2:]), np.float32)
    prepared[: len(sequence)] = sequence[:, before] * (1 - later) + sequence[:, after] * later
    return prepared


def liveliest(sequence: Array, people: int) -> Array:
    """Those who were seen. Of too many, the ones who move most, in their own order."""
    sequence = sequence[~np.isnan(sequence).all((1, 2, 3))]
    if len(sequence) <= people:
        return sequence
    travel = np.nansum(np.abs(np.diff(sequence, axis=1)), (1, 2, 3))
    return sequence[np.sort(np.argsort(-travel, kind="stable")[:people])]


def _filled(person: Array, skeleton: Skeleton) -> Array:
    """A gap is bridged in time, about the body's middle so that the joint moves with the body."""
    is_missing = np.isnan(person[..., 0])
    if not is_missing.any():
        return person
    steps = np.diff(person, axis=0)
    shared = np.maximum((~np.isnan(steps)).sum(1), 1)
    path = np.cumsum(np.vstack([np.zeros(person.shape[2]), np.nansum(steps, 1) / shared]), 0)[:, None]
    steady, times = person - path, np.arange(len(person))
    for joint in np.flatnonzero(is_missing.any(0) & ~is_missing.all(0)):
        seen = times[~is_missing[:, joint]]
        steady[:, joint] = np.column_stack([np.interp(times, seen, axis) for axis in steady[seen, joint].T])
    # A joint that is never seen lies on the nearest ancestor that is, or else in the middle.
    for _ in range(len(skeleton.joints) if is_missing.all(0).any() else 0):
        steady = np.where(np.isnan(steady), steady[:, skeleton.parents], steady)
    return np.where(np.isnan(steady), np.nanmean(steady, 1, keepdims=True), steady) + path


def _normalized(sequence: Array, skeleton: Skeleton) -> Array:
    """A drone shakes from frame to frame, but draws near or away steadily, so size is a line through time."""
    sequence = sequence - sequence[0][:, skeleton.trunk].mean(1)[:, None, :]
    bones = np.linalg.norm(sequence[0] - sequence[0][:, skeleton.parents], axis=-1).mean(1)
    logs, times = np.log(bones.clip(0.1 * bones.mean() + 1e-9)), np.linspace(-1, 1, len(bones))
    trend = logs.mean() + times * (times @ (logs - logs.mean())) / (times @ times)
    sequence = sequence / (4 * np.exp(trend))[:, None, None]
    up = np.array(skeleton.up)
    if skeleton.dimensions == 2:
        return sequence * [1, -up[1]]
    # In three dimensions the view can be taken out too: everyone starts facing the same way.
    left, right = skeleton.named("left"), skeleton.named("right")
    start = sequence[0, : len(bones) // 5 + 1]
    across = start[:, left].mean((0, 1)) - start[:, right].mean((0, 1)) if left and right else np.zeros(3)
    across = across - up * (across @ up) + 1e-6 * np.roll(np.abs(up), -1)
    across /= np.linalg.norm(across)
    return sequence @ np.column_stack([across, -up, np.cross(across, -up)])


def _other_view(dimensions: int, variation: Variation) -> Array:
    """A flat skeleton that is turned about a level axis is foreshortened, as from a higher or lower drone."""
    turns = variation.rng.uniform(-1, 1, 3) * variation.turn_rad
    sizes = np.exp(variation.rng.uniform(-1, 1, dimensions) * variation.stretch)
    return Rotation.from_rotvec(turns).as_matrix()[:dimensions, :dimensions] * sizes
