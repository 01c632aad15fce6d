"""Each clip's sequence of skeletons is an example."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from downlook.datasets.clips import Clip
from downlook.datasets.skeleton_files import SKELETON_FPS, layout_of
from downlook.geometry.skeletons import Skeleton, Variation, network_input
from downlook.methods.skeletons import SkeletonSettings
from downlook.records import Array, Labels
from downlook.training.clip_cache import version_of
from downlook.training.examples import Example, Examples
from downlook.training.job import Job
from downlook.training.skeleton_store import stored_sequences
from downlook.training.tasks.actions import tags_of
from downlook.training.tracked import NOBODY, report_doubts

_SAMPLES = 100


def skeleton_examples(
    clips: Sequence[Clip], settings: SkeletonSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    sequences = stored_sequences(clips, job.progress)
    report_doubts(clips, [[NOBODY] * (not len(sequence)) for sequence in sequences], job.warn)
    owners = [index for index, sequence in enumerate(sequences) if len(sequence)]
    if not owners:
        raise clips[0].fault("holds no skeleton, and nor does any other clip")
    found = {}
    if model is None:
        some = [sequences[at] for at in owners[:: len(owners) // _SAMPLES + 1]]
        some = [sequence for sequence in some if sequence.shape[2:] == some[0].shape[2:]]
        lengths_s = [sequences[at].shape[1] / (clips[at].fps or SKELETON_FPS) for at in owners]
        found = {
            "skeleton": layout_of(clips[owners[0]], some[0].shape[2]).facing_as(some),
            "people": max(map(len, sequences)),
            "window_s": round(float(np.median(lengths_s)), 2),
        }
        settings = settings.model_copy(update=found)
    _check_alike(
        [(clips[at], sequences[at]) for at in owners], settings.skeleton, "the model" if model else "the first"
    )

    def load(row: int, rng: np.random.Generator | None) -> Example:
        variation = Variation(rng, settings.least_window, settings.turn_rad, settings.stretch) if rng else None
        joints = network_input(sequences[owners[row]], settings.skeleton, settings.people, settings.frames, variation)
        tags, known = tags_of(clips[owners[row]], labels)
        return {"joints": joints, "tags": tags, "known": known}

    content = [version_of(clip.path) for clip in clips]
    return Examples(
        np.array(owners), load, {"normalisation_version": 1}, content, workers=min(job.workers, 2), found=found
    )


def _check_alike(pairs: Sequence[tuple[Clip, Array]], wanted: Skeleton, other: str) -> None:
    for clip, sequence in {(c.layout, s.shape[2:]): (c, s) for c, s in pairs}.values():
        joints, dimensions = sequence.shape[2:]
        if (joints, dimensions) != (len(wanted.joints), wanted.dimensions):
            theirs = f"{other} has {len(wanted.joints)} in {wanted.dimensions}D"
            advice = '; "dimensions" in a skeleton.json tells depth from a score' * (joints == len(wanted.joints))
            raise clip.fault(f"has {joints} joints in {dimensions}D, but {theirs}{advice}")
        for own, theirs in zip(layout_of(clip, joints).joints, wanted.joints, strict=True):
            if own != theirs:
                raise clip.fault(f"has the joint {own} where {other} has {theirs}")
