"""Clothes, hat and backpack with no training: SigLIP on parts of the body, and for colours the pixels too."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, softmax
from tokenizers import Tokenizer

from downlook.geometry.lenses import unit
from downlook.geometry.views import resized
from downlook.people.colour_names import colour_shares
from downlook.records import ATTRIBUTES, Array, Image, Progress
from downlook.runtime.blueprint import Blueprint, Network
from downlook.runtime.cache import cached_array
from downlook.runtime.devices import Device
from downlook.runtime.weights import locate

if TYPE_CHECKING:
    from torch import nn

ATTRIBUTE_MODEL = "google/siglip-base-patch16-224"
_CROP_PX = (128, 224)
_BANDS = {"whole": (0, 14), "head": (0, 2), "torso": (2, 7), "thighs": (7, 11), "legs": (8, 13)}  # of 14 rows
_LOGIT_SCALE = 117.0  # SigLIP's own
_TOKENS, _END_TOKEN = 64, 1

_COLOUR_WORDS = [{"multicolour": "striped", "dark brown": "brown"}.get(c, c) for c in ATTRIBUTES["upper_colour"]]
_COLOUR_PROMPTS = {
    "upper_colour": ("a person wearing a {} shirt", "a {} top"),
    "lower_colour": ("a person wearing {} pants", "{} trousers", "{} shorts"),
}
# A guess at street clothes, in percent. It decides between black, grey and dark blue, which cameras hardly can.
_COMMONNESS = {
    "upper_colour": (8, 28, 13, 5, 4, 14, 17, 3, 3, 2, 3),
    "lower_colour": (1.5, 40, 28, 2, 1, 13, 5, 1, 6, 0.7, 1.5),
}
_SENTENCES = {
    "hat": ["a person wearing a hat", "a person wearing a cap", "a person wearing a helmet"],
    "no hat": ["a person with black hair", "a person with brown hair", "the head of a person"],
    "backpack": ["a person wearing a backpack", "a backpack"],
    "no backpack": ["a person wearing a jacket", "a person wearing a shirt", "a person with a handbag"],
    "long sleeves": ["a long-sleeved shirt", "a jacket", "a sweater"],
    "short sleeves": ["a t-shirt", "a short-sleeved shirt", "bare arms"],
    "dress": ["a person wearing a dress"],
    "trousers": ["long pants", "jeans", "trousers"],
    "shorts": ["shorts", "shorts and bare legs"],
    "skirt": ["a skirt", "a skirt and bare legs"],
    "anyone": ["a person"],
    **{f"{c} {thing}": [f"a {c} {thing}"] for thing in ("hat", "backpack") for c in ATTRIBUTES[thing][:-1]},
    **{
        f"{c} {name}": [p.format(c) for p in prompts]
        for name, prompts in _COLOUR_PROMPTS.items()
        for c in _COLOUR_WORDS
    },
}
_SHARPNESS = 1.5


class ZeroShotReader:
    """An `AttributeReader`."""

    def __init__(
        self, network: Network, stock: dict[str, Array], encode_sentences: Callable[[Sequence[str]], Array]
    ) -> None:
        self._network, self._stock, self.encode_sentences = network, stock, encode_sentences

    def __call__(self, crops: Sequence[Image]) -> tuple[Array, Array]:
        seen = np.mean([self._network(resized(crop, _CROP_PX)[None])[0][0] for crop in crops], 0)
        bands = dict(zip(_BANDS, seen, strict=True))

        def logits(band: str, *names: str) -> Array:
            return _LOGIT_SCALE * np.array([self._stock[name] for name in names]) @ bands[band]

        def colour(name: str, band: str, rows: slice, pixel_say: float, guess_say: float) -> Array:
            shares = np.mean([colour_shares(resized(crop, (20, 50))[rows, 5:15]) for crop in crops], 0)
            by_look = logits(band, *(f"{word} {name}" for word in _COLOUR_WORDS))
            return softmax(by_look + pixel_say * np.log(shares + 0.02) + guess_say * np.log(_COMMONNESS[name]))

        def worn(thing: str, band: str, lead: float) -> Array:
            chance = expit(_SHARPNESS * (logits(band, thing, f"no {thing}") @ (1, -1) - lead))
            return np.append(
                chance * softmax(logits(band, *(f"{c} {thing}" for c in ATTRIBUTES[thing][:-1]))), 1 - chance
            )

        # What is rarer needs a lead, in logits.
        chances = {
            "gender": np.zeros(len(ATTRIBUTES["gender"])),
            "backpack": worn("backpack", "torso", 0.0),
            "hat": worn("hat", "head", 0.8),
            "upper_colour": colour("upper_colour", "torso", slice(10, 22), 1.0, 0.5),
            "upper_style": softmax(
                _SHARPNESS * (logits("torso", "long sleeves", "short sleeves", "dress") - (0, 0.1, 4))
            ),
            "lower_colour": colour("lower_colour", "thighs", slice(26, 36), 0.7, 0.8),
            "lower_style": softmax(_SHARPNESS * (logits("legs", "trousers", "shorts", "skirt") - (0, 0.5, 1.5))),
        }
        return np.concatenate([chances[name] for name in ATTRIBUTES]), unit(bands["whole"])

    def phrase_directions(self, phrases: Sequence[str]) -> Array:
        """Columns, whose products with someone's embedding say by how much each phrase fits better than "a person"."""
        sentences = self.encode_sentences([f"a person, {phrase}" for phrase in phrases])
        return _LOGIT_SCALE * (sentences - self._stock["anyone"]).T


def load_attribute_reader(device: Device, progress: Progress) -> ZeroShotReader:
    weights = locate(ATTRIBUTE_MODEL, progress, ("config.json", "tokenizer.json"))
    tokens = np.full((2, _TOKENS), _END_TOKEN)
    for_text = Blueprint("sentence-encoder-1", weights, build_sentence_encoder, (tokens,), ((0,),), half_weights=True)
    text_network = cache(partial(device.load, for_text, progress))

    def encode(sentences: Sequence[str]) -> Array:
        tokenizer = Tokenizer.from_file(str(weights / "tokenizer.json"))
        tokenizer.enable_truncation(_TOKENS)
        tokenizer.enable_padding(length=_TOKENS, pad_id=_END_TOKEN)
        return text_network()(np.array([row.ids for row in tokenizer.encode_batch(sentences)]))[0]

    stock = cached_array(for_text, _SENTENCES, lambda: np.array([encode(own).mean(0) for own in _SENTENCES.values()]))
    example = np.zeros((1, *_CROP_PX[::-1], 3), np.uint8)
    for_parts = Blueprint("attribute-model-1", weights, build_part_encoder, (example,), ((),), half_weights=True)
    return ZeroShotReader(device.load(for_parts, progress), dict(zip(_SENTENCES, stock, strict=True)), encode)


def build_sentence_encoder(weights: Path) -> "nn.Module":
    from transformers import SiglipModel

    from downlook.models.siglip import SentenceEncoder

    return SentenceEncoder(SiglipModel.from_pretrained(weights))


def build_part_encoder(weights: Path) -> "nn.Module":
    from transformers import SiglipModel

    from downlook.models.siglip import PartEncoder

    return PartEncoder(SiglipModel.from_pretrained(weights), list(_BANDS.values()))
