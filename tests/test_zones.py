"""Counting and rules, on tracks whose right answer follows from their script."""

import json
import pickle

import numpy as np
import pytest
from scenes import EQUIRECT, RAISED_FLAT, walker
from sites import judged, pixels_of, scripted, write_site

import downlook
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FlatLens
from downlook.media.pictures import PictureFrame
from downlook.media.writing import write_video
from downlook.records import Findings, Occupancy, Stretch, Trail, ZoneVisit
from downlook.results.camera_file import camera_json
from downlook.results.recorder import Recorder
from downlook.results.tables import read_table
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye
from downlook.zones.fitting import check_metres, fitted
from downlook.zones.judge import SiteJudge
from downlook.zones.site_file import read_site

FISHEYE = ceiling_fisheye(480, tilt_deg=20)
GATE = "[zones.gate]\nmetres = [[-1, 1], [1, 4]]\n"
DOOR = "[lines.door]\nmetres = [[0, 4], [0, 1]]\n"  # "in" is towards +x


def rows(findings, name):
    return [row for found in findings for row in getattr(found, name)]


def spans_s(findings):
    return np.array([(visit.start_s, visit.end_s) for visit in rows(findings, "zone_visits")])


def directions(findings):
    return [crossing.direction for crossing in rows(findings, "crossings")]


@pytest.mark.parametrize(("camera", "y"), [(FISHEYE, 2.5), (EQUIRECT, 2.5), (EQUIRECT, -2.5), (RAISED_FLAT, -3.5)])
def test_places_in_pixels_count_under_every_lens_and_across_the_seam(tmp_path, camera, y):
    corners = np.array(pixels_of([(-1, y - 1), (1, y - 1), (1, y + 1), (-1, y + 1)], camera))
    line = np.array(pixels_of([(0.3, y + 1), (0.3, y - 1)], camera))
    if camera is EQUIRECT:
        corners[:, 0] = np.unwrap(corners[:, 0], period=1280)
    text = f"[zones.a]\npixels = {corners.tolist()}\n[lines.b]\npixels = {line.tolist()}"
    found = judged(tmp_path, text, camera, [[(0, -2, y), (4, 2, y), (8, -2, y)]])
    assert spans_s(found) == pytest.approx(np.array([(1, 3), (5, 7)]), abs=0.25)
    assert directions(found) == ["in", "out"]
    assert [crossing.time_s for crossing in rows(found, "crossings")] == pytest.approx([2.3, 5.7], abs=0.2)


@pytest.mark.parametrize(
    ("camera", "pixels"),
    [
        (EQUIRECT, [[0, 400], [1280, 640]]),
        (EQUIRECT, [[0, 0], [1279, 639]]),
        (FISHEYE, [[0, 0], [480, 480]]),
        (ceiling_fisheye(480, tilt_deg=88, towards_deg=90), [[0, 0], [480, 480]]),  # on a wall
    ],
)
def test_a_zone_may_go_all_round_the_camera(tmp_path, camera, pixels):
    found = judged(tmp_path, f"[zones.all]\npixels = {pixels}", camera, [[(0, -2, 0.01), (2, 0, 0.01), (4, 0, -2)]])
    assert spans_s(found).tolist() == [[0, 4]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("leaves_to", "expected"), [(2, ["in"]), (-2, [])])
def test_someone_who_lingers_on_a_line_is_counted_once(tmp_path, seed, leaves_to, expected):
    sways = [(2 + n, 0.2 * (-1) ** n, 2.5) for n in range(8)]
    found = judged(tmp_path, DOOR, FISHEYE, [[(0, -2, 2.5), *sways, (11, leaves_to, 2.5)]], jitter_m=0.12, seed=seed)
    assert directions(found) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ([(0, -2, 5), (4, 2, 5)], []),  # round its end
        ([(0, -2, 2), (2.25, 0.3, 2)], ["in"]),  # and at once out of sight
        ([(0, -2, 2), (2, 0.5, 2), (3, -0.5, 2), (4, 0.5, 2), (5, 2, 2)], ["in"]),  # in wide strides
        ([(0, -2, 2), (2, 0.45, 2), (6, 0.45, 2), (8, -2, 2)], ["in", "out"]),  # waits just past it
        ([(0, -0.3, 2), (2, 2, 2)], ["in"]),  # first seen just before it
        ([(0, -0.05, 2), (2, 0.05, 2), (4, -0.05, 2), (6, 0.05, 2)], []),  # never off it
    ],
)
def test_what_is_a_crossing(tmp_path, path, expected):
    assert directions(judged(tmp_path, DOOR, FISHEYE, [path])) == expected


def test_someone_who_hovers_on_a_zones_edge_makes_one_visit(tmp_path):
    sways = [(2 + n, -1 + 0.2 * (-1) ** n, 2.5) for n in range(10)]
    found = judged(tmp_path, GATE, FISHEYE, [[(0, -3, 2.5), *sways, (13, -3, 2.5)]], jitter_m=0.12)
    assert len(spans_s(found)) == 1
    assert [change.people for change in rows(found, "occupancy")] == [1, 0]


