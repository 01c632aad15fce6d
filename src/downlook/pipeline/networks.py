"""The networks of a job. Each loads when it is first needed, and once for any number of inputs and threads."""

import os
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from downlook.actions.descriptions import TubeDescriber
from downlook.actions.panorama import load_trunk
from downlook.actions.scoring import FRAMES_FOR_WORDS, WordScorer
from downlook.actions.tubes import TUBE_FRAMES
from downlook.actions.vocabulary import Vocabulary, build_vocabulary
from downlook.actions.xclip import encode_phrases, load_tube_scorer
from downlook.geometry.camera import Camera
from downlook.people.appearance import AttributeReader
from downlook.people.attributes import ZeroShotReader, load_attribute_reader
from downlook.people.detector import Detector
from downlook.people.likeness import LikenessDescriber, load_likeness
from downlook.people.pose import DEFAULT_POSE_MODEL, PoseEstimator, load_pose_estimator
from downlook.people.transformers_detector import load_detector
from downlook.pipeline.settings import Settings
from downlook.records import Progress
from downlook.runtime.blueprint import Network
from downlook.runtime.devices import Device, choose_device
from downlook.synthetic.typical import typical_close_ups, typical_pictures

Loaded = TypeVar("Loaded")


class Networks:
    def __init__(self, settings: Settings, progress: Progress, device: Device | None = None) -> None:
        self._settings, self._progress = settings, progress
        self.device = device or choose_device(settings.device)
        self._lock, self._loaded = threading.RLock(), dict[Hashable, Any]()

    def _once(self, key: Hashable, load: Callable[[Device, Progress], Loaded]) -> Loaded:
        with self._lock:
            if key not in self._loaded:
                self._progress("Loading the models", None)
                self._loaded[key] = load(self.device, self._progress)
            return self._loaded[key]

    @property
    def detector(self) -> Detector:
        load = partial(load_detector, os.fspath(self._settings.detector), typical_pictures)
        return self._once("detector", lambda device, progress: load(replace(device, is_eager=True), progress))

    def xclip(self, frames: int = TUBE_FRAMES) -> Network:
        return self._once(("xclip", frames), partial(load_tube_scorer, frames, typical_close_ups))

    @property
    def likeness(self) -> LikenessDescriber:
        return self._once("likeness", partial(load_likeness, typical_close_ups))

    @property
    def pose(self) -> PoseEstimator:
        model = self._settings.pose_model or DEFAULT_POSE_MODEL
        if _is_trained(Path(model)):
            from downlook.pipeline.trained import trained_pose_estimator

            return self._once("pose", partial(trained_pose_estimator, Path(model)))
        return self._once("pose", partial(load_pose_estimator, os.fspath(model)))

    @property
    def attribute_reader(self) -> ZeroShotReader:
        return self._once("attributes", load_attribute_reader)

    def chosen_attribute_reader(self) -> AttributeReader:
        if not (model := self._settings.attribute_model):
            return self.attribute_reader
        from downlook.pipeline.trained import trained_attribute_reader

        return self._once("trained attributes", partial(trained_attribute_reader, Path(model)))

    def trunk(self, weights: Path, height_px: int) -> Network:
        return self._once((weights, height_px), partial(load_trunk, weights, height_px))

    def vocabulary(self, actions: Sequence[str]) -> Vocabulary:
        def build(device: Device, progress: Progress) -> Vocabulary:
            return build_vocabulary(actions, partial(encode_phrases, device=device, progress=progress))

        return self._once(("vocabulary", *actions), build)

    def word_scorer_for(self, actions: Sequence[str]) -> Callable[[Camera], WordScorer]:
        return partial(WordScorer, self.vocabulary(actions), self.xclip(FRAMES_FOR_WORDS))

    def describer(self, camera: Camera) -> TubeDescriber:
        return TubeDescriber(self.xclip(), camera)


def _is_trained(folder: Path) -> bool:
    """A Transformers model has a preprocessor's file, and a model from `train` has none."""
    return os.path.isdir(folder) and not (folder / "preprocessor_config.json").exists()
