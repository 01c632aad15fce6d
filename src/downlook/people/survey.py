"""The views that search a whole picture for people."""

import itertools
import math
from dataclasses import replace

import numpy as np

from downlook.geometry.camera import DOWN, Camera
from downlook.geometry.views import CloseUp, Panorama, View, pixel_grid
from downlook.media.sampling import thumbnail
from downlook.people.detector import MIN_SCORE, Detect
from downlook.people.finding import Glance, are_specks, close_ups, find_people
from downlook.people.polarity import is_grey
from downlook.records import Array, Detections, Pixels

TILE_PX = (768, 384)
_OVERLAP_PX = 96
_PROBE_PX, _TRIM_PX = 16, 64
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
        size_px = round(2 * np.pi * px_per_rad / count) + _OVERLAP_PX, TILE_PX[1]
        views += [Panorama((i + level / 3) * 2 * np.pi / count, top_rad, px_per_rad, size_px) for i in range(count)]
    return [_trimmed(view, seen) for view in views if (seen := _seen(view, camera)).mean() > 0.15]


def first_levels(camera: Camera, is_video: bool) -> int:
    """The finest ring costs as much as all the rest, for people 20 m away. In video, the patrol starts with it."""
    return 2 if is_video and camera.lens.kind != "flat" else 3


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


def _seen(view: View, camera: Camera) -> Array:
    return camera.sees(view.rays(pixel_grid(view.size_px)[::_PROBE_PX, ::_PROBE_PX]))


def _trimmed(view: View, seen: Array) -> View:
    """Without its top sixth, if the lens does not see that. With any less left, DETR does badly."""
    if not isinstance(view, Panorama) or seen[: _TRIM_PX // _PROBE_PX].any():
        return view
    width, height = view.size_px
    return replace(view, top_rad=view.top_rad - _TRIM_PX / view.px_per_rad, size_px=(width, height - _TRIM_PX))


def survey(image: Pixels, camera: Camera, detector: Detect, levels: int = 3) -> Detections:
    """Everyone in a picture. Tiles propose, and a close-up of each proposal decides."""
    proposed = find_people(image, survey_views(camera, levels), camera, detector)
    # Tiles cut large people short, so the close-ups leave room.
    is_wanted = (proposed.scores > MIN_SCORE) & ~(are_specks(proposed.boxes, camera) & (levels < 3))
    glances = [Glance(box, margin=1.8) for box in proposed.boxes[is_wanted]]
    views = close_ups(glances, is_deciding=True)
    if camera.lens.kind == "flat" and is_grey(
        thumbnail(image)
    ):  # thermal pictures are soft, and enlarge to a mere blur
        views = [
            replace(view, px_per_rad=min(view.px_per_rad, _MOST_CLOSE_UP * camera.lens.px_per_rad)) for view in views
        ]
    return find_people(image, views, camera, detector)
