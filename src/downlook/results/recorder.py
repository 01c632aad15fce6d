"""Writes a result folder as the findings come in."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.motion import NO_STEP, chain
from downlook.media.source import Source
from downlook.records import Event, Findings, HeatPeak, Position, Score
from downlook.results.camera_file import camera_json
from downlook.results.looks import LookKeeper
from downlook.results.poses import open_poses
from downlook.results.report.clips import ClipStore
from downlook.results.report.heat_maps import HeatStore
from downlook.results.report.page import Report, Snapshot, write_report
from downlook.results.report.visits import gather_visits, starting_points
from downlook.results.tables import join_identities, open_table, positions, read_table

_SHAKE = 0.04  # about a degree and a half


class Recorder(ExitStack):
    """Use it in a `with` block: `add` everything, and then `finish`."""

    def __init__(
        self,
        folder: Path,
        camera: Camera,
        actions: Sequence[str],
        with_poses: bool = False,
        with_attributes: bool = False,
    ) -> None:
        super().__init__()
        self._folder, self._camera, self._actions = folder, camera, actions
        self._growing = self.enter_context(ExitStack())
        self._tracks = self._growing.enter_context(open_table(folder, Position))
        self._scores = self._growing.enter_context(open_table(folder, Score))
        self._clips = ClipStore(self.enter_context(tempfile.TemporaryFile(dir=folder)))  # noqa: SIM115
        self._heat_maps = HeatStore(len(actions))
        self._peaks = cache(lambda: self._growing.enter_context(open_table(folder, HeatPeak)))  # only if there are any
        self._write_poses = self._growing.enter_context(open_poses(folder)) if with_poses else None
        self._looks, self._with_attributes = LookKeeper(), with_attributes
        self._travelled = NO_STEP
        self.camera_moves = False
        """By more than a ceiling camera shakes."""
        self._busiest: Findings | None = None
        self._largest_crowd = -1.0
        self.events: list[Event] = []
        self.people = 0

    @property
    def identities(self) -> int:
        return len({look.visit[1] for look in self._looks.looks.values()})

    @property
    def _height_m(self) -> float | None:
        return None if self.camera_moves else self._camera.height_m

    def add(self, findings: Findings) -> None:
        stretch = findings.stretch
        if stretch.motion and not self.camera_moves:
            self._travelled = chain(stretch.motion.steps.values()) @ self._travelled
            self.camera_moves = bool(np.linalg.norm(self._travelled - NO_STEP) > _SHAKE)
        self._tracks.write(positions(stretch.trails, self._camera, self._height_m))
        if self._write_poses:
            self._write_poses(findings.poses)
        for appearance in findings.appearances:
            self._looks.add(appearance)
        self._scores.write(findings.scores)
        for event, pictures in findings.events:
            self.events.append(event)
            self._clips.add(event, pictures)
        for heat_map in findings.heat_maps:
            self._peaks().write([heat_map.peak])
            self._heat_maps.add(heat_map)
        self.people = max([self.people, *(trail.person for trail in stretch.trails)])
        # By score, so that the report's picture shows people who are in plain sight.
        shown = [trail for trail in stretch.trails if trail.frames[0] == stretch.key_frame.index]
        if (crowd := sum(trail.scores[0] for trail in shown) + len(findings.poses)) > self._largest_crowd:
            self._busiest, self._largest_crowd = Findings(replace(stretch, trails=shown), poses=findings.poses), crowd

    def finish(self, source: Source, duration_s: float, warnings: Sequence[str]) -> None:
        assert self._busiest is not None, "every source has a frame"
        self._growing.close()
        self._looks.write(self._folder, self._with_attributes)
        if self.identities < len(self._looks.looks):
            join_identities(self._folder, {person: look.visit[1] for person, look in self._looks.looks.items()})
        self.events.sort(key=lambda event: (event.start_s, event.person, event.action))
        with open_table(self._folder, Event) as table:
            table.write(self.events)
        (self._folder / "camera.json").write_text(camera_json(self._camera))

        frame, boxes = (
            self._busiest.stretch.key_frame,
            {trail.person: trail.boxes[0] for trail in self._busiest.stretch.trails},
        )
        report = Report(
            source.path.resolve(),
            source.fps if source.path.is_dir() else None,
            duration_s,
            replace(self._camera, height_m=self._height_m),
            self.camera_moves,
            self._actions,
            warnings,
            Snapshot(frame.time_s, frame.rgb(), boxes, self._busiest.poses),
            gather_visits(read_table(self._folder, Position), on_floor=self._height_m is not None),
            self.events,
            self._clips.within_budget(),
            starting_points(read_table(self._folder, Position), self.events, source.size_px),
            self._heat_maps.in_order(),
            self._looks.looks,
        )
        write_report(self._folder / "report.html", report)
