"""Pictures with labelled joints: COCO keypoints, and UAV-Human's JSON for each frame."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from downlook.datasets.layouts import child, find_root
from downlook.datasets.uav_names import TRAINING_SUBJECTS, has_code, parse_code
from downlook.errors import DownlookError
from downlook.media.inputs import PICTURE_SUFFIXES, files_in, subfolders
from downlook.records import JOINTS, Array, Warn

Parsed = TypeVar("Parsed")
_BODY_SHARE = 0.53  # of a box's area: what stands in for the outline's area, which OKS is scaled by
_BOX_MARGIN = 1.15  # joints lie inside the body


@dataclass(frozen=True)
class LabelledPerson:
    joints: Array
    """(17, 3): x, y, and more than 0 where labelled."""
    box: tuple[float, ...]
    """Left, top, width and height."""
    area: float
    is_crowd: bool = False

    @property
    def has_joints(self) -> bool:
        return bool(self.joints[:, 2].any()) and not self.is_crowd and min(self.box[2:]) > 0


@dataclass(frozen=True)
class PosePicture:
    path: Path
    people: list[LabelledPerson]
    group: object


def pose_root(data: Path) -> Path | None:
    return find_root(data, lambda folder: bool(_coco_files(folder, "")) or _is_uav(folder))


def read_pose_pictures(data: Path, part: str, warn: Warn) -> list[PosePicture]:
    """COCO's test labels are not public, so its `val` is the test part."""
    if (root := pose_root(data)) is None:
        raise DownlookError(data, "holds neither COCO's annotations/person_keypoints_*.json nor UAV-Human's pose files")
    if _coco_files(root, ""):
        files = _coco_files(root, "train" if part == "train" else "val")
        pictures = [picture for file in files for picture in _parsed(file, _coco_pictures)]
    else:
        pictures = list(_uav_pictures(root, part, warn))
    if not any(person.has_joints for picture in pictures for person in picture.people):
        raise DownlookError(root, f"has no labelled joints in its {part} part")
    if missing := [picture.path for picture in pictures if not picture.path.is_file()]:
        raise DownlookError(missing[0], f"has labels but is missing ({len(missing)} such pictures)")
    return pictures


def _parsed(path: Path, parse: Callable[[Path, Any], Parsed]) -> Parsed:
    try:
        return parse(path, json.loads(path.read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DownlookError(path, f"cannot be read as pose labels ({type(error).__name__}: {error})") from error


def _coco_files(root: Path, part: str) -> list[Path]:
    folder = child(root, "annotations")
    return sorted(folder.glob(f"person_keypoints_{part}*.json")) if folder else []


def _coco_pictures(path: Path, stored: Any) -> list[PosePicture]:
    people = defaultdict(list)
    for label in stored["annotations"]:
        joints, (left, top, width, height) = np.array(label["keypoints"], float).reshape(len(JOINTS), 3), label["bbox"]
        area = label.get("area", _BODY_SHARE * width * height)
        people[label["image_id"]].append(LabelledPerson(joints, (left, top, width, height), area, label.get("iscrowd")))
    root, name = path.parents[1], path.stem.removeprefix("person_keypoints_")
    folder = root / name if (root / name).is_dir() else root / "images" / name
    return [PosePicture(folder / image["file_name"], people[image["id"]], image["id"]) for image in stored["images"]]


def _is_uav(folder: Path) -> bool:
    """Its labels lie in it or in a folder below, and so do its pictures."""

    def near(suffixes: set[str]) -> Iterator[Path]:
        return (file for each in [folder, *subfolders(folder)] for file in files_in(each, suffixes)[:3])

    if folder.name.lower().replace("_", "") == "poseestimation":
        return True
    return any(b'"completions"' in file.read_bytes() for file in near({".json"})) and any(near(PICTURE_SUFFIXES))


def _files_below(folder: Path, suffixes: set[str]) -> list[Path]:
    return files_in(folder, suffixes) + [file for inner in subfolders(folder) for file in _files_below(inner, suffixes)]


def _uav_pictures(root: Path, part: str, warn: Warn) -> Iterator[PosePicture]:
    def name_of(path: Path) -> str:  # labels may be named `frame.json` or `frame.jpg.json`
        inner = Path(path.stem)
        return (inner.stem if inner.suffix.lower() in PICTURE_SUFFIXES else path.stem).lower()

    pictures = defaultdict(list)
    for picture in _files_below(root, PICTURE_SUFFIXES):
        pictures[name_of(picture)].append(picture)
    files = _files_below(root, {".json"})
    for file in files:
        if _part_of(file, root) != part:
            continue
        found = pictures.get(name_of(file), [])
        if len(found := found if len(found) < 2 else [p for p in found if _part_of(p, root) == part]) != 1:
            raise DownlookError(file, f"needs one picture of the same name, and has {len(found)}")
        group = parse_code(found[0]).person if has_code(found[0]) else file
        yield PosePicture(found[0], _parsed(file, _uav_people), group)
    if bare := sorted(pictures.keys() - set(map(name_of, files))):
        warn(f"{pictures[bare[0]][0]} has no labels and is left out ({len(bare)} such pictures)")


def _part_of(path: Path, root: Path) -> str:
    """By its folder, or else by its subject under the CSv1 protocol."""
    folders = [name.lower() for name in (root.name, *path.relative_to(root).parts[:-1])]
    if named := [name for name in folders if name in ("train", "test")]:
        return named[-1]
    coded = path.with_name(path.name.partition(".")[0] + path.suffix)
    return "train" if parse_code(coded).person in TRAINING_SUBJECTS["csv1"] else "test"


def _uav_people(path: Path, stored: Any) -> list[LabelledPerson]:
    numbers, people = {name.replace("_", ""): number for number, name in enumerate(JOINTS)}, []
    for completion in stored["completions"]:
        joints = np.zeros((len(JOINTS), 3))
        for item in completion["result"]:
            value = item.get("value") or {}
            if None not in (value.get("x"), value.get("y"), value.get("width")) and value.get("keypointlabels"):
                x, y = value["x"] * item["original_width"] / 100, value["y"] * item["original_height"] / 100
                if not math.isfinite(x + y):
                    raise ValueError("a joint's place is not a number")
                joints[numbers[value["keypointlabels"][0].lower().replace("_", "")]] = x, y, 2
        if len(spots := joints[joints[:, 2] > 0, :2]):
            size = np.maximum(np.ptp(spots, axis=0), 0.2 * np.ptp(spots, axis=0).max()) * _BOX_MARGIN
            corner = (spots.min(0) + spots.max(0) - size) / 2
            people.append(LabelledPerson(joints, (*corner, *size), _BODY_SHARE * float(size.prod())))
    return people
