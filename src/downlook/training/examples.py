"""What a feed hands to the loop, and how it is batched."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from downlook.methods.method import Batch
from downlook.records import Array
from downlook.runtime.ahead import map_ahead

Example = dict[str, Array]
Load = Callable[[int, np.random.Generator | None], Example]


@dataclass(frozen=True)
class Examples:
    owners: Array
    """For each example, the index of the item that it came from. An item may have any number."""
    load: Load
    """With a generator, the example is for training and may be varied at random."""
    preprocessing: dict[str, Any]
    """Saved with the model."""
    content: object
    """Differs whenever the examples would, so that a run is resumed only on the same data."""
    hints: Callable[[], Example] = dict
    save_extras: Callable[[Path], None] = lambda folder: None
    """Writes any frozen weights that the model cannot do without."""
    workers: int = 0
    """Threads that load examples, where that is work."""
    kin: tuple[Array, int] | None = None
    """Each example's identity, and how many examples of one identity go into a batch together."""
    found: Mapping[str, object] = field(default_factory=dict)
    """The values of those of the method's settings that the training data decide."""

    def of(self, items: Sequence[int]) -> Array:
        return np.flatnonzero(np.isin(self.owners, items))


def shuffled_batches(examples: Examples, rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
    """Of equal size, so that every process takes the same number of steps. The last one repeats a few rows."""
    rows = rng.permutation(rows)
    if examples.kin:
        identities, each = examples.kin
        rows = rows[np.argsort(identities[rows], kind="stable")]
        people = np.split(rows, np.flatnonzero(np.diff(identities[rows])) + 1)
        filled = [np.resize(own, math.ceil(len(own) / each) * each) for own in people]
        rows = rng.permutation(np.concatenate(filled).reshape(-1, each)).ravel()
    return list(np.resize(rows, (math.ceil(len(rows) / size), size)))


def load_batches(
    examples: Examples, batches: Sequence[Array], seed: tuple[int, ...] | None, device: torch.device
) -> Iterator[Batch]:
    """With a `seed`, examples are varied, and in the same way however many workers load them."""

    def load(number: int) -> Batch:
        rngs = (np.random.default_rng((*seed, number, place)) if seed else None for place in itertools.count())
        batch = stack_padded([examples.load(int(row), rng) for row, rng in zip(batches[number], rngs, strict=False)])
        return {name: tensor.pin_memory() for name, tensor in batch.items()} if device.type == "cuda" else batch

    # In threads, as decoding and warping release the GIL, and a process that runs OpenVINO is not safe to fork.
    numbers, workers = range(len(batches)), examples.workers
    for batch in map_ahead(load, numbers, workers, workers) if workers else map(load, numbers):
        yield {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}


def stack_padded(examples: Sequence[Example]) -> Batch:
    """Arrays that differ in shape are padded at their ends with zeros."""
    batch = {}
    for name in examples[0]:
        arrays = [np.asarray(example[name]) for example in examples]
        shape = [max(*lengths, 1) for lengths in zip(*(array.shape for array in arrays), strict=True)]
        stacked = np.zeros((len(arrays), *shape), arrays[0].dtype)
        for index, array in enumerate(arrays):
            stacked[index, ...][tuple(slice(length) for length in array.shape)] = array
        batch[name] = torch.from_numpy(stacked)
    return batch
