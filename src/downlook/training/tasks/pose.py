"""Pose, judged by COCO's keypoint AP."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from downlook.datasets.poses import PosePicture, pose_root, read_pose_pictures
from downlook.media.pictures import read_crop
from downlook.records import JOINTS, Array, Labels
from downlook.training.job import Job
from downlook.training.tasks.task import Part, Task, hold_out_groups
from downlook.training.verdict import Evaluation

_SIGMAS = np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 1000


class Pose(Task[PosePicture]):
    noun = "pictures"

    def default_method(self, data: Path, given: Mapping[str, object]) -> str | None:
        return "fastpose" if pose_root(data) else None

    def read(self, data: Sequence[Path], part: Part, settings: Any, job: Job) -> list[PosePicture]:
        return [picture for path in data for picture in read_pose_pictures(path, part, job.warn)]

    def labels(self, items: Sequence[PosePicture]) -> Labels:
        return Labels(JOINTS)

    def hold_out(self, items: Sequence[PosePicture], share: float, seed: int) -> list[int]:
        tags = [["labelled"] * any(person.has_joints for person in item.people) for item in items]
        by_group = hold_out_groups([item.group for item in items], tags, share, seed)
        return by_group or hold_out_groups(range(len(items)), tags, share, seed)

    def judge(
        self,
        items: Sequence[PosePicture],
        predictions: Sequence[Sequence[Array]],
        labels: Labels,
        thresholds: Mapping[str, float] | None,
    ) -> Evaluation:
        found = [np.concatenate([np.zeros((0, len(JOINTS), 3)), *own]) for own in predictions]
        found = [poses[poses[..., 2].any(1)] for poses in found]
        return Evaluation(_keypoint_ap(items, found), len(items), _by_joint(items, found))

    def builtin(self, items: Sequence[PosePicture], data: Sequence[Path], job: Job) -> tuple[Labels, list[list[Array]]]:
        estimator = job.networks.pose

        def estimate(item: PosePicture) -> list[Array]:
            boxes = np.reshape([person.box for person in item.people if person.has_joints], (-1, 4))
            return [estimator.in_picture(read_crop(item.path), boxes)]

        return Labels(JOINTS), job.map("Estimating poses", estimate, items)


def _keypoint_ap(items: Sequence[PosePicture], found: Sequence[Array]) -> dict[str, float]:
    from faster_coco_eval import COCO, COCOeval_faster

    labels = [
        {
            "image_id": image,
            "category_id": 1,
            "keypoints": person.joints.ravel().tolist(),
            "num_keypoints": int((person.joints[:, 2] > 0).sum()),
            "bbox": list(person.box),
            "area": person.area,
            "iscrowd": int(bool(person.is_crowd)),
        }
        for image, item in enumerate(items)
        for person in item.people
    ]
    results = [
        {"image_id": image, "category_id": 1, "keypoints": pose.ravel().tolist(), "score": float(pose[:, 2].mean())}
        for image, poses in enumerate(found)
        for pose in poses
    ]
    if not results:
        return {"ap": 0.0, "ap50": 0.0}
    truth = COCO(
        {
            "images": [{"id": image} for image in range(len(items))],
            "categories": [{"id": 1, "name": "person", "keypoints": JOINTS}],
            "annotations": [label | {"id": number} for number, label in enumerate(labels, 1)],
        }
    )
    scoring = COCOeval_faster(truth, truth.loadRes(results), "keypoints")
    scoring.run()
    return {"ap": float(scoring.stats[0]), "ap50": float(scoring.stats[1])}


def _by_joint(items: Sequence[PosePicture], found: Sequence[Array]) -> list[dict[str, str | int | float | None]]:
    """Each joint's mean OKS, taking for each labelled person the pose that fits best."""
    totals, counts = np.zeros(len(JOINTS)), np.zeros(len(JOINTS), int)
    for item, poses in zip(items, found, strict=True):
        for person in (person for person in item.people if person.has_joints):
            is_labelled, apart_sq = person.joints[:, 2] > 0, np.square(poses[..., :2] - person.joints[:, :2]).sum(-1)
            fits = np.exp(-apart_sq / (8 * max(person.area, 1) * _SIGMAS**2)) * is_labelled
            totals, counts = totals + (fits[fits.sum(1).argmax()] if len(fits) else 0), counts + is_labelled
    rows = zip(JOINTS, counts.tolist(), totals.tolist(), strict=True)
    return [
        {"class": joint, "labelled": count, "oks": total / count if count else None} for joint, count, total in rows
    ]
