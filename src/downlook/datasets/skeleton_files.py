"""Reads one clip's skeletons, from NumPy, PYSKL or UAV-Human's text, and the layout of their joints."""

import json
from pathlib import Path

import numpy as np

from downlook.datasets.clips import Clip
from downlook.datasets.pyskl import pyskl_joints
from downlook.errors import DownlookError
from downlook.geometry.skeletons import COCO, KINECT_V2, Skeleton, joint_name, liveliest
from downlook.records import Array

LAYOUT_FILE = "skeleton.json"
SKELETON_FPS = 30.0
"""Of skeletons whose rate nobody gave."""
MOST_PEOPLE = 2
_MOST_JOINTS = 600
_MOST_NUMBERS = 100_000_000
_LEAST_SCORE = 0.05


def read_sequence(clip: Clip) -> Array:
    """(people, frames, joints, dimensions), with NaN for what was not seen. There may be no people."""
    try:
        if clip.member:
            joints, scores = pyskl_joints(clip)
        elif clip.path.suffix.lower() != ".npy":
            joints, scores = _parse_text(clip.path.read_text()), None
        else:
            joints, scores = np.load(clip.path, mmap_mode="r"), None
        if joints.size > _MOST_NUMBERS:
            raise clip.fault(f"too large for a clip; the limit is {_MOST_NUMBERS:,} numbers")
        joints = np.array(joints[None] if joints.ndim == 3 else joints, np.float32)
        if joints.ndim != 4 or joints.shape[3] not in (2, 3, 4) or not 2 <= joints.shape[2] <= _MOST_JOINTS:
            raise clip.fault(f"its shape is {joints.shape}, not people × frames × joints × 2 or 3 coordinates")
        if scores is None and _ends_in_score(joints, clip.layout):
            joints, scores = joints[..., :-1], joints[..., -1]
        is_missing = ~np.isfinite(joints).all(-1) | (_is_blank(joints) if scores is None else scores < _LEAST_SCORE)
        joints[is_missing] = np.nan
    except (OSError, ValueError, LookupError, TypeError, EOFError, AttributeError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error).partition(". ")[0]
        raise clip.fault(f"cannot be read as skeletons: {cause}") from error
    first, last = (min(at_s * (clip.fps or SKELETON_FPS), joints.shape[1]) for at_s in (clip.start_s, clip.end_s))
    return liveliest(joints[:, round(first) : round(last)], MOST_PEOPLE)


def _parse_text(text: str) -> Array:
    """NTU's layout: counts of frames, bodies and joints, each on a line of its own. UAV-Human fills only x and y."""
    lines = list(filter(str.strip, text.splitlines()))
    frames, at, rows = int(lines[0]) if lines else 0, 1, list[str]()
    bodies, times = [], []
    try:
        for frame in range(frames):
            at += 1
            for body in range(int(lines[at - 1])):  # by order, as the ids cannot be trusted
                count = int(lines[at + 1])
                rows += lines[at + 2 : at + 2 + count]
                at += 2 + count
                bodies.append(body)
                times.append(frame)
        if at > max(len(lines), 1):
            raise IndexError
    except IndexError:
        raise ValueError(f"it ends before the last of its {frames} frames") from None
    if not rows:
        return np.zeros((0, 0, len(COCO.joints), 2))
    columns = (0, 1, 2) if count == len(KINECT_V2.joints) else (0, 1)
    joints = np.zeros((max(bodies) + 1, frames, count, len(columns)), np.float32)
    joints[bodies, times] = np.loadtxt(rows, np.float32, None, usecols=columns).reshape(len(bodies), count, -1)
    return joints


def _ends_in_score(joints: Array, layout: Path | None) -> bool:
    """Pose estimators write x, y and a score. No depth lies between 0 and 1 while x and y are pixels."""
    if joints.shape[3] != 3:
        return joints.shape[3] == 4
    if layout and (stated := _read_layout(layout).get("dimensions")):
        return bool(stated == 2)
    known = np.nan_to_num(joints)
    is_like_scores = known[..., 2].min(initial=0) >= 0 and known[..., 2].max(initial=0) <= 1.2
    return bool(is_like_scores and (layout is None or np.abs(known).max(initial=0) > 20))


def _is_blank(joints: Array) -> Array:
    """Zeros stand for a missing joint, unless the body has been centred on that joint."""
    is_zero: Array = np.logical_not(joints.any(-1))
    if not is_zero.any():
        return is_zero
    return is_zero & ~(joints < 0).any(2, keepdims=True).all(-1)


def layout_of(clip: Clip, joints: int) -> Skeleton:
    """From the `skeleton.json` beside the data, or else by the number of joints."""
    if clip.layout is None:
        usual = next((skeleton for skeleton in (COCO, KINECT_V2) if len(skeleton.joints) == joints), None)
        if usual is None:
            raise clip.fault(f"has {joints} joints, not COCO's 17; name them and their parents in a {LAYOUT_FILE}")
        return usual
    stored = _read_layout(clip.layout)
    names, parents = stored.get("joints"), stored.get("parents")
    if not isinstance(names, list) or not isinstance(parents, list) or len(names) != len(parents):
        raise DownlookError(clip.layout, 'it needs the lists "joints" and "parents", of the same length')
    if len(names) != joints:
        raise clip.fault(f"has {joints} joints, but {clip.layout} names {len(names)}")
    tidy, numbers = [joint_name(str(name)) for name in names], []
    for joint, parent in enumerate(parents):
        if isinstance(parent, str) and joint_name(parent) in tidy:
            parent = tidy.index(joint_name(parent))
        elif isinstance(parent, str) and parent.strip().removeprefix("-").isdecimal():
            parent = int(parent)
        if parent not in (None, *range(-1, joints)):
            raise DownlookError(clip.layout, f"the parent of {names[joint]} is {parent!r}; joints count from 0")
        numbers.append(joint if parent in (None, -1) else int(parent))
    if all(parent != joint for joint, parent in enumerate(numbers)):
        raise DownlookError(clip.layout, "it has no root, which is a joint that is its own parent")
    return Skeleton(tuple(tidy), tuple(numbers))


def _read_layout(path: Path) -> dict[str, object]:
    try:
        return {key.lower(): value for key, value in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, AttributeError, RecursionError) as error:
        raise DownlookError(path, f"not a JSON object ({error})") from error
