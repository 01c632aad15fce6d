"""A moving camera: real people through a moving crop, rendered flights, and small people in drone stills."""

import itertools
import math
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from common import DOWNLOOK, main, run, score

import downlook
from downlook.media.inputs import open_source
from downlook.media.writing import write_video
from downlook.synthetic.render import film
from downlook.synthetic.scenes import random_flight

RUNS = ["pets-fixed", "pets-moving", "flights", "drone-people", "thermal-drone"]
CROP_PX, FRAMES = (560, 400), 400
GAITS = ["standing still", "walking", "running"]


def crop_at(frame: int, is_moving: bool) -> np.ndarray:
    """From the source to the crop: it sways by 70 pixels, turns by 12° and zooms by a fifth."""
    x, y, turn, zoom = (is_moving * math.sin(2 * math.pi * frame / period) for period in (60, 85, 110, 140))
    center = 420 + 70 * x, 270 + 40 * y
    matrix = cv2.getRotationMatrix2D(center, 12 * turn, 1.15 * 1.2**zoom)
    matrix[:, 2] += np.divide(CROP_PX, 2) - center
    return matrix


def pets(data: Path, work: Path, is_moving: bool) -> tuple[Path, Path]:
    """The video, and the labels of everyone whose middle is in it. After 2 s outside it, a new visit starts."""
    work.mkdir(parents=True, exist_ok=True)
    frames = itertools.islice(open_source(data / "vtest.avi").frames(print), FRAMES)
    crops = ((f.time_s, cv2.warpAffine(f.rgb(), crop_at(f.index, is_moving), CROP_PX)) for f in frames)
    write_video(work / "crop.mp4", crops, CROP_PX, 10)
    labels, last_seen, visits = ElementTree.Element("dataset"), dict[str, int](), Counter[str]()
    for frame in itertools.islice(ElementTree.parse(data / "PETS2009-S2L1.xml").iter("frame"), FRAMES):
        matrix, kept = (
            crop_at(int(frame.attrib["number"]), is_moving),
            ElementTree.SubElement(labels, "frame", frame.attrib),
        )
        for person in frame.iter("object"):
            box = {key: float(value) for key, value in person[0].attrib.items()}
            center = matrix @ [box["xc"], box["yc"], 1]
            size = np.hypot(matrix[:, 0] * box["w"], matrix[:, 1] * box["h"])  # of the ellipse in the box
            if (center > 0).all() and (center < CROP_PX).all():
                person[0].attrib = dict(zip(("xc", "yc", "w", "h"), map(str, [*center, *size]), strict=True))
                name, number = person.attrib["id"], int(frame.attrib["number"])
                visits[name] += number - last_seen.get(name, number) > 20
                last_seen[name], person.attrib["id"] = number, f"{name}.{visits[name]}"
                kept.append(person)
    ElementTree.ElementTree(labels).write(work / "labels.xml")
    return work / "crop.mp4", work / "labels.xml"


def flights(work: Path, seeds: range) -> dict[str, float]:
    """Each actor's gait by their mean scores. An actor who is not found counts as wrong."""
    work.mkdir(parents=True, exist_ok=True)
    analyzer, outcomes = downlook.Analyzer(downlook.Settings(actions=GAITS)), Counter[str]()
    for seed, manoeuvre in zip(seeds, itertools.cycle(("cruising", "turning", "climbing"))):
        truths = film(random_flight(seed, manoeuvre), work / f"{seed}.mp4")
        result = analyzer.analyze(work / f"{seed}.mp4", work)
        votes = {gait: Counter[int]() for gait in GAITS}
        for row in result.tracks():
            for truth in truths[row.frame]:
                votes[truth.action][row.person] += math.dist((row.cx, row.cy), truth.box_px[:2]) < truth.box_px[3] / 2
        for gait, counts in votes.items():
            totals = Counter[str]()
            for window in result.scores():
                if counts.total() and window.person == counts.most_common(1)[0][0]:
                    totals[window.action] += window.score * (window.end_s - window.start_s)
            told = totals.most_common(1)[0][0] if totals else "missed"
            outcomes["right" if told == gait else f"{gait} as {told}"] += 1
    return {"accuracy": round(outcomes["right"] / outcomes.total(), 3), **outcomes}


def measure(name: str, shared: Path, work: Path) -> dict[str, float]:
    if name == "flights":
        return flights(work / name, range(6))
    if name.startswith("pets"):
        video, labels = pets(shared / "data/pets09-s2l1", work / name, name == "pets-moving")
        seconds = run(*DOWNLOOK, "analyze", video, "-o", work / name).seconds
        return score(shared, "pets", labels, work / name / "crop") | {"s": round(seconds)}
    run(*DOWNLOOK, "analyze", shared / "data" / name / "images", "-o", work / name)
    return score(shared, "stills", shared / "data" / name / "labels.json", work / name)


if __name__ == "__main__":
    main(__doc__, RUNS, measure)
