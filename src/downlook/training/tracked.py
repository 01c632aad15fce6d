"""Each clip's camera and tracks. They cost the most, so they are found once and every method replays them."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from downlook.datasets.clips import Clip
from downlook.errors import DownlookError, SetupError
from downlook.geometry.boxes import to_local, upright_axes
from downlook.geometry.camera import Camera
from downlook.media.source import Source
from downlook.people.calibration import Calibration
from downlook.people.tracker import Tracker
from downlook.pipeline.networks import Networks
from downlook.pipeline.prelude import settle_camera
from downlook.pipeline.settings import Settings
from downlook.records import CameraMotion, Frame, Stretch, Trail, Warn, no_progress, no_warning
from downlook.results.camera_file import camera_json, parse_camera
from downlook.training.clip_cache import Arrays, cached, content_of, entry

_VERSION = 3
"""Raise it whenever calibration or tracking would give other results. All that is derived from tracks then goes too."""
NOBODY = "nobody is found"
_MOST_WARNINGS = 5
_POINT_REACH = 0.9  # in box sizes from the centre
_POINT_PATIENCE_S = 1.0


@dataclass(frozen=True)
class Tracked:
    clip: Clip
    source: Source
    camera: Camera
    stored: Arrays

    def doubts(self) -> list[str]:
        """Why the clip may teach less than its user expects."""
        is_empty = self.person_meant() == 0 or not len(self.stored["rows"])
        return self.stored["warnings"].tolist() + [NOBODY] * is_empty

    def stretches(self, watch: Callable[[Iterable[Frame]], Iterable[Frame]] = iter) -> Iterator[Stretch]:
        """What the tracker gave, with the frames read again. They pass through `watch` first."""
        trails_at, ended_at = self._trails_by_key_frame(), self.stored["ended"]
        moves, key_frames = self.stored["moves"], set(self.stored["key_frames"].tolist())

        def stretch(key_frame: Frame, last_frame: int) -> Stretch:
            ended = ended_at[ended_at[:, 0] == key_frame.index, 1].tolist()
            motion = None
            if len(own := moves[moves[:, 0] == key_frame.index]):
                steps = dict(zip(own[:, 1].astype(int).tolist(), own[:, 3:].reshape(-1, 3, 3), strict=True))
                motion = CameraMotion(steps, float(own[0, 2]) or None)
            return Stretch(key_frame, trails_at.get(key_frame.index, []), ended, last_frame, motion)

        key_frame, last_frame = None, 0
        for frame in watch(self.clip.frames(self.source, no_warning)):
            if frame.index in key_frames:
                if key_frame:
                    yield stretch(key_frame, last_frame)
                key_frame = frame
            last_frame = frame.index
        if key_frame:
            yield stretch(key_frame, last_frame)

    def person_meant(self) -> int | None:
        """Whom the clip's point is on: None without a point, and 0 where it is on nobody who was found."""
        if self.clip.point_px is None:
            return None
        rows = self.stored["rows"]
        people, firsts = np.unique(rows[:, 1], return_index=True)
        boxes, late_s = rows[firsts, 6:], rows[firsts, 4] - self.clip.start_s
        ray = self.camera.rays(np.array([self.clip.point_px]))
        off_center = (np.abs(to_local(upright_axes(boxes[:, :3]), ray)[:, 0]) / boxes[:, 3:]).max(1, initial=0)
        # Someone who is found a moment late may have walked on.
        costs = np.where(
            (off_center < _POINT_REACH + late_s) & (late_s < _POINT_PATIENCE_S), off_center + late_s, np.inf
        )
        return int(people[costs.argmin()]) if np.isfinite(costs).any() else 0

    def _trails_by_key_frame(self) -> dict[int, list[Trail]]:
        rows, trails = self.stored["rows"], dict[int, list[Trail]]()
        starts = np.flatnonzero(np.diff(rows[:, :2], axis=0, prepend=-1).any(1))
        for start, end in itertools.pairwise([*starts, len(rows)]):
            part, (key_frame, person, end_s) = rows[start:end], rows[start, :3]
            trail = Trail(int(person), part[:, 3].astype(int), part[:, 4], part[:, 6:], part[:, 5], float(end_s))
            trails.setdefault(int(key_frame), []).append(trail)
        return trails


