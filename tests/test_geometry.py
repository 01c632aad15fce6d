import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scenes import EQUIRECT, rotated_iou, standing_box

from downlook.geometry import boxes
from downlook.geometry.camera import DOWN, Camera
from downlook.geometry.floor import floor_positions_m, lens_heights_m
from downlook.geometry.lenses import EquirectLens, FisheyeLens, FlatLens, unit
from downlook.geometry.views import CloseUp, full_panorama, look, pixel_grid, polar_grid, source_grid
from downlook.media.sampling import UNSEEN_PX, sample
from downlook.synthetic.scenes import ceiling_fisheye


def ray(azimuth, from_nadir):
    return np.array([np.sin(from_nadir) * np.cos(azimuth), np.sin(from_nadir) * np.sin(azimuth), np.cos(from_nadir)])


azimuths = st.floats(-np.pi, np.pi)
rays = st.builds(ray, azimuths, st.floats(0, np.pi))
downward_rays = st.builds(ray, azimuths, st.floats(0.3, 1.4))
fisheyes = st.builds(ceiling_fisheye, st.just(720), st.floats(170, 240), st.floats(0, 45), st.floats(0, 360))
LENSES = [FisheyeLens((800, 600), (410, 290), 350, 220), EquirectLens((1280, 640)), FlatLens((640, 480), 75)]


@given(st.sampled_from(LENSES), rays, st.floats(0.05, 0.95), st.floats(0.05, 0.95))
def test_a_pixel_comes_back_from_its_ray(lens, down, across, along):
    camera, pixel = Camera(lens, tuple(down)), np.array([across, along]) * lens.size_px
    assert np.linalg.norm(camera.rays(pixel)) == pytest.approx(1, abs=1e-5)
    assert camera.pixels(camera.rays(pixel)) == pytest.approx(pixel, abs=0.01)


@given(rays)
def test_the_world_is_a_rotation_that_takes_gravity_to_z(down):
    to_world = Camera(LENSES[0], tuple(down)).to_world
    assert to_world @ down == pytest.approx(DOWN, abs=1e-4)
    assert np.linalg.det(to_world) == pytest.approx(1, abs=1e-5)


@given(st.builds(ray, azimuths, st.floats(0, 1.2)))
def test_lenses_agree_with_opencv(direction):
    zero = np.zeros(3)
    for lens, project in ((LENSES[0], cv2.fisheye.projectPoints), (LENSES[2], cv2.projectPoints)):
        (x, y), focal = lens.center_px, lens.px_per_rad
        matrix = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
        expected = project(direction[None, None], zero, zero, matrix, np.zeros(4))[0].ravel()
        assert lens.to_pixels(direction) == pytest.approx(expected, abs=1e-3)


@given(fisheyes, downward_rays)
def test_a_rotated_box_points_from_the_feet_to_the_head(camera, direction):
    foot = direction * 3 / direction[2]
    low, high = camera.pixels(unit(np.array([foot, foot - 0.01 * DOWN])))
    angle_deg = boxes.to_picture(np.array([*direction, 0.1, 0.3]), camera)[4]
    assert unit(high - low) == pytest.approx([np.sin(np.radians(angle_deg)), -np.cos(np.radians(angle_deg))], abs=0.02)


def test_a_box_across_the_seam_stays_one_narrow_box():
    center = EQUIRECT.rays(np.array([1279.0, 319.5]))
    cx, cy, width, height, angle_deg = boxes.to_picture(np.array([*center, 0.1, 0.3]), EQUIRECT)
    assert (cx, cy, angle_deg) == pytest.approx((1279, 319.5, 0), abs=0.1)
    assert (width, height) == pytest.approx(np.array([0.1, 0.3]) * 1280 / (2 * np.pi), rel=0.01)


