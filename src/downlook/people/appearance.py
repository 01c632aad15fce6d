"""Sums up how each visit's person looked: who they are, and what they wore."""

from collections.abc import Callable, Container, Sequence

from downlook.geometry.camera import Camera
from downlook.people.hiding import hide_close_up
from downlook.people.identities import IdentityLinker
from downlook.people.likeness import LikenessDescriber
from downlook.people.portraits import PortraitGatherer, Sitting
from downlook.records import ATTRIBUTE_SLICES, ATTRIBUTES, Appearance, Array, Image, Stretch

AttributeReader = Callable[[Sequence[Image]], tuple[Array, Array | None]]
"""Pictures of one person to the probabilities of all attributes' values, and SigLIP's embedding where that is used."""

_VIEWS_READ = 2
_LEAST_PX = {"colour": 20, "style": 48, "backpack": 48, "hat": 48, "gender": 48}
_LEAST_CHANCE = 0.35


class AppearanceReader:
    def __init__(
        self, camera: Camera, describe: LikenessDescriber, read_attributes: AttributeReader | None, blur: bool = False
    ) -> None:
        self._describe, self._read_attributes, self._blur = describe, read_attributes, blur
        self._gatherer, self._linker = PortraitGatherer(camera), IdentityLinker()

    def add(self, stretch: Stretch) -> list[Appearance]:
        return [self._sum_up(sitting, is_over=True) for sitting in self._gatherer.add(stretch)]

    def so_far(self, people: Container[int]) -> list[Appearance]:
        """Of those of `people` whose visits go on. Who they are is decided only when they leave."""
        return [self._sum_up(each, is_over=False) for each in self._gatherer.open.values() if each.person in people]

    def _sum_up(self, sitting: Sitting, is_over: bool) -> Appearance:
        best = sitting.portraits[0]
        pictures = [each.picture for each in sitting.portraits if each.quality > 0.5 * best.quality] or [best.picture]
        descriptors = self._describe(pictures)
        chances, meaning = self._read_attributes(pictures[:_VIEWS_READ]) if self._read_attributes else (None, None)
        has_colour = any(portrait.has_colour for portrait in sitting.portraits)
        identity = self._linker.link(sitting, descriptors) if is_over else sitting.person
        span_s = round(sitting.start_s, 3), round(sitting.end_s, 3)
        chances = None if chances is None else within_sight(chances, best.source_px, has_colour)
        portrait = hide_close_up(best.picture) if self._blur else best.picture
        return Appearance(
            sitting.person, identity, *span_s, portrait, best.source_px, has_colour, descriptors, chances, meaning
        )


def within_sight(chances: Array, height_px: float, has_colour: bool) -> Array:
    """All of an attribute's probabilities are 0 where the picture cannot tell it."""
    chances = chances.copy()
    for name, span in ATTRIBUTE_SLICES.items():
        if height_px < _LEAST_PX[name.rpartition("_")[2]] or (name.endswith("colour") and not has_colour):
            chances[span] = 0
        elif ATTRIBUTES[name][-1] == "none" and not has_colour:  # it is there, in any colour
            chances[span][:-1] = chances[span][:-1].mean()
    return chances


def in_words(chances: Array) -> dict[str, str]:
    """Each attribute's value, or `unknown`. A hat or backpack whose colour is not clear is `yes`."""
    words = {}
    for name, span in ATTRIBUTE_SLICES.items():
        own, values = chances[span], ATTRIBUTES[name]
        if values[-1] == "none" and own[:-1].sum() > own[-1]:
            words[name] = values[own[:-1].argmax()] if own[:-1].max() > 0.4 * own[:-1].sum() else "yes"
        else:
            words[name] = values[own.argmax()] if own.max() >= _LEAST_CHANCE else "unknown"
    return words
