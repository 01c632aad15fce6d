"""Each format is read back as its own tools read it, and set against geometry from Shapely."""

import csv
import json
import shutil
import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster
from shapely import affinity, box

import downlook
from downlook import DownlookError, Event, Pose, Position, Score
from downlook.results.camera_file import camera_json
from downlook.results.poses import open_poses
from downlook.results.result import write_run
from downlook.results.tables import open_table
from downlook.synthetic.scenes import ceiling_fisheye

ODD = '=<"fall" & \x07rise>'
FORMATS = ["mot", "cvat", "ava", "coco"]
# At 4 frames a second. Person 1 turns as they go and stays to the end; person 2 overhangs the edge and misses a frame.
ROWS = sorted(
    [Position(n, n / 4, 1, 100 + 10 * n, 200, 20, 60, 30 * n - 150, 0.9, None, None, 1) for n in range(12)]
    + [Position(n, n / 4, 2, 395, 50 + n, 30, 40, 0, 0.6, None, None, 1) for n in (3, 4, 5, 7, 8, 9)],
    key=lambda row: row.frame,
)


def write_result(folder, rows, frames):
    folder.mkdir()
    (folder / "camera.json").write_text(camera_json(ceiling_fisheye(400)))
    events = [Event(1, "walking", 0, 3, 0.8), Event(2, "walking", 0.75, 2.5, 0.7), Event(1, ODD, 2, 3, 0.6)]
    windows = [(1, 0, 2, 0.9, 0.1), (2, 0.75, 2.5, 0.7, 0.2), (1, 2, 3, 0.7, 0.6)]
    scores = [Score(*window[:3], *own) for window in windows for own in zip(["walking", ODD], window[3:], strict=True)]
    for kind, table in (Position, rows), (Event, events), (Score, scores):
        with open_table(folder, kind) as writer:
            writer.write(table)
    facts = {"path": "/footage/a&b, c.mp4", "fps": 4, "frames": frames, "duration_s": frames / 4}
    write_run(folder, {"input": facts, "settings": {"actions": ["walking", ODD]}, "people": 2, "warnings": []})
    return folder


