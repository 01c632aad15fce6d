"""Notices when the camera itself moves, and measures how."""

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.motion import NO_STEP, misfit_by_pitch
from downlook.records import Array, Image

_WORK_SIDE_PX = 640
_CELLS = 12
_HAZE_LEVELS = 12  # keeps the noise in shadows small
_LEAST_POINTS = 14
_STILL_PX = 0.35
_STILL_SHARE = 0.3  # a crowd or a train moves much of the picture, but a camera moves nearly all of it
_STEP_PX = 1.0  # of the points' median shift; less is a shiver, or is left to add up
_MOST_OFF_AXIS = np.cos(np.radians(70))
_AROUND = np.mgrid[-4:5:2, -4:5:2].reshape(2, 1, -1)
_PITCHES_RAD = np.radians(np.arange(4, 91, 2))


class EgoMotion:
    """Follows corners from a reference picture, which it keeps for as long as nothing moves them."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._scale = camera, min(_WORK_SIDE_PX / max(camera.lens.size_px), 1)
        self._size_px = tuple(round(side * self._scale) for side in camera.lens.size_px)
        self._reference: Image | None = None
        self._plain_reference, self._points = np.empty(0), np.empty((0, 2), np.float32)
        self._last_shift: Array = NO_STEP
        self._unjudged, self._misfits = NO_STEP, np.zeros(len(_PITCHES_RAD))
        self.is_moving = False

    def step_to(self, grey: Image, people: Array) -> Array:
        """From the picture before to this one. The corners on `people`'s boxes do not count."""
        if self._camera.lens.kind == "equirect":
            return NO_STEP
        plain = cv2.resize(grey, self._size_px, interpolation=cv2.INTER_LINEAR)
        if self._is_unmoved(plain, self._plain_reference, most_levels=3):
            return NO_STEP
        picture = cv2.add(plain, _HAZE_LEVELS)
        picture = cv2.divide(picture, cv2.blur(picture, (61, 61)), scale=128)  # light and exposure drop out
        step = None if self._reference is None else self._measure(self._reference, picture, people)
        self.is_moving = step is not None and step is not NO_STEP
        if step is not NO_STEP:
            self._reference, self._plain_reference, self._points = picture, plain, self._corners(picture)
        if step is None or step is NO_STEP:
            self._last_shift = NO_STEP
            return NO_STEP
        self._weigh_pitch(step)
        return step

    @property
    def pitch_rad(self) -> float | None:
        """How far a flat camera looks down, once its movement has shown that."""
        is_clear = self._misfits.max() > 4 * self._misfits.min() + 1e-3
        return float(_PITCHES_RAD[self._misfits.argmin()]) if is_clear else None

    def _corners(self, picture: Image) -> Array:
        """The best in each cell of a grid, so that a caption or one busy object cannot outvote the ground."""
        strengths = cv2.cornerMinEigenVal(cv2.pyrDown(picture), 3)[4:-4, 4:-4]
        height, width = (max(side // _CELLS, 1) for side in strengths.shape)
        rows, columns = strengths.shape[0] // height, strengths.shape[1] // width
        cells = strengths[: rows * height, : columns * width].reshape(rows, height, columns, width)
        cells = cells.swapaxes(1, 2).reshape(rows, columns, -1)
        row, column = np.nonzero(cells.max(-1) > 3e-5)
        down, across = np.divmod(cells.argmax(-1)[row, column], width)
        points = 2.0 * (np.column_stack([column * width + across, row * height + down]) + 4)
        # The rim of a fisheye's circle is full of corners that never move.
        is_inside = self._camera.lens.shows((points[:, None] + 2 * _AROUND[:, 0].T) / self._scale).all(1)
        return points[is_inside & (self._lens_rays(points)[:, 2] > _MOST_OFF_AXIS)].astype(np.float32)

    def _lens_rays(self, points: Array) -> Array:
        return self._camera.lens.to_rays((points + 0.5) / self._scale - 0.5)

    def _is_unmoved(self, picture: Image, reference: Image, most_levels: int) -> bool:
        """Most cameras never move, and a glance at the corners shows that for a tenth of the cost of following them."""
        if self.is_moving or not len(self._points):
            return False
        x, y = self._points.astype(int).T[..., None] + _AROUND
        now, before = picture[y, x].astype(int), reference[y, x]
        # In a dim picture everything differs by little, so the limit falls with each corner's own contrast.
        return bool(np.mean(np.abs(now - before).max(1) <= np.minimum(most_levels, np.ptp(before, axis=1) / 2)) > 0.5)

    def _measure(self, reference: Image, picture: Image, people: Array) -> Array | None:
        """None where it cannot be told, as after a cut or when the lights change."""
        if self._is_unmoved(picture, reference, most_levels=4):
            return NO_STEP
        to_world = self._camera.to_world
        local = sphere.to_local(sphere.upright_axes(people[:, :3]), (self._lens_rays(self._points) @ to_world.T)[None])
        points = self._points[~(np.abs(local) < 0.7 * people[:, None, 3:]).all(-1).any(0)]
        if len(points) < _LEAST_POINTS:
            return None
        # The camera most likely goes on as it did, which saves the search from locking on to the next floor tile.
        rays = self._lens_rays(points)
        guess = ((self._camera.lens.to_pixels(rays @ self._last_shift.T) + 0.5) * self._scale - 0.5).astype(np.float32)
        moved, found, errors = cv2.calcOpticalFlowPyrLK(
            reference, picture, points, guess, winSize=(15, 15), maxLevel=3, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
        )
        found, shifts_px = found[:, 0] == 1, np.linalg.norm(moved - points, axis=1)
        is_still = found & (shifts_px < _STILL_PX)
        if found.sum() < _LEAST_POINTS:
            return None
        if is_still.mean() > _STILL_SHARE or np.median(shifts_px[found]) < _STEP_PX * (not self.is_moving):
            return NO_STEP if np.median(errors[found]) < 6 else None

        before, after = (r[:, :2] / np.maximum(r[:, 2:], 0.1) for r in (rays[found], self._lens_rays(moved[found])))
        reach = 1 / (self._camera.lens.px_per_rad * self._scale)
        matrix, agree = cv2.findHomography(before, after, cv2.RANSAC, reach, maxIters=300)
        if matrix is None or agree.sum() < max(_LEAST_POINTS, 0.35 * len(points)) or np.linalg.det(matrix) < 0.1:
            return None
        if np.ptp(points[found][agree[:, 0] == 1], axis=0).prod() < 0.15 * picture.size:
            return None
        self._last_shift = matrix / np.cbrt(np.linalg.det(matrix))
        return to_world @ self._last_shift @ to_world.T

    def _weigh_pitch(self, step: Array) -> None:
        """Small steps are mostly noise, so they are added up first. Old evidence fades, as a gimbal may tilt."""
        self._unjudged = step @ self._unjudged
        if self._camera.lens.kind == "flat" and np.linalg.norm(self._unjudged - NO_STEP) > 0.08:
            self._misfits = 0.93 * self._misfits + misfit_by_pitch(self._unjudged, self._camera, _PITCHES_RAD)
            self._unjudged = NO_STEP
