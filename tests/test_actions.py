import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import BLUE, YELLOW, body_box, standing_box, walker

import downlook
from downlook.actions.events import EventBuilder
from downlook.actions.kinds import KINDS
from downlook.actions.movement import measure
from downlook.actions.phrases import DEFAULT_ACTIONS, PAPER_ACTIONS, parse_actions
from downlook.actions.scoring import combine
from downlook.actions.tubes import Tube, TubeCutter
from downlook.actions.vocabulary import build_vocabulary
from downlook.actions.xclip import ACTION_MODEL, encode_phrases, load_tube_scorer
from downlook.geometry.boxes import points_in
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FlatLens
from downlook.geometry.motion import NO_STEP, pitched
from downlook.media.pictures import PictureFrame
from downlook.models.xclip import TubeScorer
from downlook.records import CameraMotion, Stretch, Trail, no_progress
from downlook.runtime.devices import Device
from downlook.synthetic.render import Renderer, film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye, random_scene
from downlook.synthetic.typical import typical_close_ups

CAMERA = ceiling_fisheye(96)


def tube(start_s=0.0, end_s=2.0, times_s=(), boxes=(), is_last=False):
    return Tube(1, start_s, end_s, np.array([start_s]), np.array(times_s), np.array(boxes), 0.1, 0.5, 9.0, is_last)


def movement_of(actor):
    times_s = np.arange(20) / 10
    return measure(tube(times_s=times_s, boxes=[body_box(actor.at(t, 3).body) for t in times_s]), CAMERA)


@pytest.mark.parametrize("middle_m", [(0.2, 0.1), (1.5, 0), (3, 0), (0, -4.5)])
@pytest.mark.parametrize("heading", [(1, 0), (0, 1), (0.7, -0.7)])
def test_speed_is_in_body_heights_wherever_and_whichever_way(middle_m, heading):
    start, end = (tuple(np.add(middle_m, side * 1.2 * np.array(heading))) for side in (-1, 1))
    assert movement_of(walker(start, end, 2)).speed == pytest.approx(1.2 / 1.7, rel=0.4)


@pytest.mark.parametrize("action", ["standing still", "waving hand", "picking up something"])
def test_moving_on_the_spot_is_not_travel(action):
    movement = movement_of(Actor((2.5, 1), [Step(action, 2)]))
    assert movement.speed < 0.12
    assert (movement.stoop > 0.2) == (action == "picking up something")


def test_stepping_behind_a_desk_is_not_a_fall():
    times_s, whole = np.arange(20) / 10, standing_box((3, 0), 3)
    upper_part = np.array([*points_in(whole, np.array([[0, -0.32]]))[0], whole[3], 0.36 * whole[4]])
    hidden = measure(tube(times_s=times_s, boxes=[whole] * 10 + [upper_part] * 10), CAMERA)
    fallen = movement_of(Actor((3, -0.3), [Step("walking", 0.6, (3, 0)), Step("falling", 2)]))
    assert hidden.drop > 0.5
    assert KINDS["fall"].shape(hidden) < 0.1 < 0.9 < KINDS["fall"].shape(fallen)


