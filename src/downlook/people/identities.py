"""Gives someone who comes back the identity that they had. In doubt it gives a new one."""

import itertools
from dataclasses import dataclass

import numpy as np

from downlook.people.likeness import COLOUR_LENGTH
from downlook.people.portraits import Sitting
from downlook.records import Array

# On PETS 2009, where nearly everyone wears dark clothes, under 1% of pairs of strangers are this alike.
_MOST_DISTANCE = 0.39
_MOST_COLOUR_DISTANCE = 0.12
_CLEAR_LEAD = 0.8  # of the next person's distance
_LEAST_PX = 40
_MOST_REMEMBERED = 1000


@dataclass(frozen=True)
class _Visit:
    identity: int
    start_s: float
    end_s: float
    descriptor: Array


class IdentityLinker:
    def __init__(self) -> None:
        self._visits: list[_Visit] = []

    def link(self, sitting: Sitting, descriptors: Array) -> int:
        """Call it as each visit ends. An identity is the `person` of its first visit."""
        identity, descriptor = sitting.person, descriptors.mean(0)
        if sitting.portraits[0].source_px < _LEAST_PX:
            return identity
        if self._visits:
            apart = np.array([visit.descriptor for visit in self._visits]) - descriptor
            distances, identities = np.linalg.norm(apart, axis=1), np.array([visit.identity for visit in self._visits])
            nearest = distances.argmin()
            is_candidate = identities == identities[nearest]
            was_there = any(visit.end_s >= sitting.start_s for visit in itertools.compress(self._visits, is_candidate))
            limit = min(_MOST_DISTANCE, _CLEAR_LEAD * distances[~is_candidate].min(initial=np.inf))
            is_dressed_alike = np.linalg.norm(apart[nearest, -COLOUR_LENGTH:]) < _MOST_COLOUR_DISTANCE
            if distances[nearest] < limit and is_dressed_alike and not was_there:
                identity = int(identities[nearest])
        self._visits = [
            *self._visits[1 - _MOST_REMEMBERED :],
            _Visit(identity, sitting.start_s, sitting.end_s, descriptor),
        ]
        return identity
