"""Each picture of one person is an example."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from downlook.datasets.crops import AttributeCrop, PersonCrop
from downlook.geometry.views import resized
from downlook.media.pictures import read_crop
from downlook.methods.method import MethodSettings
from downlook.methods.pictures import CropSettings
from downlook.methods.reid import ReidSettings
from downlook.people.likeness import LIKENESS_MODEL
from downlook.records import Array, Image, Labels
from downlook.training.clip_cache import version_of
from downlook.training.examples import Example, Examples
from downlook.training.job import Job
from downlook.training.tasks.attributes import value_numbers


def person_examples(
    crops: Sequence[PersonCrop], settings: ReidSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    numbers = {name: number for number, name in enumerate(labels.classes)}
    targets = np.array([numbers.get(str(crop.identity), -1) for crop in crops])
    return replace(_crop_examples([crop.path for crop in crops], targets, settings, job), kin=(targets, settings.each))


def likeness_examples(
    crops: Sequence[PersonCrop], settings: MethodSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    """Each picture and its mirror image, under the built-in descriptor."""
    describe, paths = job.networks.likeness, [crop.path for crop in crops]
    views = job.map("Describing people", lambda path: describe([picture := read_crop(path), picture[:, ::-1]]), paths)
    targets = np.array([crop.identity for crop in crops])

    def load(row: int, rng: np.random.Generator | None) -> Example:
        return {"views": views[row], "target": targets[row]}

    preprocessing = {"descriptor": LIKENESS_MODEL, "descriptor_version": 1}
    return Examples(np.arange(len(crops)), load, preprocessing, list(map(version_of, paths)), kin=(targets, 4))


def attribute_examples(
    crops: Sequence[AttributeCrop], settings: CropSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    return _crop_examples([crop.path for crop in crops], np.array([value_numbers(c) for c in crops]), settings, job)


def _crop_examples(paths: Sequence[Path], targets: Array, settings: CropSettings, job: Job) -> Examples:
    size_px = settings.width, settings.height

    def load(row: int, rng: np.random.Generator | None) -> Example:
        picture = resized(read_crop(paths[row]), size_px)
        if rng:
            shift = np.eye(2, 3) + np.outer(rng.uniform(-1, 1, 2) * settings.shift * settings.width, [0, 0, 1])
            picture = cv2.warpAffine(picture, shift, size_px, borderMode=cv2.BORDER_REPLICATE)
            picture = recoloured(picture[:, :: rng.choice([1, -1])], settings.recolour, rng)
            if rng.random() < settings.erase:
                _erase_a_patch(picture, rng)
        return {"picture": picture, "target": targets[row]}

    return Examples(
        np.arange(len(paths)), load, {"size_px": size_px}, list(map(version_of, paths)), workers=job.workers
    )


def recoloured(picture: Image, strength: float, rng: np.random.Generator) -> Image:
    """As another camera might show it: in exposure, white balance, contrast and haze."""
    gains = np.exp(strength * (rng.uniform(-1, 1) + rng.uniform(-0.5, 0.5, 3)))
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(strength * rng.uniform(-0.7, 0.7))
    haze = strength * rng.uniform(-0.15, 0.35) * gains
    return cv2.LUT(
        np.ascontiguousarray(picture),
        (255 * (levels * gains * (1 - haze) + haze) + 0.5).clip(0, 255).astype(np.uint8)[None],
    )


def _erase_a_patch(picture: Image, rng: np.random.Generator) -> None:
    """Random erasing (Zhong et al., 2020)."""
    area, aspect = rng.uniform(0.02, 0.4) * picture.shape[0] * picture.shape[1], np.exp(rng.uniform(-1.2, 1.2))
    height, width = np.minimum(np.sqrt([area * aspect, area / aspect]).astype(int), picture.shape[:2])
    top, left = rng.integers(picture.shape[0] - height + 1), rng.integers(picture.shape[1] - width + 1)
    picture[top : top + height, left : left + width] = (124, 116, 104)