@given(st.integers(1, 90), st.sampled_from([0.5, 1, 5, 12.5, 29.97]))
def test_windows_tile_a_visit_at_any_frame_rate(frame_count, fps):
    cutter, tubes, box = TubeCutter(CAMERA), [], standing_box((2, 0), 3)
    per_stretch = max(round(fps / 4), 1)
    for first in range(0, frame_count, per_stretch):
        frames = np.arange(first, min(first + per_stretch, frame_count))
        trail = Trail(1, frames, frames / fps, np.tile(box, (len(frames), 1)), frames * 0 + 1.0, (frames[-1] + 1) / fps)
        key_frame = PictureFrame(first, first / fps, np.zeros((96, 96, 3), np.uint8))
        tubes += cutter.add(Stretch(key_frame, [trail], [1] if frames[-1] == frame_count - 1 else [], frames[-1]))
    assert (tubes[0].start_s, tubes[-1].end_s) == (0, frame_count / fps)
    assert all(before.end_s == after.start_s for before, after in itertools.pairwise(tubes))
    assert all(0 < each.end_s - each.start_s < 2.5 and measure(each, CAMERA).speed < 1e-6 for each in tubes)
    assert [each.is_last for each in tubes] == [False] * (len(tubes) - 1) + [True]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.9, 0.8, 0.7], [(0, 6, 0.8)]),
        ([0.4, 0.45, 0.4], []),
        ([0.1, 0.9, 0.4, 0.0], [(2, 6, 0.65)]),  # a fair window continues an event but starts none
        ([0.8, 0.2, 0.8], [(0, 6, 0.6)]),  # one weak window is bridged
        ([0.8, 0.0, 0.8], [(0, 2, 0.8), (4, 6, 0.8)]),  # one that rules the action out is not
        ([0.8, 0.2, 0.2, 0.8], [(0, 2, 0.8), (6, 8, 0.8)]),
        ([0.0, 0.55, 0.0], []),  # alone, a window has to be clear
    ],
)
def test_windows_merge_into_events(scores, expected):
    builder, events = EventBuilder(["waving"]), []
    for index, score in enumerate(scores):
        events += builder.add(tube(2 * index, 2 * index + 2, is_last=index == len(scores) - 1), np.array([score]))
    assert [(event.start_s, event.end_s, event.score) for event, _ in events] == expected


def test_the_default_list():
    assert len(set(PAPER_ACTIONS)) == 19
    assert set(DEFAULT_ACTIONS) - set(PAPER_ACTIONS) == {
        "standing still",
        "sitting",
        "falling",
        "lying on the floor",
        "fighting",
    }


@pytest.mark.parametrize(
    "typed", ["walking,waving hand", " walking ; waving  hand,,Walking,", "walking\r\nwaving hand\n"]
)
def test_action_lists_as_people_type_them(typed):
    assert parse_actions(typed) == ("walking", "waving hand")


@given(st.text())
def test_any_text_gives_a_stable_list_or_a_clear_error(text):
    try:
        actions = parse_actions(text)
    except downlook.DownlookError as error:
        assert str(error).startswith("--actions: ")
    else:
        assert parse_actions(",".join(actions)) == actions


@pytest.fixture(scope="module")
def three_paces(tmp_path_factory):
    """Left of the picture someone runs, at the top someone walks, and on the right someone stands."""
    runner = Actor((-3, -4), [Step("running", 2.4, (-3, 3.5))])
    actors = [runner, walker((-0.5, -3), (2.2, -3), 2.4, BLUE), Actor((2.6, 1), [Step("standing still", 3)], YELLOW)]
    video = tmp_path_factory.mktemp("paces") / "paces.mp4"
    film(Scene(ceiling_fisheye(), actors, 2.4), video)
    return video


def actions_from_left_to_right(result):
    across = {row.person: row.cx for row in result.tracks()}
    return [
        {event.action for event in result.events if event.person == person} for person in sorted(across, key=across.get)
    ]


def test_movement_follows_meaning_and_not_spelling(models, three_paces):
    # None of these is among the examples that the kinds are described by.
    result = downlook.analyze(three_paces, actions="Going for a jog, marching, standing in line, playing the violin")
    assert actions_from_left_to_right(result) == [{"Going for a jog"}, {"marching"}, {"standing in line"}]


def test_a_list_of_one_does_not_force_an_event(models, three_paces):
    result = downlook.analyze(three_paces, actions=["brushing teeth"])
    assert (result.people, result.events) == (3, [])


def test_a_person_walks_and_phones_at_once(models):
    actions = ["walking", "standing still", "talking on the phone", "eating"]
    vocabulary = build_vocabulary(actions, lambda phrases: encode_phrases(phrases, Device("cpu"), no_progress))
    logits = 3.0 * vocabulary.synonyms[2]  # X-CLIP sees a phone call, and nothing else
    scores = combine(logits, movement_of(walker((-1, 3), (1, 3), 2)), vocabulary)
    assert (scores > 0.5).tolist() == [True, False, True, False]


