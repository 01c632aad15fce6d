"""The cache of what is derived from models alone: compiled graphs and encoded phrases."""

import hashlib
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from downlook.records import Array
from downlook.runtime.blueprint import Blueprint


def cache_root() -> Path:
    return Path(os.environ.get("DOWNLOOK_CACHE") or user_cache_path("downlook"))


def cache_entry(blueprint: Blueprint, variant: object) -> Path:
    """A path that changes with the weights, the inputs' shapes and `variant`."""
    folder = blueprint.weights
    # The hub names a snapshot by its content, so its cache can be copied to another machine along with ours.
    if folder.parent.name == "snapshots":
        weights: object = folder.name
    else:
        files = sorted(folder.glob("*.*")) if folder.is_dir() else [folder]
        weights = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    shapes = [example.shape for example in blueprint.examples], blueprint.free_axes
    key = repr((weights, shapes, bool(blueprint.int8), blueprint.half_weights, variant))
    return cache_root() / f"{blueprint.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def cached_array(blueprint: Blueprint, variant: object, compute: Callable[[], Array]) -> Array:
    """A damaged entry is computed again, and a cache that cannot be written is done without."""
    path = cache_entry(blueprint, variant).with_suffix(".npy")
    with suppress(OSError, ValueError, EOFError):
        return np.load(path)
    array = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.npy")
        np.save(draft, array)
        draft.replace(path)
    return array
