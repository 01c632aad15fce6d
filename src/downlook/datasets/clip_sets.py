"""Works out what kind of clip data a path holds, and gives its training or its test part."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from downlook.datasets.clips import SPLITS, Clip, Split, merge_clips, tidy_label
from downlook.datasets.labels_table import read_labels_table
from downlook.datasets.pyskl import PYSKL_SUFFIXES, read_pyskl
from downlook.datasets.skeleton_files import LAYOUT_FILE
from downlook.datasets.uav_actions import find_samples, read_uav_actions
from downlook.errors import DownlookError
from downlook.media.inputs import PICTURE_SUFFIXES, VIDEO_SUFFIXES, files_in, subfolders


def read_clips(data: Sequence[Path], part: Split, modality: str = "auto", protocol: str = "auto") -> list[Clip]:
    """The test part of data that has no splits is all of it."""
    sets = [list_clips(path, modality, protocol) for path in data]
    if part == "test":
        parts = [[c for c in own if c.split == "test"] if any(c.split for c in own) else own for own in sets]
    else:
        parts = [[clip for clip in own if clip.split != "test"] for own in sets]
    clips = [clip for own in parts for clip in own]
    if not clips:
        raise DownlookError(data[0], f"none of its clips is in the {part} split")
    _check_apart([clip for own in sets for clip in own])
    return merge_clips(clips)


def labels_table_of(path: Path) -> Path | None:
    if not path.is_dir():
        return path
    return next((file for file in files_in(path, {".csv", ".tsv"}) if file.stem.lower() == "labels"), None)


def is_clip_set(path: Path) -> bool:
    """Whether it plainly is one, which a folder of folders is not."""
    return bool(labels_table_of(path) or _pyskl_file_in(path) or find_samples(path))


def _pyskl_file_in(folder: Path) -> Path | None:
    files = files_in(folder, PYSKL_SUFFIXES)
    return files[0] if len(files) == 1 else None


def list_clips(path: Path, modality: str = "auto", protocol: str = "auto") -> list[Clip]:
    """Of every split."""
    if file := labels_table_of(path):
        is_pyskl = file.suffix.lower() in PYSKL_SUFFIXES
        return _with_layout(read_pyskl(file, protocol) if is_pyskl else read_labels_table(file), file.parent)
    if found := find_samples(path):
        return read_uav_actions(path, found, modality, protocol)
    parts = [folder for folder in subfolders(path) if folder.name.lower() in SPLITS]
    clips = [clip for part in parts or [path] for clip in _by_class(part, SPLITS[part.name.lower()] if parts else None)]
    if not clips and (file := _pyskl_file_in(path)):
        clips = read_pyskl(file, protocol)
    if not clips:
        raise DownlookError(path, "holds neither a labels.csv nor a folder of videos or skeletons for each class")
    # Arrays that lie among videos were worked out from them.
    wanted = [clip for clip in clips if clip.is_skeleton == (modality == "skeleton")]
    return _with_layout(wanted or clips, path)


def _with_layout(clips: list[Clip], folder: Path) -> list[Clip]:
    layout = next((file for file in files_in(folder, {".json"}) if file.name.lower() == LAYOUT_FILE), None)
    return [replace(clip, layout=layout.absolute()) for clip in clips] if layout else clips


def _by_class(root: Path, split: Split | None) -> list[Clip]:
    return [
        Clip(path.absolute(), (tidy_label(folder.name),), split)
        for folder in subfolders(root)
        for path in _footage_in(folder)
    ]


def _footage_in(folder: Path) -> list[Path]:
    """Videos and skeletons at any depth. A folder with pictures and no videos is one video."""
    found = files_in(folder, VIDEO_SUFFIXES | {".npy", ".skeleton"})
    for inner in subfolders(folder):
        found += _footage_in(inner) or ([inner] if files_in(inner, PICTURE_SUFFIXES) else [])
    return found


def _check_apart(clips: Sequence[Clip]) -> None:
    """Footage that is trained on cannot also be tested on."""
    tested = defaultdict(list)
    for clip in clips:
        if clip.split == "test":
            tested[clip.path, clip.member].append(clip)
    for clip in clips:
        for other in tested.get((clip.path, clip.member), ()) if clip.split != "test" else ():
            are_two_people = clip.point_px and other.point_px and clip.point_px != other.point_px
            if clip.start_s < other.end_s and other.start_s < clip.end_s and not are_two_people:
                raise clip.fault(f"is also in the test split ({other.origin})")