class ClipTracker:
    """Several threads may use it at once."""

    def __init__(self, settings: Settings, networks: Networks) -> None:
        self._settings, self._networks = settings, networks
        files = content_of(settings.detector), settings.camera and content_of(settings.camera)
        self._how = _VERSION, *files, settings.lens, settings.fov_deg, settings.height_m
        self._calibrating: dict[Path, threading.Lock] = {}

    def key(self, clip: Clip) -> tuple[object, ...]:
        """All that a clip's tracks depend on."""
        return content_of(clip.path), clip.start_s, clip.end_s, clip.path.is_dir() and clip.fps, self._how

    def camera_of(self, clip: Clip) -> Camera:
        return self._calibrate(clip, clip.open()).camera

    def track(self, clip: Clip) -> Tracked:
        source = clip.open()
        calibration = self._calibrate(clip, source)
        stored = cached(entry("tracks", self.key(clip)), lambda: self._follow(clip, source, calibration))
        return Tracked(clip, source, calibration.camera, stored)

    def _calibrate(self, clip: Clip, source: Source) -> Calibration:
        """Once for a video, however many parts of it are clips."""
        fresh: list[Calibration] = []

        def calibrate() -> Arrays:
            try:
                fresh.append(settle_camera(source, self._settings, self._networks, no_progress, no_warning))
            except SetupError:
                raise
            except DownlookError as error:
                raise clip.fault(error.args[1]) from error
            return {"json": np.array(camera_json(fresh[0].camera))}

        path = entry("camera", content_of(clip.path), self._how)
        with self._calibrating.setdefault(path, threading.Lock()):
            camera = parse_camera(str(cached(path, calibrate)["json"]), path)
        return Calibration(camera, fresh[0].first_people if fresh and not clip.start_s else None)

    def _follow(self, clip: Clip, source: Source, calibration: Calibration) -> Arrays:
        tracker = Tracker(calibration.camera, self._networks.detector, calibration.first_people)
        warnings: list[str] = []
        key_frames, ended, moves, rows = [], [], [], [np.empty((0, 11))]
        for stretch in tracker.run(clip.frames(source, warnings.append), 1 / (source.fps or 1)):
            key_frames.append(stretch.key_frame.index)
            ended += [(stretch.key_frame.index, person) for person in stretch.ended]
            if motion := stretch.motion:
                moves += [(stretch.key_frame.index, f, motion.pitch_rad or 0, *s.flat) for f, s in motion.steps.items()]
            for trail in stretch.trails:
                head = np.tile([stretch.key_frame.index, trail.person, trail.end_s], (len(trail.frames), 1))
                rows.append(np.column_stack([head, trail.frames, trail.times_s, trail.scores, trail.boxes]))
        return {
            "key_frames": np.array(key_frames),
            "ended": np.array(ended, int).reshape(-1, 2),
            "moves": np.array(moves).reshape(-1, 12),
            "rows": np.vstack(rows),
            "warnings": np.array(warnings, str),
        }


def report_doubts(clips: Sequence[Clip], doubts: Sequence[Sequence[str]], warn: Warn) -> None:
    listed = [(clip, doubt) for clip, own in zip(clips, doubts, strict=True) for doubt in own]
    damaged = [clip.fault(doubt) for clip, doubt in listed if doubt != NOBODY]
    for fault in damaged[:_MOST_WARNINGS]:
        warn(str(fault))
    if len(damaged) > _MOST_WARNINGS:
        warn(f"{len(damaged) - _MOST_WARNINGS} more clips are damaged")
    if empty := [clip for clip, doubt in listed if doubt == NOBODY and (clip.labels or clip.point_px)]:
        where = "at its x,y" if empty[0].point_px else "in it"
        warn(str(empty[0].fault(f"{NOBODY} {where}" + f", nor in {len(empty) - 1} more clips" * (len(empty) > 1))))
