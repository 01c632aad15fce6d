"""How many labelled people `--blur` hides, in real footage. Someone counts as hidden if 95% of their figure is."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from common import main

import downlook
from downlook.media.inputs import open_source
from downlook.people.hiding import CoverKeeper, Hider
from downlook.people.tracker import Tracker

RUNS = ["pets", "cepdof", "fisheye-stills"]
PETS_FRAMES, STILLS = 300, 12
Box = tuple[float, float, float, float, float]


@cache
def analyzer() -> downlook.Analyzer:
    return downlook.Analyzer()


def hidden_parts(path: Path, fps: float | None, count: int) -> Iterator[np.ndarray]:
    """For each frame, the pixels that `annotated.mp4` replaces."""
    source = open_source(path, fps)
    calibration = analyzer().calibrate(source, print)
    camera = calibration.camera
    tracker = Tracker(camera, analyzer().networks.detector, calibration.first_people)
    stretches = tracker.run(itertools.islice(source.frames(print), count), 1 / source.fps if source.fps else 0)
    # Without the softening of all the rest of a still, which would make everyone count as hidden.
    covers = [replace(cover, has_background=True) for cover in map(CoverKeeper(camera).add, stretches)]
    hidden = Hider(camera, None).hide_all(itertools.islice(source.frames(print), count), covers)
    for frame, plain in zip(hidden, source.frames(print), strict=False):
        # A pixel here and there equals its patch's mean by chance.
        differs = (frame.rgb() != plain.rgb()).any(-1).view(np.uint8)
        yield cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))


def labelled(run: str, data: Path) -> Iterator[tuple[np.ndarray, list[Box]]]:
    if run == "pets":
        frames = ElementTree.parse(data / "pets09-s2l1/PETS2009-S2L1.xml").iter("frame")
        boxes = (
            [(*(float(box.attrib[key]) for key in ("xc", "yc", "w", "h")), 0) for box in f.iter("box")] for f in frames
        )
        yield from zip(hidden_parts(data / "pets09-s2l1/vtest.avi", None, PETS_FRAMES), boxes, strict=False)
        return
    labels = data / ("cepdof-sample/annotations/video_0.json" if run == "cepdof" else f"{run}/labels.json")
    by_picture = defaultdict(list)
    for label in json.loads(labels.read_text())["annotations"]:
        by_picture[label["image_id"]].append(label["bbox"])
    names = sorted(by_picture)
    if run == "cepdof":
        yield from zip(hidden_parts(data / "cepdof-sample/video_0", 10, 10), map(by_picture.get, names), strict=True)
        return
    for name in names[:: max(len(names) // STILLS, 1)][:STILLS]:
        yield next(hidden_parts(next((data / run / "images").glob(f"{name}.*")), None, 1)), by_picture[name]


def measure(run: str, shared: Path, work: Path) -> dict[str, float]:
    shares, areas = [], []
    for hidden, boxes in labelled(run, shared / "data"):
        areas.append(hidden.mean())
        for x, y, width, height, angle_deg in boxes:
            figure = cv2.ellipse(np.zeros_like(hidden), ((x, y), (width, height), angle_deg), 1, cv2.FILLED)
            shares += [hidden[figure > 0].mean()] if figure.any() else []
    figures = {"hidden": np.mean(np.array(shares) >= 0.95), "half hidden": np.mean(np.array(shares) >= 0.5)}
    return {"boxes": len(shares)} | {k: round(v, 3) for k, v in (figures | {"of the picture": np.mean(areas)}).items()}


if __name__ == "__main__":
    main(__doc__, RUNS, measure)
