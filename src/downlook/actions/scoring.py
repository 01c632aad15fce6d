"""Scores every action for a tube, from X-CLIP's logits and the track's movement.

Each action is judged against a fixed set of everyday rivals rather than against the user's list, so a
list with one entry, or with nothing fitting in it, yields low scores instead of a forced choice.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from downlook.actions.kinds import KINDS
from downlook.actions.movement import Movement, measure
from downlook.actions.tubes import Tube
from downlook.actions.vocabulary import Vocabulary
from downlook.geometry.camera import Camera
from downlook.records import Array
from downlook.runtime.blueprint import Network

_RIVALS_COUNTED = 8
_LEAD_FOR_EVENT = 1.3  # in logits, over the mean of the strongest rivals
_LEAD_SOFTNESS = 0.35


class WordScorer:
    def __init__(self, vocabulary: Vocabulary, network: Network, batch_size: int) -> None:
        self.actions, self.batch_size = vocabulary.actions, batch_size
        self._vocabulary, self._network = vocabulary, network

    def __call__(self, tubes: Sequence[Tube], camera: Camera) -> list[Array]:
        """For each tube, each action's score from 0 to 1."""
        height_m = None if camera.origins.get("height") == "assumed" else camera.height_m
        scores = []
        for start in range(0, len(tubes), self.batch_size):
            batch = tubes[start : start + self.batch_size]
            logits = self._network(np.stack([tube.pictures for tube in batch]), self._vocabulary.prompts)[0]
            scores += [
                combine(row, measure(tube, height_m), self._vocabulary) for row, tube in zip(logits, batch, strict=True)
            ]
        return scores


def combine(logits: Array, movement: Movement, vocabulary: Vocabulary) -> Array:
    count, kinds = len(vocabulary.actions), vocabulary.kinds
    fit_of = {name: kind.fit(movement) for name, kind in KINDS.items()}
    fits = 1 - vocabulary.kinship * (1 - np.array([fit_of[kind] for kind in kinds]))
    allowed = np.clip(2 * fits, 0.02, 1)
    evidence = logits + np.log(allowed)  # what the track rules out is no rival either
    purity = vocabulary.purity[:count] * [KINDS[kind].told_from is not None for kind in kinds[:count]]

    rivals = np.where(vocabulary.synonyms[:count, count:], -np.inf, evidence[count:])
    leads = evidence[:count] - np.sort(rivals, 1)[:, -_RIVALS_COUNTED:].mean(1)
    by_look = expit((leads - _LEAD_FOR_EVENT) / _LEAD_SOFTNESS) * allowed[:count]
    # Of the user's actions that go by looks, only the best keeps its full score. Those that go by the track
    # are not in this contest, so a person can walk and phone at once.
    behind = np.maximum(evidence[:count][purity < 0.5].max(initial=-np.inf) - evidence[:count], 0)
    by_look *= np.where(behind > 0, 0.45 * np.exp(-behind / 2), 1)

    best_of = {name: evidence[count:][kinds[count:] == name].max(initial=-np.inf) for name in KINDS}
    by_track = {name: _settle(name, fit_of[name], best_of) for name in set(kinds[:count][purity > 0])}
    return purity * [by_track.get(kind, 0) for kind in kinds[:count]] + (1 - purity) * by_look


def _settle(name: str, fit: float, best_evidence: dict[str, float]) -> float:
    """The score of a kind that the track decides, alone or once a few look-alikes are ruled out."""
    if not (others := KINDS[name].told_from):
        return fit
    contest = [best_evidence[kind] + KINDS[kind].head_start for kind in (name, *others)]
    return float(softmax(1.5 * np.array(contest))[0]) * min(1.5 * fit, 1)
