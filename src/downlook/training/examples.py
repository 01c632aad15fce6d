"""What a feed hands to the loop, and how it is batched."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from downlook.errors import DownlookError
from downlook.methods.method import Batch
from downlook.records import Array

Example = dict[str, Array]
Load = Callable[[int, np.random.Generator | None], Example]
_Key = tuple[int, tuple[int, ...] | None]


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
    """Processes that load examples, where that is work."""
    kin: tuple[Array, int] | None = None
    """Each example's identity, and how many examples of one identity go into a batch together."""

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
    keys = [
        [(int(row), seed and (*seed, number, place)) for place, row in enumerate(rows)]
        for number, rows in enumerate(batches)
    ]
    loader = DataLoader(
        _Loading(examples),
        batch_sampler=keys,
        collate_fn=_collate,
        num_workers=examples.workers,
        multiprocessing_context="fork" if examples.workers else None,
        pin_memory=device.type == "cuda",
    )
    for batch in loader:
        if isinstance(batch, DownlookError):
            raise batch
        yield {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}


class _Loading(Dataset[Example | DownlookError]):
    def __init__(self, examples: Examples) -> None:
        self._load = examples.load

    def __getitem__(self, key: _Key) -> Example | DownlookError:
        row, seed = key
        try:
            return self._load(row, np.random.default_rng(seed) if seed else None)
        except DownlookError as error:  # raised in a worker, it would reach the user as a traceback
            return error


def _collate(loaded: list[Any]) -> Batch | DownlookError:
    return next((each for each in loaded if isinstance(each, DownlookError)), None) or stack_padded(loaded)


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
