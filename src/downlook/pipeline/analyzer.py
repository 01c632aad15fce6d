"""One input to one result folder."""

import dataclasses
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from downlook.actions.scoring import FRAMES_FOR_WORDS
from downlook.actions.xclip import ACTION_MODEL
from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.media.inputs import open_source
from downlook.media.reader import Reader
from downlook.media.source import Sampled, Source
from downlook.media.start_time import in_timezone, recorded_start
from downlook.media.video import Video
from downlook.media.writing import VIDEO_FILE, VIDEO_SIDE_PX, playable_size, write_video
from downlook.people.appearance import AppearanceReader
from downlook.people.attributes import ATTRIBUTE_MODEL
from downlook.people.calibration import Calibration
from downlook.people.hiding import Cover, Hider
from downlook.people.likeness import LIKENESS_MODEL
from downlook.people.pose import DEFAULT_POSE_MODEL, PoseReader
from downlook.pipeline.networks import Networks
from downlook.pipeline.prelude import settle_camera
from downlook.pipeline.settings import Settings
from downlook.pipeline.stream import Stages, stream_findings
from downlook.records import Event, Frame, Position, Progress, Site, Warn, no_progress, no_warning
from downlook.results.camera_file import read_camera
from downlook.results.drawing import annotate
from downlook.results.folders import draft_result
from downlook.results.poses import read_poses
from downlook.results.recorder import Recorder
from downlook.results.result import Result, load_result, write_run
from downlook.results.tables import read_table
from downlook.runtime.devices import Device
from downlook.zones.fitting import check_metres, fitted, ignored_areas
from downlook.zones.judge import SiteJudge
from downlook.zones.site_file import read_site


def analyze(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    progress: Progress = no_progress,
    **settings: Any,
) -> Result:
    """Find who does what, where and when in one video, still or frame folder.

    The result goes to `out/<input stem>/`, or without `out` to a temporary folder. `settings` are the fields
    of `Settings`. Bad input raises `DownlookError`.

        for event in downlook.analyze("hall.mp4", actions=["walking", "falling"]).events:
            print(event.person, event.action, event.start_s)
    """
    return Analyzer(Settings(**settings), progress).analyze(source, out)


