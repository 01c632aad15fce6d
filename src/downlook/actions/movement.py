"""What a track says about an action, without a look at the pictures. Lengths are in body heights."""

from dataclasses import dataclass

import numpy as np

from downlook.actions.tubes import Tube
from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.floor import (
    BODY_HEIGHT_M,
    head_and_feet,
    lens_heights_m,
    ranges_in_bodies,
    uprightness_of,
)
from downlook.geometry.lenses import unit
from downlook.records import Array

_STEPS = 9
_SPAN = 4  # steps over which a speed is taken: about a second, which evens out a stride or a hop
_LEAST_STIR = (0.015, 0.04)
_LEAST_STEEPNESS = 0.4  # near the horizon a stair or a jitter would pass for a sprint


@dataclass(frozen=True)
class Movement:
    speed: float
    """Over the floor, per second."""
    climb: float
    """Upward, per second. NaN for a flat camera, whose tilt is not known."""
    stoop: float
    """By what share the body shortens or lengthens while the feet stay put."""
    drop: float
    """By what share it is lower at the end than it was."""
    widening: float
    """The box's last width over its first."""
    uprightness: float
    last_uprightness: float
    stature: float
    """About 1 for a standing adult and 0.75 for a seated one. NaN where the camera's height is not known."""
    last_stature: float
    stir: float
    stir_aloft: float
    nearest: float
    """These three as in `Tube`."""


def measure(tube: Tube, camera: Camera) -> Movement:
    """Apparent size is the yardstick wherever it can be, so a rough lens and an unknown height will do."""
    duration_s = max(tube.times_s[-1] - tube.times_s[0], 0.25)
    span_s = duration_s * _SPAN / (_STEPS - 1)
    boxes = sphere.interpolate(np.linspace(tube.times_s[0], tube.times_s[-1], _STEPS), tube.times_s, tube.boxes)
    ranges = ranges_in_bodies(np.column_stack([boxes[:, :4], boxes[:, 3:].max(1)]))
    ends, slants = head_and_feet(boxes), np.hypot(boxes[:, 0], boxes[:, 1])
    # Under the lens a box has no head and feet, and its shape changes with every step.
    from_side = float(np.interp(slants.min(), (0.25, 0.45), (0, 1)))

    uprightness = uprightness_of(boxes)
    heights = boxes[:, 4] / boxes[:, 4].max()
    statures = (camera.known_height_m or np.nan) / lens_heights_m(boxes)
    feet_shift = np.linalg.norm(ends[heights.argmin(), 1] - ends[heights.argmax(), 1]) / boxes[:, 4].max()
    stoop = tube.is_whole * from_side * float(max(1 - heights.min() - 0.3 * feet_shift, 0))
    depths = ranges * boxes[:, 2]
    climb = from_side * float(np.median(depths[:-_SPAN] - depths[_SPAN:]) / span_s)

    travel = _travel_of_ends(boxes, ends, ranges)
    if camera.height_m:
        spots = boxes[:, :2] / np.maximum(boxes[:, 2:3], 0.3) * max(camera.height_m / BODY_HEIGHT_M - 0.6, 0.3)
        travel = from_side * travel + (1 - from_side) * np.linalg.norm(spots[_SPAN:] - spots[:-_SPAN], axis=1)
    speed = float(np.median(travel) / span_s)
    if duration_s >= 1:  # a box may shift to fit someone better, but nobody moves without a change in the picture
        speed *= float(np.interp(tube.stir, _LEAST_STIR, (0, 1)))
    return Movement(
        # Going down a stair and going away from the lens cancel out in the picture, so the climb counts too.
        speed=float(np.hypot(speed, min(abs(climb), 0.7 * speed, 0.2))) * (1 - stoop),
        climb=np.nan if camera.lens.kind == "flat" else climb,
        stoop=stoop,
        drop=tube.is_whole * from_side * float(1 - np.fmin(heights[-1], statures[-1] / np.fmax.reduce(statures))),
        widening=float(boxes[-1, 3] / boxes[:3, 3].min()),
        uprightness=float(np.median(uprightness)),
        last_uprightness=float(uprightness[-1]),
        stature=float(np.median(statures)),
        last_stature=float(statures[-1]),
        stir=tube.stir,
        stir_aloft=tube.stir_aloft,
        nearest=tube.nearest_bodies,
    )


def _travel_of_ends(boxes: Array, ends: Array, ranges: Array) -> Array:
    """Over each span. Walking moves both ends of a body. Bending moves only the head, and a desk only the feet."""
    nearest_range = np.minimum(ranges[:-_SPAN], ranges[_SPAN:])
    half_body = boxes[_SPAN:, 2] / 2  # seen from above, the head is that much nearer and the feet further
    head = _travel(ends[:-_SPAN, 0], ends[_SPAN:, 0]) * np.maximum(nearest_range - half_body, nearest_range / 2)
    feet = _travel(ends[:-_SPAN, 1], ends[_SPAN:, 1]) * (nearest_range + half_body)
    travel = np.minimum((head + feet) / 2, 1.5 * np.minimum(head, feet))
    return np.hypot(travel, _approach(boxes, ranges)) if boxes[:, 2].mean() < 0.2 else travel


def _travel(starts: Array, ends: Array) -> Array:
    """Level distance between rays, at unit range. Steps away from the lens look shorter than they are."""
    middles = unit(starts + ends)
    across, along = np.moveaxis((sphere.upright_axes(middles) @ (ends - starts)[..., None])[:, :2, 0], -1, 0)
    return np.hypot(across, along / np.maximum(middles[:, 2], _LEAST_STEEPNESS))


def _approach(boxes: Array, ranges: Array) -> float:
    """Towards a level camera people only grow. It counts where they grow steadily, and in width as well."""
    steps = np.arange(_STEPS)
    wider, taller = np.polyfit(steps, np.log(boxes[:, 3:]), 1)[0]
    wobble = np.std(np.log(boxes[:, 4]) - taller * steps)
    growth = max(abs(taller) * _SPAN - 2 * wobble - 0.01, 0) if wider * taller > 0 else 0
    return float(growth * np.median(ranges))
