"""The real detector on rendered scenes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scenes import HARD_SCENES, pair_up, people_of_actors, walker

from downlook.geometry.lenses import unit
from downlook.geometry.views import CloseUp
from downlook.media.writing import write_video
from downlook.people.finding import find_people
from downlook.people.patrol import LONGEST_ROUND_S, Patrol
from downlook.people.survey import survey_views
from downlook.people.swaps import undo_swaps
from downlook.people.track import Track
from downlook.synthetic.render import Renderer, film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye


@pytest.fixture(scope="module")
def analysed(analyzer, tmp_path_factory):
    done = {}

    def analyse(name):
        if name not in done:
            video = tmp_path_factory.mktemp("scene") / "scene.mp4"
            truths = film(HARD_SCENES[name], video)
            done[name] = analyzer.analyze(video), truths
        return done[name]

    return analyse


@pytest.mark.parametrize("name", HARD_SCENES)
def test_each_actor_is_one_person_throughout(analysed, name):
    result, truths = analysed(name)
    counts = people_of_actors(result, truths)
    assert result.camera.lens.kind == HARD_SCENES[name].camera.lens.kind
    assert result.people == len(HARD_SCENES[name].actors)
    assert len({frames.most_common(1)[0][0] for frames in counts.values()}) == result.people
    for frames in counts.values():
        assert max(count for person, count in frames.items() if person) > 0.8 * frames.total()
    assert {event.action for event in result.events} == {"walking"}


def test_the_pillar_hides_its_person_for_most_of_a_second(analysed):
    _, truths = analysed("behind a pillar")
    assert sum(truth.visible < 0.3 for frame in truths for truth in frame) >= 10


@pytest.mark.parametrize("name", ["full circle", "crossing", "across the seam"])
def test_floor_positions_are_in_metres(analysed, name):
    result, truths = analysed(name)
    errors_m = [np.hypot(*(truth.spot_m - (row.floor_x, row.floor_y))) for truth, row in pair_up(result, truths) if row]
    assert np.median(errors_m) < 0.3


def test_boxes_turn_with_the_person(analysed):
    result, truths = analysed("full circle")
    turns = [(row.angle_deg - truth.box_px[4] + 180) % 360 - 180 for truth, row in pair_up(result, truths) if row]
    assert np.abs(turns).max() < 10
    assert np.ptp([row.angle_deg for row in result.tracks()]) > 340


def test_a_flat_camera_gives_upright_boxes_no_floor_and_ends_tracks_at_its_border(analysed):
    result, truths = analysed("leaving and arriving")
    rows = list(result.tracks())
    assert {(row.angle_deg, row.floor_x, row.floor_y) for row in rows} == {(0, None, None)}
    last_visible = max(frame for frame, present in enumerate(truths) if any(truth.actor == 0 for truth in present))
    assert last_visible - 8 <= max(row.frame for row in rows if row.person == 1) <= last_visible + 2


def test_rows_and_windows_leave_no_gaps(analysed):
    result, _ = analysed("behind a pillar")
    rows, windows = list(result.tracks()), defaultdict(set)
    assert [row.frame for row in rows] == list(range(rows[0].frame, rows[-1].frame + 1))
    for score in result.scores():
        assert 0 <= score.score <= 1
        windows[score.start_s, score.end_s].add(score.action)
    starts, ends = np.array(sorted(windows)).T
    assert starts[0] == rows[0].time_s and ends[-1] >= rows[-1].time_s and list(starts[1:]) == list(ends[:-1])
    assert (ends - starts).max() <= 2.5
    assert {len(actions) for actions in windows.values()} == {24}


def test_a_track_ends_when_its_person_is_gone(analyzer, tmp_path):
    film(Scene(ceiling_fisheye(), [walker((-1, 2.5), (1, 2.5), 2)], 6, fps=8), tmp_path / "gone.mp4")
    result = analyzer.analyze(tmp_path / "gone.mp4")
    assert max(row.time_s for row in result.tracks()) == pytest.approx(2, abs=0.6)


def test_a_recorder_that_pauses_starts_new_visits(analyzer, tmp_path):
    scene = Scene(ceiling_fisheye(), [Actor((2, 1), [Step("standing still", 9)])], 1.5, fps=8)
    pictures = [picture for _, picture, _ in Renderer(scene)]
    frames = [(start_s + index / 8, picture) for start_s in (0, 60) for index, picture in enumerate(pictures)]
    write_video(tmp_path / "paused.mp4", frames, (720, 720), 8)
    events = analyzer.analyze(tmp_path / "paused.mp4").events
    assert [(event.person, event.action, round(event.start_s)) for event in events] == [
        (1, "standing still", 0),
        (2, "standing still", 60),
    ]
    assert max(event.end_s - event.start_s for event in events) < 2.5


def test_an_upper_half_is_not_a_second_person_but_someone_behind_is():
    whole, upper_half, behind = [80, 100, 40, 120, 0.95], [80, 68, 38, 56, 0.99], [92, 50, 36, 60, 0.95]
    view, camera = CloseUp(unit(np.array([1.0, 0, 1])), 300, (160, 192)), ceiling_fisheye()
    found = find_people(
        np.zeros((720, 720, 3), np.uint8), [view], camera, lambda _: [np.array([whole, upper_half, behind])]
    )
    assert sorted(found.boxes[:, 4] * 300) == pytest.approx([60, 120], abs=3)


def test_an_empty_room_is_a_success_with_empty_tables(analyzer, tmp_path):
    film(replace(HARD_SCENES["behind a pillar"], actors=[], duration_s=1), tmp_path / "empty.mp4")
    result = analyzer.analyze(tmp_path / "empty.mp4")
    assert (result.people, result.events, list(result.tracks()), list(result.scores())) == (0, [], [], [])
    assert result.report.is_file()


def test_the_patrol_looks_again_only_where_something_has_changed():
    camera = ceiling_fisheye()
    empty, visited = (
        Renderer(Scene(camera, actors, 1)).render(0)[0][..., 1].copy() for actors in ([], [walker((4, 0), (4, 1), 1)])
    )
    patrol, tiles = Patrol(camera, 0), len(survey_views(camera))

    def looks(grey, from_s):
        return sum(len(patrol.views(grey, from_s + 8 * step)) for step in range(tiles))

    assert [looks(empty, 8), looks(empty, 8 + 8 * tiles)] == [tiles, 0]
    assert 0 < looks(visited, 8 + 16 * tiles) < tiles / 2
    assert looks(visited, 2 * LONGEST_ROUND_S) == tiles


@pytest.mark.parametrize(("apart_rad", "is_undone"), [(0.05, True), (0.6, False)])
def test_tracks_that_changed_over_where_they_met_are_changed_back(apart_rad, is_undone):
    red, blue = np.eye(2)

    def turning_back(person, side, clothing):
        """It comes from one side, gets to the middle after a second, and seems to go back."""
        places = side * np.array([0.7, apart_rad / 2, 0.7])
        boxes = [np.array([np.sin(place), np.cos(place), 0, 0.1, 0.3]) for place in places]
        return Track(
            [0, 1, 2], boxes, [1, 1, 1], clothing, clothing, None, boxes[0], 2, 2, confirmed=True, person=person
        )

    left, right = turning_back(1, -1, red), turning_back(2, 1, blue)
    undo_swaps({left: blue, right: red})
    first = left if left.person == 1 else right
    assert [np.sign(box[0]) for box in first.boxes] == [-1, -1, 1 if is_undone else -1]
