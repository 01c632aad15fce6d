"""Re-identification, judged by the rules of Market-1501, which UAV-Human shares."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from downlook.datasets.crops import PersonCrop, Role, read_person_crops, reid_root
from downlook.datasets.layouts import child
from downlook.errors import DownlookError
from downlook.geometry.lenses import unit
from downlook.media.pictures import read_crop
from downlook.people.likeness import Whitening, variations
from downlook.records import Array, Labels
from downlook.training.job import Job
from downlook.training.tasks.task import Part, Task, hold_out_groups
from downlook.training.verdict import Evaluation

_BLOCK = 128  # queries and gallery pictures at a time, which bounds memory
_MOST_TO_FIT_ON = 3_000


class Reid(Task[PersonCrop]):
    noun = "pictures"

    def default_method(self, data: Path, given: Mapping[str, object]) -> str | None:
        return "likeness" if reid_root(data) else None

    def read(self, data: Sequence[Path], part: Part, settings: Any, job: Job) -> list[PersonCrop]:
        if len(data) > 1:
            raise DownlookError(data[1], "two data sets number their people alike, so give only one")
        roles: tuple[Role, ...] = ("train",) if part == "train" else ("query", "gallery")
        return [crop for role in roles for crop in read_person_crops(data[0], role)]

    def labels(self, items: Sequence[PersonCrop]) -> Labels:
        if len(identities := sorted({crop.identity for crop in items})) < 2:
            raise DownlookError("DATA", "it takes pictures of two people or more to learn to tell them apart")
        return Labels(tuple(map(str, identities)), exclusive=True)

    def hold_out(self, items: Sequence[PersonCrop], share: float, seed: int) -> list[int]:
        """Whole people, as the point is to know strangers again."""
        held = hold_out_groups([crop.identity for crop in items], [("",)] * len(items), share, seed)
        people, views = {items[i].identity for i in held}, {(items[i].identity, items[i].camera) for i in held}
        return held if 1 < len(people) < len(views) else []

    def judge(
        self,
        items: Sequence[PersonCrop],
        predictions: Sequence[Sequence[Array]],
        labels: Labels,
        thresholds: Mapping[str, float] | None,
    ) -> Evaluation:
        """Of training pictures, each is looked for among the others."""
        queries = [index for index, crop in enumerate(items) if crop.role != "gallery"]
        gallery = np.array([index for index, crop in enumerate(items) if crop.role != "query"])
        identities, cameras = np.array([(crop.identity, crop.camera) for crop in items]).T

        def descriptors(indices: Sequence[int] | Array) -> Array:
            return unit(np.array([predictions[index][0] for index in indices], np.float32))

        outcomes: dict[int, list[tuple[float, int]]] = {}
        for start in range(0, len(queries), _BLOCK):
            block, asked = queries[start : start + _BLOCK], descriptors(queries[start : start + _BLOCK])
            likeness = np.hstack(
                [asked @ descriptors(gallery[at : at + _BLOCK]).T for at in range(0, len(gallery), _BLOCK)]
            )
            for query, row in zip(block, likeness, strict=True):
                is_match = identities[gallery] == identities[query]
                counts = ~(is_match & (cameras[gallery] == cameras[query]))
                ranks = np.flatnonzero(is_match[counts][np.argsort(-row[counts], kind="stable")]) + 1
                if len(ranks):  # the rules skip a query that has no match
                    outcomes.setdefault(identities[query], []).append(
                        (float(np.mean(np.arange(1, len(ranks) + 1) / ranks)), ranks[0])
                    )
        if not outcomes:
            if thresholds is None:
                return Evaluation({}, len(items))
            raise DownlookError("DATA", "no query's person is in the gallery under another camera")
        precisions, firsts = np.array([outcome for own in outcomes.values() for outcome in own]).T
        figures = {"map": precisions.mean(), "rank1": (firsts <= 1).mean(), "rank5": (firsts <= 5).mean()}
        rows: list[dict[str, str | int | float | None]] = [
            {"class": int(identity), "queries": len(own), "ap": float(np.mean([ap for ap, _ in own]))}
            for identity, own in sorted(outcomes.items())
        ]
        return Evaluation({name: float(figure) for name, figure in figures.items()}, len(firsts), rows)

    def builtin(self, items: Sequence[PersonCrop], data: Sequence[Path], job: Job) -> tuple[Labels, list[list[Array]]]:
        """In footage, tracks show how one person's looks vary. Here the training people do, if there are any."""
        describer, root = job.networks.likeness, reid_root(data[0])

        def describe(crops: Sequence[PersonCrop]) -> Array:
            blocks = [crops[start : start + 32] for start in range(0, len(crops), 32)]
            return np.vstack(
                job.map("Describing people", lambda own: describer([read_crop(c.path) for c in own]), blocks)
            )

        descriptors = describe(items)
        known = (
            read_person_crops(data[0], "train")[:_MOST_TO_FIT_ON] if root and child(root, "bounding_box_train") else []
        )
        spread = variations(describe(known), np.array([crop.identity for crop in known])) if known else descriptors[:0]
        whitening = Whitening.fit(spread, descriptors.mean(0))
        return Labels(("",)), [
            [row] for start in range(0, len(items), _BLOCK) for row in whitening(descriptors[start : start + _BLOCK])
        ]
