"""A result folder, as Python objects, and its `run.json`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.records import Alert, Crossing, Event, Occupancy, Pose, Position, Score, ZoneVisit, clock_at
from downlook.results.camera_file import read_camera
from downlook.results.folders import RUN_FILE
from downlook.results.looks import read_attributes
from downlook.results.poses import read_poses
from downlook.results.tables import TABLE_NAMES, Row, read_table

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Result:
    folder: Path
    source: Path
    camera: Camera
    people: int
    """The number of visits."""
    duration_s: float
    events: list[Event]
    warnings: list[str]
    identities: int
    """The number of different people among the visits."""
    start: datetime | None = None
    """The wall-clock time of the first frame, where it is known. Without `tzinfo` where its zone is not."""
    skipped: bool = field(default=False, compare=False)
    """Whether a batch found it finished and left it as it was."""
    keep_alive: object = field(default=None, repr=False, compare=False)
    """The temporary folder of a result that was given no place, which lasts as long as this object."""

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def tracks(self) -> Iterator[Position]:
        """Read from disk as you go: an hour has a hundred thousand rows for each person."""
        yield from read_table(self.folder, Position)

    def scores(self) -> Iterator[Score]:
        yield from read_table(self.folder, Score)

    def clock(self, time_s: float) -> datetime | None:
        """The wall-clock time of a moment in the recording."""
        return self.start and clock_at(self.start, time_s)

    def alerts(self) -> Iterator[Alert]:
        """This table and the next three are empty without a `site`."""
        return self._if_written(Alert)

    def crossings(self) -> Iterator[Crossing]:
        return self._if_written(Crossing)

    def zone_visits(self) -> Iterator[ZoneVisit]:
        return self._if_written(ZoneVisit)

    def occupancy(self) -> Iterator[Occupancy]:
        return self._if_written(Occupancy)

    def _if_written(self, kind: type[Row]) -> Iterator[Row]:
        if (self.folder / TABLE_NAMES[kind]).exists():
            yield from read_table(self.folder, kind)

    def poses(self) -> Iterator[Pose]:
        """None unless `pose` was asked for."""
        yield from read_poses(self.folder)

    def attributes(self) -> dict[int, dict[str, str]]:
        """By person. Empty unless `attributes` was asked for."""
        return read_attributes(self.folder)


def write_run(folder: Path, run: dict[str, Any]) -> None:
    """Call it last. It lists the folder's files, which are all that a later run may replace."""
    files = sorted([RUN_FILE, *(file.name for file in folder.iterdir())])
    text = json.dumps({"format_version": FORMAT_VERSION, **run, "files": files}, indent=1, default=os.fspath)
    (folder / RUN_FILE).write_text(text + "\n")


def read_run(folder: Path) -> dict[str, Any]:
    with as_one_line(folder):
        run = json.loads((folder / RUN_FILE).read_bytes())
        if run["format_version"] > FORMAT_VERSION:
            raise DownlookError(folder, f"its format {run['format_version']} needs a newer downlook")
        return run


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Open what `analyze` wrote."""
    folder = Path(folder)
    run = read_run(folder)
    with as_one_line(folder):
        source, duration_s = Path(run["input"]["path"]), run["input"]["duration_s"]
        camera, events = read_camera(folder / "camera.json"), list(read_table(folder, Event))
        return Result(
            folder,
            source,
            camera,
            run["people"],
            duration_s,
            events,
            run["warnings"],
            run.get("identities", run["people"]),
            datetime.fromisoformat(run["start"]) if run.get("start") else None,
        )


@contextmanager
def as_one_line(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise DownlookError(folder, f"not a whole result folder ({type(error).__name__}: {error})") from error