def test_the_compiled_halves_agree_with_transformers(models):
    import torch
    from transformers import AutoTokenizer, XCLIPModel

    phrases = ["a person waving", "someone who sits on a long bench"]
    pictures = np.stack([Renderer(random_scene(1)).render(0)[0][200 + 9 * i :, 300:][:192, :128] for i in range(8)])
    pixels = (torch.from_numpy(pictures) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    tokens = AutoTokenizer.from_pretrained(ACTION_MODEL)(phrases, padding=True, return_tensors="pt")
    with torch.no_grad():
        whole = XCLIPModel.from_pretrained(ACTION_MODEL)
        expected = whole(**tokens, pixel_values=pixels.movedim(-1, 1)[None], interpolate_pos_encoding=True)
        prompts = encode_phrases(phrases, Device("cpu"), no_progress)
        in_a_batch = TubeScorer(whole, 8)(
            torch.from_numpy(np.stack([pictures // 2, pictures])), torch.from_numpy(prompts)
        )
        doubled = pixels[1::2].repeat_interleave(2, 0).movedim(-1, 1)[None]
        whole = XCLIPModel.from_pretrained(ACTION_MODEL)
        twice = whole(**tokens, pixel_values=doubled, interpolate_pos_encoding=True).logits_per_video[0].numpy()
        halved = TubeScorer(whole, 4)(torch.from_numpy(pictures[None, 1::2]), torch.from_numpy(prompts))
    assert in_a_batch[0][1].numpy() == pytest.approx(expected.logits_per_video[0].numpy(), abs=0.03)
    assert halved[0][0].numpy() == pytest.approx(twice, abs=0.03)
    for frames, exact in (8, in_a_batch[1][1]), (4, halved[1][0]):
        in_int8 = load_tube_scorer(frames, typical_close_ups, Device("cpu"), no_progress)
        assert in_int8(pictures[None, 8 // frames - 1 :: 8 // frames].copy(), prompts)[1][0] @ exact.numpy() > 0.98


def test_a_fall_is_reported_and_bending_down_is_not_one(analyzer, tmp_path):
    # Both are at their lowest where one window ends and the next begins.
    faller = [Step("walking", 2.9, (-2, 2)), Step("falling", 1), Step("lying on the floor", 4)]
    bender = [Step("walking", 2.8, (2.4, -1)), Step("picking up something", 2.4), Step("standing still", 2)]
    actors = [Actor((-3, 0.8), faller), Actor((1.2, -2.2), bender, BLUE)]
    film(Scene(ceiling_fisheye(), actors, 7, fps=8), tmp_path / "fall.mp4")
    fell, bent = actions_from_left_to_right(analyzer.analyze(tmp_path / "fall.mp4"))
    assert {"falling", "lying on the floor"} <= fell
    assert not {"falling", "lying on the floor"} & bent


def test_bending_is_seen_from_a_moving_drone():
    """The boxes that movement is measured in have the camera's pitch taken out, and no longer lie in the picture."""
    camera, actor = Camera(FlatLens((160, 90), 70), (0, 1, 0)), Actor((0, -6), [Step("picking up something", 2)])
    to_level, cutter, tubes = pitched(camera, np.radians(35)), TubeCutter(camera), []
    for index in range(8):
        box = body_box(actor.at(index / 4, 5).body)
        trail = Trail(1, np.array([index]), np.array([index / 4]), np.array([[*box[:3] @ to_level, *box[3:]]]), [1], 2)
        frame, motion = (
            PictureFrame(index, index / 4, np.zeros((90, 160, 3), np.uint8)),
            CameraMotion({index: NO_STEP}, 0.61),
        )
        tubes += cutter.add(Stretch(frame, [trail], [1] * (index == 7), index, motion))
    assert measure(tubes[0], camera).stoop > 0.15
