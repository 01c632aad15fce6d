"""One segment: a result folder that can be opened while it grows, and that the next run finishes after a kill."""

import json
import math
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from downlook.geometry.camera import Camera
from downlook.live.journal import JOURNAL_FILE, Journal, read_journal
from downlook.live.messages import EventMessage, Message, event_from_json
from downlook.media.writing import VIDEO_FILE, VIDEO_SIDE_PX, open_video, playable_size
from downlook.people.tracker import KEY_STEP_S
from downlook.pipeline.analyzer import Analyzer
from downlook.records import Appearance, Findings, clock_text
from downlook.results.camera_file import read_camera
from downlook.results.drawing import annotate
from downlook.results.folders import RUN_FILE, workspace_in
from downlook.results.looks import ATTRIBUTES_FILE, LOOKS_FILE, LookKeeper
from downlook.results.poses import POSES_FILE
from downlook.results.recorder import Recorder
from downlook.results.result import FORMAT_VERSION
from downlook.results.tables import TABLE_NAMES, positions
from downlook.zones.fitting import fitted

MESSAGES_FILE = "messages.jsonl"
_OWN_FILES = {
    *TABLE_NAMES.values(),
    *(RUN_FILE, LOOKS_FILE, ATTRIBUTES_FILE, POSES_FILE, MESSAGES_FILE, VIDEO_FILE, "camera.json", "report.html"),
}


class Segment(ExitStack):
    """`add` findings and `checkpoint` now and then. Then `finish`, from any thread."""

    def __init__(
        self, folder: Path, analyzer: Analyzer, camera: Camera, first: Findings, start: datetime, run: dict[str, Any]
    ) -> None:
        """`run` is what the stream has to add to `run.json`: `input.path`, `warnings`, and `live`."""
        super().__init__()
        self.folder, self._camera, self._run = folder, camera, analyzer.run_facts() | run
        self._first, self._last, self._step_s, self._analysed = first.stretch.key_frame, first, 0.0, 0
        self.start_s, size_px = self._first.time_s, camera.lens.size_px
        self._recorder = self.enter_context(analyzer.recorder(folder, camera, start))
        self._journal = self.enter_context(Journal(folder, analyzer.site and fitted(analyzer.site, size_px)))
        self._messages = self.enter_context((folder / MESSAGES_FILE).open("w", encoding="ascii"))
        LookKeeper().write(folder, with_attributes=False)
        self._video_px = playable_size(size_px, VIDEO_SIDE_PX)
        video = open_video(folder / VIDEO_FILE, self._video_px, 1 / KEY_STEP_S, is_live=True)
        self._write_frame = self.enter_context(video) if analyzer.settings.video else None
        self._run["input"] = run["input"] | {"size_px": size_px}

    @property
    def end_s(self) -> float:
        return end_of(self._last, self._step_s)

    def add(self, findings: Findings, step_s: float, analysed: int) -> None:
        """`analysed` is the number of the stretch's frames that were not dropped."""
        self._last, self._step_s = findings, step_s
        self._analysed += analysed
        self._recorder.add(findings)
        self._journal.add(findings, with_picture=self._recorder.shows(findings.stretch.key_frame))
        if self._write_frame:
            frame, rows = findings.stretch.key_frame, positions(findings.stretch.trails, self._camera, None)
            doing = [replace(event, end_s=math.inf) for event, _ in findings.ongoing]
            for time_s, picture in annotate(
                [frame], rows, findings.poses, doing, self._video_px, self._camera.lens.size_px[0]
            ):
                self._write_frame(time_s - self.start_s, picture)

    def log(self, message: Message) -> None:
        print(message.to_json(), file=self._messages, flush=True)

    def checkpoint(self, underway: Iterable[EventMessage]) -> None:
        self._recorder.flush()
        self._measure()
        _write_run(self.folder, self._run, "open", underway=[json.loads(message.to_json()) for message in underway])

    def finish(self, appearances: list[Appearance]) -> None:
        """`appearances` are of people who are still there."""
        with self:
            self._measure()
            _finish(self._recorder, self._last, appearances, self._run)
        _write_run(self.folder, self._run, "closed")
        (self.folder / JOURNAL_FILE).unlink()

    def _measure(self) -> None:
        self._run["input"]["fps"] = round(1 / self._step_s, 2)
        _measure(self._run, self._recorder, self._first.index, self.start_s, self._last)
        self._run["live"]["dropped_frames"] = self._run["input"]["frames"] - self._analysed


def end_of(findings: Findings, step_s: float) -> float:
    stretch = findings.stretch
    return stretch.key_frame.time_s + (stretch.last_frame + 1 - stretch.key_frame.index) * step_s


def recover(folder: Path, run: dict[str, Any]) -> None:
    """Finishes a segment that was left open. The journal goes last, so this may be killed as well."""
    site, journalled = read_journal(folder)
    settings, first = run["settings"], next(journalled)
    last, origin = first, first.stretch.key_frame
    run["warnings"].append("downlook was killed during this segment, so its last seconds are missing")
    with workspace_in(folder.parent) as workspace:
        (fresh := workspace / "new").mkdir()
        contents = read_camera(folder / "camera.json"), settings["actions"], settings["pose"], settings["attributes"]
        start = datetime.fromisoformat(run["start"])
        with Recorder(fresh, *contents, site=site, start=start, is_segment=True) as recorder:
            recorder.add(first)
            for last in journalled:
                recorder.add(last)
            _measure(run, recorder, origin.index, origin.time_s, last)
            _finish(recorder, last, [], run)
        for file in list(fresh.iterdir()):
            file.replace(folder / file.name)
    _write_run(folder, run, "recovered")
    (folder / JOURNAL_FILE).unlink()


def left_underway(run: dict[str, Any]) -> list[EventMessage]:
    return [event_from_json(fields) for fields in run["live"].get("underway", [])]


def _measure(run: dict[str, Any], recorder: Recorder, first_frame: int, start_s: float, last: Findings) -> None:
    duration_s = round(end_of(last, 1 / run["input"]["fps"]) - start_s, 3)
    run["input"] |= {"frames": last.stretch.last_frame + 1 - first_frame, "duration_s": duration_s}
    run |= recorder.facts()
    run["end"] = clock_text(datetime.fromisoformat(run["start"]), duration_s)


def _finish(recorder: Recorder, last: Findings, appearances: list[Appearance], run: dict[str, Any]) -> None:
    """Events that go on are written as far as they have come."""
    recorder.add(Findings(replace(last.stretch, trails=[], motion=None), events=last.ongoing, appearances=appearances))
    if dropped := run["live"]["dropped_frames"]:
        run["warnings"].append(f"dropped {dropped} of {run['input']['frames']} frames to keep up with the camera")
    recorder.finish(run["input"]["path"], run["input"]["duration_s"], run["warnings"])


def _write_run(folder: Path, run: dict[str, Any], state: str, **more: object) -> None:
    """Whole at every moment. It lists only downlook's files, as those are what expiry deletes."""
    live = {key: value for key, value in run["live"].items() if key != "underway"} | {"state": state, **more}
    files = sorted(_OWN_FILES & {RUN_FILE, *os.listdir(folder)})
    whole = {"format_version": FORMAT_VERSION, **run, "live": live, "files": files}
    (draft := folder / f".{RUN_FILE}").write_text(json.dumps(whole, indent=1, default=os.fspath) + "\n")
    draft.replace(folder / RUN_FILE)
