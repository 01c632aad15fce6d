"""Pixels for the networks that learn from raw video: each whole clip is an example, or else its people's tubes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib.externals.loky import get_reusable_executor

from downlook.actions.panorama import panorama_grid
from downlook.actions.tubes import TUBE_FRAMES, TUBE_PX, TubeCutter
from downlook.actions.videos import picked
from downlook.datasets.clips import Clip
from downlook.datasets.frames import duration_of, frames_at
from downlook.geometry.camera import Camera
from downlook.geometry.views import resized
from downlook.methods.gt_i3d import Settings as GuidedSettings
from downlook.methods.video import VideoSettings
from downlook.records import Array, Labels
from downlook.training.clip_cache import Arrays, cached, entry, version_of
from downlook.training.examples import Example, Examples
from downlook.training.feeds.pictures import recoloured
from downlook.training.job import Job
from downlook.training.tasks.actions import tags_of
from downlook.training.tracked import ClipTracker, report_doubts

_MOST_KEPT_BYTES = 2**31
_MOST_TUBES = 16  # in one example; a long or crowded clip gives several
_SAMPLES = 30


def video_examples(
    clips: Sequence[Clip], settings: VideoSettings, labels: Labels, model: Path | None, job: Job, guided: bool = False
) -> Examples:
    if settings.view == "tubes":
        return _tube_examples(clips, settings, labels, model, job)
    cameras = {}
    if settings.view == "panorama":
        tracker = ClipTracker(job.settings, job.networks)
        cameras = dict(zip(clips, job.map_cached("Calibrating the clips", tracker.camera_of, clips), strict=True))
    read = _FrameReader(len(clips) * (1 + guided), cameras, settings, job)

    def load(row: int, rng: np.random.Generator | None) -> Example:
        clip, moments, (tags, known) = clips[row], settings.moments(rng), tags_of(clips[row], labels)
        pair = [clip, replace(clip, path=clip.guide)] if guided and clip.guide else [clip]
        video, *guide = _varied([read(each, moments) for each in pair], settings, rng)
        example = {"videos": video[None], "present": np.ones(1, bool), "tags": tags, "known": known}
        guiding = {"guide": guide[0] if guide else np.zeros_like(video), "has_guide": np.array(bool(guide))}
        return example | guiding if guided else example

    found = {}
    if model is None:
        found["window_s"] = round(float(np.median([*map(duration_of, clips[:: len(clips) // _SAMPLES + 1])])), 2)
    content = [version_of(path) for clip in clips for path in (clip.path, guided and clip.guide) if path]
    return Examples(np.arange(len(clips)), load, {"size_px": settings.size_px}, content, workers=job.cores, found=found)


def guided_examples(
    clips: Sequence[Clip], settings: GuidedSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    """Only training sees the guides."""
    return video_examples(clips, settings, labels, model, job, guided=settings.guidance and model is None)


class _FrameReader:
    """Decodes in worker processes, on demand. A set that fits in memory at its reduced size is decoded only once.

    The workers are started afresh, as a process that runs OpenVINO is not safe to fork. Unlike the standard
    library's, they do not run the user's script again.
    """

    def __init__(self, count: int, cameras: Mapping[Clip, Camera], settings: VideoSettings, job: Job) -> None:
        """A clip that has a camera is unwrapped."""
        self._size_px, self._cameras, self._job = settings.uncropped_px, cameras, job
        length = max(2 * len(settings.moments(None)), 32)
        self._evenly = (np.arange(length) + 0.5) / length
        self._keeps = count * length * 3 * math.prod(self._size_px) < _MOST_KEPT_BYTES
        self._kept, self._warned = dict[Clip, Array](), set[Path]()

    def __call__(self, clip: Clip, moments: Array) -> Array:
        if not self._keeps:
            return self._decode(clip, moments)
        if clip not in self._kept:
            self._kept[clip] = self._decode(clip, self._evenly)
        return picked(self._kept[clip], moments)

    def _decode(self, clip: Clip, moments: Array) -> Array:
        grid = panorama_grid(self._cameras[clip], self._size_px[1]) if self._cameras else None
        workers = get_reusable_executor(self._job.cores, timeout=60)
        pictures, warnings = workers.submit(frames_at, clip, moments, self._size_px, grid).result()
        if warnings and clip.path not in self._warned:
            self._warned.add(clip.path)
            self._job.warn(str(clip.fault(warnings[0])))
        return pictures


def _varied(videos: Sequence[Array], settings: VideoSettings, rng: np.random.Generator | None) -> list[Array]:
    """At the network's size. All get the same crop, so that a guide stays in step."""
    shares, corner, side = np.ones(2), np.zeros(2), 1
    if rng:
        shares = rng.uniform(settings.least_crop, 1) * np.exp(rng.uniform(-0.05, 0, 2))
        if settings.view == "panorama":  # all the way round, or someone's action would be cut off
            shares[1] = 1
        corner, side = rng.uniform(0, 1 - shares), rng.choice([1, -1]) if settings.mirror else 1
    varied = []
    for video in videos:
        (top, left), (bottom, right) = np.round(np.array([corner, corner + shares]) * video.shape[1:3]).astype(int)
        cut = np.stack([resized(picture[top:bottom, left:right], settings.size_px) for picture in video])
        if rng and settings.recolour:
            cut = recoloured(np.vstack(list(cut)), settings.recolour, rng).reshape(cut.shape)
        varied.append(cut[:, :, ::side])
    return varied


def _tube_examples(
    clips: Sequence[Clip], settings: VideoSettings, labels: Labels, model: Path | None, job: Job
) -> Examples:
    tracker = ClipTracker(job.settings, job.networks)

    def cut(clip: Clip) -> Arrays:
        tracked = tracker.track(clip)
        cutter, meant = TubeCutter(tracked.camera), tracked.person_meant()
        tubes = [
            t.pictures for stretch in tracked.stretches() for t in cutter.add(stretch) if meant in (None, t.person)
        ]
        bags = {
            f"{at // _MOST_TUBES}": np.array(tubes[at : at + _MOST_TUBES]) for at in range(0, len(tubes), _MOST_TUBES)
        }
        return bags | {"doubts": np.array(tracked.doubts(), str)}

    def place(clip: Clip) -> Path:
        return entry("tube-pictures-1", tracker.key(clip), clip.point_px)

    def survey(clip: Clip) -> tuple[int, list[str]]:
        stored = cached(place(clip), lambda: cut(clip))
        return len(stored) - 1, stored["doubts"].tolist()

    counts, doubts = zip(*job.map_cached("Reading the clips", survey, clips), strict=True)
    if model is None and not any(counts):
        raise clips[0].fault("nobody is found in it or in any other clip, so there is nothing to learn from")
    report_doubts(clips, doubts, job.warn)
    owners = np.repeat(np.arange(len(clips)), counts)

    def load(row: int, rng: np.random.Generator | None) -> Example:
        clip = clips[owners[row]]
        if not place(clip).exists():  # the cache may be emptied at any time
            survey(clip)
        with np.load(place(clip)) as stored:
            tubes = stored[str(row - np.searchsorted(owners, owners[row]))]
        videos = np.stack([_varied([picked(tube, settings.moments(rng))], settings, rng)[0] for tube in tubes])
        tags, known = tags_of(clip, labels)
        return {"videos": videos, "present": np.ones(len(videos), bool), "tags": tags, "known": known}

    preprocessing = {"size_px": settings.size_px, "tube": {"frames": TUBE_FRAMES, "size_px": list(TUBE_PX)}}
    return Examples(owners, load, preprocessing, [tracker.key(clip) for clip in clips], workers=job.workers)
