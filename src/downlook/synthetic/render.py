"""Casts rays through any camera into a scene."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from downlook.geometry.boxes import enclose_in_picture
from downlook.geometry.camera import DOWN
from downlook.geometry.lenses import unit
from downlook.geometry.views import pixel_grid
from downlook.media.writing import write_video
from downlook.records import Array, Image, Progress, no_progress
from downlook.synthetic.figures import Capsules
from downlook.synthetic.scenes import Moment, Scene, Viewpoint

_TO_LIGHT = unit(np.array([0.35, -0.25, -0.9]))
_GROUND_M_PER_PX = 0.06
_CEILING_M = 0.3  # above the lens


@dataclass(frozen=True)
class Truth:
    """One actor in one frame."""

    actor: int
    action: str
    spot_m: Array
    box_px: Array
    """cx, cy, width, height and angle as in `tracks.csv`, around the hidden parts too."""
    visible: float
    """The share of the figure that no pillar or other figure hides."""
    joints_px: Array
    """COCO's 17, (17, 2)."""


class Renderer:
    def __init__(self, scene: Scene) -> None:
        if scene.camera.height_m is None and scene.flight is None:
            raise ValueError("a scene needs a flight, or a camera with a height")
        self.scene, self._height_m = scene, scene.camera.height_m or 0.0
        pixels = pixel_grid(scene.camera.lens.size_px).reshape(-1, 2)
        self._shown = scene.camera.lens.shows(pixels)
        self._rays = scene.camera.rays(pixels).astype(np.float32)

    def __iter__(self) -> Iterator[tuple[float, Image, list[Truth]]]:
        for index in range(round(self.scene.duration_s * self.scene.fps)):
            yield index / self.scene.fps, *self.render(index / self.scene.fps)

    def render(self, time_s: float) -> tuple[Image, list[Truth]]:
        at = self.scene.flight(time_s) if self.scene.flight else Viewpoint(0, 0, self._height_m)
        return self.draw([actor.at(time_s, at.height_m) for actor in self.scene.actors], at)

    def draw(self, moments: Sequence[Moment | None], at: Viewpoint) -> tuple[Image, list[Truth]]:
        picture, _, truths = self.draw_with_depth(moments, at)
        return picture, truths

    def draw_with_depth(self, moments: Sequence[Moment | None], at: Viewpoint) -> tuple[Image, Array, list[Truth]]:
        """Depth is in metres along each pixel's ray."""
        colours, depth_m = self._paint_ground(at) if self.scene.flight else map(np.copy, self._room)
        drawn = []
        for number, moment in enumerate(moments):
            if moment:
                origin = at.axes @ [-at.x_m, -at.y_m, 0]
                body, waist = (
                    moment.body.moved(at.axes.T, origin),
                    at.axes @ [*moment.spot_m, at.height_m - 0.9] + origin,
                )
                where, distance_m, shades = self._cast(body)
                nearest = distance_m < depth_m[where]
                colours[where[nearest]], depth_m[where[nearest]] = shades[nearest], distance_m[nearest]
                drawn.append((number, replace(moment, body=body), waist, where, distance_m))
        truths = [
            self._truth(number, moment, waist, where, float(np.mean(distance_m <= depth_m[where])))
            for number, moment, waist, where, distance_m in drawn
            if len(where)
        ]
        width, height = self.scene.camera.lens.size_px
        return cv2.GaussianBlur(colours.reshape(height, width, 3), (3, 3), 0.6), depth_m.reshape(height, width), truths

    def _truth(self, number: int, moment: Moment, waist: Array, where: Array, visible: float) -> Truth:
        box = enclose_in_picture(self._rays[where], unit(waist), unit(waist - 0.05 * DOWN), self.scene.camera)
        return Truth(
            number, moment.action, moment.spot_m, box, visible, self.scene.camera.pixels(unit(moment.body.joints))
        )

    def _cast(self, body: Capsules) -> tuple[Array, Array, Array]:
        """The pixels that a body covers, its distance at each, and its colour there."""
        tips = np.vstack([body.starts, body.ends])
        axis = unit(unit(tips).mean(0))
        spread = np.arccos(np.clip(unit(tips) @ axis, -1, 1)) + 0.13 / np.linalg.norm(tips, axis=1)
        where = np.flatnonzero((self._rays @ axis.astype(np.float32) > np.cos(spread.max())) & self._shown)
        rays = self._rays[where]

        # The point on each capsule's axis that each ray passes closest to is the centre of a sphere to hit.
        starts, bones = body.starts.astype(np.float32), (body.ends - body.starts).astype(np.float32)
        ray_start, ray_bone = rays @ starts.T, rays @ bones.T
        start_bone, bone_bone = (starts * bones).sum(1), (bones * bones).sum(1)
        along = np.clip((ray_start * ray_bone - start_bone) / (bone_bone - ray_bone**2 + 1e-9), 0, 1)
        closest_m = ray_start + along * ray_bone
        miss_sq = (starts * starts).sum(1) + along * (2 * start_bone + along * bone_bone) - closest_m**2
        inside_sq = body.radii.astype(np.float32) ** 2 - miss_sq

        hit = (inside_sq > 0).any(1)
        inside_sq, rays = inside_sq[hit], rays[hit]
        distances = np.where(inside_sq > 0, closest_m[hit] - np.sqrt(np.abs(inside_sq)), np.inf)
        part, rows = distances.argmin(1), np.arange(len(rays))
        distance_m = distances[rows, part]
        normals = unit(rays * distance_m[:, None] - starts[part] - along[hit][rows, part, None] * bones[part])
        light = 0.45 + 0.3 * np.maximum(normals @ _TO_LIGHT, 0) - 0.35 * (normals * rays).sum(1)
        return where[hit], distance_m, np.clip(body.colours[part] * light[:, None], 0, 255).astype(np.uint8)

    def _paint_ground(self, at: Viewpoint) -> tuple[Image, Array]:
        rays, (width, height) = self._rays, self.scene.camera.lens.size_px
        depth_m = at.height_m / np.maximum(rays[:, 2], 0.02)
        spots_m = (rays[:, :2] * depth_m[:, None]) @ at.axes[:2, :2] + (at.x_m, at.y_m)
        grid = (spots_m / _GROUND_M_PER_PX).astype(np.float32).reshape(height, width, 2)
        colours = cv2.remap(_ground(self.scene.seed), grid, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT).reshape(
            -1, 3
        )
        colours[rays[:, 2] < 0.02] = (190, 210, 235)
        return colours * self._shown[:, None], depth_m

    @cached_property
    def _room(self) -> tuple[Image, Array]:
        """A tiled floor, panelled walls, a plain ceiling and round pillars."""
        rng, rays = np.random.default_rng(self.scene.seed), self._rays
        bounds = np.empty_like(rays)
        bounds[:, :2] = self.scene.room_half_m
        bounds[:, 2] = np.where(rays[:, 2] > 0, self._height_m, _CEILING_M)
        distances = bounds / np.maximum(np.abs(rays), 1e-6)
        face, depth_m = distances.argmin(1), distances.min(1)
        hits = rays * depth_m[:, None]

        tile = np.floor(hits[:, :2] / 0.9 + 0.37).astype(int)
        floor = (168, 162, 150) + rng.normal(0, 5, (32, 32, 1))[tile[:, 0] % 32, tile[:, 1] % 32]
        floor += 10 * (tile.sum(1, keepdims=True) % 2)
        panel = np.floor(np.where(face == 0, hits[:, 1], hits[:, 0]) / 1.3).astype(int)
        wall = (rng.uniform(175, 225, (32, 1)) + rng.uniform(-12, 12, (32, 3)))[(panel + 11 * face) % 32]
        wall -= 30 * (panel[:, None] % 2)
        wall[hits[:, 2] > self._height_m - 0.12] = (95, 85, 75)
        colours = np.where(face[:, None] < 2, wall, np.where(rays[:, 2:] > 0, floor, 228))

        for x, y, radius_m in self.scene.pillars:
            flat_sq, towards = (rays[:, :2] ** 2).sum(1) + 1e-9, rays[:, :2] @ [x, y]
            inside = towards**2 - flat_sq * (x * x + y * y - radius_m**2)
            distance_m = (towards - np.sqrt(np.abs(inside))) / flat_sq
            front = (inside > 0) & (distance_m > 0) & (distance_m < depth_m)
            facing = np.sqrt(inside[front] / flat_sq[front]) / radius_m
            colours[front], depth_m[front] = np.outer(0.7 + 0.3 * facing, (205, 205, 212)), distance_m[front]
        return (np.clip(colours, 0, 255) * self._shown[:, None]).astype(np.uint8), depth_m


@lru_cache(maxsize=16)
def _ground(seed: int) -> Image:
    """Patchy grass or gravel."""
    rng = np.random.default_rng(seed)
    texture = np.full((512, 512, 3), rng.uniform(100, 160) + rng.uniform(-18, 18, 3), np.float32)
    for cells in (8, 32, 128):
        patches = rng.normal(0, 11, (cells, cells, 1)) + rng.normal(0, 2, (cells, cells, 3))
        texture += cv2.resize(patches, (512, 512), interpolation=cv2.INTER_CUBIC)
    return texture.clip(0, 255).astype(np.uint8)


def film(scene: Scene, path: Path, progress: Progress = no_progress) -> list[list[Truth]]:
    """Write the scene as an MP4, and return each frame's truth."""
    truths = []

    def pictures() -> Iterator[tuple[float, Image]]:
        for time_s, picture, truth in Renderer(scene):
            progress("Rendering a scene", time_s / scene.duration_s)
            truths.append(truth)
            yield time_s, picture

    write_video(path, pictures(), scene.camera.lens.size_px, scene.fps)
    return truths
