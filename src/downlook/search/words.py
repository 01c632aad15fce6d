"""Reads a description such as "red jacket, blue jeans, no hat"."""

import re
from dataclasses import dataclass

import numpy as np

from downlook.errors import DownlookError
from downlook.records import ATTRIBUTE_SLICES, ATTRIBUTES, Array

_LONGEST = 500
_COLOURS = {
    "red": "red maroon crimson burgundy",
    "black": "black dark",
    "blue": "blue navy denim",
    "green": "green olive",
    "multicolour": "multicolour multicolor multicoloured multicolored striped checked plaid patterned",
    "grey": "grey gray silver",
    "white": "white cream",
    "yellow": "yellow orange",
    "dark brown": "brown khaki tan",
    "purple": "purple violet",
    "pink": "pink",
}
# By the attribute that holds their colour, and the style that they imply.
_GARMENTS = {
    ("upper_colour", ""): "top shirt blouse vest jersey upper clothes clothing",
    ("upper_colour", "long"): "jacket coat sweater jumper hoodie sweatshirt cardigan blazer",
    ("upper_colour", "short"): "tshirt t-shirt tee polo",
    ("upper_colour", "skirt"): "dress",
    ("lower_colour", ""): "bottom lower",
    ("lower_colour", "long"): "trouser pant jean legging slack",
    ("lower_colour", "short"): "shorts",
    ("lower_colour", "skirt"): "skirt",
    ("hat", ""): "hat cap helmet beanie",
    ("backpack", ""): "backpack rucksack",
}
_GENDERS = {"male": "man male boy", "female": "woman female girl"}
_FILLERS = {"a", "an", "the", "in", "on", "person", "someone", "wearing", "wears", "carrying", "has", "light", "bright"}
_NEGATIONS = {"no", "not", "without"}


@dataclass(frozen=True)
class Wish:
    attribute: str
    values: tuple[str, ...]
    weight: float = 1.0

    def chances(self, table: Array) -> Array:
        """For each row of probabilities. Where the attribute is unknown, what a guess would give."""
        own, is_wanted = table[:, ATTRIBUTE_SLICES[self.attribute]], np.isin(ATTRIBUTES[self.attribute], self.values)
        return np.where(own.any(1), own @ is_wanted, is_wanted.mean() / 2)


def parse_description(text: str) -> tuple[list[Wish], list[str]]:
    """What it says of the attributes, and the phrases that say more than those."""
    phrases = [
        p.strip() for p in re.split(r"[,;\n]|\band\b|\bwith\b|(?=\bwithout\b)", text.lower()) if re.search(r"\w", p)
    ]
    if not phrases or len(text) > _LONGEST:
        raise DownlookError(
            "--text", f'describe the person in up to {_LONGEST} characters, as in "red jacket, backpack"'
        )
    wishes, rest = [], []
    for phrase in phrases:
        colour, is_negated, says_more = None, False, False
        for word in re.findall(r"[\w-]+", phrase):
            garment = next(
                (key for key, names in _GARMENTS.items() if {word, word.removesuffix("s")} & set(names.split())), None
            )
            if garment:
                wishes += _wishes(*garment, colour, is_negated)
                colour, is_negated = None, False
            elif named := _meaning(word, _COLOURS):
                colour = named
            elif word in _NEGATIONS:
                is_negated = True
            elif word not in _FILLERS:
                says_more = True
                wishes += [Wish("gender", (gender,))] if (gender := _meaning(word, _GENDERS)) else []
        if says_more:
            rest.append(phrase)
        elif colour:  # "in red"
            wishes += _wishes("upper_colour", "", colour, is_negated)
    if not wishes and not rest:
        raise DownlookError("--text", f"{text!r} says nothing that people could differ in")
    return wishes, rest


def _meaning(word: str, table: dict[str, str]) -> str | None:
    return next((meaning for meaning, words in table.items() if word in words.split()), None)


def _wishes(attribute: str, style: str, colour: str | None, is_negated: bool) -> list[Wish]:
    values = ATTRIBUTES[attribute]
    wishes = []
    if colour in values:
        wishes.append(Wish(attribute, (colour,)))
    elif values[-1] == "none":
        wishes.append(Wish(attribute, values[:-1]))
    if style and not (is_negated and wishes):
        wishes.append(Wish(attribute.replace("colour", "style"), (style,), 0.3 if colour else 1))  # told less surely
    if is_negated:
        return [Wish(w.attribute, tuple(v for v in ATTRIBUTES[w.attribute] if v not in w.values)) for w in wishes]
    return wishes
