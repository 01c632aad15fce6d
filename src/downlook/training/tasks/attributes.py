"""UAV-Human's seven attributes, each judged by its accuracy."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from downlook.datasets.crops import AttributeCrop, attributes_root, read_attribute_crops
from downlook.media.pictures import read_crop
from downlook.records import ATTRIBUTE_SLICES, ATTRIBUTES, Array, Labels
from downlook.training.job import Job
from downlook.training.tasks.task import Part, Task, hold_out_groups
from downlook.training.verdict import Confusion, Evaluation

_CLASSES = tuple(f"{name}: {value}" for name, values in ATTRIBUTES.items() for value in values)


class Attributes(Task[AttributeCrop]):
    noun = "pictures"

    def default_method(self, data: Path, given: Mapping[str, object]) -> str | None:
        return "attributes" if attributes_root(data) else None

    def read(self, data: Sequence[Path], part: Part, settings: Any, job: Job) -> list[AttributeCrop]:
        return [crop for path in data for crop in read_attribute_crops(path, part)]

    def labels(self, items: Sequence[AttributeCrop]) -> Labels:
        return Labels(_CLASSES)

    def hold_out(self, items: Sequence[AttributeCrop], share: float, seed: int) -> list[int]:
        return hold_out_groups([crop.person for crop in items], [("",)] * len(items), share, seed)

    def judge(
        self,
        items: Sequence[AttributeCrop],
        predictions: Sequence[Sequence[Array]],
        labels: Labels,
        thresholds: Mapping[str, float] | None,
    ) -> Evaluation:
        """An attribute has no figure where no picture's name gives it, or where it is not predicted."""
        chances, truths = np.array([own[0] for own in predictions]), np.array([value_numbers(crop) for crop in items])
        figures, together = {}, np.zeros((len(_CLASSES),) * 2)
        for (name, span), truth in zip(ATTRIBUTE_SLICES.items(), truths.T, strict=True):
            if (truth >= 0).any() and chances[:, span].any():
                told, truth = chances[truth >= 0, span].argmax(1), truth[truth >= 0]
                figures[name] = float((told == truth).mean())
                np.add.at(together, (span.start + truth, span.start + told), 1)
        counts = together.sum(1)
        shares = together / np.maximum(counts, 1)[:, None]
        rows: list[dict[str, str | int | float | None]] = [
            {"class": name, "pictures": int(count), "recall": float(share) if count else None}
            for name, count, share in zip(_CLASSES, counts, np.diag(shares), strict=True)
        ]
        mean = {"mean": float(np.mean(list(figures.values())))} if figures and thresholds is None else {}
        return Evaluation(mean | figures, len(items), rows, Confusion(list(_CLASSES), shares))

    def builtin(
        self, items: Sequence[AttributeCrop], data: Sequence[Path], job: Job
    ) -> tuple[Labels, list[list[Array]]]:
        reader = job.networks.attribute_reader
        return Labels(_CLASSES), job.map("Reading attributes", lambda crop: [reader([read_crop(crop.path)])[0]], items)


def value_numbers(crop: AttributeCrop) -> list[int]:
    """For each attribute; -1 where it is not known."""
    return [
        values.index(crop.attributes[name]) if name in crop.attributes else -1 for name, values in ATTRIBUTES.items()
    ]
