"""Writes a result folder as the findings come in."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from downlook.geometry.camera import Camera
from downlook.media.source import Source
from downlook.records import Event, Findings, HeatPeak, Position, Score, Stretch
from downlook.results.camera_file import camera_json
from downlook.results.report.clips import ClipStore
from downlook.results.report.heat_maps import HeatStore
from downlook.results.report.page import Report, Snapshot, write_report
from downlook.results.report.visits import gather_visits, starting_points
from downlook.results.tables import open_table, positions, read_table


class Recorder(ExitStack):
    """Use it in a `with` block: `add` everything, and then `finish`."""

    def __init__(self, folder: Path, camera: Camera, actions: Sequence[str]) -> None:
        super().__init__()
        self._folder, self._camera, self._actions = folder, camera, actions
        self._growing = self.enter_context(ExitStack())
        self._tracks = self._growing.enter_context(open_table(folder, Position))
        self._scores = self._growing.enter_context(open_table(folder, Score))
        self._clips = ClipStore(self.enter_context(tempfile.TemporaryFile(dir=folder)))  # noqa: SIM115
        self._heat_maps = HeatStore(len(actions))
        self._peaks = cache(lambda: self._growing.enter_context(open_table(folder, HeatPeak)))  # only if there are any
        self._busiest: Stretch | None = None
        self._largest_crowd = -1.0
        self.events: list[Event] = []
        self.people = 0

    def add(self, findings: Findings) -> None:
        stretch = findings.stretch
        self._tracks.write(positions(stretch.trails, self._camera))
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
        if (crowd := sum(trail.scores[0] for trail in shown)) > self._largest_crowd:
            self._busiest, self._largest_crowd = replace(stretch, trails=shown), crowd

    def finish(self, source: Source, duration_s: float, warnings: Sequence[str]) -> None:
        assert self._busiest is not None, "every source has a frame"
        self._growing.close()
        self.events.sort(key=lambda event: (event.start_s, event.person, event.action))
        with open_table(self._folder, Event) as table:
            table.write(self.events)
        (self._folder / "camera.json").write_text(camera_json(self._camera))

        frame, boxes = (
            self._busiest.key_frame,
            {trail.person: trail.boxes[0] for trail in self._busiest.trails},
        )
        report = Report(
            source.path.resolve(),
            source.fps if source.path.is_dir() else None,
            duration_s,
            self._camera,
            self._actions,
            warnings,
            Snapshot(frame.time_s, frame.rgb(), boxes),
            gather_visits(read_table(self._folder, Position), on_floor=self._camera.height_m is not None),
            self.events,
            self._clips.within_budget(),
            starting_points(read_table(self._folder, Position), self.events, source.size_px),
            self._heat_maps.in_order(),
        )
        write_report(self._folder / "report.html", report)
