import csv
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import EQUIRECT

from downlook import DownlookError, Event, load_result
from downlook.results.camera_file import camera_json, read_camera
from downlook.results.folders import draft_file, draft_result
from downlook.results.result import write_run
from downlook.results.tables import open_table, read_table
from downlook.synthetic.scenes import ceiling_fisheye
from downlook.zones.site_file import read_site

STORED = Path(__file__).parent / "stored"


def publish(out, source, text="new", files=("events.csv",)):
    source.parent.mkdir(exist_ok=True)
    source.touch()
    with draft_result(out, source) as draft:
        for name in files:
            (draft.folder / name).write_text(text)
        write_run(draft.folder, {"input": {"path": source.resolve()}})
    return draft.published


def tree(folder):
    return {
        str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file() and p.name != "run.json"
    }


def test_a_folder_belongs_to_its_source(tmp_path):
    out, sources = tmp_path / "out", [tmp_path / "a/hall.mp4", tmp_path / "b/hall.mp4", tmp_path / "a/hall.avi"]
    assert [publish(out, source).name for source in sources] == ["hall", "hall-2", "hall-3"]
    assert [publish(out, source).name for source in reversed(sources)] == ["hall-3", "hall-2", "hall"]
    shutil.rmtree(out / "hall")
    assert publish(out, sources[1]).name == "hall-2"
    assert sorted(os.listdir(out)) == ["hall-2", "hall-3"]


@pytest.mark.parametrize("name", ["...mp4", "..mp4", " .mp4", "x" * 250 + ".mp4"])
def test_odd_names_stay_inside_the_output_folder(tmp_path, name):
    folders = [publish(tmp_path / "out", tmp_path / part / name).resolve() for part in "ab"]
    assert {folder.parent for folder in folders} == {tmp_path / "out"}
    assert folders[0] != folders[1]


def test_the_users_files_survive(tmp_path):
    out, source = tmp_path / "out", tmp_path / "hall.mp4"
    (out / "hall").mkdir(parents=True)
    (out / "hall/events.csv").write_text("theirs")
    folder = publish(out, source, "old", ["events.csv", "stale.csv"])
    (folder / "notes").mkdir()
    (folder / "notes/todo.txt").write_text("theirs")
    (folder / "annotated.mp4").write_text("theirs")
    publish(out, source, "new", ["events.csv", "annotated.mp4"])
    assert tree(out) == {
        "hall/events.csv": "theirs",
        "hall-2/events.csv": "new",
        "hall-2/annotated.mp4": "new",
        "hall-2/annotated-2.mp4": "theirs",
        "hall-2/notes/todo.txt": "theirs",
    }


def test_a_failed_run_leaves_the_earlier_result(tmp_path):
    out, source = tmp_path / "out", tmp_path / "hall.mp4"
    publish(out, source, "old")
    with pytest.raises(KeyboardInterrupt), draft_result(out, source) as draft:
        (draft.folder / "events.csv").write_text("half")
        raise KeyboardInterrupt
    assert tree(out) == {"hall/events.csv": "old"}
    assert os.listdir(out) == ["hall"]


KILLED = """
import os, pathlib, sys
from test_results import publish
rename, left = pathlib.Path.rename, [int(sys.argv[3])]
def dying(*arguments):
    left[0] -= 1
    return rename(*arguments) if left[0] >= 0 else os._exit(9)
pathlib.Path.rename = dying
publish(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]))
"""


@pytest.mark.parametrize(("renames", "survivor"), [(0, "old"), (1, "old"), (2, "new")])
def test_a_kill_at_any_step_loses_nothing(tmp_path, renames, survivor):
    out, source = tmp_path / "out", tmp_path / "hall.mp4"
    (publish(out, source, "old") / "notes.txt").write_text("theirs")
    killed = subprocess.run([sys.executable, "-c", KILLED, out, source, str(renames)], cwd=Path(__file__).parent)
    assert killed.returncode == 9
    publish(out, tmp_path / "other.mp4")
    assert tree(out) == {"hall/events.csv": survivor, "hall/notes.txt": "theirs", "other/events.csv": "new"}


