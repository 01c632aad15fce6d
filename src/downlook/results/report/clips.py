"""The small moving picture of each event. They wait on disk, and shrink if there are many."""

from typing import IO

import cv2
import numpy as np

from downlook.media.writing import encode_webp
from downlook.records import Array, Event

BUDGET_BYTES = 5_000_000
_FULL, _SMALL = ((88, 132), 1, 60), ((44, 66), 2, 45)  # size in pixels, step between frames, quality


class ClipStore:
    """A clip is a strip of frames side by side, which the page plays with a CSS animation."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._spans: dict[Event, list[tuple[int, int]]] = {}

    def add(self, event: Event, pictures: Array) -> None:
        self._spans[event] = []
        for size_px, step, quality in (_FULL, _SMALL):
            frames = [cv2.resize(p, size_px, interpolation=cv2.INTER_AREA) for p in pictures[::step]]
            start = self._scratch.seek(0, 2)
            self._spans[event].append((start, self._scratch.write(encode_webp(np.hstack(frames), quality))))

    def within_budget(self) -> dict[Event, tuple[bytes, bool]]:
        """Each event's clip, and whether it is the small one. Rare actions come first if room runs out."""
        by_action: dict[str, list[Event]] = {}
        for event in sorted(self._spans, key=lambda event: -event.score):
            by_action.setdefault(event.action, []).append(event)
        ranked = sorted((rank, i, e) for i, events in enumerate(by_action.values()) for rank, e in enumerate(events))

        clips, spare = {}, BUDGET_BYTES - sum(small[1] for _, small in self._spans.values())
        used = 0
        for _, _, event in ranked:
            full, small = self._spans[event]
            is_small = full[1] - small[1] > spare
            start, length = small if is_small else full
            spare, used = spare - (length - small[1]), used + length
            if used > BUDGET_BYTES:
                break
            self._scratch.seek(start)
            clips[event] = self._scratch.read(length), is_small
        return clips
