"""Skeletons are parsed once, into files in the cache that are then mapped into memory."""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from downlook.datasets.clips import Clip
from downlook.datasets.pyskl import forget_pickle
from downlook.datasets.skeleton_files import read_sequence
from downlook.records import Array, Progress
from downlook.training.clip_cache import Arrays, cached, entry, version_of, writing_cache

_MOST_SHARDS = 256  # each holds a file open


def stored_sequences(clips: Sequence[Clip], progress: Progress) -> list[Array]:
    """Each clip's, as `read_sequence` gives it. A subject's are stored together, and so serve every protocol."""
    is_grouped, shards = len({clip.group for clip in clips}) <= _MOST_SHARDS, defaultdict(list)
    for index, clip in enumerate(clips):
        shards[clip.group * is_grouped].append(index)
    done, sequences = itertools.count(1), dict[int, Array]()
    for members in shards.values():
        own = _shard([clips[at] for at in members], lambda: progress("Reading the skeletons", next(done) / len(clips)))
        sequences.update(zip(members, own, strict=True))
    forget_pickle()
    return [sequences[index] for index in range(len(clips))]


def _shard(clips: Sequence[Clip], tick: Callable[[], None]) -> list[Array]:
    layouts = [version_of(layout) for layout in dict.fromkeys(clip.layout for clip in clips) if layout]
    key = [(str(c.path), version_of(c.path), c.member, c.start_s, c.end_s, c.fps) for c in clips]
    index = entry("skeletons-1", key, layouts)
    numbers = index.with_suffix(".f32")
    shapes = cached(index, lambda: _write(clips, numbers, tick))["shapes"]
    if not numbers.is_file() or numbers.stat().st_size != 4 * (shapes.prod(1).sum() + 1):
        _write(clips, numbers, tick)
    mapped = np.asarray(np.memmap(numbers, np.float32, "r"))
    spans = itertools.pairwise([0, *shapes.prod(1).cumsum().tolist()])
    return [mapped[start:end].reshape(shape) for (start, end), shape in zip(spans, shapes.tolist(), strict=True)]


def _write(clips: Sequence[Clip], path: Path, tick: Callable[[], None]) -> Arrays:
    draft, shapes = path.with_suffix(f".{uuid.uuid4().hex}"), []
    with writing_cache(path):
        try:
            with draft.open("wb") as file:
                for sequence in map(read_sequence, clips):
                    shapes.append(sequence.shape)
                    file.write(sequence.tobytes())
                    tick()
                file.write(bytes(4))  # an empty file cannot be mapped
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return {"shapes": np.array(shapes)}
