"""A camera that moves, and sensors that see heat."""

from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import people_of_actors, walker

import downlook
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FlatLens, unit
from downlook.geometry.motion import NO_STEP, carry_boxes, carry_rays, chain, divide, is_step
from downlook.media.inputs import open_source
from downlook.people.ego_motion import EgoMotion
from downlook.people.polarity import EitherPolarity
from downlook.results.camera_file import camera_json
from downlook.synthetic.render import Renderer, film
from downlook.synthetic.scenes import Actor, Scene, Step, Viewpoint, ceiling_fisheye, random_flight

LEVEL = Camera(FlatLens((960, 540), 70), (0, 1, 0))
NOBODY = np.empty((0, 5))


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


@given(st.lists(st.floats(-0.05, 0.05), min_size=9, max_size=9), st.floats(-0.5, 0.5), st.integers(1, 5))
def test_a_step_can_be_divided_and_undone(noise, across, count):
    step, box = NO_STEP + np.reshape(noise, (3, 3)), np.array([[*unit(np.array([across, -1, 0.2])), 0.04, 0.1]])
    assert chain(divide(step, count)) == pytest.approx(step)
    assert carry_boxes(carry_boxes(box, step), np.linalg.inv(step)) == pytest.approx(box, abs=1e-3)


@pytest.mark.parametrize("manoeuvre", ["cruising", "turning", "climbing"])
def test_the_ground_is_followed_to_within_a_pixel(manoeuvre):
    scene = random_flight(7, manoeuvre)
    renderer, motion = Renderer(scene), EgoMotion(LEVEL)
    pictures, truths = zip(*(renderer.render(index / 5) for index in range(11)), strict=True)
    step = chain(motion.step_to(grey(picture), NOBODY) for picture in pictures)
    first, last = (truths[at][0].joints_px[15] for at in (0, -1))  # an ankle of the one who stands
    assert np.linalg.norm(first - last) > 20
    assert LEVEL.pixels(carry_rays(LEVEL.rays(first), step)) == pytest.approx(last, abs=1)
    assert motion.pitch_rad == pytest.approx(np.arcsin(scene.camera.down[2]), abs=0.06)


def test_a_passing_train_noise_and_a_flash_are_not_the_camera_moving():
    rng, motion = np.random.default_rng(0), EgoMotion(LEVEL)
    scene, train = (cv2.resize(rng.uniform(40, 200, (68, 120)), (960, 540)) for _ in range(2))
    for index in range(12):
        picture = np.vstack([np.roll(train, 9 * index, 1)[:320], scene[320:]]) * (1.25 if index == 8 else 1)
        assert not is_step(
            motion.step_to((picture + rng.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8), NOBODY)
        )


@pytest.mark.parametrize(("seed", "manoeuvre"), [(0, "cruising"), (1, "turning")])
def test_gaits_are_told_apart_from_a_drone(analyzer, tmp_path, seed, manoeuvre):
    truths = film(replace(random_flight(seed, manoeuvre, 2.4), fps=10), tmp_path / "flight.mp4")
    result = analyzer.analyze(tmp_path / "flight.mp4")
    people, gaits = people_of_actors(result, truths), ("standing still", "walking", "running")
    for actor, gait in enumerate(gaits):
        own = [s for s in result.scores() if s.person == people[actor].most_common(1)[0][0] and s.action in gaits]
        assert max(own, key=lambda score: score.score).action == gait
    assert result.people == 3


def test_a_flying_fisheye_finds_who_stands_on_new_ground_and_gives_no_floor_positions(models, tmp_path):
    camera = ceiling_fisheye(480, fov_deg=130, height_m=4)
    actors = [Actor((9.5, 2.5), [Step("standing still", 4)]), walker((3, -3), (7, -3), 4)]
    truths = film(Scene(camera, actors, 4, fps=10, flight=lambda t: Viewpoint(2.2 * t + 1.2, 0, 4)), tmp_path / "f.mp4")
    (tmp_path / "camera.json").write_text(camera_json(camera))
    result = downlook.analyze(tmp_path / "f.mp4", camera=tmp_path / "camera.json", actions="walking,standing still")
    stander = next(person for person, _ in people_of_actors(result, truths)[0].most_common() if person)
    assert {event.action for event in result.events if event.person == stander} == {"standing still"}
    assert all(row.floor_x is None for row in result.tracks() if row.time_s > 0.3)


def thermal(index):
    """A scene that spans 200 of 65,536 levels and warms slowly, with a warm body and a stuck pixel in it."""
    picture = np.tile(np.linspace(7000, 7200, 96), (64, 1)) + index
    picture[20:26, 10:14], picture[40, 40] = 7300 + index, 65535
    return picture.astype(np.uint16)


@pytest.mark.parametrize("form", ["video", "folder", "still"])
def test_sixteen_bits_fill_the_range_and_do_not_flicker(tmp_path, form):
    with av.open(str(tmp_path / "video"), "w", "matroska") as video:
        stream = video.add_stream("ffv1", 10, width=96, height=64, pix_fmt="gray16le")
        (tmp_path / "folder").mkdir()
        for index in range(10):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(thermal(index), "gray16le")))
            cv2.imwrite(tmp_path / f"folder/{index}.png", thermal(index))
        video.mux(stream.encode())
    source = open_source(tmp_path / form.replace("still", "folder/0.png"), fps=10)
    pictures = np.array([frame.rgb()[..., 0] for frame in source.frames(print)] + [source.samples(1)[0][..., 0]], int)
    assert pictures[0, 50, [0, 95]] == pytest.approx([0, 170], abs=3)
    assert pictures[:, 22, 12].min() > 250
    assert np.abs(np.diff(pictures[:-1], axis=0)).max(initial=0) <= 2


@pytest.mark.parametrize("person_level", [30, 225])
def test_grey_footage_settles_on_the_polarity_that_shows_people(person_level):
    shown = []

    def detect(pictures):  # knows only dark people
        shown.extend(pictures)
        return [np.full((int(picture.mean() < 128), 5), 0.9) for picture in pictures]

    either, picture = EitherPolarity(detect), np.full((16, 16, 3), person_level, np.uint8)
    assert [len(either([picture])[0]) for _ in range(30)] == [1] * 30
    assert len(shown) == 50
    assert len(either([np.full((16, 16, 3), (255, 200, 200), np.uint8)])[0]) == 0  # colour is never inverted
