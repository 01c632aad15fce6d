"""Keeps the best few pictures of each visit."""

from dataclasses import dataclass, field

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import CloseUp, look
from downlook.media.sampling import thumbnail
from downlook.records import Array, Image, Pixels, Stretch

_MOST_PORTRAITS = 6
_APART_S = 0.7
_HEIGHTS_PX = (48, 256)
_SHARP_ENOUGH_PX = 160
_TINT_LEVELS = 6


@dataclass(frozen=True)
class Portrait:
    picture: Image
    """Upright and tight."""
    time_s: float
    quality: float
    source_px: float
    """How tall the person was in the source."""
    has_colour: bool


@dataclass
class Sitting:
    person: int
    start_s: float
    end_s: float
    portraits: list[Portrait] = field(default_factory=list)
    """The best first, and no two from the same moment."""


class PortraitGatherer:
    def __init__(self, camera: Camera) -> None:
        self._camera, self.open = camera, dict[int, Sitting]()

    def add(self, stretch: Stretch) -> list[Sitting]:
        """The visits that `stretch` ends."""
        now_s, wanted = stretch.key_frame.time_s, []
        boxes = np.reshape([trail.boxes[0] for trail in stretch.trails], (-1, 5))
        for trail, box, quality in zip(stretch.trails, boxes, self._qualities(boxes), strict=True):
            sitting = self.open.setdefault(trail.person, Sitting(trail.person, float(trail.times_s[0]), trail.end_s))
            sitting.end_s, quality = trail.end_s, quality * trail.scores[0] * (1 if trail.times_s[0] == now_s else 0.3)
            rivals = [each for each in sitting.portraits if now_s - each.time_s < _APART_S]
            rivals = rivals or sitting.portraits[_MOST_PORTRAITS - 1 :]
            if not rivals or quality > 1.05 * rivals[0].quality:
                sitting.portraits = [each for each in sitting.portraits if not any(each is rival for rival in rivals)]
                wanted.append((sitting, box, quality))
        if wanted:
            image = stretch.key_frame.pixels()
            scene = thumbnail(image)
            for (sitting, box, quality), picture in zip(
                wanted, cut_portraits(image, [w[1] for w in wanted], self._camera), strict=True
            ):
                portrait = Portrait(
                    picture, now_s, quality, box[4] * self._camera.lens.px_per_rad, _has_colour(scene, picture)
                )
                sitting.portraits = sorted([*sitting.portraits, portrait], key=lambda each: -each.quality)
        return [self.open.pop(person) for person in stretch.ended if person in self.open]

    def _qualities(self, boxes: Array) -> Array:
        """Large, seen from the side, whole, and with nobody in the way."""
        covers = sphere.overlaps(boxes, boxes)[1]
        hidden = (covers - np.diag(np.diag(covers))).sum(0)
        in_sight = self._camera.sees(sphere.points_in(boxes, 1.1 * sphere.ELLIPSE)).mean(1)
        size = np.minimum(boxes[:, 4] * self._camera.lens.px_per_rad / _SHARP_ENOUGH_PX, 1)
        tallness = np.clip(boxes[:, 4] / boxes[:, 3] / 2.2, 0.2, 1)
        return np.sqrt(size) * tallness * in_sight**4 * np.clip(1 - 3 * hidden, 0.1, 1)


def cut_portraits(image: Pixels, boxes: list[Array], camera: Camera) -> list[Image]:
    views = []
    for box in boxes:
        height = int(np.clip(box[4] * camera.lens.px_per_rad, *_HEIGHTS_PX))
        width = round(height * np.clip(box[3] / box[4], 0.36, 2))
        views.append(CloseUp(box[:3], height / (1.04 * box[4]), (width, height)))
    return look(image, views, camera)


def _has_colour(scene: Image, portrait: Image) -> bool:
    """In grey video, and in tinted night vision too, a pixel's colour follows from its brightness."""
    pixels = np.vstack([thumbnail(portrait), scene]).reshape(-1, 3).astype(float)
    powers = np.vander(pixels.mean(1) / 255, 4)
    unexplained = pixels - powers @ np.linalg.lstsq(powers, pixels)[0]
    return bool(np.percentile(np.abs(unexplained).max(1), 99) > _TINT_LEVELS)
