"""`poses.csv`."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from downlook.records import JOINTS, Pose

POSES_FILE = "poses.csv"
_COLUMNS = [f"{joint}_{part}" for joint in JOINTS for part in ("x", "y", "score")]


@contextmanager
def open_poses(folder: Path) -> Iterator[Callable[[Iterable[Pose]], None]]:
    with (folder / POSES_FILE).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["frame", "time_s", "person", *_COLUMNS])

        def write(poses: Iterable[Pose]) -> None:
            writer.writerows(map(_cells, poses))
            file.flush()  # a few rows a second, so it costs nothing that a kill loses none

        yield write


def _cells(pose: Pose) -> list[object]:
    joints = (cell for x, y, score in pose.joints for cell in (f"{x:.1f}", f"{y:.1f}", f"{score:.3f}"))
    return [pose.frame, round(pose.time_s, 3), pose.person, *joints]


def read_poses(folder: Path) -> Iterator[Pose]:
    """None where they were not asked for."""
    if (folder / POSES_FILE).exists():
        with (folder / POSES_FILE).open(newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                joints = np.array([row[column] for column in _COLUMNS], float).reshape(-1, 3)
                yield Pose(int(row["frame"]), float(row["time_s"]), int(row["person"]), joints)
