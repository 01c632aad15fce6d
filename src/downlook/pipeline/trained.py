"""Puts a model from `train` to work in `analyze`. It imports PyTorch, so it is itself imported only on demand."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from downlook.actions.descriptions import DescriptionScorer
from downlook.actions.heat import HeatScorer
from downlook.actions.panorama import PanoramaClipper, panorama_grid
from downlook.actions.scorer import Scorer
from downlook.actions.skeletons import SkeletonScorer
from downlook.actions.videos import TubeVideoScorer, WholeVideoScorer
from downlook.errors import SetupError
from downlook.geometry.camera import Camera
from downlook.geometry.skeletons import Skeleton, network_input
from downlook.geometry.views import resized
from downlook.methods.miml import TRUNK_FILE
from downlook.methods.model_folder import Model, load_model
from downlook.methods.skeletons import SkeletonSettings
from downlook.people.appearance import AttributeReader
from downlook.people.pose import PoseEstimator
from downlook.pipeline.networks import Networks
from downlook.records import JOINTS, Array, Image, Pixels, Progress
from downlook.runtime.devices import GPU_BATCH, Device, in_batches


def _by_tubes(model: Model, learner: Any, networks: Networks, camera: Camera) -> Scorer:
    return DescriptionScorer(networks.describer(camera), learner.score_tube)


def _by_panorama(model: Model, learner: Any, networks: Networks, camera: Camera) -> Scorer:
    height_px, every_s = learner.settings.height, learner.settings.clip_every_s
    trunk = networks.trunk((model.folder / TRUNK_FILE).resolve(), height_px)
    return HeatScorer(PanoramaClipper(camera, trunk, height_px, every_s), learner.localize, camera)


def _by_video(model: Model, learner: Any, networks: Networks, camera: Camera) -> Scorer:
    settings = learner.settings

    def localize(video: Array) -> tuple[Array, Array]:
        return learner.to(networks.device.name).localize(np.stack([resized(one, settings.size_px) for one in video]))

    if settings.view == "tubes":
        return TubeVideoScorer(localize, settings.moments(None), camera)
    grid = panorama_grid(camera, settings.uncropped_px[1]) if settings.view == "panorama" else None
    return WholeVideoScorer(localize, settings.moments(None), settings.uncropped_px, settings.window_s, camera, grid)


def _by_skeletons(model: Model, learner: Any, networks: Networks, camera: Camera) -> Scorer:
    settings, pose, device = learner.settings, networks.pose, networks.device.name
    joints, up = [JOINTS.index(name) for name in settings.skeleton.joints], settings.skeleton.up

    def estimate(picture: Pixels, boxes: Array) -> tuple[Array, Array]:
        return pose.in_views(picture, [pose.view_of(box) for box in boxes], camera)

    def predict(sequence: Array) -> Array:
        as_trained = sequence[: settings.people, :, joints] * [1, -up[1]]
        prepared = network_input(as_trained, settings.skeleton, settings.people, settings.frames)
        return learner.to(device).predict({"joints": torch.from_numpy(prepared)[None].to(device)})[0].cpu().numpy()

    return SkeletonScorer(estimate, predict, settings.window_s, camera)


def _check_joints(folder: Path, skeleton: Skeleton) -> None:
    unknown = [name for name in skeleton.joints if name not in JOINTS]
    faults = [f"joints such as {', '.join(unknown[:3])}"] * bool(unknown) + ["3D"] * (skeleton.dimensions != 2)
    if faults:
        own = f"{len(skeleton.joints)} joints do not match those of --pose, which are COCO's 17 in 2D"
        raise SetupError(folder, f"its {own}: it needs {' and '.join(faults)}")


_OPTIONS = {"actions": "--model", "pose": "--pose-model", "attributes": "--attribute-model"}
_SCORERS = {
    "tubes": _by_tubes,
    "panorama": _by_panorama,
    "video": _by_video,
    "guided-video": _by_video,
    "skeletons": _by_skeletons,
}


def _model_for(task: str, folder: Path) -> Model:
    model = load_model(folder)
    if model.method.task != task:
        option = _OPTIONS.get(model.method.task)
        advice = f"give it as {option}" if option else "`analyze` has no use for those"
        raise SetupError(folder, f"is a model for {model.method.task}; {advice}")
    return model


def trained_pose_estimator(folder: Path, device: Device, progress: Progress) -> PoseEstimator:
    learner: Any = _model_for("pose", folder).load_learner(device.name)
    size_px = learner.settings.width, learner.settings.height

    def network(pictures: Array) -> tuple[Array]:
        poses = learner.poses(torch.from_numpy(pictures).to(device.name))
        # A bottom-up model finds the neighbours too.
        off_center = np.linalg.norm(poses[..., :2].mean(2) / size_px - 0.5, axis=-1)
        fits = poses[..., 2].mean(2) * np.exp(-((off_center / 0.2) ** 2))
        return (poses[np.arange(len(poses)), fits.argmax(1)],)

    return PoseEstimator(lambda pictures: in_batches(network, GPU_BATCH)(pictures)[0], size_px, learner.margin)


def trained_attribute_reader(folder: Path, device: Device, progress: Progress) -> AttributeReader:
    learner = _model_for("attributes", folder).load_learner(device.name)
    size_px = learner.settings.width, learner.settings.height

    def read(crops: Sequence[Image]) -> tuple[Array, None]:
        pictures = torch.from_numpy(np.stack([resized(crop, size_px) for crop in crops])).to(device.name)
        return learner.predict({"picture": pictures}).mean(0).cpu().numpy(), None

    return read


def trained_scorer_for(folder: Path, networks: Networks) -> tuple[Sequence[str], Callable[[Camera], Scorer]]:
    """The model's actions, and what makes the scorer of one input."""
    model = _model_for("actions", folder)
    learner = model.load_learner()
    if isinstance(model.settings, SkeletonSettings):
        _check_joints(folder, model.settings.skeleton)

    def scorer_for(camera: Camera) -> Scorer:
        scorer = _SCORERS[model.method.feed](model, learner, networks, camera)
        scorer.actions = model.classes
        scorer.thresholds = model.thresholds | ({model.labels.background: 1} if model.labels.background else {})
        return scorer

    return model.classes, scorer_for