@given(downward_rays, st.tuples(*[st.floats(-0.02, 0.02)] * 2), st.tuples(*[st.floats(0.01, 0.05)] * 4))
def test_small_boxes_overlap_as_rectangles_do(direction, shift, sizes):
    other = boxes.from_local(boxes.upright_axes(direction), np.array([shift]))[0]
    iou = boxes.overlaps(np.array([[*direction, *sizes[:2]]]), np.array([[*other, *sizes[2:]]]))[0][0, 0]
    assert iou == pytest.approx(rotated_iou((0, 0, *sizes[:2], 0), (*shift, *sizes[2:], 0)), abs=1e-4)


@given(fisheyes, downward_rays, st.floats(150, 600), st.floats(0, 6.2))
def test_interpolated_grids_match_the_exact_mapping(camera, direction, px_per_rad, turn_rad):
    view = CloseUp(direction, px_per_rad, (61, 95), turn_rad)
    grid, exact = source_grid(view, camera), camera.pixels(view.rays(pixel_grid(view.size_px)))
    seen = grid[..., 0] != UNSEEN_PX
    assume(seen.any())
    assert np.abs(grid - exact)[seen].max() < 0.15
    assert (seen == camera.lens.shows(exact)).mean() > 0.99


@given(fisheyes, azimuths)
def test_a_vertical_pole_is_a_column_of_the_panorama_with_its_top_up(camera, azimuth):
    pole = unit(np.array([[2 * np.cos(azimuth), 2 * np.sin(azimuth), depth] for depth in (3, 2, 1)]))
    panorama = full_panorama(camera, 2000)
    columns, rows = panorama.pixels(pole).T
    assert np.ptp(columns) % panorama.size_px[0] < 1e-6
    assert (np.diff(rows) < 0).all()
    assert panorama.rays(panorama.pixels(pole)) == pytest.approx(pole, abs=1e-6)


def test_views_do_not_mirror_the_scene():
    picture = np.zeros((640, 1280), np.uint8)
    picture[300:320, 640:660] = 255  # up and to the right of straight ahead
    seen = look(picture, [CloseUp(EQUIRECT.rays(np.array([639.5, 319.5])), 200, (64, 64))], EQUIRECT)[0]
    assert seen[:31, 33:].sum() > 0.85 * seen.sum() > 0


def test_the_papers_unwrap_follows_its_equations():
    grid = polar_grid((1400, 1500), (2880, 2880), fov_deg=235, start_deg=30)
    assert grid.shape == (800, 2451, 2)
    x_p, y_p = 700, 350
    theta, r_f = 360 * x_p / 2451, 1500 * (800 - y_p) / 800
    expected = 1400 + r_f * np.cos(np.radians(30 - theta)), 1500 - r_f * np.sin(np.radians(30 - theta))
    assert grid[y_p, x_p] == pytest.approx(expected, abs=0.01)
    assert sample(np.full((2880, 2880), 9, np.uint8), [grid])[0][0].min() == 0  # black beyond the frame


def test_shrinking_a_fine_pattern_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (512, 256))
    assert np.abs(sample(stripes, [pixel_grid((100, 100)) * 4])[0] - 127.5).max() < 2


@given(azimuths, st.floats(1.5, 6), st.floats(2.6, 5))
def test_a_standing_figure_gives_its_spot_and_the_lens_height(azimuth, distance_m, height_m):
    spot = distance_m * np.array([np.cos(azimuth), np.sin(azimuth)])
    box = standing_box(spot, height_m)
    assert floor_positions_m(box, height_m) == pytest.approx(spot, abs=0.15)
    if distance_m > 0.36 * height_m:  # seen more steeply, a box says nothing of the height
        assert lens_heights_m(box) == pytest.approx(height_m, rel=0.1)


def test_no_floor_position_is_made_up():
    at_horizon = np.array([*ray(0, np.pi / 2), 0.02, 0.05])
    assert np.isnan(floor_positions_m(at_horizon, 3.0)).all()
    assert np.isnan(floor_positions_m(standing_box((2, 0), 3), None)).all()