class Analyzer:
    """Analyses one input after another, and loads the networks only once. Not for several threads at a time.

    Its other methods are the steps of `analyze`, for footage that is not a file.
    """

    def __init__(
        self, settings: Settings | None = None, progress: Progress = no_progress, device: Device | None = None
    ) -> None:
        """A mistake in the camera file or the site file is reported here, before any work and once."""
        self.settings, self._progress = settings or Settings(), progress
        stored_camera = read_camera(Path(self.settings.camera)) if self.settings.camera else None
        self.networks = Networks(self.settings, progress, device)
        self.actions, self._trained_scorer_for = self.settings.actions, None
        if self.settings.model:
            from downlook.pipeline.trained import trained_scorer_for

            self.actions, self._trained_scorer_for = trained_scorer_for(Path(self.settings.model), self.networks)
        self.site: Site | None = read_site(Path(self.settings.site), self.actions) if self.settings.site else None
        if self.site and stored_camera and not self.settings.height_m:
            check_metres(self.site, stored_camera, no_warning)
        self._given_start = start = datetime.fromisoformat(str(self.settings.start)) if self.settings.start else None
        if start and self._on_site_clock(start).utcoffset() != self._on_site_clock(start.replace(fold=1)).utcoffset():
            raise DownlookError("--start", "the site's clocks change at that time, so add the offset, as in +01:00")

    def analyze(self, source: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Result:
        if out is None:
            temporary = tempfile.TemporaryDirectory(prefix="downlook-")
            return dataclasses.replace(self.analyze(source, temporary.name), keep_alive=temporary)
        footage = open_source(Path(source), self.settings.fps)
        with draft_result(Path(out), footage.path) as draft:
            self.fill(draft.folder, footage)
        assert draft.published is not None
        return load_result(draft.published)

    def load(self, with_actions: bool = True) -> None:
        """Fetch and convert what is missing."""
        # What the user named comes first, as it is the likeliest to be wrong.
        if self.settings.pose:
            _ = self.networks.pose
        if self.settings.attributes:
            self.networks.chosen_attribute_reader()
        _ = self.networks.detector, self.networks.likeness
        if with_actions and not self._trained_scorer_for:
            self.networks.xclip(FRAMES_FOR_WORDS)

    def calibrate(self, source: Sampled, warn: Warn) -> Calibration:
        ignored = ignored_areas(self.site, source.size_px)
        return settle_camera(source, self.settings, self.networks, self._progress, warn, ignored)

    def stages(self, camera: Camera, warn: Warn, with_actions: bool = True) -> Stages:
        """For one run of `stream_findings`."""
        settings, networks, scorer = self.settings, self.networks, None
        if self.site:
            check_metres(self.site, camera, warn)
        if with_actions:
            scorer = (self._trained_scorer_for or networks.word_scorer_for(self.actions))(camera)
        attributes = networks.chosen_attribute_reader() if settings.attributes else None
        return Stages(
            networks.detector,
            AppearanceReader(camera, networks.likeness, attributes, settings.blur),
            scorer,
            PoseReader(networks.pose, camera) if settings.pose else None,
            SiteJudge(self.site, camera) if self.site else None,
            ignored_areas(self.site, camera.lens.size_px),
            settings.blur,
        )

    def recorder(self, folder: Path, camera: Camera, start: datetime | None, is_segment: bool = True) -> Recorder:
        """`start` is the wall-clock time of its first frame."""
        return Recorder(
            folder,
            camera,
            self.actions,
            self.settings.pose,
            self.settings.attributes,
            site=self.site and fitted(self.site, camera.lens.size_px),
            start=start and self._on_site_clock(start),
            is_segment=is_segment,
        )

    def run_facts(self, with_actions: bool = True) -> dict[str, Any]:
        """The part of `run.json` that is the same for every input."""
        settings = self.settings
        return {
            "downlook": version("downlook"),
            "settings": dataclasses.asdict(settings) | {"actions": self.actions, "device": self.networks.device.name},
            "models": {
                "detector": settings.detector,
                "actions": (settings.model or ACTION_MODEL) if with_actions else None,
                "likeness": LIKENESS_MODEL,
                "pose": (settings.pose_model or DEFAULT_POSE_MODEL) if settings.pose else None,
                "attributes": (settings.attribute_model or ATTRIBUTE_MODEL) if settings.attributes else None,
            },
        }

    def _on_site_clock(self, moment: datetime) -> datetime:
        return in_timezone(moment, self.site.timezone if self.site else None)

    def fill(self, folder: Path, source: Source) -> None:
        """Write a whole result into an empty folder."""
        timings_s, warnings, covers = dict[str, float](), list[str](), list[Cover]()
        is_video, start = bool(source.fps), self._given_start or recorded_start(source.path)
        if self.site:  # whether it fits this picture is known before any work
            fitted(self.site, source.size_px)
        with _timed(timings_s, "load"):
            self.load(is_video)
        with _timed(timings_s, "calibrate"):
            calibration = self.calibrate(source, warnings.append)

        if isinstance(source, Video) and self.networks.device.name != "cpu":
            source.decode_on(self.networks.device.name)
        camera = calibration.camera
        stages = self.stages(camera, warnings.append, is_video)
        reader = Reader(source, "Analysing", self._progress, warnings.append)
        with self.recorder(folder, camera, start, is_segment=False) as recorder:
            with _timed(timings_s, "analyze"):
                for found in stream_findings(reader, reader.step_s, calibration, stages):
                    recorder.add(found)
                    if stages.blur and self.settings.video:
                        covers.append(Cover.of(found.stretch))
            if recorder.camera_moves and self.site and self.site.places:
                warnings.append("the camera moves, and zones, lines and ignored areas move with its picture")
            with _timed(timings_s, "report"):
                recorder.finish(source.path, reader.duration_s, warnings, source.fps if source.path.is_dir() else None)
        if self.settings.video:
            with _timed(timings_s, "video"):
                frames: Iterable[Frame] = Reader(source, "Drawing", self._progress, no_warning)
                if stages.blur:
                    frames = Hider(camera, stages.ignored).hide_all(frames, covers)
                _write_video(folder, source, frames, recorder.events)

        footage = {
            "path": source.path.resolve(),
            "size_px": source.size_px,
            "fps": source.fps,
            "frames": reader.count,
            "duration_s": reader.duration_s,
        }
        origin = start and ("given" if self._given_start else "metadata")
        outcome = {"start_origin": origin, **recorder.facts(), "timings_s": timings_s, "warnings": warnings}
        write_run(folder, self.run_facts(is_video) | {"input": footage} | outcome)


def _write_video(folder: Path, source: Source, frames: Iterable[Frame], events: list[Event]) -> None:
    """A second pass, because an event is known only once it is over."""
    size_px = playable_size(source.size_px, VIDEO_SIDE_PX)
    pictures = annotate(frames, read_table(folder, Position), read_poses(folder), events, size_px, source.size_px[0])
    write_video(folder / VIDEO_FILE, pictures, size_px, source.fps or 1)


@contextmanager
def _timed(timings_s: dict[str, float], name: str) -> Iterator[None]:
    started_s = time.perf_counter()
    yield
    timings_s[name] = round(time.perf_counter() - started_s, 2)
