"""Joints, as rows of x, y and score: from heat maps, and merged where two poses are one person's."""

import numpy as np
import scipy

from downlook.records import Array

MOST_PEOPLE = 30
_GROUPING_ORDER = (0, 1, 2, 3, 4, 5, 6, 11, 12, 7, 8, 9, 10, 13, 14, 15, 16)  # the trunk before the limbs
_LEAST_PEAK = 0.1


def peaks_of(heat: Array, picture_px: tuple[int, int]) -> Array:
    """Each map's maximum, in a picture of this width and height: (..., height, width) to (..., 3)."""
    maps = heat.reshape(-1, *heat.shape[-2:])
    rows, columns = np.unravel_index(maps.reshape(len(maps), -1).argmax(1), maps.shape[1:])
    return _refined(maps, np.arange(len(maps)), rows, columns, picture_px).reshape(*heat.shape[:-2], 3)


def _refined(maps: Array, which: Array, rows: Array, columns: Array, picture_px: tuple[int, int]) -> Array:
    """Between the cells: one Newton step on the logarithm, which is exact for a Gaussian (DARK, Zhang et al. 2020)."""
    smooth = scipy.ndimage.gaussian_filter(maps.astype(np.float32), 0.8, radius=5, axes=(1, 2))
    logs = np.pad(np.log(smooth.clip(1e-3)), ((0, 0), (1, 1), (1, 1)), "edge")

    def at(down: int, right: int) -> Array:
        return logs[which, rows + 1 + down, columns + 1 + right]

    slope = np.stack([at(0, 1) - at(0, -1), at(1, 0) - at(-1, 0)], -1) / 2
    xx, yy = at(0, 1) + at(0, -1) - 2 * at(0, 0), at(1, 0) + at(-1, 0) - 2 * at(0, 0)
    xy = (at(1, 1) + at(-1, -1) - 2 * at(0, 0) - xx - yy) / 2
    shift = -(np.linalg.pinv(np.stack([xx, xy, xy, yy], -1).reshape(-1, 2, 2)) @ slope[..., None])[..., 0]
    cells = np.column_stack([columns, rows]) + shift.clip(-1, 1)  # further means that it is no peak
    spots = cells * np.subtract(picture_px, 1) / np.subtract(maps.shape[:0:-1], 1)
    return np.column_stack([spots, maps[which, rows, columns]])


def group_by_tags(heat: Array, tags: Array, picture_px: tuple[int, int]) -> Array:
    """Associative embedding: the peaks of (17, height, width) maps to (people, 17, 3), the surest person first."""
    is_peak = (heat == scipy.ndimage.maximum_filter(heat, 5, axes=(1, 2))) & (heat > _LEAST_PEAK)
    joints, rows, columns = np.nonzero(is_peak)
    spots, spot_tags = _refined(heat, joints, rows, columns, picture_px), tags[joints, rows, columns]
    members: list[list[int]] = []
    for joint in _GROUPING_ORDER:
        own = np.flatnonzero(joints == joint)
        own = own[np.argsort(-spots[own, 2])[:MOST_PEOPLE]]
        gaps = np.abs(spot_tags[own, None] - np.array([spot_tags[found].mean() for found in members]))
        # Of the peaks whose tags fit a person, the higher one joins.
        pairs = dict(
            zip(*scipy.optimize.linear_sum_assignment(np.where(gaps < 1, gaps - 2 * spots[own, 2:], 1e3)), strict=True)
        )
        for index, peak in enumerate(own.tolist()):
            if index in pairs and gaps[index, pairs[index]] < 1:
                members[pairs[index]].append(peak)
            else:
                members.append([peak])

    members = sorted(members, key=lambda found: -spots[found, 2].sum())[:MOST_PEOPLE]
    people = np.zeros((len(members), len(heat), 3))
    for person, found in zip(people, members, strict=True):
        # A joint that had no peak of its own goes to the warmest place that bears the person's tag.
        fitting = (heat - np.round(np.abs(tags - spot_tags[found].mean()))).reshape(len(heat), -1)
        cells = np.unravel_index(fitting.argmax(1), heat.shape[1:])[::-1]
        person[:, :2] = np.column_stack(cells) * np.subtract(picture_px, 1) / np.subtract(heat.shape[:0:-1], 1)
        person[joints[found]] = spots[found]
    return people


def pose_nms(poses: Array) -> Array:
    """AlphaPose's parametric pose NMS (Fang et al. 2017), on (people, 17, 3) in pixels."""
    kept = []
    while len(poses):
        best = poses[poses[..., 2].mean(1).argmax()]
        apart_px = np.linalg.norm(poses[..., :2] - best[:, :2], axis=-1)
        likeness = (
            np.tanh(poses[..., 2]) * np.tanh(best[:, 2]) * (apart_px <= 1) + 1.7 * np.exp(-apart_px / 2.65)
        ).sum(1)
        reach_px = 0.1 * np.ptp(best[:, :2], axis=0).max()
        is_same = (likeness > 22.48) | ((apart_px <= min(reach_px, 7)).sum(1) >= 5)
        weights = (poses[is_same, :, 2].clip(1e-6) * (apart_px[is_same] <= min(reach_px, 15)))[..., None]
        if best[:, 2].max() >= 0.3:
            kept.append((poses[is_same] * weights).sum(0) / weights.sum(0))
        poses = poses[~is_same]
    return np.reshape(kept, (-1, *poses.shape[1:]))
