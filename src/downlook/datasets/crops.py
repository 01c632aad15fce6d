"""Pictures of one person each: for re-identification (Market-1501, UAV-Human) and for attributes (UAV-Human)."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from downlook.datasets.layouts import child, find_root
from downlook.datasets.uav_names import has_code, parse_code
from downlook.errors import DownlookError
from downlook.media.inputs import PICTURE_SUFFIXES, files_in

Role = Literal["train", "query", "gallery"]
_FOLDERS: dict[Role, str] = {"train": "bounding_box_train", "query": "query", "gallery": "bounding_box_test"}
_JUNK, _MARKET_DISTRACTOR, _UAV_DISTRACTOR = -1, 0, 50_000


@dataclass(frozen=True)
class PersonCrop:
    path: Path
    identity: int
    camera: int
    role: Role


@dataclass(frozen=True)
class AttributeCrop:
    path: Path
    person: int
    attributes: dict[str, str]


def reid_root(data: Path) -> Path | None:
    return find_root(data, lambda folder: any(child(folder, _FOLDERS[role]) for role in ("train", "gallery")))


def read_person_crops(data: Path, role: Role) -> list[PersonCrop]:
    """Market-1501's junk is left out, as its rules say. Distractors are nobody, so they are not trained on."""
    crops = []
    for path in _pictures(data, reid_root(data), _FOLDERS[role]):
        identity, camera, is_somebody = _identity_and_camera(path)
        if identity != _JUNK and (is_somebody or role != "train"):
            crops.append(PersonCrop(path, identity, camera, role))
    return crops


def _identity_and_camera(path: Path) -> tuple[int, int, bool]:
    if match := re.match(r"(-1|\d+)_c(\d+)", path.name, re.IGNORECASE):
        return int(match[1]), int(match[2]), int(match[1]) > _MARKET_DISTRACTOR
    if match := re.fullmatch(r"D.*(\d{5})_bbx", path.stem, re.IGNORECASE):
        return _UAV_DISTRACTOR, int(match[1]), False
    if not has_code(path):
        raise DownlookError(path, "named neither as in Market-1501 (0001_c1s1_…) nor as in UAV-Human (P070S01G…_bbx)")
    # A drone is one camera, so the benchmark lets the action and the frame stand for one.
    code = parse_code(path)
    return 100 * code.person + code.setup, int(f"{code.action:03}{code.frame}"), True


def attributes_root(data: Path) -> Path | None:
    def is_root(folder: Path) -> bool:
        parts = filter(None, (child(folder, name) for name in ("train", "test")))
        files = [file for part in parts for file in files_in(part, {*PICTURE_SUFFIXES, ".json"})]
        return any(map(has_code, files)) and not any(
            file.suffix.lower() == ".json" and has_code(file) for file in files
        )

    return find_root(data, is_root)


def read_attribute_crops(data: Path, part: str) -> list[AttributeCrop]:
    codes = {path: parse_code(path) for path in _pictures(data, attributes_root(data), part)}
    return [AttributeCrop(path, code.person, code.attributes) for path, code in codes.items()]


def _pictures(data: Path, root: Path | None, name: str) -> list[Path]:
    if not (folder := root and child(root, name)):
        raise DownlookError(data, f"has no {name} folder with the pictures that this task needs")
    if not (paths := files_in(folder, PICTURE_SUFFIXES)):
        raise DownlookError(folder, "holds no pictures")
    return paths
