"""Decides which way is down. Edges give exact directions but not which of them it is. People give that, roughly."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from downlook.people.spines import Spine, nadir_of_spines, spine_evidence
from downlook.people.vanishing import Edges
from downlook.records import Array

_LEAST_SUPPORT = 0.04  # twice what chance gives
_CLEAR_ROOM_SHARE = 0.3
_CLEAR_EDGES = 4.0
_CONVINCING = 3.0  # in nats: two people who stand as they should. One will do for clear edges and a usual tilt.


@dataclass(frozen=True)
class _Candidate:
    down: Array
    evidence: float
    """From edges, roughly as a log-likelihood ratio."""


def find_down(
    level: Array, edges: Edges | None, spines: Iterable[Spine], do_people_stand: Callable[[Array], bool]
) -> Array | None:
    """Gravity in the lens's frame, or None without evidence.

    `level` is gravity for a camera that is not tilted. Spines are dear, so they are drawn only as needed: not
    where edges are clear, and `do_people_stand` upright under the gravity that they give.
    """
    candidates, drawn = [], list[Spine]()
    if edges:
        points = edges.vanishing_points(5)
        room_axes = max((edges.room(point) for point in points), key=lambda room: room[0])[1]
        candidates = _near(edges, [*points, *room_axes, level])
    if (best := _best(candidates, level, [])) and _is_expected(best, level) and do_people_stand(best.down):
        return best.down
    for spine in spines:
        drawn.append(spine)
        best = _best(candidates, level, drawn)
        needed = _CONVINCING / (2 if best and _is_expected(best, level) else 1)
        if best and best.evidence > 2 and spine_evidence(drawn, best.down) > needed:
            return best.down
    if (by_people := nadir_of_spines(drawn)) is not None:
        # It is fitted to the very spines that it will be judged on, so it starts with a handicap.
        candidates += [_Candidate(by_people, -2.0), *(_near(edges, [by_people]) if edges else [])]
    best = _best(candidates, level, drawn)
    return best.down if best else None


def _is_expected(candidate: _Candidate, level: Array) -> bool:
    return bool(candidate.evidence > _CLEAR_EDGES and candidate.down @ level > 0.75)


def _near(edges: Edges, seeds: Sequence[Array]) -> list[_Candidate]:
    candidates = []
    for point in map(edges.refine, seeds):
        support, (room_share, axes) = edges.support(point), edges.room(point)
        if support <= _LEAST_SUPPORT and room_share > _CLEAR_ROOM_SHARE:
            # A tiled floor shows the way down by its two level axes, with hardly a vertical in sight.
            point = edges.refine_room(axes)[0]
        if support > _LEAST_SUPPORT or room_share > _CLEAR_ROOM_SHARE:
            evidence = np.log(max(support / _LEAST_SUPPORT, 0.5)) + 3 * np.log(room_share / 0.1)
            candidates += [_Candidate(point, evidence), _Candidate(-point, evidence)]
    return candidates


def _best(candidates: Sequence[_Candidate], level: Array, spines: Sequence[Spine]) -> _Candidate | None:
    """None where nothing beats the plain guess of a level camera."""

    def merit(candidate: _Candidate) -> float:
        return candidate.evidence + spine_evidence(spines, candidate.down) + 6 * (candidate.down @ level - 1)

    # Most cameras hang near level. A strong tilt needs people to vouch for it.
    guess, least_cosine = _Candidate(level, -1.0), -0.2 if spines else 0.7
    best = max([guess, *(each for each in candidates if each.down @ level > least_cosine)], key=merit)
    return None if best is guess else best
