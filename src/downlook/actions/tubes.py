"""Cuts each person's upright close-ups into windows of time."""

import bisect
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.floor import HEAD_AND_FEET, ranges_in_bodies
from downlook.geometry.motion import NO_STEP, carry_boxes, carry_grid, chain, is_step, pitched
from downlook.geometry.views import CloseUp, look, source_grid
from downlook.media.sampling import NOISE_LEVELS, sample
from downlook.records import Array, CameraMotion, Image, Stretch

WINDOW_S = 2.0
LONGEST_WINDOW_S = 2.5
"""A window grows to this rather than leave a scrap at the end of a visit."""
TUBE_FRAMES = 8
TUBE_PX = (128, 192)
"""People are tall and narrow. This has half the patches of X-CLIP's 224 × 224, and nearly its accuracy."""
REACH_BODIES = 1.0
_MARGIN = 1.15
_USUAL_PITCH_RAD = np.radians(35)


@dataclass(frozen=True)
class Tube:
    """One person in one window."""

    person: int
    start_s: float
    end_s: float
    pictures: Array
    """uint8 (frames, height, width, 3)."""
    times_s: Array
    boxes: Array
    """The track during the window, at `times_s`, and a little of it from before. A moving camera's own motion is
    taken out, and so is its pitch."""
    stir: float
    """The share of the close-up that changes from one key frame to the next."""
    stir_aloft: float
    """The part of that change which is at shoulder height or above."""
    nearest_bodies: float
    """How near another person comes, in body heights."""
    is_last: bool
    neighbour: int | None = None
    """Who that is."""
    pair_pictures: Array | None = None
    """Like `pictures`, but wide enough for both. Cut on request, and only for a neighbour within reach."""
    is_whole: bool = True
    """Head and feet stay inside the picture, whose border shortens a box as stooping does."""


@dataclass(frozen=True)
class _Shot:
    time_s: float
    picture: Image
    grid: Array
    stir_by_row: Array | None
    nearest_bodies: float
    neighbour: int | None
    pair_picture: Image | None


@dataclass
class _Reel:
    """What has been gathered of one person since their last window."""

    start_s: float
    end_s: float
    frame_rad: float
    shots: list[_Shot] = field(default_factory=list)
    times_s: list[float] = field(default_factory=list)
    boxes: list[Array] = field(default_factory=list)


class TubeCutter:
    def __init__(self, camera: Camera, with_pairs: bool = False) -> None:
        self._camera, self._with_pairs = camera, with_pairs
        self._reels: dict[int, _Reel] = {}
        self._unapplied = NO_STEP  # the camera's steps since the key frame in which the reels are held
        self._motion: CameraMotion | None = None

    def add(self, stretch: Stretch) -> list[Tube]:
        """The windows that `stretch` completes."""
        stretch = self._steadied(stretch)
        if stretch.trails:
            self._shoot(stretch)
        tubes = []
        for person, reel in list(self._reels.items()):
            while reel.end_s - reel.start_s > LONGEST_WINDOW_S - 0.01:  # less a little, for rounding in the table
                if not any(-0.3 < time_s - reel.start_s < LONGEST_WINDOW_S for time_s in reel.times_s):
                    reel.start_s += WINDOW_S  # every frame of it was dropped from a live stream
                    continue
                tubes.append(_cut(person, reel, reel.start_s + WINDOW_S, is_last=False))
            if person in stretch.ended:
                tubes.append(_cut(person, self._reels.pop(person), reel.end_s, is_last=True))
        return [self._levelled(replace(tube, is_whole=self._sees_all_of(tube))) for tube in tubes]

    def _sees_all_of(self, tube: Tube) -> bool:
        return bool(self._camera.sees(sphere.points_in(tube.boxes, 1.1 * HEAD_AND_FEET)).all())

    def _steadied(self, stretch: Stretch) -> Stretch:
        """Brings the reels, and the stretch's later frames, into its key frame."""
        steps = list(stretch.motion.steps.values()) if stretch.motion else [NO_STEP]
        step, self._unapplied = steps[0] @ self._unapplied, chain(steps[1:])
        for reel in self._reels.values() if is_step(step) else ():
            before, reel.boxes = reel.boxes[-1], list(carry_boxes(np.array(reel.boxes), step))
            reel.frame_rad *= reel.boxes[-1][4] / before[4]
            reel.shots[-1] = replace(reel.shots[-1], grid=carry_grid(reel.shots[-1].grid, step, self._camera))
        if stretch.motion is None:
            return stretch
        self._motion = stretch.motion
        back = {frame: np.linalg.inv(chain(steps[1 : at + 1])) for at, frame in enumerate(stretch.motion.steps)}
        carried = (carry_boxes(t.boxes, np.array([back[frame] for frame in t.frames])) for t in stretch.trails)
        return replace(stretch, trails=[replace(t, boxes=b) for t, b in zip(stretch.trails, carried, strict=True)])

    def _levelled(self, tube: Tube) -> Tube:
        """A flat camera is taken as level, which makes a walk away from a drone look like a sprint."""
        if self._motion is None or self._camera.lens.kind != "flat":
            return tube
        # Zooming and digital panning pass for a look straight down, which tall boxes belie.
        steepest_deg = np.interp(np.median(tube.boxes[:, 4] / tube.boxes[:, 3]), (1.2, 2.0, 2.8), (75, 55, 35))
        pitch_rad = min(self._motion.pitch_rad or _USUAL_PITCH_RAD, np.radians(steepest_deg))
        rays = tube.boxes[:, :3] @ pitched(self._camera, pitch_rad).T
        return replace(tube, boxes=np.hstack([rays, tube.boxes[:, 3:]]))

    def _shoot(self, stretch: Stretch) -> None:
        boxes = np.array([trail.boxes[0] for trail in stretch.trails])
        reels, grids = [], []
        for trail, box in zip(stretch.trails, boxes, strict=True):
            # Outstretched arms may be cropped, but someone who lies down has to fit.
            frame_rad = max(box[4], 1.3 * box[3])
            reel = self._reels.setdefault(trail.person, _Reel(float(trail.times_s[0]), trail.end_s, frame_rad))
            # Zoom out at once and back in slowly, or bending down would look like the camera moving.
            reel.frame_rad = max(frame_rad, 0.9 * reel.frame_rad + 0.1 * frame_rad)
            reel.end_s = trail.end_s
            reel.times_s += list(trail.times_s)
            reel.boxes += list(trail.boxes)
            grid = source_grid(CloseUp(box[:3], TUBE_PX[1] / (_MARGIN * reel.frame_rad), TUBE_PX), self._camera)
            reels.append(reel)
            grids += [grid, reel.shots[-1].grid if reel.shots else grid]

        image, distances = stretch.key_frame.pixels(), _distances_in_bodies(boxes)
        pictures = sample(image, grids)
        for index, (reel, other) in enumerate(zip(reels, distances.argmin(1), strict=True)):
            picture, as_before = pictures[2 * index : 2 * index + 2]
            stir = _changed_by_row(reel.shots[-1].picture, as_before) if reel.shots else None
            nearest, pair = distances[index, other], None
            neighbour = stretch.trails[other].person if other != index else None
            if self._with_pairs:
                both = boxes[[index, other if nearest < 1.5 * REACH_BODIES else index]]
                pair = look(image, [_view_of_pair(both, reel.frame_rad)], self._camera)[0]
            reel.shots.append(
                _Shot(stretch.key_frame.time_s, picture, grids[2 * index], stir, nearest, neighbour, pair)
            )


