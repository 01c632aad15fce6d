"""The 360Action paper's input: 16-frame clips of the whole panorama, and where in them each person is."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from downlook.errors import SetupError
from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import pixel_grid, polar_grid
from downlook.media.sampling import UNSEEN_PX, sample
from downlook.records import Array, Frame, Image, Progress, Stretch
from downlook.runtime.blueprint import Blueprint, Network
from downlook.runtime.devices import Device
from downlook.runtime.weights import locate, read_checkpoint

if TYPE_CHECKING:
    from torch import nn

CLIP_FRAMES = 16
CELL_PX = 32
"""Of the panorama, for each position in the feature map."""
_PROBES = 4  # along each side of a cell


@dataclass
class PanoramaClip:
    last_frame: int
    start_s: float
    end_s: float
    picture: Image
    """Its middle frame."""
    features: Array
    """(512, height, width)."""
    people: dict[int, Array] = field(default_factory=dict)
    """Which probes each person's box covers in any of the frames: (4 × height, 4 × width)."""

    def coverage(self, person: int) -> Array:
        """The share of each cell, as (height, width)."""
        _, height, width = self.features.shape
        return self.people[person].reshape(height, _PROBES, width, _PROBES).mean((1, 3))

    def mask(self, only: int | None = None) -> Array:
        covered = [self.coverage(person) > 0 for person in self.people if only in (None, person)]
        return np.any([np.zeros(self.features.shape[1:], bool), *covered], 0)


def panorama_grid(camera: Camera, height_px: int) -> Array:
    """The paper's unwrap for a fisheye. Other pictures are upright already, and are only scaled."""
    lens = camera.lens
    if lens.kind == "fisheye" and camera.nadir_px:
        return polar_grid(camera.nadir_px, lens.size_px, lens.fov_deg, height_px)
    step = lens.size_px[1] / height_px
    return (pixel_grid((max(round(lens.size_px[0] / step), CELL_PX), height_px)) + 0.5) * step - 0.5


class PanoramaClipper:
    """Frames pass through `watch` before their stretch is added."""

    def __init__(self, camera: Camera, trunk: Network, height_px: int, every_s: float) -> None:
        self._grid, self._trunk, self._every_s = panorama_grid(camera, height_px), trunk, every_s
        cells = [math.ceil(side / CELL_PX) for side in self._grid.shape[1::-1]]
        probes_px = cv2.resize(self._grid, [_PROBES * count for count in cells], interpolation=cv2.INTER_NEAREST_EXACT)
        self._probes_px = probes_px
        self._probes, self._is_seen = camera.rays(probes_px).reshape(-1, 3), probes_px[..., 0] != UNSEEN_PX
        self._unmasked: deque[PanoramaClip] = deque()
        self._boxes: list[tuple[float, int, Array]] = []
        self._filling: list[tuple[int, float, Image]] = []

    def watch(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        next_s = -math.inf
        for frame in frames:
            if self._filling or frame.time_s >= next_s - 1e-3:
                self._filling.append((frame.index, frame.time_s, sample(frame.pixels(), [self._grid])[0]))
            if len(self._filling) == CLIP_FRAMES:
                next_s = self._filling[0][1] + self._every_s
                self._encode(self._filling)
                self._filling = []
            yield frame
        if len(self._filling) >= CLIP_FRAMES / 2 or (self._filling and next_s == -math.inf):
            self._encode(self._filling)
        self._filling = []

    def _encode(self, taken: list[tuple[int, float, Image]]) -> None:
        indices, times_s, pictures = zip(*taken, strict=True)
        clip = np.stack([pictures[min(at, len(taken) - 1)] for at in range(CLIP_FRAMES)])
        middle = pictures[len(taken) // 2]
        self._unmasked.append(PanoramaClip(indices[-1], times_s[0], times_s[-1], middle, self._trunk(clip[None])[0][0]))

    def add(self, stretch: Stretch) -> list[PanoramaClip]:
        """The clips whose people are now all known."""
        for trail in stretch.trails:
            self._boxes += zip(trail.times_s.tolist(), [trail.person] * len(trail.frames), trail.boxes, strict=True)
        finished = []
        while self._unmasked and self._unmasked[0].last_frame <= stretch.last_frame:
            clip = self._unmasked.popleft()
            for time_s, person, box in self._boxes:
                if clip.start_s <= time_s <= clip.end_s:
                    clip.people[person] = clip.people.get(person, False) | self._covered_by(box)
            finished.append(clip)
        self._boxes = [row for row in self._boxes if row[0] >= self.settled_s]
        return finished

    @property
    def settled_s(self) -> float:
        """No clip that has been begun and not given out starts before this."""
        filling = self._filling[:1]  # first, as `watch` may be finishing that clip in another thread
        return self._unmasked[0].start_s if self._unmasked else filling[0][1] if filling else math.inf

    def source_px(self, row: int, column: int) -> tuple[float, float]:
        """Where the middle of a cell is in the source."""
        cell = self._probes_px[_PROBES * row : _PROBES * (row + 1), _PROBES * column : _PROBES * (column + 1)]
        x, y = np.median(np.clip(cell, 0, None), (0, 1)).tolist()
        return round(x, 1), round(y, 1)

    def _covered_by(self, box: Array) -> Array:
        local = sphere.to_local(sphere.upright_axes(box[:3]), self._probes)
        return (np.abs(local) < box[3:] / 2).all(-1).reshape(self._is_seen.shape) & self._is_seen


def trunk_weights(checkpoint: str, depth: int, progress: Progress) -> Path:
    if not checkpoint:
        return locate(f"timm/resnet{depth}.a1_in1k", progress)
    if not Path(checkpoint).is_file():
        raise SetupError(checkpoint, "no such file")
    return Path(checkpoint).resolve()


def load_trunk(weights: Path, height_px: int, device: Device, progress: Progress) -> Network:
    example = np.zeros((1, CLIP_FRAMES, height_px, 2 * CELL_PX, 3), np.uint8)
    return device.load(Blueprint("panorama-trunk-1", weights, build_trunk, (example,), ((3,),)), progress)


def build_trunk(weights: Path) -> "nn.Module":
    from downlook.models.resnet3d import resnet3d_from

    try:
        return resnet3d_from(read_checkpoint(weights))
    except (KeyError, RuntimeError) as error:
        raise SetupError(weights, "not the weights of a 3D ResNet-18 or -34") from error
