"""Ranks the people of many results."""

import os
import re
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import log_expit

from downlook.errors import DownlookError
from downlook.media.inputs import PICTURE_SUFFIXES, subfolders
from downlook.media.pictures import read_crop
from downlook.media.source import Samples
from downlook.media.writing import WRITTEN_PICTURE_SUFFIXES, is_own_media, write_picture
from downlook.people.appearance import within_sight
from downlook.people.calibration import estimate_camera
from downlook.people.hiding import hide_close_up
from downlook.people.portraits import cut_portraits
from downlook.people.survey import survey
from downlook.pipeline.networks import Networks
from downlook.pipeline.settings import Settings
from downlook.records import Array, Image, Progress, Warn, no_progress, no_warning
from downlook.results.folders import RUN_FILE, draft_file
from downlook.results.looks import LOOKS_FILE, products, read_looks, read_portraits
from downlook.results.result import read_run
from downlook.search.likeness import likenesses
from downlook.search.sheet import contact_sheet
from downlook.search.words import parse_description

_PathLike = str | os.PathLike[str]
_MOST_SHOWN = 1000


@dataclass(frozen=True)
class Match:
    result: Path
    """The result folder."""
    person: int
    identity: int
    start_s: float
    end_s: float
    score: float
    """Higher is better. It ranks, and is no probability that this is the person."""


def find(
    results: _PathLike | Iterable[_PathLike],
    *,
    like: _PathLike | None = None,
    text: str | None = None,
    top: int = 24,
    sheet: _PathLike | None = None,
    progress: Progress = no_progress,
    warn: Warn = no_warning,
    **settings: Any,
) -> list[Match]:
    """The `top` visits in `results`, which are result folders or folders of them, best first.

    `like` is a picture of a person, or a track written as `RESULT:PERSON`. `text` is a description such as
    "red jacket, backpack". With `sheet`, their pictures are written to that file.
    """
    if (like is None) == (text is None):
        raise DownlookError("find", "give either --like or --text")
    if not 1 <= top <= _MOST_SHOWN:
        raise DownlookError("--top", f"{top} is not from 1 to {_MOST_SHOWN}")
    if sheet and Path(sheet).suffix.lower() not in WRITTEN_PICTURE_SUFFIXES:
        raise DownlookError(sheet, "the name must end in .jpg, .png or .webp")
    visits = _visits_by_folder([results] if isinstance(results, str | os.PathLike) else results, warn)
    chosen = Settings(**settings)
    folders, networks = list(visits), Networks(chosen, progress)
    with draft_file(Path(sheet), is_own_media) if sheet else nullcontext() as draft:
        wanted, starts = None, np.cumsum([0, *map(len, visits.values())])
        if like is not None:
            wanted, descriptor, itself = _wanted(os.fspath(like), networks)
            scores = likenesses(descriptor, folders)
            if itself and itself[0] in visits:
                scores[starts[folders.index(itself[0])] + itself[1]] = -np.inf
        else:
            scores = _fits(text or "", visits, networks, progress)
        matches, entries = [], [] if wanted is None else [(wanted, ["looked for"])]
        for index in np.argsort(-scores, kind="stable")[: min(top, np.isfinite(scores).sum())]:
            number = int(np.searchsorted(starts, index, "right")) - 1
            folder, row = folders[number], int(index - starts[number])
            person, identity, start_s, end_s = visits[folder][row, :4].tolist()
            matches.append(Match(folder, int(person), int(identity), start_s, end_s, round(float(scores[index]), 3)))
            if draft:
                lines = [
                    f"{len(matches)}. score {scores[index]:.2f}",
                    folder.name,
                    f"person {person:.0f} at {start_s:.0f} s",
                ]
                entries.append((read_portraits(folder, [row])[0], lines))
        if draft:
            # The picture that was looked for must not show someone whom the results hide.
            if chosen.blur or any(map(_is_blurred, {match.result for match in matches})):
                entries = [(hide_close_up(picture), lines) for picture, lines in entries]
            write_picture(draft, contact_sheet(entries))
    return matches


