"""Stand-ins for the networks that see only people who are red all over, and cost next to nothing.

As a script it is downlook's command line with them.
"""

import cv2
import numpy as np

from downlook.actions.scorer import Scorer
from downlook.actions.tubes import TubeCutter
from downlook.people.likeness import LENGTH
from downlook.pipeline.networks import Networks
from downlook.synthetic.figures import Outfit

RED = Outfit(*[(255, 0, 0)] * 4)


def detect(pictures):
    found = []
    for picture in pictures:
        is_red = (picture[..., 0] > 70) & (picture[..., 0] // 3 > picture[..., 1])
        x, y, width, height = cv2.boundingRect(is_red.view(np.uint8))
        row = [x + (width - 1) / 2, y + (height - 1) / 2, width, height, 0.99]
        found.append(np.array([row] if is_red.sum() > 20 else np.empty((0, 5))))
    return found


class FirstAction(Scorer):
    """Everyone always does it."""

    def __init__(self, actions, camera):
        self.actions, self._cutter = actions, TubeCutter(camera)

    def add(self, stretch):
        return ((tube, 0.9 * np.eye(len(self.actions))[0]) for tube in self._cutter.add(stretch))


def use_stand_ins(replace):
    replace(Networks, "detector", staticmethod(detect))
    replace(Networks, "likeness", staticmethod(lambda pictures: np.ones((len(pictures), LENGTH)) / LENGTH**0.5))
    replace(Networks, "word_scorer_for", lambda networks, actions: lambda camera: FirstAction(actions, camera))


if __name__ == "__main__":
    from downlook.cli import main

    use_stand_ins(setattr)
    main()
