"""The heat maps that the report shows: the surest few of each action."""

from collections import defaultdict

import cv2
import numpy as np

from downlook.media.source import fit_within
from downlook.media.writing import encode_webp
from downlook.records import HeatMap, HeatPeak

_WIDTH_PX = 1200
_MOST_OF_ALL, _MOST_OF_ONE = 60, 6


class HeatStore:
    def __init__(self, action_count: int) -> None:
        self._room = min(max(_MOST_OF_ALL // action_count, 1), _MOST_OF_ONE)
        self._kept: dict[str, list[tuple[HeatPeak, bytes]]] = defaultdict(list)

    def add(self, heat_map: HeatMap) -> None:
        kept = self._kept[heat_map.peak.action]
        if len(kept) < self._room or heat_map.peak.score > kept[-1][0].score:
            kept.append((heat_map.peak, _drawn(heat_map)))
            kept.sort(key=lambda pair: -pair[0].score)
            del kept[self._room :]

    def in_order(self) -> list[tuple[HeatPeak, bytes]]:
        return sorted((pair for kept in self._kept.values() for pair in kept), key=lambda pair: pair[0].start_s)


def _drawn(heat_map: HeatMap) -> bytes:
    size_px = fit_within((heat_map.picture.shape[1], heat_map.picture.shape[0]), _WIDTH_PX)
    picture = cv2.resize(heat_map.picture, size_px, interpolation=cv2.INTER_AREA)
    heat = cv2.resize(heat_map.heat, size_px, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_JET)[..., ::-1]
    cover = 0.55 * np.minimum(3 * heat, 1)[..., None]
    return encode_webp((picture * (1 - cover) + colours * cover).astype(np.uint8), 65)
