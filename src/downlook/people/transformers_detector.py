"""Loads any object detector that Transformers knows."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from downlook.errors import SetupError
from downlook.people.detector import MOSAIC_PX, Detector
from downlook.records import Array, Progress
from downlook.runtime.blueprint import Blueprint, Int8, Network
from downlook.runtime.devices import Device
from downlook.runtime.weights import locate

if TYPE_CHECKING:
    from torch import nn

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_PERSON_LABELS = {"person", "people", "pedestrian", "human"}
# Quantising the transformer as well costs a tenth of the boxes' overlap and gains no speed.
_DETR_FLOAT_LAYERS = r".*(encoder\.layers|decoder|bbox|class_lab|position).*"


def load_detector(
    model: str, typical_pictures: Callable[[], Sequence[Array]], device: Device, progress: Progress
) -> Detector:
    """`typical_pictures` calibrates int8, which only the default model is measured in and so only it gets."""
    weights = locate(model, progress, ("config.json", "preprocessor_config.json"))
    fixed_size_px, is_default = _fixed_size_px(weights), model == DEFAULT_DETECTOR
    width, height = fixed_size_px or (480, 320)
    blueprint = Blueprint(
        "person-detector-2",
        weights,
        _build_default if is_default else build_detector,
        examples=(np.zeros((1, height, width, 3), np.uint8),),
        free_axes=(() if fixed_size_px else (1, 2),),
        int8=Int8("convolutions", typical_pictures, _DETR_FLOAT_LAYERS) if is_default else None,
    )
    network = device.load(blueprint, progress)
    return Detector(partial(_without_drift, network) if is_default else network, fixed_size_px)


def _without_drift(network: Network, mosaics: Array) -> tuple[Array, ...]:
    """In small pictures DETR's boxes lie to the right and below. This is a fit to people in mosaics of eleven sizes."""
    *scores, boxes = network(mosaics)
    size_px = np.array(mosaics.shape[2:0:-1])
    return *scores, boxes - (*np.maximum(1900 / size_px - 4.3, 0) / size_px, 0, 0)


def _fixed_size_px(weights: Path) -> tuple[int, int] | None:
    """Tracing bakes the picture size into most detectors. DETR is known to survive it."""
    try:
        if json.loads((weights / "config.json").read_bytes()).get("model_type") == "detr":
            return None
        size = json.loads((weights / "preprocessor_config.json").read_bytes()).get("size")
    except ValueError as error:
        raise SetupError(weights, f"its configuration is not valid JSON: {error}") from error
    if isinstance(size, dict) and size.get("width") and size.get("height"):
        return size["width"], size["height"]
    return MOSAIC_PX


def _build_default(weights: Path) -> "nn.Module":
    """DETR was trained to answer after every decoder layer. Its last two move boxes less than int8 does."""
    return build_detector(weights, decoder_layers=4)


def build_detector(weights: Path, **changes: int) -> "nn.Module":
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    from downlook.models.person_detector import PersonDetector

    try:
        model = AutoModelForObjectDetection.from_pretrained(
            weights, dtype="float32", trust_remote_code=False, **changes
        )
        processor = AutoImageProcessor.from_pretrained(weights, trust_remote_code=False)
    except (ValueError, OSError) as error:
        raise SetupError(weights, "it is not an object detector that Transformers can load") from error
    labels = model.config.id2label
    people = [index for index, label in labels.items() if label.lower() in _PERSON_LABELS or len(labels) == 1]
    if not people:
        raise SetupError(weights, f"none of its classes is named {' or '.join(sorted(_PERSON_LABELS))}")
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0] * 3, [1.0] * 3)
    return PersonDetector(model, people, mean, std)