def test_runs_side_by_side_keep_apart(tmp_path):
    sources = [tmp_path / str(number % 6) / "hall.mp4" for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        folders = list(pool.map(lambda source: publish(tmp_path / "out", source, source.parent.name), sources))
    assert [(folder / "events.csv").read_text() for folder in folders] == list("012345")
    assert len(os.listdir(tmp_path / "out")) == 6


def test_a_single_output_replaces_only_downlooks_own_file(tmp_path):
    (tmp_path / "a.json").write_text("theirs")
    with pytest.raises(DownlookError, match="not made by downlook"), draft_file(tmp_path / "a.json", lambda _: False):
        pass
    with draft_file(tmp_path / "a.json", lambda _: True) as draft:
        draft.write_text("ours")
    assert tree(tmp_path) == {"a.json": "ours"}


@given(
    st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1) | st.sampled_from(["=1+1", "@a", "-b", "'c"])
)
def test_action_names_stay_text_in_a_spreadsheet_and_read_back(tmp_path_factory, action):
    folder, event = tmp_path_factory.getbasetemp(), Event(1, action, 0.0, 2.5, 0.75)
    with open_table(folder, Event) as table:
        table.write([event])
    with (folder / "events.csv").open(newline="", encoding="utf-8") as file:
        assert next(csv.DictReader(file))["action"][0] not in "=+-@"
    assert list(read_table(folder, Event)) == [event]


@pytest.mark.parametrize("camera", [ceiling_fisheye(720, 220, 33, 140, 4.2), EQUIRECT])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_camera_file_reads_back_at_any_scale(tmp_path, camera, encoding):
    (tmp_path / "camera.json").write_text(camera_json(camera), encoding)
    width, height = camera.lens.size_px
    for scale in (1, 4):
        stored = read_camera(tmp_path / "camera.json", (scale * width, scale * height))
        assert stored.down == pytest.approx(camera.down, abs=1e-4)
        assert stored.lens.px_per_rad == pytest.approx(scale * camera.lens.px_per_rad)
        assert stored.height_m == camera.height_m


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "needs a newer downlook"),
        ({"height_m": -3}, "height_m: .*greater than 0"),
        ({"height_m": "3,5"}, "height_m: .*valid number"),
        ({"heigth_m": 3}, "heigth_m: Extra"),
        ({"fov_deg": 900}, "fov_deg: must be from"),
        ({"circle": None}, "circle: a fisheye lens needs one"),
        ({"tilt_deg": 30}, "tilt_deg: .*contradicts nadir_px"),
        ({"size_px": [1280, 720]}, "made for 1280x720"),
    ],
)
def test_a_mistake_in_a_camera_file_is_named(tmp_path, change, cause):
    (tmp_path / "camera.json").write_text(json.dumps(json.loads(camera_json(ceiling_fisheye())) | change))
    with pytest.raises(DownlookError, match=cause):
        read_camera(tmp_path / "camera.json", (720, 720))


def test_format_1_still_opens():
    result = load_result(STORED / "format-1")
    assert (result.people, result.duration_s, result.source.name) == (1, 3.0, "hall.mp4")
    assert (result.camera.lens.kind, round(result.camera.tilt_deg)) == ("fisheye", 15)
    assert [(event.person, event.action, event.start_s, event.end_s) for event in result.events] == [
        (1, "walking", 0, 3)
    ]
    assert (result.start, result.clock(1), list(result.alerts())) == (None, None, [])
    assert [row.frame for row in result.tracks()] == list(range(30))
    assert {score.action for score in result.scores()} == {"walking", "=sitting"}


def test_a_sites_format_1_still_opens():
    result, site = load_result(STORED / "site-format-1"), read_site(STORED / "site-format-1/site.toml")
    assert [alert.rule for alert in result.alerts()] == ["entered", "crowd", "fall"]
    assert [alert.person for alert in result.alerts()] == [1, None, 1]
    assert {rule.name for rule in site.rules} == {alert.rule for alert in result.alerts()}
    assert [len(list(rows)) for rows in (result.crossings(), result.zone_visits(), result.occupancy())] == [3, 4, 10]
    assert result.clock(9).isoformat() == "2026-03-01T14:30:09+01:00"
