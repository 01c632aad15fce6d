"""`--blur`. It hides more than the tracks: whatever may be a person, whatever moves, and what mirrors show."""

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import GREY_SIDE_PX
from downlook.media.source import MAX_SIDE_PX, fit_within
from downlook.people.following import Patch
from downlook.people.ignoring import IgnoredAreas
from downlook.people.patrol import LONGEST_ROUND_S
from downlook.records import Array, Frame, Image, Stretch

_MASK_SIDE_PX = 480
_CELLS_A_BODY = 4
"""What is left of a person is this many patches of colour from head to foot. A head is half of one."""
_LEAST_CELL = 1 / 28
"""And no such patch is smaller than this share of the picture's longer side."""
_SOFT_CELL = 1 / 90
"""For all of a picture in which nothing would give away someone whom the detector missed. Such people are small."""
_TURNS = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], -1)
_OUTLINE = 0.5 * np.sign(_CIRCLE) * np.abs(_CIRCLE) ** 0.5  # a box with rounded corners
_MARGIN = 0.2  # of a box's longer side, all round
_LINGER_S = 2.0
_SUSPECTED_S = LONGEST_ROUND_S + 60  # the patrol renews the suspicion before it ends
_GONE_SHARE = 0.15
_MOST_LOST = 100
_BACKGROUND_S = 600.0  # MOG2 takes for background what has stayed for a tenth of this


def smear(picture: Image, cell_px: float) -> Image:
    """Only the mean of each cell is kept, so unlike a Gaussian blur this cannot be undone."""
    height, width = picture.shape[:2]
    cells = max(round(width / cell_px), 1), max(round(height / cell_px), 1)
    means = cv2.resize(picture, cells, interpolation=cv2.INTER_AREA)
    return cv2.resize(means, (width, height), interpolation=cv2.INTER_LINEAR)


def hide_close_up(picture: Image) -> Image:
    return smear(picture, max(picture.shape[:2]) / _CELLS_A_BODY)


def hide_panorama(picture: Image) -> Image:
    """All of it. Whoever stands near the lens fills most of its height."""
    return smear(picture, min(picture.shape[:2]) / (1.5 * _CELLS_A_BODY))


@dataclass(frozen=True)
class HiddenFrame:
    """A `Frame` without its people."""

    index: int
    time_s: float
    _frame: Frame
    _cells: Array
    """A reduced picture of how large the patches have to be, in shares of the longer side. 0 hides nothing."""

    def pixels(self) -> Image:
        return self.rgb()

    def rgb(self, max_side_px: int = MAX_SIDE_PX) -> Image:
        return self._hidden(self._frame.rgb(max_side_px))

    def grey(self, max_side_px: int) -> Image:
        return self._hidden(self._frame.grey(max_side_px))

    def _hidden(self, picture: Image) -> Image:
        hidden, size_px = picture.copy(), picture.shape[1::-1]
        for cell in np.unique(self._cells[self._cells > 0]):
            mask = cv2.resize((self._cells == cell).view(np.uint8), size_px, interpolation=cv2.INTER_NEAREST_EXACT)
            cv2.copyTo(smear(picture, cell * max(size_px)), mask, hidden)
        return hidden


@dataclass(frozen=True)
class Cover:
    """Where people may be, from the frame `first_frame` until the next cover's."""

    first_frame: int
    boxes: Array
    has_background: bool
    """In a still, and while the camera moves, there is none against which missed people would show."""

    @classmethod
    def of(cls, stretch: Stretch) -> "Cover":
        has_background = stretch.motion is None and stretch.last_frame > 0
        return cls(stretch.key_frame.index, stretch.suspects.astype(np.float32), has_background)


@dataclass(frozen=True)
class _Lost:
    box: Array
    patch: Patch
    since_s: float
    until_s: float


