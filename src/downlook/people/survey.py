"""The views that search a whole picture for people."""

import itertools
import math
from dataclasses import replace

import numpy as np

from downlook.geometry.camera import DOWN, Camera
from downlook.geometry.views import CloseUp, Panorama, View, pixel_grid
from downlook.people.detector import MIN_SCORE, Detect
from downlook.people.finding import close_up, find_people
from downlook.people.polarity import is_grey
from downlook.records import Detections, Image

TILE_PX = (768, 384)
_OVERLAP_PX = 96
_COARSEST_PX_PER_RAD = 170.0
_MOST_CLOSE_UP = 3.5
_MOST_ENLARGEMENT = 2.3  # beyond this the detector finds nobody new in the blur


def survey_views(camera: Camera, levels: int = 3) -> list[View]:
    """Upright tiles at up to `levels` scales, each twice the last, and looks straight down."""
    if camera.lens.kind == "flat":
        return [view for level in flat_levels(camera, levels) for view in level]
    views: list[View] = [CloseUp(DOWN, 200, (320, 320), turn) for turn in np.radians([0, 120, 240])]
    for level in range(levels):
        px_per_rad = _COARSEST_PX_PER_RAD * 2**level
        if level and px_per_rad > _MOST_ENLARGEMENT * max(camera.lens.px_per_rad, 150):
            break
        # People look smaller the nearer they are to the horizon, so finer bands close in on it.
        top_rad = np.radians((135, 108, 98)[level])
        count = math.ceil(2 * np.pi * px_per_rad / (TILE_PX[0] - _OVERLAP_PX))
        views += [Panorama((i + level / 3) * 2 * np.pi / count, top_rad, px_per_rad, TILE_PX) for i in range(count)]
    return [view for view in views if _seen_share(view, camera) > 0.15]


def flat_levels(camera: Camera, levels: int = 3) -> list[list[Panorama]]:
    """Nothing says where a flat picture's horizon is, so every scale covers all of it."""
    width, height = camera.lens.size_px
    half_rad = np.arctan(np.array([width, height]) / 2 / camera.lens.px_per_rad)
    azimuth = np.arctan2(camera.to_world[1, 2], camera.to_world[0, 2])
    views = []
    for level in range(levels):
        px_per_rad = 2**level * float(min(np.array([736, 560]) / (2 * half_rad)))
        if level and px_per_rad > _MOST_ENLARGEMENT * camera.lens.px_per_rad:
            break
        span_px = np.ceil(2 * half_rad * px_per_rad) + 16  # a margin, so that people at the border are whole
        counts = np.ceil((span_px - _OVERLAP_PX) / (np.array([768, 576]) - _OVERLAP_PX)).clip(1).astype(int)
        tile_px = np.ceil((span_px + (counts - 1) * _OVERLAP_PX) / counts)
        starts = [
            np.linspace(-s / 2, s / 2 - t, n) / px_per_rad for s, t, n in zip(span_px, tile_px, counts, strict=True)
        ]
        size_px = int(tile_px[0]), int(tile_px[1])
        views.append([Panorama(azimuth + x, np.pi / 2 - y, px_per_rad, size_px) for x, y in itertools.product(*starts)])
    return views


def _seen_share(view: View, camera: Camera) -> float:
    return float(camera.sees(view.rays(pixel_grid(view.size_px)[::16, ::16])).mean())


def survey(image: Image, camera: Camera, detector: Detect, levels: int = 3) -> Detections:
    """Everyone in a picture. Tiles propose, and a close-up of each proposal decides."""
    proposed = find_people(image, survey_views(camera, levels), camera, detector)
    # Tiles cut large people short, so the close-ups leave room.
    views = [close_up(box, margin=1.8) for box in proposed.boxes[proposed.scores > MIN_SCORE]]
    if camera.lens.kind == "flat" and is_grey(image):  # thermal pictures are soft, and enlarge to a mere blur
        views = [
            replace(view, px_per_rad=min(view.px_per_rad, _MOST_CLOSE_UP * camera.lens.px_per_rad)) for view in views
        ]
    return find_people(image, views, camera, detector)
