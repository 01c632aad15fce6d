"""Finds movement that no known person accounts for: the places worth a look."""

import cv2
import numpy as np

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.floor import adult_sizes_rad
from downlook.geometry.motion import carry_picture, is_step
from downlook.media.sampling import NOISE_LEVELS
from downlook.records import Array, Image

_LEAST_PIXELS = 14
_WORK_SIDE_PX = 640
_CELL_PX = 16
_UPHEAVAL_SHARE = 0.25


class ChangeFinder:
    """Compares each picture with the one before, and loses interest in places that only ever flicker."""

    def __init__(self, camera: Camera, grey: Image) -> None:
        self._camera = camera
        self._scale = min(_WORK_SIDE_PX / max(camera.lens.size_px), 1)
        self._size_px = tuple(round(side * self._scale) for side in camera.lens.size_px)
        self._last = self._reduce(grey)
        self._boredom = np.zeros([side // _CELL_PX + 1 for side in self._size_px[::-1]])
        self.upheaval = False
        """Much of the last picture changed at once: the lights came on, or the video was cut."""

    def find(self, grey: Image, step: Array, known: Array, most: int) -> Array:
        """Up to `most` boxes that could each hold a newcomer. `known` boxes explain the changes within them."""
        picture = self._reduce(grey)
        last, self._last = self._last, picture
        self._boredom *= 0.95
        if is_step(step):  # edges never quite line up, so a pixel has to differ from all that were near it
            last, near = carry_picture(last, step, self._camera, picture), np.ones((3, 3), np.uint8)
            last = np.clip(picture, cv2.erode(last, near), cv2.dilate(last, near))
        changed = (cv2.absdiff(picture, last) > NOISE_LEVELS).view(np.uint8)
        self.upheaval = bool(changed.mean() > _UPHEAVAL_SHARE)
        if self.upheaval:
            return np.empty((0, 5))

        _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((7, 7), np.uint8)))
        blobs = []
        for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:40] + 1:
            x, y, width, height, _ = stats[label]
            window = np.s_[y : y + height, x : x + width]
            pixels = np.argwhere(changed[window] & (labels[window] == label))[:, ::-1] + (x, y)
            if blob := self._unexplained(pixels, known):
                blobs.append(blob)

        chosen = np.empty((0, 5))
        for _, box, cell in sorted(blobs, key=lambda blob: -blob[0]):
            if len(chosen) < most and not (sphere.overlaps(chosen, box[None])[0] > 0.2).any():
                chosen = np.vstack([chosen, box])
                self._boredom[max(cell[1] - 1, 0) : cell[1] + 2, max(cell[0] - 1, 0) : cell[0] + 2] += 1
        return chosen

    def _reduce(self, grey: Image) -> Image:
        return cv2.blur(cv2.resize(grey, self._size_px, interpolation=cv2.INTER_LINEAR), (3, 3))

    def _unexplained(self, pixels: Array, known: Array) -> tuple[float, Array, Array] | None:
        """How much a blob deserves a look, the box to look at, and its cell of the boredom map."""
        stride = len(pixels) // 200 + 1
        pixels = pixels[::stride]
        source_px = (pixels + 0.5) / self._scale - 0.5
        rays = self._camera.rays(source_px)
        local = sphere.to_local(sphere.upright_axes(known[:, :3]), rays[None])
        reach = known[:, None, 3:] / 2 + 0.15 * known[:, None, 4:]
        is_new = ~(np.abs(local) < reach).all(-1).any(0) & self._camera.lens.shows(source_px)
        if is_new.sum() * stride < _LEAST_PIXELS:
            return None
        cell = (np.median(pixels[is_new], 0) // _CELL_PX).astype(int)
        boredom = self._boredom[cell[1], cell[0]]
        if boredom > 2.5:
            return None
        box = sphere.enclose(rays[is_new])
        # What moves may be only a hand, so leave room for a whole person.
        side = max(*box[3:], self._person_size_rad(box[:3], known))
        return (
            np.sqrt(is_new.sum() * stride) / (1 + boredom) ** 2,
            np.array([*box[:3], 0.8 * side, side]),
            cell,
        )

    def _person_size_rad(self, ray: Array, known: Array) -> float:
        least = 24 / self._scale / self._camera.lens.px_per_rad
        if self._camera.height_m is None:
            return max(float(np.median(known[:, 4])) if len(known) else 2 * least, least)
        return max(float(adult_sizes_rad(ray, self._camera.height_m)), least)
