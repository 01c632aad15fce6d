"""Estimates joints in each person's upright close-up, and brings them back to rays."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from downlook.errors import SetupError
from downlook.geometry.camera import Camera
from downlook.geometry.joints import peaks_of
from downlook.geometry.views import GREY_SIDE_PX, CloseUp, look
from downlook.people.following import STILL_SHARE, Patch
from downlook.records import JOINTS, Array, Image, Pixels, Pose, Progress, Stretch
from downlook.runtime.blueprint import Blueprint
from downlook.runtime.devices import Device
from downlook.runtime.weights import locate

if TYPE_CHECKING:
    from torch import nn

DEFAULT_POSE_MODEL = "usyd-community/vitpose-plus-small"
POSE_MARGIN = 1.25
_STEP_S = 0.5
_MOST_REUSE_S = 4.0
_LEAST_LEGIBLE_PX = 24


@dataclass(frozen=True)
class PoseEstimator:
    estimate: Callable[[Array], Array]
    """uint8 (batch, height, width, 3) to the x, y and score (batch, 17, 3) of the person in the middle of each."""
    size_px: tuple[int, int]
    margin: float = POSE_MARGIN

    def _run(self, pictures: Sequence[Image]) -> Array:
        return self.estimate(np.stack(pictures)).astype(float) if pictures else np.empty((0, len(JOINTS), 3))

    def in_views(self, image: Pixels, views: Sequence[CloseUp], camera: Camera) -> tuple[Array, Array]:
        """Rays (people, 17, 3) and scores (people, 17)."""
        joints = self._run(look(image, views, camera))
        rays = [view.rays(own[:, :2]) for view, own in zip(views, joints, strict=True)]
        return np.reshape(rays, (-1, len(JOINTS), 3)), joints[..., 2].clip(0, 1)

    def view_of(self, box: Array, turn_rad: float = 0.0) -> CloseUp:
        return CloseUp.of(box, self.size_px, self.margin, turn_rad)

    def in_picture(self, picture: Image, boxes_px: Array) -> Array:
        """In an ordinary photograph, for rows of left, top, width and height."""
        spans = np.subtract(self.size_px, 1)
        steps = (self.margin * boxes_px[:, 2:] / spans).max(1, initial=0)
        corners = boxes_px[:, :2] + (boxes_px[:, 2:] - steps[:, None] * spans) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        to_source = (np.column_stack([step * np.eye(2), corner]) for step, corner in zip(steps, corners, strict=True))
        joints = self._run([cv2.warpAffine(picture, matrix, self.size_px, None, flags) for matrix in to_source])
        joints[..., :2] = joints[..., :2] * steps[:, None, None] + corners[:, None]
        return joints


@dataclass(frozen=True)
class _Known:
    estimated_s: float
    patch: Patch
    joints: Array


class PoseReader:
    """Everyone's pose twice a second. It is estimated again only where the picture has changed."""

    def __init__(self, estimator: PoseEstimator, camera: Camera) -> None:
        self._estimator, self._camera = estimator, camera
        self._known: dict[int, _Known] = {}
        self._reported_s = -np.inf

    def add(self, stretch: Stretch) -> list[Pose]:
        frame, now_s, poses = stretch.key_frame, stretch.key_frame.time_s, []
        due = {
            trail.person: trail.boxes[0]
            for trail in stretch.trails
            if trail.frames[0] == frame.index
            and trail.boxes[0, 3:].max() * self._camera.lens.px_per_rad >= _LEAST_LEGIBLE_PX
        }
        if due and now_s - self._reported_s > 0.8 * _STEP_S:
            self._reported_s, grey = now_s, frame.grey(GREY_SIDE_PX)
            stale = {person: box for person, box in due.items() if not self._still_holds(person, grey, stretch)}
            views = [self._estimator.view_of(box) for box in stale.values()]
            rays, scores = self._estimator.in_views(frame.pixels(), views, self._camera)
            for (person, box), own_rays, own_scores in zip(stale.items(), rays, scores, strict=True):
                joints = np.column_stack([self._camera.pixels(own_rays), own_scores])
                self._known[person] = _Known(now_s, Patch(grey, box, self._camera), joints)
            poses = [Pose(frame.index, now_s, person, self._known[person].joints) for person in due]
        for person in stretch.ended:
            self._known.pop(person, None)
        return poses

    def _still_holds(self, person: int, grey: Image, stretch: Stretch) -> bool:
        known = self._known.get(person)
        if known is None or stretch.motion or stretch.key_frame.time_s - known.estimated_s > _MOST_REUSE_S:
            return False
        return known.patch.changed_share(grey) < STILL_SHARE


def load_pose_estimator(model: str, device: Device, progress: Progress) -> PoseEstimator:
    """A Transformers model."""
    try:
        weights = locate(model, progress, ("config.json", "preprocessor_config.json"))
        size = json.loads((weights / "preprocessor_config.json").read_bytes()).get("size") or {}
    except (SetupError, ValueError) as error:
        cause = str(error.args[-1]).partition(";")[0]
        raise SetupError(
            model, f"{cause}; --pose-model takes another ViTPose, or a model from `downlook train`"
        ) from error
    size_px = size.get("width", 192), size.get("height", 256)
    example = np.zeros((1, *size_px[::-1], 3), np.uint8)
    network = device.load(Blueprint("pose-model-1", weights, build_pose_model, (example,), ((),)), progress)
    return PoseEstimator(lambda pictures: peaks_of(network(pictures)[0], size_px), size_px)


def build_pose_model(weights: Path) -> "nn.Module":
    from transformers import AutoConfig, AutoImageProcessor, VitPoseForPoseEstimation

    from downlook.models.keypoints import KeypointModel

    config = AutoConfig.from_pretrained(weights, trust_remote_code=False)
    if config.model_type != "vitpose" or config.num_labels != len(JOINTS):
        raise SetupError(weights, "--pose-model needs a ViTPose with COCO's 17 joints")
    processor = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)
    model = VitPoseForPoseEstimation.from_pretrained(weights, dtype="float32")
    return KeypointModel(model, processor.image_mean, processor.image_std)
