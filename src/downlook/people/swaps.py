"""Where two people cross, their tracks may change over. Their clothes show it once they are apart again."""

from collections.abc import Mapping

import numpy as np

from downlook.people.clothing import unlikeness
from downlook.people.track import Track
from downlook.records import Array

_CLEAR_LEAD = 0.2
_NEAR_BODIES = 0.7  # a track that lost its person for a moment was never quite where the other is


def undo_swaps(seen_clearly: Mapping[Track, Array]) -> None:
    """Given the clothes of those who have just been seen with nobody in the way."""
    free = [track for track in seen_clearly if track.confirmed]
    if len(free) < 2:
        return
    usual, now = np.array([track.usual_clothing for track in free]), np.array([seen_clearly[track] for track in free])
    unlike = unlikeness(usual, now)
    gains = unlike.diagonal() - unlike
    traded: set[int] = set()
    for one, other in np.argwhere(np.triu((gains + gains.T > _CLEAR_LEAD) & (gains > 0) & (gains.T > 0))).tolist():
        if not traded & {one, other} and (met_s := _met_s(free[one], free[other])) is not None:
            free[one].trade_pasts(free[other], met_s)
            traded |= {one, other}


def _met_s(one: Track, other: Track) -> float | None:
    """When they were nearest, in the part of their paths that is not yet final. None if they never met in it."""
    times_s = np.array([time_s for time_s in one.times_s[:-1] if time_s >= other.times_s[0]])
    if not len(times_s):
        return None
    own, theirs = one.boxes_at(times_s)[0], other.boxes_at(times_s)[0]
    apart = np.linalg.norm(own[:, :3] - theirs[:, :3], axis=1) / np.maximum(own[:, 4], theirs[:, 4])
    return float(times_s[apart.argmin()]) if apart.min() < _NEAR_BODIES else None
