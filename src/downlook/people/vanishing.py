"""Vanishing points of a scene's straight edges. One of them is straight down."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from downlook.geometry.boxes import upright_axes
from downlook.geometry.lenses import FisheyeLens, Lens, unit
from downlook.records import Array, Image

_WORK_SIDE_PX = 1100
_MOST_SEGMENTS = 1500
_SLACK_RAD = np.radians(1.2)


def find_segments(grey: Image, lens: Lens) -> Array:
    """The ends (N, 2, 2) of the longest straight edges, in source pixels."""
    scale = _WORK_SIDE_PX / max(grey.shape)
    work = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    # Half the usual gradient threshold brings out floor tiles and pale walls.
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, 0.8, 0.6, 1.0).detect(work)[0]
    segments = np.empty((0, 2, 2)) if found is None else found.reshape(-1, 2, 2).astype(float)
    lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1)
    segments = (segments[np.argsort(-lengths)[: (lengths > 14).sum()]] + 0.5) / scale - 0.5
    # The rim of the image circle is no edge of the scene.
    around = segments[:, :, None] + 8 / scale * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    return segments[lens.shows(around).all((1, 2))][:_MOST_SEGMENTS]


@dataclass(frozen=True)
class Edges:
    """Segments as arcs of great circles, in the lens's frame."""

    middles: Array
    normals: Array
    weights: Array
    """They sum to one."""

    @classmethod
    def through(cls, lens: Lens, segments: Array) -> "Edges":
        ends = lens.to_rays(segments).astype(np.float32)
        lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1).astype(np.float32)
        return cls(unit(ends.sum(1)), unit(np.cross(ends[:, 0], ends[:, 1])), lengths / lengths.sum())

    def agreement(self, directions: Array, slack_rad: float = _SLACK_RAD) -> Array:
        """From 0 to 1, how exactly each edge points at each of `directions`: (directions, edges)."""
        directions = directions.astype(np.float32)
        sines_sq = (directions @ self.normals.T) ** 2 / np.maximum(1 - (directions @ self.middles.T) ** 2, 1e-4)
        return np.exp(sines_sq * np.float32(-0.5 / slack_rad**2))

    def refine(self, direction: Array) -> Array:
        """Climb to the vanishing point nearest `direction`."""
        for slack_rad in _SLACK_RAD * np.array([3, 2, 2, 1.5, 1, 1, 1]):
            weights = self.weights * self.agreement(direction[None], slack_rad)[0]
            weights = weights / np.maximum(1 - (self.middles @ direction) ** 2, 0.05)
            # The second term holds the point in place along a bundle of nearly identical lines.
            scatter = (self.normals.T * weights) @ self.normals - 1e-4 * np.outer(direction, direction)
            best = np.linalg.eigh(scatter)[1][:, 0]
            direction = best if best @ direction > 0 else -best
        return direction

    def vanishing_points(self, count: int) -> Array:
        """The best supported directions (count, 3). Each also stands for its opposite."""
        index = np.arange(2500) + 0.5
        z, turn = index / len(index), index * np.pi * (3 - np.sqrt(5))
        trials = np.column_stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z])
        agreement, weights, points = self.agreement(trials, 2 * _SLACK_RAD), self.weights, []
        for _ in range(count):
            points.append(self.refine(trials[(agreement @ weights).argmax()]))
            weights = weights * (1 - self.agreement(points[-1][None], 3 * _SLACK_RAD)[0])
        return np.array(points)

    def support(self, direction: Array) -> float:
        """The share of edge length that points at `direction`. Chance gives about 0.02."""
        return float(self.agreement(direction[None])[0] @ self.weights)

    def room(self, axis: Array) -> tuple[float, Array]:
        """The three axes at right angles (3, 3), `axis` first, that most edges run along, and their share."""
        right, ahead, _ = upright_axes(axis)
        turns = np.radians(np.arange(180))[:, None]
        others = np.cos(turns) * right + np.sin(turns) * ahead
        along_others = self.agreement(others).reshape(2, 90, -1).max(0)
        shares = np.maximum(along_others, self.agreement(axis[None])) @ self.weights
        best = shares.argmax()
        return float(shares[best]), np.array([axis, others[best], others[best + 90]])

    def refine_room(self, axes: Array) -> Array:
        """Turn three axes (3, 3) together until the edges run along them best."""
        for slack_rad in _SLACK_RAD * np.array([2, 1.5, 1, 1]):
            roots = np.sqrt(self.agreement(axes, slack_rad) * self.weights)
            slopes = np.cross(axes[:, None], self.normals) * roots[..., None]
            turn = np.linalg.lstsq(slopes.reshape(-1, 3), -(axes @ self.normals.T * roots).ravel())[0]
            axes = axes @ cv2.Rodrigues(turn)[0].T
        return axes


def estimate_fov_deg(lens: FisheyeLens, segments: Array) -> float | None:
    """The field of view under which the scene's edges run most nearly along three axes at right angles.

    None where no value stands out, as in scenes with few straight edges.
    """

    def fit(fov_deg: float, seeds_px: Array) -> tuple[float, Array]:
        trial = replace(lens, fov_deg=fov_deg)
        edges = Edges.through(trial, segments)
        share, axes = max((edges.room(edges.refine(ray)) for ray in trial.to_rays(seeds_px)), key=lambda r: r[0])
        return share, trial.to_pixels(axes[:1])

    # A vanishing point near the centre hardly moves with the field of view, so that one is always tried.
    middling = replace(lens, fov_deg=200.0)
    points = Edges.through(middling, segments).vanishing_points(5)
    seeds_px = middling.to_pixels(points[sorted({0, 1, int(np.abs(points[:, 2]).argmax())})])
    coarse = {fov_deg: fit(fov_deg, seeds_px) for fov_deg in range(130, 280, 10)}
    best = max(coarse, key=lambda fov_deg: coarse[fov_deg][0])
    typical_share = np.median([share for share, _ in coarse.values()])
    if best in (130, 270) or coarse[best][0] < max(1.2 * typical_share, 0.18):
        return None
    return float(max(range(best - 6, best + 7, 2), key=lambda fov_deg: fit(fov_deg, coarse[best][1])[0]))
