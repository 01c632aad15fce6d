"""UAV-Human's action clips. A file's name gives its subject and action, and its folders give its modality."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from downlook.datasets.clips import Clip, Split
from downlook.datasets.uav_names import SAMPLE, TRAINING_SUBJECTS
from downlook.errors import DownlookError
from downlook.media.inputs import VIDEO_SUFFIXES, entries_of, subfolders

# The makers do not publish the folders' names. `night_rgb` is night vision, so the order counts.
_WORDS = {"fisheye": "fish", "night-vision": "night", "depth": "depth", "ir": r"infra|(?<![a-z])ir", "rgb": "rgb"}
_MOST_DEPTH = 4
_MOST_FOLDERS = 200  # more than this are frame folders, not parts of a data set

Found = dict[str, dict[str, Path]]
"""By modality, each sample's file or frame folder. Videos whose folders name no modality are under ''."""


@cache
def action_names() -> list[str]:
    """The 155, as the data set's makers spell them."""
    return Path(__file__).with_suffix(".txt").read_text().lower().splitlines()


def find_samples(root: Path) -> Found:
    found: Found = defaultdict(dict)
    for modality, sample, path in _walk(root.absolute(), _modality_in(root.resolve().name), _MOST_DEPTH):
        if (first := found[modality].setdefault(sample, path)) != path:
            raise DownlookError(path, f"is the same sample as {first}; name the folder of one copy")
    return dict(found)


def _modality_in(name: str) -> str:
    return next((modality for modality, word in _WORDS.items() if re.search(word, name.lower())), "")


def _walk(folder: Path, modality: str, depth: int) -> Iterator[tuple[str, str, Path]]:
    inner = []
    for entry in entries_of(folder):
        stem, suffix = os.path.splitext(entry.name.lower())  # noqa: PTH122 (a Path for each of 100,000 names is slow)
        if not (match := SAMPLE.search(stem)):
            inner += [entry.name] * entry.is_dir()
        elif suffix == ".txt":
            yield "skeleton", match[0], folder / entry.name
        elif suffix in VIDEO_SUFFIXES or entry.is_dir():
            yield _modality_in(stem[match.end() :]) or modality, match[0], folder / entry.name
    for name in sorted(inner) if depth and len(inner) <= _MOST_FOLDERS else ():
        yield from _walk(folder / name, _modality_in(name) or modality, depth - 1)


def choose_modality(root: Path, found: Found, asked: str) -> str:
    """Unless one is asked for: RGB, or else the only video that there is, or else skeletons."""
    videos = sorted(found.keys() - {"skeleton"})
    if asked in found or (videos == [""] and asked not in ("auto", "skeleton")):
        return asked
    if asked == "auto" and (len(videos) < 2 or {"rgb", ""} & set(videos)):
        return "skeleton" if not videos else videos[0] or "rgb" if len(videos) == 1 else "rgb"
    if asked == "rgb" and "" in found:
        return asked
    there = ", ".join(sorted(name or "videos in a folder that names no modality" for name in found))
    cause = "choose one with --set modality=" if asked == "auto" else f"no folder is named for {asked}"
    raise DownlookError(root, f"holds UAV-Human's {there}; {cause}")


def read_uav_actions(root: Path, found: Found, modality: str, protocol: str) -> list[Clip]:
    modality, protocol = choose_modality(root, found, modality), "csv1" if protocol == "auto" else protocol
    if protocol not in TRAINING_SUBJECTS:
        raise DownlookError(f"--set protocol={protocol}", "UAV-Human's protocols are CSv1 and CSv2")
    has_guides = modality == "fisheye" and modality in found
    guides = _guides(found.get("rgb") or found.get("") or _rgb_beside(root)) if has_guides else {}
    clips, names = [], action_names()
    for sample, path in (found.get(modality) or found[""]).items():
        person, action = sample[1:4], int(sample.rpartition("a")[2][:3])
        if action >= len(names):
            raise DownlookError(path, f"its name gives the action the number {action}, which stands for nothing")
        split: Split = "train" if int(person) in TRAINING_SUBJECTS[protocol] else "test"
        guide = guides.get(sample) or guides.get(sample.partition("_")[0])
        clips.append(
            Clip(path, (names[action],), split, group=person, guide=guide, modality=modality, protocol=protocol)
        )
    return clips


def _rgb_beside(root: Path) -> dict[str, Path]:
    """For someone who names the fisheye folder itself."""
    folders = subfolders(root.resolve().parent) if _modality_in(root.resolve().name) == "fisheye" else []
    return next((find_samples(folder).get("rgb", {}) for folder in folders if _modality_in(folder.name) == "rgb"), {})


def _guides(videos: dict[str, Path]) -> dict[str, Path]:
    """Also without the time, where that leaves no doubt, as two cameras' clocks may differ."""
    untimed = defaultdict(list)
    for sample, path in videos.items():
        untimed[sample.partition("_")[0]].append(path)
    return videos | {name: paths[0] for name, paths in untimed.items() if len(paths) == 1}
