"""Examples with joints: each person's crop for a top-down method, and each whole picture for a bottom-up one."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from downlook.datasets.poses import PosePicture
from downlook.media.pictures import read_crop
from downlook.methods.pose import PoseSettings, TopDownSettings
from downlook.people.pose import POSE_MARGIN
from downlook.records import JOINTS, Array, Image, Labels
from downlook.training.clip_cache import version_of
from downlook.training.examples import Example, Examples, Load
from downlook.training.feeds.pictures import recoloured
from downlook.training.job import Job

_MIRRORED = [0, *(joint + (1 if joint % 2 else -1) for joint in range(1, len(JOINTS)))]
_LEAST_SCORE = 0.5


def person_pose_examples(
    pictures: Sequence[PosePicture], settings: TopDownSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    def boxed(picture: PosePicture) -> list[tuple[Array, Array]]:
        if model is None or settings.boxes == "labels":
            return [(np.array(person.box), person.joints) for person in picture.people if person.has_joints]
        (rows,) = job.networks.detector([read_crop(picture.path)])
        return [
            (np.array([*row[:2] - row[2:4] / 2, *row[2:4]]), np.zeros((len(JOINTS), 3)))
            for row in rows
            if row[4] > _LEAST_SCORE
        ]

    by_picture = job.map("Finding the people", boxed, pictures)
    people = [person for own in by_picture for person in own]
    owners = np.repeat(np.arange(len(pictures)), [len(own) for own in by_picture])

    def load(row: int, rng: np.random.Generator | None) -> Example:
        box, joints = people[row]
        picture = read_crop(pictures[owners[row]].path)
        return _framed(picture, joints[None], box[:2] + box[2:] / 2, POSE_MARGIN * box[2:], settings, rng)

    return _examples(owners, load, pictures, settings, job)


def picture_pose_examples(
    pictures: Sequence[PosePicture], settings: PoseSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    def load(row: int, rng: np.random.Generator | None) -> Example:
        picture, people = read_crop(pictures[row].path), pictures[row].people
        joints = np.reshape([person.joints for person in people if person.has_joints], (-1, len(JOINTS), 3))
        size = np.array(picture.shape[1::-1], float)
        example = _framed(picture, joints, (size - 1) / 2, size, settings, rng)
        # Crowds and people without labels are not background.
        counts = np.ones(picture.shape[:2], np.uint8)
        for left, top, width, height in (map(int, person.box) for person in people if not person.has_joints):
            cv2.rectangle(counts, (left, top), (left + width, top + height), 0, cv2.FILLED)
        size_px, flags = (settings.width, settings.height), cv2.WARP_INVERSE_MAP
        return example | {"counts": cv2.warpAffine(counts, example["to_source"], size_px, None, flags, borderValue=1)}

    return _examples(np.arange(len(pictures)), load, pictures, settings, job)


def _examples(owners: Array, load: Load, pictures: Sequence[PosePicture], settings: PoseSettings, job: Job) -> Examples:
    content = [version_of(picture.path) for picture in pictures]
    return Examples(owners, load, {"size_px": (settings.width, settings.height)}, content, workers=job.workers)


def _framed(
    picture: Image, joints: Array, center: Array, extent: Array, settings: PoseSettings, rng: np.random.Generator | None
) -> Example:
    """`extent` pixels about `center`, fitted into the network's input. `joints` are (people, 17, 3)."""
    size_px = np.array([settings.width, settings.height])
    step, turn, side = float((extent / (size_px - 1)).max()), 0.0, 1
    if rng:
        step, side = step * (1 + settings.zoom * rng.uniform(-1, 1)), rng.choice([1, -1])
        turn, center = np.radians(settings.turn_deg) * rng.uniform(-1, 1), center + extent * rng.uniform(-0.06, 0.06, 2)
    axes = step * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * [side, 1]
    to_source = np.column_stack([axes, center - axes @ (size_px - 1) / 2])

    halvings = int(np.log2(max(step, 1)))  # or fine patterns would alias
    for _ in range(halvings):
        picture = cv2.pyrDown(picture)
    cut = cv2.warpAffine(
        picture, to_source / 2**halvings, size_px.tolist(), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    spots = (joints[..., :2] - to_source[:, 2]) @ np.linalg.inv(axes).T
    is_labelled = (joints[..., 2:] > 0) & ((spots >= 0) & (spots <= size_px - 1)).all(-1, keepdims=True)
    moved = np.concatenate([spots, is_labelled], -1, dtype=np.float32)[:, _MIRRORED if side < 0 else slice(None)]
    return {"picture": recoloured(cut, settings.recolour, rng) if rng else cut, "joints": moved, "to_source": to_source}
