"""Actions, from tagged clips."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from downlook.actions.events import START_SCORE
from downlook.actions.phrases import LONGEST_ACTION, MOST_ACTIONS
from downlook.datasets.clip_sets import is_clip_set, list_clips, read_clips
from downlook.datasets.clips import Clip, check_footage
from downlook.datasets.frames import is_depth
from downlook.errors import DownlookError
from downlook.methods.actions import ActionSettings
from downlook.methods.skeletons import SkeletonSettings
from downlook.methods.table import METHODS
from downlook.records import Array, Labels, Warn
from downlook.training.job import Job
from downlook.training.tasks.task import Part, Task, hold_out_groups
from downlook.training.tracked import ClipTracker, report_doubts
from downlook.training.verdict import Confusion, Evaluation

_NOTHING = {"none", "nothing", "normal", "background", "negative", "other", "no action", "no event"}
_CLIPS_TO_TRUST = 10  # with this many of a class, its threshold moves halfway from 0.5 to the best one


class Actions(Task[Clip]):
    noun = "clips"

    def default_method(self, data: Path, given: Mapping[str, object]) -> str | None:
        """What has no table and no published layout may yet be another task's, so `suited_method` gets it last."""
        return suited_method(data, given) if is_clip_set(data) else None

    def read(self, data: Sequence[Path], part: Part, settings: ActionSettings, job: Job) -> list[Clip]:
        clips = read_clips(data, part, settings.modality, settings.protocol)
        clips = [replace(clip, fps=clip.fps or job.settings.fps) for clip in clips] if job.settings.fps else clips
        if missing := [clip for clip in clips if not os.path.exists(clip.path)]:
            others = f"; {len(missing) - 1} more of the listed clips are missing too" * (len(missing) > 1)
            raise missing[0].fault(f"no such file or folder{others}")
        takes_skeletons = isinstance(settings, SkeletonSettings)
        if other := next((clip for clip in clips if clip.is_skeleton != takes_skeletons), None):
            kinds = ("a video", "skeletons", "tubes") if takes_skeletons else ("skeletons", "video", "ctr-gcn")
            raise other.fault("holds {}, but the method takes {}; train {} on it instead".format(*kinds))
        if not takes_skeletons:
            job.map("Checking the clips", check_footage, clips)
        return clips

    def choices_in(self, items: Sequence[Clip]) -> dict[str, object]:
        return {name: value for name in ("modality", "protocol") for clip in items if (value := getattr(clip, name))}

    def for_teacher(self, items: list[Clip], job: Job) -> list[Clip]:
        guides = [replace(clip, path=clip.guide, guide=None, point_px=None) for clip in items if clip.guide]
        if not guides:
            where = "put UAV-Human's RGB videos beside the fisheye ones, give labels.csv a guide column"
            raise items[0].fault(f"has no flat video to guide it, nor has any clip; {where}, or --set guidance=no")
        job.map("Checking the guides", check_footage, guides)
        if unguided := len(items) - len(guides):
            job.warn(f"{unguided} of {len(items)} clips have no guide, and teach by their labels alone")
        return guides

    def labels(self, items: Sequence[Clip]) -> Labels:
        classes = tuple(sorted({label for clip in items for label in clip.labels}))
        if not 1 <= len(classes) <= MOST_ACTIONS:
            raise DownlookError("labels", f"the clips have {len(classes)} actions; give from 1 to {MOST_ACTIONS}")
        for clip in items:
            if any(len(label) > LONGEST_ACTION for label in clip.labels):
                raise clip.fault(f"has a label that is longer than {LONGEST_ACTION} characters")
        exclusive = len(classes) > 1 and all(len(clip.labels) == 1 and not clip.point_px for clip in items)
        return Labels(classes, exclusive, _background(classes) if exclusive else None)

    def check_known(self, items: Sequence[Clip], labels: Labels, warn: Warn) -> None:
        tagged = {label for clip in items for label in clip.labels}
        if tagged.isdisjoint(labels.classes):
            raise DownlookError("labels", f"no test clip has any of the model's: {', '.join(labels.classes[:8])}")
        if unknown := sorted(tagged.difference(labels.classes)):
            warn(f"not trained on {', '.join(unknown[:8])}: map leaves them out, and top1 counts them wrong")

    def hold_out(self, items: Sequence[Clip], share: float, seed: int) -> list[int]:
        given = [index for index, clip in enumerate(items) if clip.split == "val"]
        if share and 0 < len(given) < len(items):
            return given
        tags = [clip.labels or ("",) for clip in items]
        # The coarsest grouping that leaves anything to validate on.
        for groups in ([c.group or c.path for c in items], [c.path for c in items], range(len(items))):
            if held := hold_out_groups(groups, tags, share, seed):
                return held
        return []

    def judge(
        self,
        items: Sequence[Clip],
        predictions: Sequence[Sequence[Array]],
        labels: Labels,
        thresholds: Mapping[str, float] | None,
    ) -> Evaluation:
        from sklearn.metrics import average_precision_score

        classes = labels.classes
        scores = np.array([np.max(own, 0) if len(own) else np.zeros(len(classes)) for own in predictions])
        tags, known = (np.array(column, bool) for column in zip(*(tags_of(c, labels) for c in items), strict=True))
        if thresholds is None:
            best = (_threshold(scores[sure, at], tags[sure, at]) for at, sure in enumerate(known.T))
            thresholds = {} if labels.exclusive else dict(zip(classes, best, strict=True))
        limits = [thresholds.get(name, START_SCORE) for name in classes]
        is_first = scores.argmax(1)[:, None] == np.arange(len(classes))
        reported = (is_first if labels.exclusive else scores >= limits) & known

        rows: list[dict[str, str | int | float | None]] = []
        precisions = []
        for at, name in enumerate(classes):
            sure, count, right = known[:, at], int(tags[:, at].sum()), (reported & tags)[:, at].sum()
            precisions += [float(average_precision_score(tags[sure, at], scores[sure, at]))] if count else []
            rows.append(
                {
                    "class": name,
                    "clips": count,
                    "ap": precisions[-1] if count else None,
                    "precision": right / reported[:, at].sum() if reported[:, at].any() else None,
                    "recall": right / count if count else None,
                    "threshold": None if labels.exclusive else limits[at],
                }
            )
        figures = {"map": float(np.mean(precisions))} if precisions else {}
        if all(len(clip.labels) == 1 for clip in items):
            figures["top1"] = float((is_first & tags).any(1).mean())
        # A wrong report is laid on the clip's tags that were missed, or else spread over all of them.
        blamed = np.where((tags & ~reported).any(1, keepdims=True), tags & ~reported, tags)
        together = (blamed / np.maximum(blamed.sum(1, keepdims=True), 1)).T @ (reported & ~tags) + np.diag(
            (reported & tags).sum(0)
        )
        confusion = Confusion(list(classes), together / np.maximum(tags.sum(0), 1)[:, None])
        return Evaluation(figures, len(items), rows, confusion, dict(thresholds))

    def builtin(self, items: Sequence[Clip], data: Sequence[Path], job: Job) -> tuple[Labels, list[list[Array]]]:
        labels, tracker = self.labels(items), ClipTracker(job.settings, job.networks)
        named = [name for name in labels.classes if name != labels.background]
        scorer_for = job.networks.word_scorer_for(named)

        def score(clip: Clip) -> tuple[list[Array], list[str]]:
            tracked = tracker.track(clip)
            scorer, meant = scorer_for(tracked.camera), tracked.person_meant()
            windows = (window for stretch in tracked.stretches() for window in scorer.add(stretch))
            best = np.max([np.zeros(len(named)), *(s for tube, s in windows if meant in (None, tube.person))], 0)
            if labels.background:
                best = np.insert(best, labels.classes.index(labels.background), 1 - best.max())
            return [best], tracked.doubts()

        predictions, doubts = zip(*job.map("Scoring the clips", score, items), strict=True)
        report_doubts(items, doubts, job.warn)
        return labels, list(predictions)


