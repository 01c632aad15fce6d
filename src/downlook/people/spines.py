"""People's axes, found before the camera's tilt is known, and the point where they meet."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import DOWN, Camera
from downlook.geometry.lenses import unit
from downlook.geometry.views import CloseUp, look
from downlook.media.source import Samples
from downlook.people.detector import MIN_SCORE, Detector
from downlook.people.finding import find_people
from downlook.people.pose import PoseEstimator
from downlook.records import Array, Image

_AZIMUTHS_RAD = np.radians((270, 90, 0, 180, 315, 135, 45, 225))
_MOST_PER_TURN = 3
_LEAST_JOINT_SCORE = 0.5
_SWEEP_RAD = np.radians(np.arange(0, 360, 60))
_SWEEP_PX = (160, 160)


@dataclass(frozen=True)
class Spine:
    """One person's axis, in the lens's frame."""

    ray: Array
    up: Array
    """From the feet to the head, at right angles to `ray`."""
    sureness: float
    """From 0 to 1, how clear it is which end is the head."""


def find_spines(
    samples: Samples, level: Camera, detector: Detector, pose: PoseEstimator | None = None
) -> Iterator[Spine]:
    """`level` is the fisheye with no tilt, so that its world is the lens's frame."""
    tried = np.empty((0, 3))
    # As in the 360Action paper, the picture is searched in quarter turns: in one of them each person is
    # roughly upright, whatever the tilt. Each turn takes another frame, for more people in more places.
    for turn, (azimuth, sample) in enumerate(zip(_AZIMUTHS_RAD, itertools.cycle(samples))):
        ray = unit(np.array([0.7 * np.cos(azimuth), 0.7 * np.sin(azimuth), 1]))
        found = find_people(sample, [CloseUp(ray, 240, (704, 480))], level, detector)
        is_new = (found.boxes[:, :3] @ tried.T < np.cos(np.radians(6))).all(1)
        for box in found.boxes[is_new & (found.scores > 0.6)][:_MOST_PER_TURN]:
            tried = np.vstack([tried, box[:3]])
            from_joints = _from_joints(sample, box, level, pose) if pose else []
            yield from from_joints or _sweep(sample, box, level, detector)
        if turn >= 3 and (not len(tried) or turn + 1 >= len(samples.all)):  # an empty room, or nothing new
            return


def _from_joints(image: Image, box: Array, level: Camera, pose: PoseEstimator) -> list[Spine]:
    """The paper's spine, from mid-hip to mid-shoulder, in whichever quarter turn the joints are clearest."""
    square = np.array([*box[:3], 0.75 * box[3:].max(), box[3:].max()])
    rays, scores = pose.in_views(image, [pose.view_of(square, turn * np.pi / 2) for turn in range(4)], level)
    best = scores.mean(1).argmax()
    shoulders, hips, ankles = (unit(rays[best, left : left + 2].sum(0)) for left in (5, 11, 15))
    trunk, legs = shoulders - hips, hips - ankles
    # Whoever bends or sits has a spine that is not vertical.
    is_upright = unit(trunk) @ unit(legs) > 0.9 and np.linalg.norm(trunk) > 0.15 * box[3:].max()
    if scores[best, [5, 6, 11, 12]].min() < _LEAST_JOINT_SCORE or not is_upright:
        return []
    return [Spine(unit(shoulders + hips), unit(trunk), 1.0)]


