"""Who is there: each look continues, ends and starts tracks."""

import itertools
from dataclasses import dataclass

import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.people.finding import are_specks, least_sizes_rad
from downlook.people.following import Patch
from downlook.people.matching import match
from downlook.people.swaps import undo_swaps
from downlook.people.track import Track
from downlook.records import Array, Detections, Image

_LEAST_SCORE_TO_START = 0.5
_TOUCHING_SHARE, _INSIDE_SHARE = 0.15, 0.6


@dataclass(frozen=True)
class Look:
    """What the detector saw in one key frame."""

    time_s: float
    grey: Image
    found: Detections
    clothing: Array
    sought: list[Track]
    changes: Array
    """Boxes where something moves that no track explains."""


def continue_tracks(tracks: list[Track], look: Look, camera: Camera) -> Array:
    """Each track is sighted, missed or held. Returns which detections none of them took."""
    found, matches = look.found, match(tracks, look.sought, look.found, look.clothing, look.time_s)
    covers = sphere.overlaps(found.boxes, found.boxes)[1]
    crowded, inside = (covers > _TOUCHING_SHARE).sum(0) > 1, ((covers > _INSIDE_SHARE) & (covers > covers.T)).sum(0) > 0
    followed = np.reshape([track.boxes[-1] for track in tracks], (-1, 5))
    confirmed = np.array([track.confirmed for track in tracks], bool)
    are_alone = (sphere.overlaps(followed[confirmed], followed)[1] > _TOUCHING_SHARE).sum(0) <= confirmed

    seen_clearly: dict[Track, Array] = {}
    for track, is_alone in zip(tracks, are_alone, strict=True):
        if (index := matches.get(track)) is None:
            if track in look.sought:
                track.missed(look.time_s)
            if track.can_be_held:
                track.hold(look.time_s)
            continue
        box = found.boxes[index]
        # What has only ever been seen inside someone else's box is likely a part of them.
        is_doubtful = not track.confirmed and (inside[index] or (track.is_still and _is_aloft(box, camera)))
        score = 0.0 if is_doubtful else float(found.scores[index])
        track.sighted(look.time_s, box, score, Patch(look.grey, box, camera), is_alone)
        if is_alone and not crowded[index]:
            seen_clearly[track] = look.clothing[index]
    undo_swaps(seen_clearly)
    for track, worn in seen_clearly.items():
        track.wears(worn)
    return ~np.isin(np.arange(len(found)), list(matches.values()))


def _is_aloft(box: Array, camera: Camera) -> bool:
    """What hangs motionless above a ceiling camera's horizon is a lamp, or the camera's own mount."""
    return camera.lens.kind == "fisheye" and bool(np.arcsin(-box[2]) > box[4] / 2)


def new_tracks(tracks: list[Track], look: Look, is_free: Array, camera: Camera, is_video: bool) -> list[Track]:
    found, present = look.found, np.reshape([track.boxes[-1] for track in tracks if not track.misses], (-1, 5))
    is_part = (sphere.overlaps(present, found.boxes)[1] > _INSIDE_SHARE).any(0)
    too_small = found.boxes[:, 3:].max(1) < least_sizes_rad(found, camera)
    moves = (sphere.overlaps(look.changes, found.boxes)[1] > 0.3).any(0)
    is_likely = (found.scores > _LEAST_SCORE_TO_START) & ~(is_video & are_specks(found.boxes, camera))
    rows = zip(found.boxes, found.scores.tolist(), look.clothing, strict=True)
    return [
        Track.start(look.time_s, box, score, clothing, Patch(look.grey, box, camera))
        for box, score, clothing in itertools.compress(rows, is_free & (is_likely | moves) & ~is_part & ~too_small)
    ]
