from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import BLUE, EQUIRECT, RAISED_FLAT, YELLOW
from scipy.optimize import linprog
from scipy.spatial.transform import Rotation

import downlook
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import EquirectLens, unit
from downlook.geometry.stereographic import StereographicLens
from downlook.media.source import Samples
from downlook.people.calibration import estimate_camera
from downlook.people.gravity import find_down
from downlook.people.spines import Spine, find_spines, nadir_of_spines, nearest_point
from downlook.results.camera_file import camera_json, parse_camera
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye


def nobody(pictures):
    return [np.empty((0, 5)) for _ in pictures]


def empty_room(camera):
    return Renderer(Scene(camera, [], 1)).render(0)[0]


def degrees_apart(a, b):
    return np.degrees(np.arccos(min(unit(np.array(a)) @ unit(np.array(b)), 1)))


def with_clock(picture):
    cv2.putText(picture, "2024-05-01 12:00:07", (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)
    picture[-70:, -70:] = (255, 160, 0)
    return picture


@pytest.mark.parametrize(
    ("change", "shift"),
    [
        (lambda p: p, (0, 0)),
        (with_clock, (0, 0)),
        (lambda p: p[110:-110].copy(), (0, -110)),
        (lambda p: np.pad(p, ((0, 0), (360, 360), (0, 0))), (360, 0)),  # as wide as an equirectangular picture
        (lambda p: np.pad(p, ((90, 0), (280, 0), (0, 0))), (280, 90)),
        (lambda p: p // 5 + np.random.default_rng(0).integers(8, 14, p.shape, np.uint8), (0, 0)),
    ],
    ids=["plain", "clock and logo", "cropped", "pillarboxed", "off centre", "dim and noisy"],
)
def test_the_image_circle_is_found(change, shift):
    camera = estimate_camera(Samples(change(empty_room(ceiling_fisheye()))), nobody).camera
    assert camera.lens.kind == "fisheye"
    assert (*camera.lens.center_px, camera.lens.radius_px) == pytest.approx((*np.add(shift, 359.5), 352.8), abs=2)


@pytest.mark.parametrize(
    ("picture", "kind"),
    [
        (lambda: empty_room(EQUIRECT), "equirect"),
        (lambda: empty_room(RAISED_FLAT), "flat"),
        (lambda: empty_room(RAISED_FLAT)[:400].copy(), "flat"),  # twice as wide as high
        (lambda: np.pad(empty_room(RAISED_FLAT), ((0, 0), (200, 200), (0, 0))), "flat"),  # and so with bars
        (lambda: np.pad(empty_room(RAISED_FLAT)[100:440], ((30, 30), (0, 0), (0, 0))), "flat"),
    ],
)
def test_other_lenses_are_told_apart(picture, kind):
    assert estimate_camera(Samples(picture()), nobody).camera.lens.kind == kind


@pytest.mark.parametrize(("fov_deg", "tilt_deg", "towards_deg"), [(180, 0, 0), (190, 18, 200), (235, 38, 75)])
def test_edges_give_the_nadir_and_the_field_of_view(fov_deg, tilt_deg, towards_deg):
    truth = ceiling_fisheye(720, fov_deg, tilt_deg, towards_deg)
    camera = estimate_camera(Samples(empty_room(truth)), nobody).camera
    assert camera.nadir_px == pytest.approx(truth.nadir_px, abs=2)
    assert camera.lens.fov_deg == pytest.approx(fov_deg, abs=4)
    assert (camera.origins["nadir"], camera.origins["height"]) == ("estimated", "assumed")


def test_two_unstitched_circles_are_refused(models, tmp_path):
    Image.fromarray(np.hstack([empty_room(ceiling_fisheye())] * 2)).save(tmp_path / "raw.jpg")
    with pytest.raises(downlook.DownlookError, match=r"raw\.jpg: holds two unstitched"):
        downlook.calibrate(tmp_path / "raw.jpg")


def test_a_tilted_360_camera_is_levelled():
    truth = Camera(EquirectLens((1280, 640)), tuple(Rotation.from_rotvec([0.2, 0, 0.15]).apply([0, 1, 0])), 2.5)
    assert degrees_apart(estimate_camera(Samples(empty_room(truth)), nobody).camera.down, truth.down) < 0.5


def test_without_evidence_the_camera_is_marked_as_assumed_and_given_values_are_kept():
    blank = cv2.circle(np.zeros((400, 400, 3), np.uint8), (200, 200), 190, (150, 150, 150), -1)
    camera = estimate_camera(Samples(blank), nobody, height_m=4.5).camera
    assert (camera.tilt_deg, camera.height_m) == (0, 4.5)
    assert [camera.origins[key] for key in ("circle", "fov", "tilt", "height")] == [
        "estimated",
        "assumed",
        "assumed",
        "given",
    ]


@given(st.integers(0, 1000), st.integers(2, 9))
def test_the_papers_centre_has_the_least_total_distance(seed, count):
    rng = np.random.default_rng(seed)
    points, turns = rng.uniform(0, 700, (count, 2)), np.append(np.pi / 2, rng.uniform(0, np.pi, count - 1))
    normals = np.column_stack([-np.sin(turns), np.cos(turns)])
    offsets = (normals * points).sum(1)
    bounds = np.block([[normals, -np.eye(count)], [-normals, -np.eye(count)]])
    least = linprog([0, 0] + [1] * count, bounds, [*offsets, *-offsets], bounds=(None, None)).fun
    found = nearest_point(points, np.column_stack([np.cos(turns), np.sin(turns)]))
    assert np.abs(normals @ found - offsets).sum() == pytest.approx(least, abs=1e-4)


def test_spines_meet_at_the_nadir_although_one_person_leans():
    camera, spines = ceiling_fisheye(tilt_deg=50), []
    for azimuth in np.radians([0, 50, 130, 200, 250, 300]):
        waist = np.array([2.5 * np.cos(azimuth), 2.5 * np.sin(azimuth), 2.0])
        ray, above = unit(np.array([waist, waist + np.array([0, 0.01 * (not spines), -0.01])])) @ camera.to_world
        spines.append(Spine(ray, unit(above - ray), 1.0))
    assert degrees_apart(nadir_of_spines(spines), camera.down) < 0.5


def standing_around(spots_m):
    return [Actor(spot, [Step("standing still", 1)], (BLUE, YELLOW)[i % 2]) for i, spot in enumerate(spots_m)]


def test_people_alone_give_the_tilt(analyzer):
    truth = ceiling_fisheye(720, 200, tilt_deg=25, towards_deg=40)
    actors = standing_around([(2.5, 0.3), (1, 2.6), (-1.8, 2), (-2.8, -0.6), (-0.7, -2.4), (1.9, -2)])
    level = Camera(truth.lens, (0, 0, 1))
    spines = find_spines(Samples(Renderer(Scene(truth, actors, 1)).render(0)[0]), level, analyzer.networks.detector)
    assert degrees_apart(find_down(np.array(level.down), None, spines, lambda down: False), truth.down) < 5


def test_people_tell_a_steep_tilt_from_a_level_camera_and_give_the_height(analyzer):
    truth = ceiling_fisheye(720, 200, tilt_deg=62, height_m=3.4)
    picture = Renderer(Scene(truth, standing_around([(-2.5, -2), (0, -3), (2.2, -2.4), (1.2, -4.2)]), 1)).render(0)[0]
    camera = estimate_camera(Samples(picture), analyzer.networks.detector).camera
    assert degrees_apart(camera.down, truth.down) < 2
    assert camera.height_m == pytest.approx(3.4, rel=0.15)


def test_a_stereographic_fisheye_is_calibrated_and_stored_as_one(tmp_path):
    usual = ceiling_fisheye(fov_deg=200, tilt_deg=20)
    truth = replace(usual, lens=StereographicLens(**vars(usual.lens)))
    sixty_deg = truth.lens.to_pixels(np.array([0.75**0.5, 0, 0.5]))[0] - truth.lens.center_px[0]
    assert sixty_deg == pytest.approx(truth.lens.radius_px * np.tan(np.radians(30)) / np.tan(np.radians(50)))
    camera = estimate_camera(Samples(empty_room(truth)), nobody, StereographicLens).camera
    stored = parse_camera(camera_json(camera), tmp_path)
    assert (type(stored.lens), stored.lens.fov_deg) == (StereographicLens, pytest.approx(200, abs=4))
    assert degrees_apart(stored.down, truth.down) < 1
