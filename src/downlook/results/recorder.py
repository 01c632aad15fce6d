"""Writes a result folder as the findings come in."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.motion import NO_STEP, chain
from downlook.records import (
    Alert,
    Crossing,
    Event,
    Findings,
    Frame,
    HeatPeak,
    Occupancy,
    Position,
    Score,
    Site,
    ZoneVisit,
    clock_text,
)
from downlook.results.camera_file import camera_json
from downlook.results.looks import LookKeeper
from downlook.results.poses import open_poses
from downlook.results.rebasing import rebased
from downlook.results.report.clips import ClipStore
from downlook.results.report.footfall import Footfall
from downlook.results.report.heat_maps import HeatStore
from downlook.results.report.page import Report, Snapshot, write_report
from downlook.results.report.site import site_data
from downlook.results.report.visits import gather_visits
from downlook.results.tables import TableWriter, open_table, positions, read_table, rewrite_table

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
        *,
        site: Site | None = None,
        start: datetime | None = None,
        is_segment: bool = False,
    ) -> None:
        """A segment is a part of a stream, and counts time and frames from its own first finding.

        `start` is the wall-clock time at which `time_s` is 0. The pixels of `site` are the camera's.
        """
        super().__init__()
        self._folder, self._camera, self._actions = folder, camera, actions
        self._site, self._start, self._is_segment = site, start, is_segment
        (folder / "camera.json").write_text(camera_json(camera))
        self._growing = self.enter_context(ExitStack())
        self._tables: dict[type, TableWriter[Any]] = {}
        for kind in (Position, Score, Event, *((Alert, Crossing, ZoneVisit, Occupancy) if site else ())):
            self._table(kind)
        self._clips = ClipStore(self.enter_context(tempfile.TemporaryFile(dir=folder)))  # noqa: SIM115
        self._heat_maps, self._footfall = HeatStore(len(actions)), Footfall(camera)
        self._write_poses = self._growing.enter_context(open_poses(folder)) if with_poses else None
        self._looks, self._with_attributes = LookKeeper(), with_attributes
        self._origin: tuple[float, int] | None = None
        self._travelled = NO_STEP
        self.camera_moves = False
        """By more than a ceiling camera shakes."""
        self._busiest: tuple[Frame, Findings] | None = None
        self._largest_crowd = -1.0
        self._people: set[int] = set()
        self._alerts = 0
        self.events: list[Event] = []

    def _table(self, kind: Any) -> TableWriter[Any]:
        if kind not in self._tables:
            self._tables[kind] = self._growing.enter_context(open_table(self._folder, kind, self._start))
        return self._tables[kind]

    @property
    def _height_m(self) -> float | None:
        return None if self.camera_moves else self._camera.height_m

    @property
    def _identities(self) -> dict[int, int]:
        """By person. Someone who is still there at the end of a segment is not yet known to be anyone else."""
        looks = self._looks.looks
        return {person: looks[person].visit[1] if person in looks else person for person in self._people}

    def facts(self) -> dict[str, Any]:
        """Its part of `run.json`."""
        return {
            "start": clock_text(self._start, 0) or None,
            "people": len(self._people),
            "identities": len(set(self._identities.values())),
            "camera_moves": self.camera_moves,
            "alerts": self._alerts,
        }

    def add(self, findings: Findings) -> None:
        key_frame, is_first = findings.stretch.key_frame, self._origin is None
        self._origin = self._origin or ((key_frame.time_s, key_frame.index) if self._is_segment else (0.0, 0))
        shown = [trail.frames[0] == key_frame.index for trail in findings.stretch.trails]
        findings = rebased(findings, *self._origin) if self._is_segment else findings
        stretch = findings.stretch
        if stretch.motion and not self.camera_moves:
            self._travelled = chain(stretch.motion.steps.values()) @ self._travelled
            self.camera_moves = bool(np.linalg.norm(self._travelled - NO_STEP) > _SHAKE)
        self._table(Position).write(positions(stretch.trails, self._camera, self._height_m))
        self._footfall.add(stretch.trails)
        self._people.update(trail.person for trail in stretch.trails)
        if self._write_poses:
            self._write_poses(findings.poses)
        for appearance in findings.appearances:
            self._looks.add(appearance)
        self._add_actions(findings)
        if self._site:
            self._add_site(findings, is_first)
        # By score, so that the report's picture shows people who are in plain sight.
        trails = [trail for trail, is_shown in zip(stretch.trails, shown, strict=True) if is_shown]
        if (crowd := sum(trail.scores[0] for trail in trails) + len(findings.poses)) > self._largest_crowd:
            self._busiest = key_frame, Findings(replace(stretch, trails=trails), poses=findings.poses)
            self._largest_crowd = crowd

    def shows(self, frame: Frame) -> bool:
        """Whether that is the report's picture so far."""
        return self._busiest is not None and self._busiest[0] is frame

    def _add_actions(self, findings: Findings) -> None:
        self._table(Score).write(findings.scores)
        for event, pictures in findings.events:
            self.events.append(event)
            self._table(Event).write([event])
            self._clips.add(event, pictures)
        for heat_map in findings.heat_maps:
            self._table(HeatPeak).write([heat_map.peak])
            self._heat_maps.add(heat_map)

    def _add_site(self, findings: Findings, is_first: bool) -> None:
        changes = findings.occupancy
        if is_first:  # every zone's count is known from the start
            counts = findings.headcounts | {row.zone: row.people for row in changes if row.time_s <= 0}
            changes = [Occupancy(zone, 0.0, people) for zone, people in counts.items()]
            changes += [row for row in findings.occupancy if row.time_s > 0]
        # A change is final a moment after it happens, which may be in the next segment.
        self._table(Occupancy).write(replace(row, time_s=max(row.time_s, 0.0)) for row in changes)
        self._table(Alert).write(findings.alerts)
        self._alerts += len(findings.alerts)
        self._table(Crossing).write(findings.crossings)
        self._table(ZoneVisit).write(findings.zone_visits)

    def flush(self) -> None:
        """After this, killing the process loses no row that has been added."""
        for table in self._tables.values():
            table.flush()

    def finish(
        self, source: Path | str, duration_s: float, warnings: Sequence[str], folder_fps: float | None = None
    ) -> None:
        """`source` is the footage as the user named it, or else a label such as a camera's address."""
        assert self._busiest and self._origin, "every source has a frame"
        self._growing.close()
        self._looks.write(self._folder, self._with_attributes)
        self.events.sort(key=lambda event: (event.start_s, event.person, event.action))
        for _ in rewrite_table(self._folder, Event, self.events):
            pass

        rows, identities = read_table(self._folder, Position), self._identities
        if any(person != identity for person, identity in identities.items()):  # unknown when the rows were written
            rows = rewrite_table(
                self._folder, Position, (replace(row, identity=identities[row.person]) for row in rows)
            )
        visits, points_px = gather_visits(rows, self.events, self._height_m is not None, self._camera.lens.size_px)

        frame, busiest = self._busiest
        boxes = {trail.person: trail.boxes[0] for trail in busiest.stretch.trails}
        snapshot = Snapshot(frame.time_s - self._origin[0], frame.rgb(), boxes, busiest.poses)
        report = Report(
            source,
            folder_fps,
            self._start,
            duration_s,
            replace(self._camera, height_m=self._height_m),
            self.camera_moves,
            self._actions,
            warnings,
            snapshot,
            visits,
            self.events,
            self._clips.within_budget(),
            points_px,
            self._heat_maps.in_order(),
            self._looks.looks,
            site_data(self._site, self._camera, self._folder, duration_s),
            self._footfall,
        )
        write_report(self._folder / "report.html", report)
