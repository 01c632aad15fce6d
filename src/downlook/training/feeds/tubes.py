"""Each clip is one example: a bag of the descriptions of its tubes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from downlook.actions.descriptions import PARTS, VERSION, weights_from_words
from downlook.actions.tubes import TUBE_FRAMES, TUBE_PX, WINDOW_S
from downlook.actions.xclip import ACTION_MODEL
from downlook.datasets.clips import Clip
from downlook.methods.tubes import Settings
from downlook.records import Labels
from downlook.training.clip_cache import Arrays, cached, entry
from downlook.training.examples import Example, Examples
from downlook.training.job import Job
from downlook.training.tasks.actions import tags_of
from downlook.training.tracked import ClipTracker, report_doubts


def tube_examples(clips: Sequence[Clip], settings: Settings, labels: Labels, model: Path | None, job: Job) -> Examples:
    tracker = ClipTracker(job.settings, job.networks)

    def describe(clip: Clip) -> Arrays:
        tracked = tracker.track(clip)
        describer, meant = job.networks.describer(tracked.camera), tracked.person_meant()
        rows = [row for stretch in tracked.stretches(describer.watch) for _, row in describer.add(stretch, meant)]
        tubes = np.array(rows, np.float32).reshape(-1, sum(PARTS.values()))
        return {"tubes": tubes, "doubts": np.array(tracked.doubts(), str)}

    def bag_of(clip: Clip) -> Arrays:
        return cached(entry(f"tubes-{VERSION}.1", tracker.key(clip), clip.point_px), lambda: describe(clip))

    bags = job.map_cached("Reading the clips", bag_of, clips)
    if model is None and not any(len(bag["tubes"]) for bag in bags):
        raise clips[0].fault("nobody is found in it or in any other clip, so there is nothing to learn from")
    report_doubts(clips, [bag["doubts"].tolist() for bag in bags], job.warn)
    targets = [tags_of(clip, labels) for clip in clips]

    def load(row: int, rng: np.random.Generator | None) -> Example:
        tubes, (tags, known) = bags[row]["tubes"], targets[row]
        return {"tubes": tubes, "present": np.ones(len(tubes), bool), "tags": tags, "known": known}

    def hints() -> Example:
        return {"weights_from_words": weights_from_words(job.networks.vocabulary(labels.classes))}

    preprocessing = {
        "description_version": VERSION,
        "description_parts": PARTS,
        "look_model": ACTION_MODEL,
        "tube": {"frames": TUBE_FRAMES, "size_px": list(TUBE_PX), "window_s": WINDOW_S},
    }
    return Examples(np.arange(len(clips)), load, preprocessing, [tracker.key(clip) for clip in clips], hints)