def _sweep(image: Image, box: Array, level: Camera, detector: Detector) -> list[Spine]:
    """A box only repeats its view's vertical. Boxes from all round outline an ellipse, whose long axis counts."""
    px_per_rad = _SWEEP_PX[0] / (1.4 * np.hypot(*box[3:]))
    views = [CloseUp(box[:3], px_per_rad, _SWEEP_PX, turn) for turn in _SWEEP_RAD]
    turns, sizes, scores = [], [], []
    for turn, rows in zip(_SWEEP_RAD, detector(look(image, views, level)), strict=True):
        rows = rows[(np.abs(rows[:, :2] - np.array(_SWEEP_PX) / 2) < 0.15 * _SWEEP_PX[0]).all(1)]
        rows = rows[rows[:, 4] > MIN_SCORE]
        if len(rows):
            best = rows[rows[:, 4].argmax()]
            turns.append(turn)
            sizes.append(best[2:4] / px_per_rad)
            scores.append(best[4])
    if len({round(np.degrees(turn)) % 180 for turn in turns}) < 2 or max(scores) < 0.8:
        return []

    # An ellipse's squared extent along a direction is a + b cos 2θ + c sin 2θ.
    angles = np.concatenate([np.array(turns) + np.pi / 2, turns])
    design = np.column_stack([np.ones_like(angles), np.cos(2 * angles), np.sin(2 * angles)])
    weights = np.tile(scores, 2) ** 2
    a, b, c = np.linalg.lstsq(design * weights[:, None], np.array(sizes).T.ravel() ** 2 * weights)[0]
    if np.hypot(b, c) < 0.25 * a:  # too round: sitting, crouching or right under the lens
        return []
    axis = np.arctan2(c, b) / 2
    # The detector is surer of people who are head up.
    confidence = -np.log(1.002 - np.array(scores))
    vote = confidence @ np.cos(np.array(turns) - axis) / confidence.sum()
    right, down, _ = sphere.upright_axes(box[:3])
    up = np.sign(vote) * (np.sin(axis) * right - np.cos(axis) * down)
    return [Spine(box[:3], up, float(min(abs(vote) / 0.3, 1)))]


def nearest_point(points: Array, directions: Array) -> Array:
    """The 360Action paper's eq. 2: the point with the least total distance to lines in the plane.

    Each line runs through one of `points` (N, 2) along one of `directions` (N, 2).
    """
    normals = unit(directions)[:, ::-1] * [1, -1]
    offsets = (normals * points).sum(1)
    # A sum of distances is linear between the lines, so its least value lies where two of them cross.
    pairs = np.column_stack(np.triu_indices(len(points), 1))
    pairs = pairs[np.abs(np.linalg.det(normals[pairs])) > 1e-9]
    if not len(pairs):
        raise ValueError("it takes two lines that are not parallel")
    crossings = np.linalg.solve(normals[pairs], offsets[pairs][..., None])[..., 0]
    return crossings[np.abs(crossings @ normals.T - offsets).sum(1).argmin()]


def nadir_of_spines(spines: Sequence[Spine]) -> Array | None:
    """Where spines meet, as a ray; None unless three or more of them come from different sides."""
    rays, ups = (
        np.array([s.ray for s in spines]).reshape(-1, 3),
        np.array([s.up for s in spines]).reshape(-1, 3),
    )
    if len(spines) < 3 or np.linalg.svd(np.cross(rays, ups))[1][1] < 0.5:
        return None
    # Vertical lines are straight only in a picture that is centred on the nadir, so re-centre and repeat.
    nadir = DOWN
    for _ in range(4):
        axes = sphere.upright_axes(nadir)
        points = sphere.to_local(axes, rays)
        meeting = nearest_point(points, sphere.to_local(axes, unit(rays + 0.01 * ups)) - points)
        nadir = sphere.from_local(axes, meeting[None])[0]
    return nadir


def spine_evidence(spines: Sequence[Spine], down: Array) -> float:
    """The log-likelihood ratio, against chance, of people standing as they do if gravity is `down`."""
    total = 0.0
    for spine in spines:
        cosine = spine.up @ unit((down @ spine.ray) * spine.ray - down)
        # Von Mises with a spread of about 13°, mixed with people who lean or lie, and with mistaken ends.
        head_up, head_down = 11 * np.exp(20 * (np.array([cosine, -cosine]) - 1))
        mistaken = 0.5 - 0.45 * spine.sureness
        above_horizon = down @ spine.ray < -0.2
        total += np.log(0.15 + 0.85 * ((1 - mistaken) * head_up + mistaken * head_down) * (not above_horizon))
    return float(total)
