"""The networks of a job. Each loads when it is first needed, and once for any number of inputs."""

import os
from collections.abc import Callable
from functools import cached_property, partial

from downlook.actions.scoring import WordScorer
from downlook.actions.vocabulary import build_vocabulary
from downlook.actions.xclip import encode_phrases, load_tube_scorer
from downlook.geometry.camera import Camera
from downlook.people.detector import Detector, load_detector
from downlook.pipeline.settings import Settings
from downlook.records import Progress
from downlook.runtime.devices import choose_device
from downlook.synthetic.typical import typical_pictures


class Networks:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self.device = choose_device(settings.device)

    @cached_property
    def detector(self) -> Detector:
        self._progress("Loading the models", None)
        return load_detector(os.fspath(self._settings.detector), self.device, typical_pictures, self._progress)

    @cached_property
    def scorer_for(self) -> Callable[[Camera], WordScorer]:
        """Makes the action scorer of one input."""
        self._progress("Loading the models", None)
        encode = partial(encode_phrases, device=self.device, progress=self._progress)
        vocabulary = build_vocabulary(self._settings.actions, encode)
        return partial(WordScorer, vocabulary, load_tube_scorer(self.device, self._progress), self.device.batch_size)