def _view_of_pair(boxes: Array, frame_rad: float) -> CloseUp:
    both = sphere.enclose(sphere.points_in(boxes, sphere.ELLIPSE).reshape(-1, 3))
    return CloseUp.of(np.maximum(both, [-1, -1, -1, frame_rad, frame_rad]), TUBE_PX, _MARGIN)


def _changed_by_row(before: Image, after: Image) -> Array:
    small = [cv2.resize(p, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for p in (before, after)]
    return (cv2.absdiff(*small).max(-1) > NOISE_LEVELS).mean(1)


def _distances_in_bodies(boxes: Array) -> Array:
    """Between each two people. Range comes from size, which is rough, so it counts less."""
    ranges = ranges_in_bodies(boxes)
    apart_rad = np.arccos(np.clip(boxes[:, :3] @ boxes[:, :3].T, -1, 1))
    distances = np.hypot(apart_rad * np.minimum.outer(ranges, ranges), 2 * np.log(np.divide.outer(ranges, ranges)))
    np.fill_diagonal(distances, np.inf)
    return distances


def _cut(person: int, reel: _Reel, end_s: float, is_last: bool) -> Tube:
    """Take the window up to `end_s` off the reel."""
    # Movement cannot be judged in a moment, so a short window borrows from the one before.
    from_s = max(min(reel.start_s, end_s - 0.75 * WINDOW_S), reel.times_s[0])
    shot_s = np.array([shot.time_s for shot in reel.shots])
    wanted_s = from_s + (end_s - from_s) * np.arange(TUBE_FRAMES) / TUBE_FRAMES
    shots = [reel.shots[index] for index in np.abs(shot_s - wanted_s[:, None]).argmin(1)]
    pictures = np.stack([shot.picture for shot in shots])
    by_row = np.mean([shot.stir_by_row for shot in shots if shot.stir_by_row is not None] or [[0]], 0)
    stir, aloft = float(by_row.mean()), float(by_row[: round(0.35 * len(by_row))].sum() / max(by_row.sum(), 1e-9))
    closest = min(shots, key=lambda shot: shot.nearest_bodies)
    pairs = [shot.pair_picture for shot in shots if shot.pair_picture is not None]
    times_s, boxes = np.array(reel.times_s), np.array(reel.boxes)
    first, last = max(np.searchsorted(times_s, from_s, "right") - 1, 0), np.searchsorted(times_s, end_s) + 1
    tube = Tube(
        person,
        reel.start_s,
        end_s,
        pictures,
        times_s[first:last],
        boxes[first:last],
        stir,
        aloft,
        closest.nearest_bodies,
        is_last,
        closest.neighbour,
        np.stack(pairs) if pairs and closest.nearest_bodies < REACH_BODIES else None,
    )

    reel.start_s = end_s
    del reel.shots[: max(bisect.bisect(shot_s, end_s - WINDOW_S) - 1, 0)]
    stale = max(bisect.bisect(times_s, end_s - WINDOW_S) - 1, 0)
    del reel.times_s[:stale], reel.boxes[:stale]
    return tube
