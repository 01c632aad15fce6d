"""Loads X-CLIP, which says how well tubes match phrases."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Tokenizer

from downlook.actions.tubes import TUBE_PX
from downlook.actions.vocabulary import stock_prompts
from downlook.records import Array, Progress
from downlook.runtime.blueprint import Blueprint, Int8, Network, TypicalInputs
from downlook.runtime.cache import cached_array
from downlook.runtime.devices import Device
from downlook.runtime.weights import locate

if TYPE_CHECKING:
    from torch import nn

ACTION_MODEL = "microsoft/xclip-base-patch32"
_FILES = ("config.json", "tokenizer.json")
_MOST_TOKENS = 77


def encode_phrases(phrases: Sequence[str], device: Device, progress: Progress) -> Array:
    """(phrases, 512). The stock ones come from the cache, and the user's own are never put there."""
    weights = locate(ACTION_MODEL, progress, _FILES)
    example = np.array([[49406, 320, 2533, 49407, 49407]] * 2)
    build = partial(build_half, "PhraseEncoder")
    blueprint = Blueprint("phrase-encoder-1", weights, build, (example,), ((0, 1),), half_weights=True)
    network = cache(lambda: device.load(blueprint, progress))

    def encode(texts: Sequence[str]) -> Array:
        tokenizer = Tokenizer.from_file(str(weights / "tokenizer.json"))
        tokenizer.enable_truncation(_MOST_TOKENS)
        tokenizer.enable_padding(pad_id=tokenizer.token_to_id("<|endoftext|>"))
        batches = [tokenizer.encode_batch(texts[start : start + 32]) for start in range(0, len(texts), 32)]
        return np.vstack([network()(np.array([row.ids for row in batch]))[0] for batch in batches])

    stock = stock_prompts()
    encoded = dict(zip(stock, cached_array(blueprint, stock, lambda: encode(stock)), strict=True))
    if others := [phrase for phrase in phrases if phrase not in encoded]:
        encoded.update(zip(others, encode(others), strict=True))
    return np.array([encoded[phrase] for phrase in phrases])


def load_tube_scorer(frames: int, typical: TypicalInputs, device: Device, progress: Progress) -> Network:
    """Takes so many of each tube's pictures, and encoded phrases. Gives logits and features."""
    shape, weights = (frames, *TUBE_PX[::-1]), locate(ACTION_MODEL, progress, _FILES)
    examples = np.zeros((1, *shape, 3), np.uint8), np.ones((5, 512), np.float32)
    int8 = Int8("linear", partial(typical, shape), keep_float=".*prompts_generator.*")
    build = partial(build_half, "TubeScorer", frames=frames)
    return device.load(Blueprint("action-model-2", weights, build, examples, ((), (0,)), int8), progress)


def build_half(name: str, weights: Path, **options: int) -> "nn.Module":
    from transformers import XCLIPModel

    from downlook.models import xclip

    return getattr(xclip, name)(XCLIPModel.from_pretrained(weights), **options)
