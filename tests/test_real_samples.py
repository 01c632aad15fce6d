"""A quick check on real footage. `benchmarks/accuracy.py` measures all of it."""

import csv
import json

import numpy as np
from scenes import box_of, rotated_iou


def test_people_and_actions_under_a_steeply_tilted_real_fisheye(analyzer, shared):
    result = analyzer.analyze(shared / "data/360action/Scene2_22.mp4")
    with (shared / "data/360action/people.csv").open() as file:
        labels = [row for row in csv.DictReader(file) if row["video"] == "Scene2_22.mp4" and row["clear"] == "1"]
    rows = [row for row in result.tracks() if row.frame == 60]
    assert result.people == len(rows) == len(labels)
    for label in labels:
        distances = [np.hypot(row.cx - float(label["x"]), row.cy - float(label["y"])) for row in rows]
        assert min(distances) < 0.3 * float(label["length_px"])
        if label["action"] == "shaking hands":
            person = rows[np.argmin(distances)].person
            assert (person, "shaking hands") in {(event.person, event.action) for event in result.events}


def test_seated_people_in_a_real_still(analyzer, shared):
    labels = json.loads((shared / "data/cepdof-sample/annotations/video_0.json").read_text())["annotations"]
    truth = [label["bbox"] for label in labels if label["image_id"] == "Lunch3_000001"]
    rows = list(analyzer.analyze(shared / "data/cepdof-sample/video_0/Lunch3_000001.jpg").tracks())
    assert sum(max(rotated_iou(box, box_of(row)) for row in rows) > 0.5 for box in truth) >= len(truth) - 1
    assert len(rows) <= len(truth) + 1
