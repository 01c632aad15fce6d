"""Rendered scenes that are hard on a tracker, and how to hold a result against their truth."""

from collections import Counter, defaultdict

import numpy as np
from shapely import affinity, box

from downlook.geometry.boxes import enclose
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import EquirectLens, FlatLens, unit
from downlook.synthetic.figures import Outfit
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye

BLUE = Outfit((45, 95, 200), (25, 25, 28))
YELLOW = Outfit((240, 190, 40), (60, 60, 64), (150, 100, 72))
EQUIRECT = Camera(EquirectLens((1280, 640)), (0, 1, 0), 2.8)
RAISED_FLAT = Camera(FlatLens((800, 600), 80), (0, 0.9, 0.436), 3.2)


def lap(radius_m, duration_s):
    turns = np.linspace(0, 2 * np.pi, 13)[1:]
    steps = [Step("walking", duration_s / 12, (radius_m * np.cos(t), radius_m * np.sin(t))) for t in turns]
    return Actor((radius_m, 0), steps)


def walker(start_m, end_m, duration_s, *outfit, **more):
    return Actor(start_m, [Step("walking", duration_s, end_m)], *outfit, **more)


HARD_SCENES = {
    "full circle": Scene(ceiling_fisheye(tilt_deg=20), [lap(2, 9)], 9, fps=10),
    "across the seam": Scene(EQUIRECT, [walker((-2.5, 2.2), (2.5, 2.2), 4)], 4, fps=10),
    "under the lens": Scene(ceiling_fisheye(), [walker((-3, -0.6), (3, 0.6), 6)], 6, fps=10),
    "under a 360 camera": Scene(EQUIRECT, [walker((-3, -0.6), (3, 0.6), 6)], 6, fps=10),
    "two frames a second": Scene(ceiling_fisheye(), [walker((-3, 2.5), (3, 2.5), 5)], 5, fps=2),
    "at the rim": Scene(ceiling_fisheye(fov_deg=180), [walker((5.8, -2), (5.8, 2), 4)], 4, fps=10),
    "crossing": Scene(
        ceiling_fisheye(), [walker((-3, 2.2), (3, 2.2), 5), walker((3, 2.8), (-3, 2.8), 5, BLUE)], 5, fps=10
    ),
    "crossing in the same clothes": Scene(
        ceiling_fisheye(), [walker((-3, 2.2), (3, 2.2), 5), walker((3, 2.8), (-3, 2.8), 5)], 5, fps=10
    ),
    "behind a pillar": Scene(ceiling_fisheye(), [walker((-3, 3.5), (3, 3.5), 5)], 5, fps=10, pillars=[(0, 2, 0.48)]),
    "leaving and arriving": Scene(
        RAISED_FLAT, [walker((0, -4.5), (5.5, -4.5), 4), walker((5.5, -4.2), (1, -4.2), 3, YELLOW, enters_s=4)], 7, 10
    ),
}


def rotated_iou(a, b):
    shapes = [
        affinity.rotate(box(cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2), angle) for cx, cy, w, h, angle in (a, b)
    ]
    return shapes[0].intersection(shapes[1]).area / shapes[0].union(shapes[1]).area


def box_of(row):
    return row.cx, row.cy, row.width, row.height, row.angle_deg


def pair_up(result, truths, min_iou=0.4):
    """Each truth with the row that overlaps it best, or with None."""
    rows = defaultdict(list)
    for row in result.tracks():
        rows[row.frame].append(row)
    for frame, present in enumerate(truths):
        for truth in present:
            best = max(rows[frame], key=lambda row: rotated_iou(box_of(row), truth.box_px), default=None)
            yield truth, best if best and rotated_iou(box_of(best), truth.box_px) > min_iou else None


def people_of_actors(result, truths):
    """For each actor, how many frames each reported person covers them in. None counts the frames missed."""
    counts = defaultdict(Counter)
    for truth, row in pair_up(result, truths):
        counts[truth.actor][row and row.person] += 1
    return counts


def body_box(body):
    """The box on the sphere around a figure's capsules."""
    around = unit(np.random.default_rng(0).normal(size=(80, 3)))
    tips, radii = np.vstack([body.starts, body.ends]), np.tile(body.radii, 2)
    return enclose(unit((tips[:, None] + radii[:, None, None] * around).reshape(-1, 3)))


def standing_box(spot_m, lens_height_m):
    return body_box(Actor(tuple(spot_m), [Step("standing still", 1)]).at(0, lens_height_m).body)
