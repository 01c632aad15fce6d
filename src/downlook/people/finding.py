"""Finds people in views, and merges what different views saw of the same person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.floor import adult_sizes_rad
from downlook.geometry.views import CloseUp, View, look
from downlook.people.detector import MIN_SCORE, Detect
from downlook.records import Array, Detections, Pixels

# DETR's boxes are poor in a picture of under 320 × 320 pixels, and good even for small people in a larger one. So there
# are at least four close-ups, and more than that are smaller.
_LEAST_CLOSE_UPS = 4
_ROOMY_PX, _TIGHT_PX = (160, 192), (128, 160)
_OTHER_DISTANCES = (1.4, 0.9, 1.15)
NOBODY = Detections(np.empty((0, 5)), np.empty(0))
_EDGE_PX = 2.5
_LEAST_SIZE_PX, _SPECK_PX = 10, 16


@dataclass(frozen=True)
class Glance:
    """A wish to see someone who is expected in `box`."""

    box: Array
    margin: float = 1.55
    turn_rad: float = 0.0

    def view(self, size_px: tuple[int, int]) -> CloseUp:
        box = np.array([*self.box[:3], *[self.box[3:].max()] * 2]) if self.turn_rad else self.box
        return CloseUp.of(box, size_px, self.margin, self.turn_rad)


def close_ups(glances: Sequence[Glance], is_deciding: bool) -> list[CloseUp]:
    """For one call of the detector. Room that is left over goes to second opinions.

    Deciding whether something is a person takes more pixels than finding a known one again.
    """
    again = [replace(glance, margin=glance.margin * factor) for factor in _OTHER_DISTANCES for glance in glances]
    glances = [*glances, *again][: _slots_for(len(glances))]
    return [
        glance.view(_ROOMY_PX if is_deciding or len(glances) == _LEAST_CLOSE_UPS else _TIGHT_PX) for glance in glances
    ]


def _slots_for(count: int) -> int:
    """In the smallest mosaic that holds so many."""
    return next((slots for slots in (_LEAST_CLOSE_UPS, 6, 9, 12) if count <= slots), count)


def find_people(image: Pixels, views: Sequence[View], camera: Camera, detector: Detect) -> Detections:
    """Everyone whom `views` show, once each, best first. The subject of a close-up counts even as a mere shape."""
    boxes, scores, trust, is_cut, view_numbers = [], [], [], [], []
    for number, (view, rows) in enumerate(zip(views, detector(look(image, views, camera)), strict=True)):
        half_view = np.array(view.size_px) / 2
        off_center = np.abs(rows[:, :2] + 0.5 - half_view)
        cut = (off_center + rows[:, 2:4] / 2 > half_view - _EDGE_PX).any(1)
        # Half a body makes a bad box. It is kept only where it is the very subject of a close-up.
        is_subject = (off_center < rows[:, 2:4] / 2).all(1) & isinstance(view, CloseUp)
        fills_view = (rows[:, 2:4] / view.size_px).max(1) > 0.25
        kept = np.where(rows[:, 4] > MIN_SCORE, ~cut | is_subject, is_subject & ~cut & fills_view)
        boxes.append(sphere.enclose(view.rays(rows[kept, None, :2] + rows[kept, None, 2:4] * sphere.ELLIPSE)))
        scores.append(rows[kept, 4])
        centrality = 1 - 0.3 * (off_center / half_view).max(1) * isinstance(view, CloseUp)
        trust.append((rows[:, 4] ** 2 * centrality * np.where(cut, 0.3, 1))[kept])
        is_cut.append(cut[kept])
        view_numbers.append(np.full(kept.sum(), number))
    if not views:
        return NOBODY
    found = Detections(np.concatenate(boxes), np.concatenate(scores))
    seen = camera.sees(found.boxes[:, :3])
    return _merge(found[seen], *(np.concatenate(column)[seen] for column in (trust, is_cut, view_numbers)))


def are_specks(boxes: Array, camera: Camera) -> Array:
    """Under a ceiling camera, what is this small is taken for a person only by its movement. A drone sees no others."""
    return (boxes[:, 3:].max(1) * camera.lens.px_per_rad < _SPECK_PX) & (camera.lens.kind != "flat")


def least_sizes_rad(found: Detections, camera: Camera) -> Array:
    """How large each detection has to be to pass for a newcomer, rather than for a speck or a loose limb."""
    least = np.full(len(found), _LEAST_SIZE_PX / camera.lens.px_per_rad)
    if (height_m := camera.known_height_m) is None:
        return least
    # Heads above a desk and toddlers are small too, so a sure detection is exempt.
    return np.maximum(least, 0.35 * adult_sizes_rad(found.boxes[:, :3], height_m) * (found.scores < 0.95))


def _merge(found: Detections, trust: Array, is_cut: Array, view_numbers: Array) -> Detections:
    if not len(found):
        return NOBODY
    iou, covers = sphere.overlaps(found.boxes, found.boxes)
    nested = np.maximum(covers, covers.T)
    # Within one view the detector has already told overlapping people apart, if it is sure of both.
    sure = found.scores > 0.85
    told_apart = (view_numbers[:, None] == view_numbers) & sure[:, None] & sure
    same = np.where(told_apart, (iou > 0.7) | ((nested > 0.95) & (iou > 0.4)), (iou > 0.45) | (nested > 0.75))
    same |= (covers > 0.4) & is_cut & ~told_apart
    # The detector often gives someone's upper half as well as the whole. The two share a head and shoulders.
    width, height = found.boxes[:, 3:4], found.boxes[:, 4:5]
    top_gap = sphere.offsets(found.boxes, found.boxes)[..., 1] + (height - height.T) / 2
    is_upper_half = (covers > 0.8) & (iou < 0.7) & (np.abs(top_gap) < 0.08 * height) & (0.6 * width < width.T)
    is_upper_half &= sure[:, None] & (0.75 * height > height.T)
    same, trust = same | is_upper_half, np.where(is_upper_half.any(0), 0.3 * trust, trust)

    free, boxes, scores = np.ones(len(found), bool), [], []
    for index in np.argsort(-trust):
        if free[index]:
            alike = free & (iou[index] > 0.6)
            alike[index] = True
            boxes.append(np.average(found.boxes[alike], 0, trust[alike] ** 2))
            scores.append(found.scores[alike].max())
            free &= ~same[index]
    return Detections(sphere.renormalize(np.array(boxes)), np.array(scores))[np.argsort(scores)[::-1]]
