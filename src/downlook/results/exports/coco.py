"""A COCO data set of boxes, and of joints where the result has poses."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from downlook.media.inputs import PICTURE_SUFFIXES, files_in
from downlook.records import BONES, JOINTS, Array
from downlook.results.drawing import LEAST_JOINT_SCORE
from downlook.results.exports.footage import Footage, envelope
from downlook.results.poses import POSES_FILE


def write_coco(footage: Footage, file: TextIO, ground_truth: bool) -> None:
    has_poses = (footage.result.folder / POSES_FILE).exists()
    person: dict[str, Any] = {"id": 1, "name": "person", "supercategory": "person"}
    if has_poses:
        person |= {"keypoints": JOINTS, "skeleton": [[one + 1, other + 1] for one, other in BONES]}
    info = {"description": f"People that downlook found in {footage.result.source.name}"}
    file.write(f'{{"info": {json.dumps(info)}, "licenses": [], "categories": {json.dumps([person])},\n"images": ')
    _write_list(file, _images(footage))
    file.write(',\n"annotations": ')
    _write_list(file, _annotations(footage, has_poses))
    file.write("}\n")


def _write_list(file: TextIO, items: Iterable[dict[str, Any]]) -> None:
    file.write("[")
    for number, item in enumerate(items):
        file.write(f"{',' if number else ''}\n{json.dumps(item, separators=(',', ':'))}")
    file.write("\n]")


def _images(footage: Footage) -> Iterator[dict[str, Any]]:
    """Every frame, empty ones too. A video's are named as CVAT names them."""
    source, (width, height) = footage.result.source, footage.size_px
    pictures = [source] if footage.fps is None else files_in(source, PICTURE_SUFFIXES) if source.is_dir() else []
    for frame in range(footage.frames):
        name = pictures[frame].name if len(pictures) == footage.frames else f"frame_{frame:06}.jpg"
        yield {"id": frame + 1, "file_name": name, "width": width, "height": height, "frame": frame}


def _annotations(footage: Footage, has_poses: bool) -> Iterator[dict[str, Any]]:
    """Both tables go by frame, so they are read side by side."""
    poses = itertools.groupby(footage.rows(footage.result.poses()), lambda pose: pose.frame)
    posed_frame, joints, numbers = -1, dict[int, Array](), itertools.count(1)
    for row in footage.rows(footage.result.tracks()):
        while posed_frame < row.frame and (group := next(poses, None)):
            posed_frame, joints = group[0], {pose.person: pose.joints for pose in group[1]}
        left, top, right, bottom = envelope(row, footage.size_px)
        if not (area := round((right - left) * (bottom - top), 2)):
            continue
        yield {
            "id": next(numbers),
            "image_id": row.frame + 1,
            "category_id": 1,
            "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
            "area": area,
            "iscrowd": 0,
            "score": row.score,
            "track_id": row.person,
            "identity": row.identity,
            "rotated_bbox": [row.cx, row.cy, row.width, row.height, row.angle_deg],
            **(_keypoints(joints.get(row.person) if posed_frame == row.frame else None) if has_poses else {}),
        }


def _keypoints(joints: Array | None) -> dict[str, Any]:
    """Guesses count as unlabelled."""
    rows = [[0, 0, 0]] * len(JOINTS) if joints is None else joints.tolist()
    triples = [(x, y, 2) if score >= LEAST_JOINT_SCORE else (0, 0, 0) for x, y, score in rows]
    return {"keypoints": list(itertools.chain(*triples)), "num_keypoints": sum(bool(seen) for *_, seen in triples)}
