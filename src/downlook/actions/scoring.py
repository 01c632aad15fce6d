"""Scores every action for a tube, from X-CLIP's logits and the track's movement.

Each action is judged against a fixed set of everyday rivals rather than against the user's list, so a
list with one entry, or with nothing fitting in it, yields low scores instead of a forced choice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from downlook.actions.kinds import KINDS, is_flat, is_up_again
from downlook.actions.movement import Movement, measure
from downlook.actions.scorer import Scorer
from downlook.actions.tubes import TUBE_FRAMES, Tube, TubeCutter
from downlook.actions.vocabulary import Vocabulary
from downlook.geometry.camera import Camera
from downlook.records import Array, Stretch
from downlook.runtime.blueprint import Network

FRAMES_FOR_WORDS = TUBE_FRAMES // 2
"""Every second picture names actions as well as all do, in half the time."""
_LEAST_LEGIBLE_PX = 20
_MOTIONLESS_STIR = 0.02
_SCRAP_S = 1.2
_MOST_REUSES = 3
_RIVALS_COUNTED = 8
_LEAD_FOR_EVENT = 1.3  # in logits, over the mean of the strongest rivals
_LEAD_FOR_STRANGE = 1.5  # on top: X-CLIP was trained on sports and hobbies, and sees them in blurred walkers
_LEAD_SOFTNESS = 0.35


@dataclass
class _Look:
    logits: Array
    stir: float
    reuses: int = 0


class WordScorer(Scorer):
    def __init__(self, vocabulary: Vocabulary, network: Network, camera: Camera) -> None:
        self.actions = vocabulary.actions
        self._vocabulary, self._network, self._camera = vocabulary, network, camera
        self._cutter = TubeCutter(camera)
        self._is_fall = vocabulary.kinds[: len(self.actions)] == "fall"
        self._looks: dict[int, _Look] = {}
        self._possible_falls: dict[int, tuple[Tube, Array]] = {}

    def add(self, stretch: Stretch) -> Iterator[tuple[Tube, Array]]:
        return self(self._cutter.add(stretch))

    def __call__(self, tubes: Sequence[Tube]) -> Iterator[tuple[Tube, Array]]:
        """Tubes with each action's score from 0 to 1. One that looks like a fall comes with its successor."""
        for tube, look in zip(tubes, self._look_at(tubes), strict=True):
            movement = measure(tube, self._camera)
            if held := self._possible_falls.pop(tube.person, None):
                # Halfway through, bending down looks the same. Only who stays down has fallen.
                yield held[0], held[1] * np.where(self._is_fall, 1 - 0.9 * is_up_again(movement), 1)
            scores = combine(look.logits, movement, self._vocabulary)
            if tube.is_last:  # nothing follows, so only a body that is plainly flat counts
                yield tube, scores * np.where(self._is_fall, 0.4 + 0.6 * is_flat(movement), 1)
            elif (scores[self._is_fall] > 0.2).any() and is_flat(movement) < 0.9:
                self._possible_falls[tube.person] = tube, scores
            else:
                yield tube, scores

    def _look_at(self, tubes: Sequence[Tube]) -> list[_Look]:
        # Equal logits favour no action, and leave the specks in the distance to their tracks.
        looks = [_Look(np.zeros(len(self._vocabulary.prompts)), tube.stir) for tube in tubes]
        needed = []
        for index, tube in enumerate(tubes):
            last = self._looks.pop(tube.person, None)
            if last and last.reuses < _MOST_REUSES and _shows_nothing_new(tube, last.stir):
                looks[index], last.reuses = last, last.reuses + 1
            elif tube.boxes[:, 3:].max() * self._camera.lens.px_per_rad >= _LEAST_LEGIBLE_PX:
                needed.append(index)
            if not tube.is_last:
                self._looks[tube.person] = looks[index]

        if needed:
            pictures = np.stack([tubes[index].pictures[1::2] for index in needed])
            for index, logits in zip(needed, self._network(pictures, self._vocabulary.prompts)[0], strict=True):
                looks[index].logits = logits
        return looks


def _shows_nothing_new(tube: Tube, stir_before: float) -> bool:
    """Its person is motionless as before, or goes on as before in the scrap of a window that ends their visit."""
    if max(tube.stir, stir_before) < _MOTIONLESS_STIR:
        return True
    return tube.end_s - tube.start_s < _SCRAP_S and abs(tube.stir - stir_before) < 0.3 * stir_before


def combine(logits: Array, movement: Movement, vocabulary: Vocabulary) -> Array:
    count, kinds = len(vocabulary.actions), vocabulary.kinds
    fit_of = {name: kind.pace(movement) * kind.shape(movement) for name, kind in KINDS.items()}
    fits = 1 - vocabulary.kinship * (1 - np.array([fit_of[kind] for kind in kinds]))
    allowed = np.clip(2 * fits, 0.02, 1)
    telltale_of = {name: kind.telltale(movement) * fit_of[name] for name, kind in KINDS.items()}
    logits = logits + vocabulary.purity * [telltale_of[kind] for kind in kinds]
    evidence = logits + np.log(allowed)  # what the track rules out is no rival either
    purity = vocabulary.purity[:count] * [KINDS[kind].told_from is not None for kind in kinds[:count]]

    rivals = np.where(vocabulary.synonyms[:count, count:], -np.inf, evidence[count:])
    leads = evidence[:count] - np.sort(rivals, 1)[:, -_RIVALS_COUNTED:].mean(1)
    needed = _LEAD_FOR_EVENT + _LEAD_FOR_STRANGE * vocabulary.strangeness[:count]
    by_look = expit((leads - needed) / _LEAD_SOFTNESS) * allowed[:count]
    # Of the user's actions that go by looks, only the best keeps its full score. Those that go by the track
    # are not in this contest, so a person can walk and phone at once.
    behind = np.maximum(evidence[:count][purity < 0.5].max(initial=-np.inf) - evidence[:count], 0)
    by_look *= np.where(behind > 0, 0.29 * np.exp(-behind / 2), 1)

    best_of = {name: evidence[count:][kinds[count:] == name].max(initial=-np.inf) for name in KINDS}
    by_track = {name: _settle(name, movement, best_of) for name in set(kinds[:count][purity > 0])}
    return purity * [by_track.get(kind, 0) for kind in kinds[:count]] + (1 - purity) * by_look


def _settle(name: str, movement: Movement, best_evidence: dict[str, float]) -> float:
    """The score of a kind that the track decides, alone or once a few look-alikes are ruled out."""
    kind = KINDS[name]
    if not kind.told_from:
        return kind.pace(movement) * kind.shape(movement)
    contest = [best_evidence[each] + KINDS[each].head_start for each in (name, *kind.told_from)]
    return float(softmax(1.5 * np.array(contest))[0]) * kind.pace(movement) * min(2 * kind.shape(movement), 1)
