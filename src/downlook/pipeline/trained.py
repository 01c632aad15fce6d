"""Puts a model from `train` to work in `analyze`. It imports PyTorch, so it is itself imported only on demand."""

from collections.abc import Callable
from typing import Any

from downlook.actions.descriptions import DescriptionScorer
from downlook.actions.heat import HeatScorer
from downlook.actions.panorama import PanoramaClipper
from downlook.actions.scorer import Scorer
from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.methods.miml import TRUNK_FILE
from downlook.methods.model_folder import Model
from downlook.pipeline.networks import Networks


def _by_tubes(model: Model, learner: Any, networks: Networks, camera: Camera) -> Scorer:
    return DescriptionScorer(networks.describer(camera), learner.score_tube)


def _by_panorama(model: Model, learner: Any, networks: Networks, camera: Camera) -> Scorer:
    height_px, every_s = learner.settings.height, learner.settings.clip_every_s
    trunk = networks.trunk((model.folder / TRUNK_FILE).resolve(), height_px)
    return HeatScorer(PanoramaClipper(camera, trunk, height_px, every_s), learner.localize, camera)


_SCORERS = {"tubes": _by_tubes, "panorama": _by_panorama}


def trained_scorer_for(model: Model, networks: Networks) -> Callable[[Camera], Scorer]:
    if model.method.feed not in _SCORERS:
        raise DownlookError(model.folder, f"is a model for {model.method.task}, and --model takes one for actions")
    learner = model.load_learner()

    def scorer_for(camera: Camera) -> Scorer:
        scorer = _SCORERS[model.method.feed](model, learner, networks, camera)
        scorer.actions = model.classes
        scorer.thresholds = model.thresholds | ({model.labels.background: 1} if model.labels.background else {})
        return scorer

    return scorer_for
