"""Works out what kind of clip data a path holds, and gives its training or its test part."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from downlook.datasets.clips import SPLITS, Clip, Split, merge_clips, tidy_label
from downlook.datasets.labels_table import read_labels_table
from downlook.errors import DownlookError
from downlook.media.inputs import PICTURE_SUFFIXES, VIDEO_SUFFIXES, files_in, subfolders


def read_clips(data: Sequence[Path], part: Split) -> list[Clip]:
    """The test part of data that has no splits is all of it."""
    sets = [_read(path) for path in data]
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


def _read(path: Path) -> list[Clip]:
    if table := labels_table_of(path):
        return read_labels_table(table)
    parts = [folder for folder in subfolders(path) if folder.name.lower() in SPLITS]
    clips = [clip for part in parts or [path] for clip in _by_class(part, SPLITS[part.name.lower()] if parts else None)]
    if not clips:
        raise DownlookError(path, "holds neither a labels.csv nor a folder of videos for each class")
    return clips


def _by_class(root: Path, split: Split | None) -> list[Clip]:
    return [
        Clip(path.absolute(), (tidy_label(folder.name),), split)
        for folder in subfolders(root)
        for path in _footage_in(folder)
    ]


def _footage_in(folder: Path) -> list[Path]:
    """Videos at any depth. A folder with pictures and no videos is one video."""
    found = files_in(folder, VIDEO_SUFFIXES)
    for inner in subfolders(folder):
        found += _footage_in(inner) or ([inner] if files_in(inner, PICTURE_SUFFIXES) else [])
    return found


def _check_apart(clips: Sequence[Clip]) -> None:
    """Footage that is trained on cannot also be tested on."""
    tested = defaultdict(list)
    for clip in clips:
        if clip.split == "test":
            tested[clip.path].append(clip)
    for clip in clips:
        for other in tested.get(clip.path, ()) if clip.split != "test" else ():
            are_two_people = clip.point_px and other.point_px and clip.point_px != other.point_px
            if clip.start_s < other.end_s and other.start_s < clip.end_s and not are_two_people:
                raise clip.fault(f"is also in the test split ({other.origin})")