def test_someone_who_waits_just_outside_has_left(tmp_path):
    found = judged(tmp_path, GATE, FISHEYE, [[(0, 0, 2.5), (1.35, 1.35, 2.5), (10, 1.35, 2.5)]])
    assert spans_s(found) == pytest.approx(np.array([(0, 1)]), abs=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_occupancy_is_the_number_of_visits_under_way(tmp_path, seed):
    rng = np.random.default_rng(seed)
    paths = [[(start + 2 * n, *rng.uniform((-2, 0.5), (2, 4))) for n in range(4)] for start in rng.integers(0, 4, 4)]
    found = judged(tmp_path, GATE, FISHEYE, paths, jitter_m=0.05)
    changes, visits = rows(found, "occupancy"), spans_s(found)
    assert len(visits) > 1
    assert [change.time_s for change in changes] == sorted(change.time_s for change in changes)
    for time_s in np.arange(0.0005, 10, 0.05):
        counted = [0, *(change.people for change in changes if change.time_s <= time_s)][-1]
        assert counted == ((visits[:, 0] <= time_s) & (time_s < visits[:, 1])).sum()


def alerts(findings):
    """Each alert's rule, time and person, and when it left the stream."""
    return [(a.rule, a.time_s, a.person, found.stretch.key_frame.time_s) for found in findings for a in found.alerts]


def test_an_action_alerts_once_as_soon_as_it_has_lasted_in_the_zone(tmp_path):
    rule = '[rules.down]\nzone = "gate"\naction = "lying"\nfor_s = 6'
    paths = [[(0, 0, 2), (16, 0, 2)], [(0, 3, 2), (16, 3, 2)], [(0, 0.5, 3), (16, 0.5, 3)]]
    events = [(1, "lying", 2, 16), (2, "lying", 2, 16), (3, "lying", 2, 6), (3, "sitting", 6, 16)]
    assert alerts(judged(tmp_path, GATE + rule, FISHEYE, paths, events=events)) == [("down", 8, 1, 7.75)]


def test_only_the_time_in_the_zone_counts_for_an_action(tmp_path):
    rules = (
        '[rules.here]\nzone = "gate"\naction = "running"\nfor_s = 3\n[rules.anywhere]\naction = "running"\nfor_s = 3'
    )
    found = judged(tmp_path, GATE + rules, FISHEYE, [[(0, -3, 2), (6, 3, 2)]], events=[(1, "running", 0, 6)])
    assert [alert[:3] for alert in alerts(found)] == [("anywhere", 3, 1)]


def test_a_crowd_alerts_once_however_it_flickers_and_again_when_it_returns(tmp_path):
    rule = '[rules.crowd]\nzone = "gate"\nmore_than = 1\nfor_s = 1'
    comers = [[(start_s, 0.5, 3), (end_s, 0.5, 3)] for start_s, end_s in [(1, 1.5), (2, 4), (5, 7), (13, 15)]]
    found = judged(tmp_path, GATE + rule, FISHEYE, [[(0, 0, 2), (16, 0, 2)], *comers])
    assert [alert[:3] for alert in alerts(found)] == [("crowd", 3, None), ("crowd", 14, None)]
    assert all(left_s - time_s < 0.3 for _, time_s, _, left_s in alerts(found))


def test_dwell_and_crossings_alert(tmp_path):
    rules = '[rules.loiter]\nzone = "gate"\nfor_s = 4\n[rules."wrong way"]\nline = "door"\ndirection = "out"'
    paths = [[(0, -0.6, 2), (8, -0.6, 2)], [(0, -2, 3), (4, 2, 3), (8, -2, 3)]]
    found = [
        (rule, round(time_s), person)
        for rule, time_s, person, _ in alerts(judged(tmp_path, GATE + DOOR + rules, FISHEYE, paths))
    ]
    assert found == [("loiter", 4, 1), ("wrong way", 6, 2)]


def test_the_people_of_a_still_are_counted(tmp_path):
    judge = SiteJudge(read_site(write_site(tmp_path, GATE + "[rules.any]\nmore_than = 0")), FISHEYE)
    box = next(scripted(FISHEYE, [[(0, 0, 2), (1, 0, 2)]])).stretch.trails[0].boxes[:1]
    trail = Trail(1, np.zeros(1, int), np.zeros(1), box, np.ones(1), 0.0)
    found = judge.add(Findings(Stretch(PictureFrame(0, 0, np.empty(0)), [trail], [1], 0)))
    assert ([change.people for change in found.occupancy], len(found.alerts)) == ([1], 1)


def test_nothing_is_kept_of_those_who_left(tmp_path):
    rules = '[rules.a]\nzone = "gate"\n[rules.b]\nmore_than = 0\n'
    judge, sizes = SiteJudge(read_site(write_site(tmp_path, GATE + DOOR + rules)), FISHEYE), []
    trails = [found.stretch.trails[0] for found in scripted(FISHEYE, [[(0, -2, 2), (1, 2, 2)]])]
    for person in range(300, 500):
        for number, trail in enumerate(trails):
            later = Trail(person, trail.frames, trail.times_s + person, trail.boxes, trail.scores, trail.end_s + person)
            judge.add(Findings(Stretch(PictureFrame(0, later.times_s[0], None), [later], [person] * (number == 3), 0)))
        sizes += [len(pickle.dumps(judge))] if person % 100 == 99 else []
    assert sizes[1] < sizes[0] + 100


def test_a_segment_that_begins_in_the_middle_of_a_visit_knows_who_is_there(tmp_path):
    found = judged(tmp_path, GATE, FISHEYE, [[(0, -2, 2), (6, 2, 2)]])
    with Recorder(tmp_path, FISHEYE, ["walking"], site=read_site(tmp_path / "site.toml"), is_segment=True) as recorder:
        for each in found[12:]:
            recorder.add(each)
        recorder.flush()
        first = next(read_table(tmp_path, downlook.Position))
        recorder.finish("rtsp://camera/hall", 3, [])
    assert (first.frame, first.time_s) == (0, 0)
    changes = [(row.time_s, row.people) for row in read_table(tmp_path, Occupancy)]
    assert np.array(changes) == pytest.approx(np.array([(0, 1), (1.5, 0)]), abs=0.1)
    (visit,) = read_table(tmp_path, ZoneVisit)
    assert (visit.start_s, visit.dwell_s) == pytest.approx((-1.5, 3), abs=0.15)


def test_a_site_serves_other_sizes_of_its_picture(tmp_path):
    site = read_site(write_site(tmp_path, "picture_size = [100, 50]\n[lines.a]\npixels = [[9.5, 9.5], [49.5, 49.5]]"))
    assert fitted(site, (400, 200)).places[0].points == ((39.5, 39.5), (199.5, 199.5))
    with pytest.raises(downlook.DownlookError, match=r"picture_size: .* not the shape of these 400x300"):
        fitted(site, (400, 300))
    with pytest.raises(downlook.DownlookError, match=r"zones\.a\.pixels: lies outside the 400x300 picture"):
        fitted(read_site(write_site(tmp_path, "[zones.a]\npixels = [[500, 0], [600, 90]]")), (400, 300))


@pytest.mark.parametrize(
    ("camera", "advice"),
    [
        (Camera(FlatLens((80, 60), 60), (0, 1, 0)), "flat camera"),
        (Camera(FISHEYE.lens, (0, 0, 1), 3, {"height": "assumed"}), "give --height"),
    ],
)
def test_metres_are_refused_where_they_cannot_be_known(tmp_path, camera, advice):
    with pytest.raises(downlook.DownlookError, match=rf"zones\.gate\.metres: floor metres cannot be known.*{advice}"):
        check_metres(read_site(write_site(tmp_path, GATE)), camera, print)


def test_from_a_video_to_the_tables(models, tmp_path):
    """Someone walks through the gate, past a screen on which a figure waves."""
    scene = Scene(FISHEYE, [walker((-2, 2), (2, 2), 4), Actor((0, -2.5), [Step("waving hand", 4)])], 4, fps=8)
    frames = list(Renderer(scene))
    write_video(tmp_path / "hall.mp4", (frame[:2] for frame in frames), (480, 480), 8)
    x, y, _, height, _ = frames[0][2][1].box_px.tolist()
    screen = f"[ignore.screen]\npixels = {[[x - height / 2, y - height * 0.6], [x + height / 2, y + height * 0.6]]}\n"
    rule = '[rules.walker]\nzone = "gate"\naction = "walking"\nfor_s = 1\n'
    site = write_site(tmp_path, 'timezone = "Europe/Berlin"\n' + GATE + DOOR + screen + rule)
    (tmp_path / "camera.json").write_text(camera_json(FISHEYE))
    settings = {"camera": tmp_path / "camera.json", "site": site, "start": "2026-07-01 23:59:59", "device": "cpu"}
    result = downlook.analyze(tmp_path / "hall.mp4", tmp_path, **settings)

    (visit,), (crossing,), (alert,) = result.zone_visits(), result.crossings(), result.alerts()
    assert result.people == 1
    assert (visit.start_s, visit.dwell_s, crossing.time_s, alert.time_s) == pytest.approx((1, 2, 2, 2), abs=0.3)
    assert (crossing.direction, [change.people for change in result.occupancy()]) == ("in", [0, 1, 0])
    assert (
        (result.folder / "alerts.csv")
        .read_text()
        .endswith(f",{result.clock(alert.time_s).isoformat(timespec='milliseconds')}\n")
    )
    assert result.clock(2).isoformat() == "2026-07-02T00:00:01+02:00"
    assert json.loads((result.folder / "run.json").read_text())["start_origin"] == "given"