@pytest.fixture
def result(tmp_path, monkeypatch):
    monkeypatch.setenv("DOWNLOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return write_result(tmp_path / "hall", ROWS, 12)


def outline(row):
    """With y down, Shapely's counter-clockwise is clockwise on screen."""
    upright = box(row.cx - row.width / 2, row.cy - row.height / 2, row.cx + row.width / 2, row.cy + row.height / 2)
    return affinity.rotate(upright, row.angle_deg)


def cut_bounds(row):
    return np.clip(outline(row).bounds, 0, 400)


@pytest.mark.parametrize("ground_truth", [False, True])
def test_mot_counts_from_one(result, ground_truth):
    downlook.export(result, "hall.txt", format="MOT", ground_truth=ground_truth)
    for line, row in zip(np.loadtxt("hall.txt", delimiter=","), ROWS, strict=True):
        left, top, right, bottom = outline(row).bounds
        ending = [1, 1, 1] if ground_truth else [row.score, -1, -1, -1]
        wanted = [row.frame + 1, row.person, left + 1, top + 1, right - left, bottom - top, *ending]
        assert line == pytest.approx(wanted, abs=0.01)


def test_cvat_keeps_the_rotation_and_says_when_people_leave(result):
    downlook.export(result, "hall.xml", format="cvat")
    root = ElementTree.parse("hall.xml").getroot()
    facts = [root.findtext(f"meta/task/{key}") for key in ("name", "size", "original_size/width")]
    assert facts == ["a&b, c.mp4", "12", "400"]
    boxes = {(int(track.get("id")), int(own.get("frame"))): own for track in root.iter("track") for own in track}
    assert list(boxes) == sorted(boxes)
    assert [key for key, own in boxes.items() if own.get("outside") == "1"] == [(2, 6), (2, 10)]
    assert len(boxes) == len(ROWS) + 2
    for row in ROWS:
        own = boxes[row.person, row.frame]
        corners, rotation = (float(own.get(key)) for key in ("xtl", "ytl", "xbr", "ybr")), float(own.get("rotation", 0))
        assert 0 <= rotation < 360
        assert affinity.rotate(box(*corners), rotation).hausdorff_distance(outline(row)) < 0.01
    actions = [boxes[1, frame].findtext("attribute[@name='action']") for frame in (7, 8)]
    assert actions == ["walking", '=<"fall" & \ufffdrise>; walking']


@pytest.mark.parametrize(
    ("ground_truth", "wanted"),  # second, person, action, last column
    [
        (True, "0 1 1 1, 1 1 1 1, 1 2 1 2, 2 1 1 1, 2 1 2 1, 2 2 1 2"),
        (False, "0 1 1 .9, 0 1 2 .1, 1 1 1 .9, 1 1 2 .1, 1 2 1 .7, 1 2 2 .2, 2 1 1 .7, 2 1 2 .6, 2 2 1 .7, 2 2 2 .2"),
    ],
)
def test_ava_has_a_row_for_each_action_at_whole_seconds(result, ground_truth, wanted):
    table, labels = downlook.export(result, "hall.csv", format="ava", ground_truth=ground_truth)
    for line, own in zip(csv.reader(table.read_text().splitlines()), wanted.split(", "), strict=True):
        second, person, action, last = map(float, own.split())
        row = next(row for row in ROWS if (row.time_s, row.person) == (second, person))
        assert line[:2] == ["a&b, c", f"000{second:.0f}"]
        assert list(map(float, line[2:])) == pytest.approx([*cut_bounds(row) / 400, action, last], abs=1e-4)
    assert labels.read_text().startswith(
        'label {\n  name: "walking"\n  label_id: 1\n}\nlabel {\n  name: "=<\\"fall\\" &'
    )


def test_coco_opens_as_a_data_set_and_scores_as_results(result):
    joints = np.column_stack([np.arange(17) + 130, np.arange(17) + 190, [0.9] * 16 + [0.1]])
    with open_poses(result) as write:
        write([Pose(2, 0.5, 1, joints), Pose(4, 1, 1, joints + np.array([20, 0, 0]))])
    downlook.export(result, "hall.json", format="coco")
    exported = COCO("hall.json")
    assert [image["file_name"] for image in exported.imgs.values()] == [f"frame_{n:06}.jpg" for n in range(12)]
    posed = [own for own in exported.anns.values() if own["num_keypoints"]]
    assert [(own["image_id"], own["track_id"], own["keypoints"][:3], own["keypoints"][-3:]) for own in posed] == [
        (3, 1, [130, 190, 2], [0, 0, 0]),
        (5, 1, [150, 190, 2], [0, 0, 0]),
    ]

    truth = json.loads(Path("hall.json").read_text())
    for own, row in zip(truth["annotations"], ROWS, strict=True):
        left, top, right, bottom = cut_bounds(row).tolist()
        own |= {"image_id": row.frame + 1, "bbox": [left, top, right - left, bottom - top]}
    truth = COCO(truth)
    scorer = COCOeval_faster(truth, truth.loadRes(exported.dataset["annotations"]), "bbox")
    scorer.run()
    assert scorer.stats[0] == pytest.approx(1)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_released_result_and_an_empty_room_export(result, kind):
    assert downlook.export(Path(__file__).parent / "stored/format-1", "old", format=kind)[0].stat().st_size > 100
    downlook.export(write_result(Path("empty"), [], 3), "new", format=kind)
    text = Path("new").read_text()
    read = {"cvat": lambda: ElementTree.XML(text).findall("track"), "coco": lambda: json.loads(text)["annotations"]}
    assert not read.get(kind, lambda: text)()


def test_only_an_untouched_export_is_replaced(result):
    for kind in ("mot", "ava", "ava", "mot"):
        downlook.export(downlook.load_result(result), "hall.txt", format=kind)
    Path("hall.txt").write_text(corrected := Path("hall.txt").read_text().replace("1,1,", "1,7,"))
    with pytest.raises(DownlookError, match="not made by downlook"):
        downlook.export(result, "hall.txt", format="mot")
    assert Path("hall.txt").read_text() == corrected


@pytest.mark.parametrize("kind", FORMATS)
def test_a_damaged_result_is_named_and_leaves_no_file(result, kind):
    with (result / "tracks.csv").open("a") as file:
        file.write("12,3.0,1,2")
    with pytest.raises(DownlookError, match="hall: not a whole result folder"):
        downlook.export(result, "out/file", format=kind)
    assert not list(Path("out").iterdir())


@pytest.mark.parametrize("kind", FORMATS)
def test_memory_does_not_follow_the_length(result, kind):
    shutil.rmtree(result)
    rows = (Position(n // 4, n / 16, n % 4, 100, 200, 20, 60, 30, 0.9, None, None, 1) for n in range(3000))
    write_result(result, rows, 750)
    downlook.export(Path(__file__).parent / "stored/format-1", "imported", format=kind)
    tracemalloc.start()
    try:
        downlook.export(result, "file", format=kind)
        assert tracemalloc.get_traced_memory()[1] < 500_000  # the rows alone would take 900 kB
    finally:
        tracemalloc.stop()


def test_the_command_says_what_it_wrote(result, cli):
    assert cli("export", "hall", "--format", "ava", "-o", "a.csv").stdout == "Saved a.csv and a.pbtxt\n"
