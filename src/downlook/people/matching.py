"""Decides which detection continues which track."""

from collections.abc import Sequence

import numpy as np
import scipy  # its parts load on first use, and `optimize` takes a quarter of a second

from downlook.geometry import boxes as sphere
from downlook.people.clothing import unlikeness
from downlook.people.detector import MIN_SCORE
from downlook.people.track import Track
from downlook.records import Array, Detections

_WORST_COST = 4.0


def match(
    tracks: Sequence[Track], sought: Sequence[Track], found: Detections, clothing: Array, time_s: float
) -> dict[Track, int]:
    """The index in `found` for each track that has one. Confirmed tracks choose first."""
    matches: dict[Track, int] = {}
    for group in ([t for t in tracks if t.confirmed], [t for t in tracks if not t.confirmed]):
        free = np.setdiff1d(np.arange(len(found)), list(matches.values()))
        if not group or not len(free):
            continue
        costs = np.array([_costs(track, found[free], clothing[free], time_s) for track in group])
        # A mere shape has to fit well, and so has whatever turns up for a track that was not looked for.
        costs += 1.0 * (found.scores[free] < MIN_SCORE) + 1.5 * np.array([[track not in sought] for track in group])
        pairs = zip(*scipy.optimize.linear_sum_assignment(np.minimum(costs, _WORST_COST)), strict=True)
        matches |= {group[row]: int(free[column]) for row, column in pairs if costs[row, column] < _WORST_COST}
    return matches


def _costs(track: Track, found: Detections, clothing: Array, time_s: float) -> Array:
    """Roughly, in standard deviations, how unlike the track's person each detection is."""
    expected = np.array([track.boxes[-1], track.coasted(time_s)])
    unseen_s = time_s - track.seen_s
    size = np.maximum(expected[0, 3:].max(), found.boxes[:, 3:].max(1))
    # A track with one sighting has no course yet.
    spread = size * (0.12 + (0.35 if track.looks > 1 else 0.6) * min(unseen_s, 1.2))
    followed, coasted = np.linalg.norm(sphere.offsets(expected, found.boxes), axis=-1) / spread
    if track.misses and not track.is_under_lens:
        followed += 0.5
    distance = np.minimum(followed, coasted) + 0.3 * np.abs(followed - coasted).clip(max=3)
    resized = np.abs(np.log(found.boxes[:, 3:].max(1) / expected[0, 3:].max()))
    unlike = unlikeness(clothing, track.clothing)
    return (
        distance
        + 1.5 * resized
        + 6 * np.maximum(unlike - 0.15, 0)
        + 0.5 * (1 - found.scores)
        + 0.3 * bool(track.misses)
    )