class CoverKeeper:
    """Whoever the tracker loses stays covered for as long as the place looks as it did with them in it."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._lost = camera, list[_Lost]()
        self._suspects, self._grey = np.empty((0, 5)), np.empty(0)
        self._last_seen: dict[int, tuple[Array, Image]] = {}

    def add(self, stretch: Stretch) -> Cover:
        now_s, grey = stretch.key_frame.time_s, stretch.key_frame.grey(GREY_SIDE_PX)
        self._lost = [
            lost
            for lost in self._lost[-_MOST_LOST:]
            if now_s - lost.since_s < _LINGER_S
            or (now_s < lost.until_s and lost.patch.changed_share(grey) < _GONE_SHARE)
        ]
        self._last_seen |= {trail.person: (trail.boxes[0], grey) for trail in stretch.trails}
        for box, then in (self._last_seen.pop(person) for person in stretch.ended if person in self._last_seen):
            self._lost.append(_Lost(box, Patch(then, box, self._camera), now_s, math.inf))
        # What was only suspected, and has no successor within a stride.
        strides = np.hstack([self._suspects[:, :3], self._suspects[:, 3:] + self._suspects[:, 3:].max(1)[:, None]])
        for box in self._suspects[~(sphere.overlaps(stretch.suspects, strides)[0] > 0).any(0)]:
            if not (sphere.overlaps(self._lost_boxes, box[None])[0] > 0.7).any():
                self._lost.append(_Lost(box, Patch(self._grey, box, self._camera), now_s, now_s + _SUSPECTED_S))
        self._suspects, self._grey = stretch.suspects, grey
        return Cover.of(replace(stretch, suspects=np.vstack([stretch.suspects, self._lost_boxes])))

    @property
    def _lost_boxes(self) -> Array:
        return np.reshape([lost.box for lost in self._lost], (-1, 5))


class Hider:
    """Give it frames in order: all of them, or only some."""

    def __init__(self, camera: Camera, ignored: IgnoredAreas | None) -> None:
        self._camera, self._size_px = camera, fit_within(camera.lens.size_px, _MASK_SIDE_PX)
        self._ignored = ignored.mask(self._size_px) if ignored else None
        self._background = cv2.createBackgroundSubtractorMOG2(varThreshold=25, detectShadows=False)
        self._last_s: float | None = None
        self._drawn: tuple[Cover, Array] | None = None

    def hide(self, frame: Frame, cover: Cover) -> Frame:
        if not self._drawn or self._drawn[0] is not cover:
            self._drawn = cover, self._cells_of(cover.boxes)
        doubtful = self._foreground(frame, cover.has_background)
        if self._ignored is not None:  # a mirror or a screen shows real people
            doubtful |= self._ignored
        cells = np.where(doubtful, _LEAST_CELL, 0 if cover.has_background else _SOFT_CELL).astype(np.float32)
        return HiddenFrame(frame.index, frame.time_s, frame, np.maximum(self._drawn[1], cells))

    def hide_all(self, frames: Iterable[Frame], covers: Sequence[Cover]) -> Iterator[Frame]:
        for frame in frames:
            yield self.hide(frame, covers[bisect.bisect(covers, frame.index, 1, key=lambda c: c.first_frame) - 1])

    def _foreground(self, frame: Frame, has_background: bool) -> Array:
        """1 near whatever is not the usual background, which catches those whom the detector has missed."""
        grey = cv2.resize(frame.grey(_MASK_SIDE_PX), self._size_px)
        last_s, self._last_s = self._last_s, frame.time_s if has_background else None
        if last_s is None or not has_background:
            self._background.apply(grey, learningRate=1)
            return np.zeros_like(grey)
        changed = self._background.apply(grey, learningRate=min((frame.time_s - last_s) / _BACKGROUND_S, 0.01))
        return cv2.dilate(cv2.medianBlur(changed, 3) // 255, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15)))

    def _cells_of(self, boxes: Array) -> Array:
        (width, height), lens = self._size_px, self._camera.lens
        cells, sizes = np.zeros((height, width), np.float32), boxes[:, 3:].max(1)
        grown = np.hstack([boxes[:, :3], boxes[:, 3:] + 2 * _MARGIN * sizes[:, None]])
        outlines = self._camera.pixels(sphere.points_in(grown, _OUTLINE)) * width / lens.size_px[0]
        # In steps of two, so that a frame is smeared a few times and not once for each person.
        wanted = sizes * lens.px_per_rad / max(lens.size_px) / _CELLS_A_BODY
        steps = 2 ** np.round(np.log2(np.maximum(wanted / _LEAST_CELL, 1))) * _LEAST_CELL
        for index in np.argsort(steps):
            shapes = _across_the_seam(outlines[index], self._size_px) if lens.kind == "equirect" else [outlines[index]]
            for shape in shapes:
                cv2.fillPoly(cells, [np.round(shape).astype(np.int32)], float(steps[index]))
        return cells


def _across_the_seam(outline: Array, size_px: tuple[int, int]) -> list[Array]:
    """An outline in an equirectangular picture, as polygons that together fill it."""
    width, height = size_px
    closed = np.vstack([outline, outline[:1]])
    closed[:, 0] = np.unwrap(closed[:, 0], period=width)
    if abs(closed[-1, 0] - closed[0, 0]) > width / 2:  # it goes round a pole
        pole = height if closed[:, 1].mean() > height / 2 else -1
        closed = np.vstack([closed, [closed[-1, 0], pole], [closed[0, 0], pole]])
    return [np.add(closed, (lap * width, 0)) for lap in (-1, 0, 1)]