def _visits_by_folder(given: Iterable[_PathLike], warn: Warn) -> dict[Path, Array]:
    """Of the results that have anyone in them."""
    folders: dict[Path, None] = {}
    for path in map(Path, given):
        inner = [path] if (path / RUN_FILE).is_file() or not path.is_dir() else subfolders(path)
        if not (found := [folder.resolve() for folder in inner if (folder / RUN_FILE).is_file()]):
            raise DownlookError(path, "is not a result of `analyze`, and holds none")
        folders |= dict.fromkeys(found)
    if old := {folder for folder in folders if not (folder / LOOKS_FILE).exists()}:
        fault = DownlookError(
            min(old), f"has no {LOOKS_FILE} and cannot be searched ({len(old)} such); analyse it again"
        )
        if len(old) == len(folders):
            raise fault
        warn(str(fault))
    visits = {folder: read_looks(folder, "visits")["visits"].copy() for folder in folders if folder not in old}
    return {folder: own for folder, own in visits.items() if len(own)}


def _is_blurred(folder: Path) -> bool:
    return bool(read_run(folder).get("settings", {}).get("blur"))


def _wanted(like: str, networks: Networks) -> tuple[Image, Array, tuple[Path, int] | None]:
    """The person's picture and descriptor, and where they are stored if they are a track."""
    if (track := re.fullmatch(r"(.+)[:#](\d+)", like)) and not os.path.exists(like):
        folder = Path(track[1]).resolve()
        stored = read_looks(folder, "visits", "descriptors")
        if not (rows := np.flatnonzero(stored["visits"][:, 0] == int(track[2])).tolist()):
            raise DownlookError(track[1], f"has no person {track[2]}")
        return read_portraits(folder, rows)[0], stored["descriptors"][rows[0]].astype(np.float32), (folder, rows[0])
    if Path(like).suffix.lower() not in PICTURE_SUFFIXES:
        raise DownlookError(like, "is neither a picture nor a track written as RESULT:PERSON")
    picture = read_crop(Path(like))
    if picture.shape[0] < 1.9 * picture.shape[1] and min(picture.shape[:2]) >= 64:  # more than a tight crop
        calibration = estimate_camera(Samples(picture), networks.detector)
        found = calibration.first_people or survey(picture, calibration.camera, networks.detector, levels=2)
        if not len(found := found[found.scores > 0.5]):
            raise DownlookError(like, "nobody is found in it; crop it tightly round the person")
        (picture,) = cut_portraits(
            picture, [found.boxes[(found.scores * found.boxes[:, 4]).argmax()]], calibration.camera
        )
    return picture, networks.likeness([picture])[0], None


def _fits(text: str, visits: dict[Path, Array], networks: Networks, progress: Progress) -> Array:
    """The geometric mean of how well each part of the description fits."""
    wishes, phrases = parse_description(text)
    directions = networks.attribute_reader.phrase_directions(phrases) if phrases and visits else None
    chances, logits = [], []
    for number, (folder, own) in enumerate(visits.items()):
        stored = read_looks(folder, "chances", *["meanings"] * bool(phrases))
        if not all(map(len, stored.values())):  # analysed without --attributes
            if _is_blurred(folder):
                cause = "its portraits are blurred, so words cannot be held against them"
                raise DownlookError(folder, f"{cause}; analyse it with --attributes as well as --blur")
            progress("Reading attributes", number / len(visits))
            read = [networks.attribute_reader([picture]) for picture in read_portraits(folder, list(range(len(own))))]
            fresh = np.array([within_sight(row, *visit[4:]) for (row, _), visit in zip(read, own, strict=True)])
            stored = {
                "chances": stored["chances"] if len(stored["chances"]) else fresh,
                "meanings": np.array([m for _, m in read]),
            }
        chances.append(stored["chances"].copy())
        logits += [] if directions is None else [products(stored["meanings"], directions)]
    if not chances:
        return np.empty(0)
    table = np.vstack(chances)
    logs = [wish.weight * np.log(0.02 + 0.98 * wish.chances(table)) for wish in wishes]
    if phrases:
        logs += list(log_expit(np.vstack(logits)).T)
    return np.exp(np.sum(logs, 0) / (sum(wish.weight for wish in wishes) + len(phrases)))
