"""One input to one result folder."""

import dataclasses
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from downlook.actions.xclip import ACTION_MODEL
from downlook.media.inputs import open_source
from downlook.media.reader import Reader
from downlook.media.source import Source
from downlook.media.writing import playable_size, write_video
from downlook.people.appearance import AppearanceReader
from downlook.people.attributes import ATTRIBUTE_MODEL
from downlook.people.likeness import LIKENESS_MODEL
from downlook.people.pose import DEFAULT_POSE_MODEL, PoseReader
from downlook.pipeline.networks import Networks
from downlook.pipeline.prelude import settle_camera
from downlook.pipeline.settings import Settings
from downlook.pipeline.stream import Stages, stream_findings
from downlook.records import Event, Position, Progress, no_progress, no_warning
from downlook.results.camera_file import read_camera
from downlook.results.drawing import annotate
from downlook.results.folders import draft_result
from downlook.results.poses import read_poses
from downlook.results.recorder import Recorder
from downlook.results.result import Result, load_result, write_run
from downlook.results.tables import read_table

_VIDEO_SIDE_PX = 1920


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
    """Analyses one input after another, and loads the networks only once. Not for several threads at a time."""

    def __init__(self, settings: Settings | None = None, progress: Progress = no_progress) -> None:
        self.settings, self._progress = settings or Settings(), progress
        if self.settings.camera:  # a mistake in it is reported before any work, and once
            read_camera(Path(self.settings.camera))
        self.networks = Networks(self.settings, progress)
        self._actions, self._trained_scorer_for = self.settings.actions, None
        if self.settings.model:
            from downlook.pipeline.trained import trained_scorer_for

            self._actions, self._trained_scorer_for = trained_scorer_for(Path(self.settings.model), self.networks)

    def analyze(self, source: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Result:
        if out is None:
            temporary = tempfile.TemporaryDirectory(prefix="downlook-")
            return dataclasses.replace(self.analyze(source, temporary.name), keep_alive=temporary)
        footage = open_source(Path(source), self.settings.fps)
        with draft_result(Path(out), footage.path) as draft:
            self._fill(draft.folder, footage)
        assert draft.published is not None
        return load_result(draft.published)

    def _fill(self, folder: Path, source: Source) -> None:
        settings, timings_s = self.settings, dict[str, float]()
        warnings: list[str] = []
        with _timed(timings_s, "load"):
            # What the user named comes first, as it is the likeliest to be wrong.
            pose = self.networks.pose if settings.pose else None
            attributes = self.networks.chosen_attribute_reader() if settings.attributes else None
            detector, likeness, scorer_for = self.networks.detector, self.networks.likeness, None
            if source.fps:
                scorer_for = self._trained_scorer_for or self.networks.word_scorer_for(self._actions)
        with _timed(timings_s, "calibrate"):
            calibration = settle_camera(source, settings, self.networks, self._progress, warnings.append)

        camera = calibration.camera
        scorer = scorer_for(camera) if scorer_for else None
        stages = Stages(
            detector, AppearanceReader(camera, likeness, attributes), scorer, PoseReader(pose, camera) if pose else None
        )
        reader = Reader(source, "Analysing", self._progress, warnings.append)
        with Recorder(folder, camera, self._actions, settings.pose, settings.attributes) as recorder:
            with _timed(timings_s, "analyze"):
                for found in stream_findings(reader, reader.step_s, calibration, stages):
                    recorder.add(found)
            with _timed(timings_s, "report"):
                recorder.finish(source, reader.duration_s, warnings)
        if settings.video:
            with _timed(timings_s, "video"):
                self._write_video(folder, source, recorder.events)

        facts = {
            "size_px": source.size_px,
            "fps": source.fps,
            "frames": reader.count,
            "duration_s": reader.duration_s,
        }
        run = {
            "downlook": version("downlook"),
            "input": {"path": source.path.resolve(), **facts},
            "settings": dataclasses.asdict(settings) | {"actions": self._actions, "device": self.networks.device.name},
            "models": {
                "detector": settings.detector,
                "actions": scorer and (settings.model or ACTION_MODEL),
                "likeness": LIKENESS_MODEL,
                "pose": pose and (settings.pose_model or DEFAULT_POSE_MODEL),
                "attributes": attributes and (settings.attribute_model or ATTRIBUTE_MODEL),
            },
            "people": recorder.people,
            "identities": recorder.identities,
            "camera_moves": recorder.camera_moves,
            "timings_s": timings_s,
            "warnings": warnings,
        }
        write_run(folder, run)

    def _write_video(self, folder: Path, source: Source, events: list[Event]) -> None:
        """A second pass, because an event is known only once it is over."""
        size_px = playable_size(source.size_px, _VIDEO_SIDE_PX)
        frames = Reader(source, "Drawing", self._progress, no_warning)
        pictures = annotate(frames, read_table(folder, Position), read_poses(folder), events, size_px)
        write_video(folder / "annotated.mp4", pictures, size_px, source.fps or 1)


@contextmanager
def _timed(timings_s: dict[str, float], name: str) -> Iterator[None]:
    started_s = time.perf_counter()
    yield
    timings_s[name] = round(time.perf_counter() - started_s, 2)
