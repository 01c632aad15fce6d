"""Each 16-frame clip of the panorama is an example, with the tags of the video that it is from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import save_file

from downlook.actions.panorama import CLIP_FRAMES, PanoramaClipper, build_trunk, trunk_weights
from downlook.datasets.clips import Clip
from downlook.methods.miml import TRUNK_FILE, Settings, masked_features
from downlook.models.miml import split_into_instances
from downlook.records import Array, Labels
from downlook.runtime.weights import read_checkpoint
from downlook.training.clip_cache import Arrays, cached, entry
from downlook.training.examples import Example, Examples
from downlook.training.job import Job
from downlook.training.tasks.actions import tags_of
from downlook.training.tracked import ClipTracker, report_doubts


def panorama_examples(
    clips: Sequence[Clip], settings: Settings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    tracker = ClipTracker(job.settings, job.networks)
    weights = model / TRUNK_FILE if model else trunk_weights(settings.weights, settings.depth, job.progress)
    trunk = read_checkpoint(weights)
    build_trunk(weights)  # wrong weights are reported before any clip is read
    # By the tensors, so that the copy in a model's folder finds what training cached.
    how = (
        float(sum(tensor.double().abs().sum() for _, tensor in sorted(trunk.items()))),
        settings.height,
        settings.clip_every_s,
    )

    def encode(clip: Clip) -> Arrays:
        tracked = tracker.track(clip)
        network = job.networks.trunk(weights, settings.height)
        clipper = PanoramaClipper(tracked.camera, network, settings.height, settings.clip_every_s)
        meant, features, masks = tracked.person_meant(), [], []
        for stretch in tracked.stretches(clipper.watch):
            for done in clipper.add(stretch):
                features.append(done.features.astype(np.float16))
                masks.append(done.mask(meant))
        return {"features": np.array(features), "masks": np.array(masks), "doubts": np.array(tracked.doubts(), str)}

    def instances_of(clip: Clip) -> tuple[list[Array], list[str]]:
        stored = cached(entry("panorama-1", tracker.key(clip), clip.point_px, how), lambda: encode(clip))
        masked = (masked_features(*pair, settings) for pair in zip(stored["features"], stored["masks"], strict=True))
        return [split_into_instances(one, settings.k, settings.pooling).numpy() for one in masked], stored[
            "doubts"
        ].tolist()

    by_clip, doubts = zip(*job.map_cached("Reading the clips", instances_of, clips), strict=True)
    report_doubts(clips, doubts, job.warn)
    bags = [bag for own in by_clip for bag in own]
    owners = np.repeat(np.arange(len(clips)), [len(own) for own in by_clip])
    targets = [tags_of(clip, labels) for clip in clips]

    def load(row: int, rng: np.random.Generator | None) -> Example:
        tags, known = targets[owners[row]]
        return {"instances": bags[row], "present": np.ones(len(bags[row]), bool), "tags": tags, "known": known}

    preprocessing = {"frames": CLIP_FRAMES, "height_px": settings.height, "trunk": TRUNK_FILE}
    content = [tracker.key(clip) for clip in clips], how
    return Examples(
        owners,
        load,
        preprocessing,
        content,
        save_extras=lambda folder: save_file({n: t.contiguous() for n, t in trunk.items()}, folder / TRUNK_FILE),
    )
