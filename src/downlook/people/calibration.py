"""Works out the camera from a few pictures, and keeps note of what had to be assumed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from downlook.geometry.camera import Camera, Origin
from downlook.geometry.floor import lens_heights_m
from downlook.geometry.lenses import EquirectLens, FisheyeLens, FlatLens, Lens, LensKind
from downlook.people.detector import Detector
from downlook.people.finding import close_up, find_people
from downlook.people.lens_finding import find_circle, is_equirectangular
from downlook.people.spines import Spine, find_spines, nadir_of_spines, spine_evidence
from downlook.people.survey import survey
from downlook.people.vanishing import Edges, estimate_fov_deg, find_segments
from downlook.records import Array, Detections, Image

SAMPLE_COUNT = 4
ASSUMED_FISHEYE_FOV_DEG = 180.0
ASSUMED_FLAT_FOV_DEG = 60.0
ASSUMED_HEIGHT_M = 3.0
_LEAST_SEGMENTS = 30
_LEAST_SUPPORT = 0.04  # twice what chance gives


@dataclass(frozen=True)
class Calibration:
    camera: Camera
    first_people: Detections | None = None
    """Who is in the first sample, where calibrating had to find that out anyway."""


def estimate_camera(
    samples: Sequence[Image],
    detector: Detector,
    kind: LensKind | None = None,
    fov_deg: float | None = None,
    height_m: float | None = None,
) -> Calibration:
    """`samples` are spread over the footage. Values that are given are taken as they are."""
    greys = [cv2.cvtColor(sample, cv2.COLOR_RGB2GRAY) for sample in samples]
    lens, origins = _find_lens(np.max(greys, 0), kind, fov_deg)
    origins |= {"tilt": "assumed", "nadir": "assumed", "height": "given" if height_m else "assumed"}
    if isinstance(lens, FlatLens):
        return Calibration(Camera(lens, lens.level_down, None, origins | {"height": "assumed"}))

    segments = find_segments(max(greys, key=lambda grey: grey[::8, ::8].std()), lens)
    has_edges = len(segments) >= _LEAST_SEGMENTS
    spines = []
    if isinstance(lens, FisheyeLens):
        if not fov_deg and has_edges and (estimate := estimate_fov_deg(lens, segments)):
            lens, origins["fov"] = replace(lens, fov_deg=estimate), "estimated"
        spines = find_spines(samples, Camera(lens, lens.level_down), detector)

    camera = Camera(lens, lens.level_down)
    down = _choose_down(np.array(lens.level_down), Edges.through(lens, segments) if has_edges else None, spines)
    if down is not None:
        camera = Camera(lens, (float(down[0]), float(down[1]), float(down[2])))
        origins |= {"tilt": "estimated", "nadir": "estimated"}
    people = survey(samples[0], camera, detector)
    if not height_m and (height_m := _estimate_height_m(people, samples, spines, camera, detector)):
        origins["height"] = "estimated"
    return Calibration(replace(camera, height_m=height_m or ASSUMED_HEIGHT_M, origins=origins), people)


def _find_lens(grey: Image, kind: LensKind | None, fov_deg: float | None) -> tuple[Lens, dict[str, Origin]]:
    height, width = grey.shape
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
        return FisheyeLens((width, height), (x, y), radius, fov_deg or ASSUMED_FISHEYE_FOV_DEG), origins
    if not kind and np.ptp(grey) < 8:
        origins["lens"] = "assumed"
    return FlatLens((width, height), fov_deg or ASSUMED_FLAT_FOV_DEG), origins


def _choose_down(level: Array, edges: Edges | None, spines: Sequence[Spine]) -> Array | None:
    """Edges give exact directions but not which of them is down. People give that, roughly. None: no evidence."""
    by_people = nadir_of_spines(spines)
    candidates = [] if by_people is None else [(by_people, -2.0)]  # it is fitted to what it is judged on
    if edges:
        points = edges.vanishing_points(5)
        room_axes = max((edges.room(point) for point in points), key=lambda room: room[0])[1]
        seeds = [*points, *room_axes, level, *([] if by_people is None else [by_people])]
        for point in (edges.refine(seed) for seed in seeds):
            if (support := edges.support(point)) > _LEAST_SUPPORT:
                evidence = np.log(support / _LEAST_SUPPORT) + 3 * np.log(edges.room(point)[0] / 0.1)
                candidates += [(point, evidence), (-point, evidence)]

    def merit(down: Array, evidence: float) -> float:
        # Most cameras hang near level. A strong tilt needs people to vouch for it.
        return evidence + spine_evidence(spines, down) + 6 * (down @ level - 1)

    plausible = [(down, evidence) for down, evidence in candidates if down @ level > (-0.2 if spines else 0.7)]
    best = max(plausible, key=lambda candidate: merit(*candidate), default=None)
    return best[0] if best and merit(*best) > merit(level, -1.0) else None


def _estimate_height_m(
    people: Detections, samples: Sequence[Image], spines: Sequence[Spine], camera: Camera, detector: Detector
) -> float | None:
    """From how tall standing people look, taking them for average adults."""
    sightings = [people]
    for sample in {spine.sample for spine in spines} - {0}:
        expected = [[*camera.to_world @ s.ray, s.length_rad / 2, s.length_rad] for s in spines if s.sample == sample]
        sightings.append(find_people(samples[sample], [close_up(np.array(b)) for b in expected], camera, detector))
    boxes = np.vstack([found.boxes[found.scores > 0.85] for found in sightings])
    heights_m = lens_heights_m(boxes[boxes[:, 4] > 1.7 * boxes[:, 3]])
    heights_m = heights_m[heights_m < 30]
    # Whoever crouches or is partly hidden looks short, and so makes the lens seem higher.
    return round(float(np.percentile(heights_m, 35)), 2) if len(heights_m) >= 2 else None