def suited_method(data: Path, given: Mapping[str, object]) -> str:
    """The paper's for UAV-Human's videos. Depth shows the detector too little, so the whole picture is learned."""
    asked = METHODS["tubes"].choose({key: given[key] for key in given.keys() & {"modality", "protocol"}}).model_dump()
    clips = list_clips(data, asked["modality"], asked["protocol"])
    first = next((clip for clip in clips if clip.split != "test"), clips[0] if clips else None)
    if first is None or first.is_skeleton:
        return "ctr-gcn"
    if "depth" in (first.modality, asked["modality"]) or is_depth(first):
        return "tsn"
    if first.modality:
        return "gt-i3d" if any(clip.guide for clip in clips) else "i3d"
    return "tubes"


def tags_of(clip: Clip, labels: Labels) -> tuple[Array, Array]:
    """For each class, whether the clip has it, and whether that is known."""
    tags = np.array([name in clip.labels for name in labels.classes], np.float32)
    return tags, np.array([name not in clip.unsure for name in labels.classes], np.float32)


def _background(classes: Sequence[str]) -> str | None:
    """`no_fight` beside `fight`, or a word such as `normal`."""
    words = {name: re.sub(r"[\W_]+", " ", name).strip() for name in classes}
    negations = {f"{no}{gap}{word}" for word in words.values() for no in ("no", "non", "not") for gap in ("", " ")}
    found = [name for name, word in words.items() if word in _NOTHING | negations]
    return found[0] if len(found) == 1 else None


def _threshold(scores: Array, tags: Array) -> float:
    """Of the cuts with the best F1, the one nearest to 0.5, and nearer still where the clips are few."""
    if tags.all() or not tags.any():
        return START_SCORE
    order = np.argsort(-scores)
    ranked = logit(np.clip(scores[order], 0.02, 0.98))
    cuts = np.append((ranked[:-1] + ranked[1:]) / 2, ranked[-1])
    cuts[(ranked >= 0) & (np.append(ranked[1:], -np.inf) < 0)] = 0
    f1 = 2 * tags[order].cumsum() / (np.arange(1, len(tags) + 1) + tags.sum())
    best = min(cuts[f1 > f1.max() - 1e-9], key=abs)
    return round(float(expit(best * tags.sum() / (tags.sum() + _CLIPS_TO_TRUST))), 3)
