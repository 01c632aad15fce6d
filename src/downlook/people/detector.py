"""Runs an object detector on pictures, packing small ones side by side."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from downlook.errors import SetupError
from downlook.records import Array, Image, Progress
from downlook.runtime.blueprint import Blueprint, Int8, Network
from downlook.runtime.devices import Device
from downlook.runtime.weights import locate

if TYPE_CHECKING:
    from torch import nn

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
MIN_SCORE = 0.25
SHAPE_SCORE = 0.2
"""Marks a box that the detector takes for something else. Small, bent or odd people pass for animals and bags."""
_PERSON_LABELS = {"person", "people", "pedestrian", "human"}
_MOSAIC_PX = (640, 640)  # DETR's boxes get worse in mosaics that are larger, or long and thin
_MOST_TILES = 20  # with more, it has too few queries to go round
# Quantising the transformer as well costs a tenth of the boxes' overlap and gains no speed.
_DETR_FLOAT_LAYERS = r".*(encoder\.layers|decoder|bbox|class_lab|position).*"

Detect = Callable[[Sequence[Image]], list[Array]]
"""A `Detector`, or something that stands in front of one."""


class Detector:
    def __init__(self, network: Network, fixed_size_px: tuple[int, int] | None, batch_size: int) -> None:
        """`fixed_size_px` is the only picture size that the network takes, if it has one."""
        self._network, self._fixed_size_px, self._batch_size = network, fixed_size_px, batch_size

    def __call__(self, pictures: Sequence[Image]) -> list[Array]:
        """For each picture, rows of cx, cy, width, height in its pixels, and score."""
        by_shape = defaultdict(list)
        for index, picture in enumerate(pictures):
            by_shape[picture.shape].append(index)
        found: dict[int, Array] = {}
        for indices in by_shape.values():
            found.update(zip(indices, self._detect_alike([pictures[i] for i in indices]), strict=True))
        return [found[index] for index in range(len(pictures))]

    def _detect_alike(self, tiles: list[Image]) -> list[Array]:
        size = np.array(tiles[0].shape[1::-1])
        if self._fixed_size_px and (size > self._fixed_size_px).any():
            smaller = (size * min(self._fixed_size_px / size)).astype(int)
            tiles = [cv2.resize(tile, smaller.tolist(), interpolation=cv2.INTER_AREA) for tile in tiles]
            return [rows * [*size / smaller, *size / smaller, 1] for rows in self._detect_alike(tiles)]

        most_columns, most_rows = np.maximum((self._fixed_size_px or _MOSAIC_PX) // size, 1)
        per_mosaic = math.ceil(len(tiles) / math.ceil(len(tiles) / min(most_columns * most_rows, _MOST_TILES)))
        rows = min(max(round(math.sqrt(per_mosaic * 0.9)), math.ceil(per_mosaic / most_columns)), most_rows)
        columns = math.ceil(per_mosaic / rows)
        width, height = self._fixed_size_px or size * (columns, rows)
        mosaics = np.zeros((math.ceil(len(tiles) / per_mosaic), height, width, 3), np.uint8)
        corners = [size * divmod(slot, columns)[::-1] for slot in range(per_mosaic)]
        for index, tile in enumerate(tiles):
            x, y = corners[index % per_mosaic]
            mosaics[index // per_mosaic, y : y + size[1], x : x + size[0]] = tile

        found = []
        for start in range(0, len(mosaics), self._batch_size):
            outputs = self._network(mosaics[start : start + self._batch_size])
            for as_person, as_anything, boxes in zip(*outputs, strict=True):
                kept = np.maximum(as_person, as_anything / 2) > MIN_SCORE
                scores = np.where(as_person > MIN_SCORE, as_person, SHAPE_SCORE)[kept]
                boxes = boxes[kept] * np.tile([width, height], 2)
                found += [_within(boxes, scores, corner, size) for corner in corners]
        return found[: len(tiles)]


def _within(boxes: Array, scores: Array, corner: Array, size: Array) -> Array:
    """The boxes that lie mostly in one tile, clipped to it and in its pixels."""
    low, high = (np.clip(boxes[:, :2] + side * boxes[:, 2:] - corner, 0, size) for side in (-0.5, 0.5))
    inside = ((high - low).prod(1) > 0.7 * boxes[:, 2:].prod(1)) & (high - low > 2).all(1)
    return np.column_stack([(low + high) / 2 - 0.5, high - low, scores])[inside]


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
    return Detector(device.load(blueprint, progress), fixed_size_px, device.batch_size)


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
    return _MOSAIC_PX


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
