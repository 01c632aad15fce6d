"""How like a given person each stored visit is."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from downlook.geometry.lenses import unit
from downlook.people.likeness import Whitening
from downlook.records import Array
from downlook.results.looks import as_float32, products, read_looks

_MOST_SAMPLED_FOLDERS = 50
_MOST_VARIATIONS = 600
_MOST_TO_CENTER, _LEAST_TO_CENTER = 4000, 20
SHORTLIST = 2000


def likenesses(descriptor: Array, folders: Sequence[Path]) -> Array:
    """For the visits of all `folders` in turn: the cosine after whitening, or −∞ for those off the shortlist.

    Whitening every visit would take seconds. A cosine's numerator needs only one product, so that picks the shortlist.
    """
    if not folders:
        return np.empty(0)
    whitening = _whitening_for(folders, len(descriptor))
    wanted = unit(whitening(descriptor))
    direction = whitening(wanted + whitening.center)  # it is symmetric, so it can act on this side twice
    count, bar, held = 0, -np.inf, list[tuple[Array, Array, Array]]()
    room = 2 * SHORTLIST
    for folder in folders:
        stored = read_looks(folder, "descriptors")["descriptors"]
        leads = products(stored, direction)
        rows = _best(leads, bar)
        held.append((leads[rows], count + rows, stored[rows]))
        count, room = count + len(stored), room - len(rows)
        if room < 0 or folder is folders[-1]:
            leads, visits, kept = map(np.concatenate, zip(*held, strict=True))
            rows, room = _best(leads, -np.inf), SHORTLIST
            held, bar = [(leads[rows], visits[rows], kept[rows])], leads[rows].min(initial=np.inf)
    scores, (_, visits, kept) = np.full(count, -np.inf), held[0]
    scores[visits] = unit(whitening(as_float32(kept))) @ wanted
    return scores


def _best(leads: Array, bar: float) -> Array:
    rows = np.flatnonzero(leads > bar)
    return rows[np.argsort(-leads[rows])[:SHORTLIST]]


def _whitening_for(folders: Sequence[Path], length: int) -> Whitening:
    """By how the pictures of each track vary, which needs no labels."""
    sampled, variations, people = folders[:: len(folders) // _MOST_SAMPLED_FOLDERS + 1], [], []
    for folder in sampled:
        stored = read_looks(folder, "variations", "descriptors")
        variations.append(stored["variations"][: _MOST_VARIATIONS // len(sampled)].reshape(-1, length).copy())
        step = len(stored["descriptors"]) * len(sampled) // _MOST_TO_CENTER + 1
        people.append(as_float32(stored["descriptors"][::step]))
    # The mean of a few people is too much like each of them to stand for people in general.
    center = np.concatenate(people).sum(0) / max(sum(map(len, people)), _LEAST_TO_CENTER)
    return Whitening.fit(np.concatenate(variations), center)
