"""A tube as the numbers that a `tubes` model learns from.

Stored models rest on the meaning of each number. Add a new version rather than change one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields

import numpy as np

from downlook.actions.flow import FLOW_FEATURES, FlowWatcher
from downlook.actions.kinds import KINDS
from downlook.actions.movement import Movement, measure
from downlook.actions.scorer import Scorer
from downlook.actions.tubes import REACH_BODIES, Tube, TubeCutter
from downlook.actions.vocabulary import Vocabulary
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import unit
from downlook.records import Array, Frame, Stretch
from downlook.runtime.blueprint import Network

VERSION = 1
_SPEEDS = np.array([0, 0.1, 0.25, 0.5, 0.9, 1.3, 1.8])
PARTS = {
    "look": 512,
    "pace": len(_SPEEDS),
    "track": 9,
    "flow": FLOW_FEATURES,
    "company": 2 + FLOW_FEATURES,
    "pair": 512,
}
"""The lengths of a description's parts, in order."""
_TEXT_LOGITS = 50.0  # half of X-CLIP's own scale: names are a start, not the answer


class TubeDescriber:
    def __init__(self, network: Network, camera: Camera) -> None:
        self._network, self._camera = network, camera
        self._cutter, self._flow = TubeCutter(camera, with_pairs=True), FlowWatcher(camera)

    def watch(self, frames: Iterable[Frame]) -> Iterable[Frame]:
        return self._flow.watch(frames)

    def add(self, stretch: Stretch, only: int | None = None) -> list[tuple[Tube, Array]]:
        """The windows that `stretch` completes, of everyone or of one person."""
        self._flow.add(stretch)
        tubes = [tube for tube in self._cutter.add(stretch) if only in (None, tube.person)]
        looks = list(self._look_at([tube.pictures for tube in tubes]))
        pairs = self._look_at([tube.pair_pictures for tube in tubes if tube.pair_pictures is not None])
        return [
            (tube, self._describe(tube, look, look if tube.pair_pictures is None else next(pairs)))
            for tube, look in zip(tubes, looks, strict=True)
        ]

    def _look_at(self, pictures: Sequence[Array]) -> Iterator[Array]:
        no_phrase = np.ones((1, PARTS["look"]), np.float32)
        return iter(self._network(np.stack(pictures), no_phrase)[1] if pictures else ())

    def _describe(self, tube: Tube, look: Array, pair_look: Array) -> Array:
        m, span_s = measure(tube, self._camera), (tube.times_s[0], tube.end_s)
        pace = [np.interp(m.speed, _SPEEDS, one) for one in np.eye(len(_SPEEDS))]
        shape = [m.stoop, m.drop, np.log(m.widening), m.uprightness, m.last_uprightness, m.stir, m.stir_aloft]
        track = np.clip(np.nan_to_num([*shape, m.climb, m.stature - 1]), -2, 2)
        near, touching = (
            np.interp(m.nearest, (reach / 2, reach), (1, 0)) for reach in (2 * REACH_BODIES, REACH_BODIES)
        )
        company = [near, touching, *near * self._flow.describe(tube.neighbour, *span_s)]
        return np.concatenate(
            [look, pace, track, self._flow.describe(tube.person, *span_s), company, pair_look], dtype=np.float32
        )


def weights_from_words(vocabulary: Vocabulary) -> Array:
    """(actions, numbers in a description): what the actions' names alone say about their looks and pace."""
    count = len(vocabulary.actions)
    prompts = unit(vocabulary.prompts)
    at_speeds = [Movement(speed, *[0.0] * (len(fields(Movement)) - 1)) for speed in _SPEEDS]
    fits = np.array([[KINDS[kind].pace(movement) for movement in at_speeds] for kind in vocabulary.kinds[:count]])
    weights = np.zeros((count, sum(PARTS.values())), np.float32)
    # What all phrases share says nothing about any of them.
    looks, paces = _TEXT_LOGITS * (prompts[:count] - prompts.mean(0)), 2 * vocabulary.kinship[:count, None] * (fits - 1)
    weights[:, : looks.shape[1] + paces.shape[1]] = np.hstack([looks, paces])
    return weights


class DescriptionScorer(Scorer):
    def __init__(self, describer: TubeDescriber, predict: Callable[[Array], Array]) -> None:
        self._describer, self._predict = describer, predict

    def watch(self, frames: Iterable[Frame]) -> Iterable[Frame]:
        return self._describer.watch(frames)

    def add(self, stretch: Stretch) -> Iterator[tuple[Tube, Array]]:
        for tube, description in self._describer.add(stretch):
            yield tube, self._predict(description)
