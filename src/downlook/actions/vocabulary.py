"""The user's phrases, set among everyday ones: what each means, and what it has to beat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from downlook.actions.kinds import KINDS
from downlook.actions.phrases import DEFAULT_ACTIONS
from downlook.geometry.lenses import unit
from downlook.records import Array

_MEANING_PROMPT = "a person {}"
_LOOK_PROMPT = "cctv footage of someone {}"
_SYNONYMOUS = 0.7
_JOINERS = {"and", "while", "whilst", "with", "without", "&", "+"}


@dataclass(frozen=True)
class Vocabulary:
    """Arrays run over the user's actions first, and then over their rivals."""

    actions: Sequence[str]
    kinds: Array
    """Keys of `KINDS`."""
    kinship: Array
    """From 0 to 1, how surely each phrase asks of the track what its kind does."""
    purity: Array
    """From 0 to 1, how far it means nothing more than that: "jogging" does, and "jogging with a dog" does not."""
    strangeness: Array
    """From 0 to 1, how far it is from every everyday example."""
    synonyms: Array
    """Which phrases mean the same, and so do not compete: (phrases, phrases)."""
    prompts: Array
    """As X-CLIP's tube scorer takes them."""


def stock_prompts() -> list[str]:
    """The sentences that every run needs, whatever it is asked for."""
    meanings = [_MEANING_PROMPT.format(phrase) for kind in KINDS.values() for phrase in kind.phrases]
    looks = [_LOOK_PROMPT.format(phrase) for kind in KINDS.values() for phrase in kind.rivals]
    defaults = [prompt.format(action) for prompt in (_MEANING_PROMPT, _LOOK_PROMPT) for action in DEFAULT_ACTIONS]
    return list(dict.fromkeys(meanings + looks + defaults))


def build_vocabulary(actions: Sequence[str], encode: Callable[[Sequence[str]], Array]) -> Vocabulary:
    examples = [(phrase, name) for name, kind in KINDS.items() for phrase in kind.phrases]
    rivals = [phrase for kind in KINDS.values() for phrase in kind.rivals]
    phrases = [action.lower().replace("_", " ") for action in actions] + rivals
    meaning_prompts = [_MEANING_PROMPT.format(phrase) for phrase in [*(p for p, _ in examples), *phrases]]
    look_prompts = [_LOOK_PROMPT.format(phrase) for phrase in phrases]
    meanings, prompts = np.split(encode(meaning_prompts + look_prompts), [len(meaning_prompts)])

    # All these sentences are much alike. What sets one apart is how it differs from their mean.
    meanings = unit(meanings)
    meanings = unit(meanings - meanings[: len(examples)].mean(0))
    known, asked = meanings[: len(examples)], meanings[len(examples) :]
    is_compound = np.array([bool(_JOINERS.intersection(phrase.split())) for phrase in phrases])
    likeness = asked @ known.T
    return Vocabulary(
        actions,
        kinds=np.array([name for _, name in examples])[likeness.argmax(1)],
        kinship=np.interp(likeness.max(1), (0.3, 0.45), (0, 1)),
        purity=np.interp(likeness.max(1), (0.43, 0.55), (0, 1)) * ~is_compound,
        strangeness=np.interp(likeness.max(1), (0.6, 0.78), (1, 0)),
        synonyms=asked @ asked.T > _SYNONYMOUS,
        prompts=prompts,
    )
