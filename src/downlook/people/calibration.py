"""Works out the camera from a few pictures, and keeps note of what had to be assumed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from downlook.geometry.camera import Camera, Origin
from downlook.geometry.floor import lens_heights_m, uprightness_of
from downlook.geometry.lenses import EquirectLens, FisheyeLens, FlatLens, Lens
from downlook.geometry.views import pixel_grid
from downlook.media.source import Samples
from downlook.people.detector import Detector
from downlook.people.gravity import find_down
from downlook.people.ignoring import IgnoredAreas
from downlook.people.lens_finding import find_circle, is_equirectangular
from downlook.people.pose import PoseEstimator
from downlook.people.spines import find_spines
from downlook.people.survey import first_levels, survey
from downlook.people.vanishing import Edges, estimate_fov_deg, find_segments
from downlook.records import Array, Detections, Image

SAMPLE_COUNT = 8
ASSUMED_FISHEYE_FOV_DEG = 180.0
ASSUMED_FLAT_FOV_DEG = 60.0
ASSUMED_HEIGHT_M = 3.0
_LEAST_SEGMENTS = 30
_LEAST_CONTRAST = 15


@dataclass(frozen=True)
class Calibration:
    camera: Camera
    first_people: Detections | None = None
    """Who is in the first sample, where calibrating had to find that out anyway."""


def estimate_camera(
    samples: Samples,
    detector: Detector,
    given: type[Lens] | None = None,
    fov_deg: float | None = None,
    height_m: float | None = None,
    pose: PoseEstimator | None = None,
    ignored: IgnoredAreas | None = None,
) -> Calibration:
    """Values that are given are taken as they are."""
    greys = [cv2.cvtColor(samples.first, cv2.COLOR_RGB2GRAY)]
    lens, origins = _find_lens(greys[0], given, fov_deg)
    is_plain = given is FlatLens or lens.kind == "equirect" or origins.get("circle") == "estimated"
    if not is_plain or _contrast(greys[0], lens) < _LEAST_CONTRAST:  # the lights may come on later
        greys = [cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY) for sample in samples]
        lens, origins = _find_lens(np.max(greys, 0), given, fov_deg)
    origins |= {"tilt": "assumed", "nadir": "assumed", "height": "given" if height_m else "assumed"}
    if isinstance(lens, FlatLens):
        return Calibration(Camera(lens, lens.level_down, None, origins | {"height": "assumed"}))

    segments = find_segments(max(greys, key=lambda grey: _contrast(grey, lens)), lens)
    has_edges = len(segments) >= _LEAST_SEGMENTS
    if isinstance(lens, FisheyeLens) and not fov_deg and has_edges and (estimate := estimate_fov_deg(lens, segments)):
        lens, origins["fov"] = replace(lens, fov_deg=estimate), "estimated"

    if ignored:  # a poster's figure would give a wrong vertical and a wrong height
        samples = samples.edited(ignored.painted_out)
    camera = Camera(lens, lens.level_down)
    edges = Edges.through(lens, segments) if has_edges else None
    # A 360° camera levels its own picture, so edges need no help to find the little tilt that is left.
    on_demand = find_spines(samples, camera, detector, pose) if lens.kind == "fisheye" else ()

    @cache
    def surveyed(camera: Camera) -> Detections:
        return survey(samples.first, camera, detector, first_levels(camera, samples.is_video))

    def hung(down: Array) -> Camera:
        return Camera(lens, (float(down[0]), float(down[1]), float(down[2])))

    down = find_down(np.array(lens.level_down), edges, on_demand, lambda down: _do_people_stand(surveyed(hung(down))))
    if down is not None:
        camera = hung(down)
        origins |= {"tilt": "estimated", "nadir": "estimated"}
    people = surveyed(camera)
    if not height_m and (height_m := _estimate_height_m(people, samples, camera, detector)):
        origins["height"] = "estimated"
    return Calibration(replace(camera, height_m=height_m or ASSUMED_HEIGHT_M, origins=origins), people)


def _do_people_stand(found: Detections) -> bool:
    """Under a wrong gravity, people lean, and their boxes are wide or the detector is unsure."""
    sure = found.boxes[found.scores > 0.95]
    return bool(len(sure) and np.mean(sure[:, 4] > 2 * sure[:, 3]) >= 0.5)


def _contrast(grey: Image, lens: Lens) -> float:
    coarse = grey[::8, ::8]
    return float(coarse[lens.shows(8 * pixel_grid(coarse.shape[::-1]))].std())


def _find_lens(grey: Image, given: type[Lens] | None, fov_deg: float | None) -> tuple[Lens, dict[str, Origin]]:
    (height, width), kind = grey.shape, given.kind if given else None
    circle = find_circle(grey) if kind in (None, "fisheye") else None
    origins: dict[str, Origin] = {
        "lens": "given" if kind else "estimated",
        "fov": "given" if fov_deg else "assumed",
    }
    if kind == "equirect" or (not kind and not circle and is_equirectangular(grey)):
        return EquirectLens((width, height)), origins | {"fov": origins["lens"]}
    # No pinhole is that wide, so such a field of view says fisheye even where the circle is out of frame.
    if circle or kind == "fisheye" or (not kind and fov_deg and fov_deg >= 170):
        x, y, radius = circle or ((width - 1) / 2, (height - 1) / 2, float(np.hypot(width, height)) / 2)
        origins["circle"] = "estimated" if circle else "assumed"
        fisheye = given if given and issubclass(given, FisheyeLens) else FisheyeLens
        return fisheye((width, height), (x, y), radius, fov_deg or ASSUMED_FISHEYE_FOV_DEG), origins
    if not kind and np.ptp(grey) < 8:
        origins["lens"] = "assumed"
    return FlatLens((width, height), fov_deg or ASSUMED_FLAT_FOV_DEG), origins


def _estimate_height_m(people: Detections, samples: Samples, camera: Camera, detector: Detector) -> float | None:
    """From how tall standing people look, taking them for average adults. `people` are the first sample's."""

    def surveys() -> Iterator[Detections]:
        yield people
        yield from (survey(sample, camera, detector, levels=1) for sample in samples.all[:0:-4])

    heights_m: list[float] = []
    for found in surveys():
        is_standing = (found.scores > 0.85) & (uprightness_of(found.boxes) > 0.8)
        heights_m += [height_m for height_m in lens_heights_m(found.boxes[is_standing]) if height_m < 30]
        if len(heights_m) >= 2:
            # Whoever crouches or is partly hidden looks short, and so makes the lens seem higher.
            return round(float(np.percentile(heights_m, 35)), 2)
    return None
