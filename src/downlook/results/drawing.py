"""Pictures with things drawn on them: the annotated video and the calibration preview."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FisheyeLens
from downlook.geometry.views import full_panorama, look
from downlook.records import BONES, Array, Event, Frame, Image, Pose, Position

PALETTE = (
    "#e6194b",
    "#0082c8",
    "#2e9e3f",
    "#f58231",
    "#911eb4",
    "#00a3a3",
    "#d6249f",
    "#9a6324",
    "#808000",
    "#4b4bd6",
)
_POSE_LASTS_S = 0.8
LEAST_JOINT_SCORE = 0.25
_PREVIEW_WIDTH_PX = 1200


def person_colour(person: int) -> str:
    return PALETTE[(person - 1) % len(PALETTE)]


def annotate(
    frames: Iterable[Frame],
    rows: Iterable[Position],
    poses: Iterable[Pose],
    events: Iterable[Event],
    size_px: tuple[int, int],
    source_width_px: int,
) -> Iterator[tuple[float, Image]]:
    """Each frame at `size_px`, with every person's box, number, pose and actions. Tables are in frame order."""
    events_of, scale = defaultdict(list), size_px[0] / source_width_px
    for event in events:
        events_of[event.person].append(event)
    by_frame = itertools.groupby(rows, key=lambda row: row.frame)
    index, present = next(by_frame, (-1, iter(())))
    waiting = iter(poses)
    upcoming, latest = next(waiting, None), dict[int, tuple[Pose, Position]]()
    for frame in frames:
        fresh = {}
        while upcoming and upcoming.frame <= frame.index:
            fresh[upcoming.person], upcoming = upcoming, next(waiting, None)
        latest = {person: pair for person, pair in latest.items() if frame.time_s - pair[0].time_s < _POSE_LASTS_S}
        picture = cv2.resize(frame.rgb(max(size_px)), size_px)  # a copy to draw on, with even sides
        if frame.index == index:
            for row in present:
                doing = [event.action for event in events_of[row.person] if event.start_s <= row.time_s < event.end_s]
                _draw_person(picture, row, scale, doing)
                if row.person in fresh:
                    latest[row.person] = fresh[row.person], row
                if row.person in latest:  # until the next one, a pose rides along with its box
                    pose, then = latest[row.person]
                    draw_pose(picture, pose.joints + np.array([row.cx - then.cx, row.cy - then.cy, 0]), scale)
            index, present = next(by_frame, (-1, iter(())))
        yield frame.time_s, picture


def draw_pose(picture: Image, joints: Array, scale: float = 1.0) -> None:
    """The person's left in cyan and their right in orange. Joints that are mere guesses are left out."""
    spots, is_clear = joints[:, :2] * scale, joints[:, 2] >= LEAST_JOINT_SCORE
    pen = int(np.clip(np.ptp(spots[:, 1]) / 60, 1, 4))
    for ends in BONES:
        start, end = spots[list(ends)]
        if is_clear[list(ends)].all() and abs(start[0] - end[0]) < picture.shape[1] / 2:  # not across a seam
            colour = (
                (255, 255, 255)
                if ends[0] % 2 != ends[1] % 2 and ends[1]
                else ((255, 150, 0), (0, 230, 255))[ends[0] % 2]
            )
            cv2.line(
                picture,
                *(np.round(16 * spot).astype(int).tolist() for spot in (start, end)),
                colour,
                pen,
                cv2.LINE_AA,
                4,
            )


def _draw_person(picture: Image, row: Position, scale: float, actions: Sequence[str]) -> None:
    colour = tuple(bytes.fromhex(person_colour(row.person)[1:]))
    corners = cv2.boxPoints(((row.cx, row.cy), (row.width, row.height), row.angle_deg)) * scale
    pen = max(picture.shape) / 900
    cv2.polylines(picture, [corners.round().astype(np.int32)], True, colour, max(round(2 * pen), 1), cv2.LINE_AA)
    lines = [f"{row.person} {actions[0]}", *actions[1:]] if actions else [str(row.person)]
    _write(picture, lines, corners.min(0), colour, max(pen, 0.8))


def _write(picture: Image, lines: Sequence[str], bottom_left: Array, colour: Sequence[int], pen: float) -> None:
    """White on `colour`, moved as need be to stay in the picture."""
    font, line_px = (cv2.FONT_HERSHEY_SIMPLEX, 0.5 * pen), round(19 * pen)
    size = np.array([max(cv2.getTextSize(line, *font, 1)[0][0] for line in lines) + 8, line_px * len(lines)])
    corner = np.maximum(np.minimum(bottom_left - [0, size[1]], picture.shape[1::-1] - size), 0).astype(int)
    cv2.rectangle(picture, corner.tolist(), (corner + size).tolist(), colour, cv2.FILLED)
    for number, line in enumerate(lines, 1):
        origin = int(corner[0]) + 4, int(corner[1] + (number - 0.28) * line_px)
        cv2.putText(picture, line, origin, *font, (255, 255, 255), max(round(pen), 1), cv2.LINE_AA)


def calibration_preview(image: Image, camera: Camera) -> Image:
    """The picture with its circle, horizon and verticals, above the panorama in which people should stand upright."""
    lens = camera.lens
    scale = min(_PREVIEW_WIDTH_PX / lens.size_px[0], 900 / lens.size_px[1])
    picture = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    caption = [f"{name}: {value}" for name, value in describe_camera(camera).items()]
    if lens.kind != "flat":
        around, upwards = np.meshgrid(np.radians(np.arange(0, 360, 1.5)), np.radians(np.linspace(0, 90, 46)))
        rays = np.stack([np.sin(upwards) * np.cos(around), np.sin(upwards) * np.sin(around), np.cos(upwards)], -1)
        for dots, colour in ((rays[:, ::10], (255, 220, 0)), (rays[-1], (0, 220, 255))):
            for x, y in camera.pixels(dots[camera.sees(dots)]) * scale:
                cv2.circle(picture, (round(x), round(y)), 1, colour, 1, cv2.LINE_AA)
        if camera.nadir_px:
            cv2.drawMarker(picture, [round(v * scale) for v in camera.nadir_px], (255, 40, 40), cv2.MARKER_CROSS, 28, 2)
        if isinstance(lens, FisheyeLens):
            center = [round(v * scale) for v in lens.center_px]
            cv2.circle(picture, center, round(lens.radius_px * scale), (60, 255, 60), 2, cv2.LINE_AA)
        panorama = look(image, [full_panorama(camera, _PREVIEW_WIDTH_PX)], camera)[0]
        spare = _PREVIEW_WIDTH_PX - picture.shape[1]
        picture = np.vstack([np.pad(picture, ((0, 0), (spare, 0), (0, 0))), panorama])
    _write(picture, caption, np.zeros(2), (30, 30, 30), 1.1)
    return picture


def describe_camera(camera: Camera) -> dict[str, str]:
    """In a user's words, with how each value came to be known."""
    lens = camera.lens
    values = {"lens": ("Lens", {"equirect": "equirectangular"}.get(lens.name, lens.name))}
    if lens.kind == "fisheye":
        values["fov"] = "Field of view", f"{lens.fov_deg:.0f} degrees"
    if lens.kind != "flat":
        values["tilt"] = "Tilt", f"{camera.tilt_deg:.0f} degrees"
    if camera.height_m:
        values["height"] = "Height", f"{camera.height_m:.1f} m"
    return {name: f"{value} ({camera.origins.get(key, 'given')})" for key, (name, value) in values.items()}
