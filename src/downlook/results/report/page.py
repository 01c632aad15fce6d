"""Fills in the page. Users' text reaches it only through Jinja's escaping and the DOM's `textContent`."""

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from downlook.geometry import boxes as sphere
from downlook.geometry.camera import Camera
from downlook.geometry.views import FloorPlan, Panorama, full_panorama, look, resized
from downlook.media.source import fit_within
from downlook.media.writing import encode_webp
from downlook.people.appearance import in_words
from downlook.records import Array, Event, HeatPeak, Image, Pose
from downlook.results.drawing import PALETTE, describe_camera, draw_pose
from downlook.results.looks import Look
from downlook.results.report.footfall import Footfall
from downlook.results.report.visits import Visit

_VIEW_WIDTH_PX = 1800
_MAP_SIDE_PX = 720
_PICTURE_SIDE_PX = 1400
_PORTRAIT_BYTES = 1_500_000


@dataclass(frozen=True)
class Snapshot:
    """The moment that the report shows."""

    time_s: float
    image: Image
    boxes: Mapping[int, Array]
    """By person."""
    poses: Sequence[Pose]


@dataclass(frozen=True)
class Report:
    source: Path | str
    """Footage as the user named it, or the label of a live camera."""
    folder_fps: float | None
    """The rate of a source that is a folder of frames."""
    start: datetime | None
    duration_s: float
    camera: Camera
    camera_moves: bool
    actions: Sequence[str]
    warnings: Sequence[str]
    snapshot: Snapshot
    visits: Sequence[Visit]
    events: Sequence[Event]
    clips: Mapping[Event, tuple[bytes, bool]]
    points_px: Mapping[Event, tuple[float, float]]
    """On each event's person as it starts."""
    heat_maps: Sequence[tuple[HeatPeak, bytes]]
    looks: Mapping[int, Look]
    site: Mapping[str, Any]
    footfall: Footfall


def write_report(path: Path, report: Report) -> None:
    view, outlines = _calibrated_view(report.snapshot, report.camera)
    plan, extent = _map(report)
    action_numbers = {action: number for number, action in enumerate(report.actions)}
    events = []
    for event in report.events:
        clip, is_small = report.clips.get(event, (b"", False))
        row = event.person, action_numbers[event.action], event.start_s, event.end_s, round(event.score, 2)
        events.append([*row, base64.b64encode(clip).decode(), 4 if is_small else 8, *report.points_px[event]])
    # Not `resolve`, which would give the name of a link's target.
    named = Path(os.path.abspath(report.source)) if isinstance(report.source, Path) else None  # noqa: PTH100
    data = {
        # Verdicts that a browser has kept belong to these very events.
        "id": hashlib.sha256(repr((named and named.resolve(), report.events)).encode()).hexdigest()[:16],
        "source": named and {"path": str(named.resolve()), "stem": named.stem, "fps": report.folder_fps},
        "clock": _clock(report.start),
        "site": report.site,
        "heat": [
            [action_numbers[peak.action], peak.start_s, peak.score, base64.b64encode(picture).decode()]
            for peak, picture in report.heat_maps
        ],
        "duration": report.duration_s,
        "actions": report.actions,
        "palette": PALETTE,
        "visits": [[visit.person, visit.start_s, visit.end_s, visit.path] for visit in report.visits],
        "looks": _looks(report.looks),
        "events": events,
        "snapshot": {"time": report.snapshot.time_s, "outlines": outlines},
        "map": {"extent": extent, "metres": report.camera.height_m is not None},
    }
    image, footfall = report.snapshot.image, report.footfall.overlay()
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template("report.html.jinja").render(
        report=report,
        title=named.name if named else report.source,
        began=report.start and f"{report.start:%Y-%m-%d %H:%M:%S} {report.start.tzname() or '(time zone not known)'}",
        picture=_data_url(resized(image, fit_within(report.camera.lens.size_px, _PICTURE_SIDE_PX))),
        footfall=None if footfall is None else _data_url(footfall),
        camera=describe_camera(report.camera),
        view=_data_url(view),
        plan=_data_url(plan),
        data=data,
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _clock(start: datetime | None) -> dict[str, Any] | None:
    """For `Intl`. A fixed offset, or none, is shown by passing the local time off as UTC."""
    if start is None:
        return None
    if isinstance(start.tzinfo, ZoneInfo):
        return {"start": start.timestamp(), "zone": start.tzinfo.key}
    return {"start": start.replace(tzinfo=UTC).timestamp(), "zone": "UTC"}


def _looks(looks: Mapping[int, Look]) -> dict[int, list[Any]]:
    """Each person's identity, portrait and attributes. The first people get portraits until there is no more room."""
    rows, used = {}, 0
    for person, own in sorted(looks.items()):
        used += len(own.portrait_webp)
        words = {} if own.chances is None else in_words(own.chances)
        known = {name: value for name, value in words.items() if value != "unknown" or name != "gender"}
        rows[person] = [own.visit[1], base64.b64encode(own.portrait_webp * (used < _PORTRAIT_BYTES)).decode(), known]
    return rows


def _data_url(picture: Image) -> str:
    return "data:image/webp;base64," + base64.b64encode(encode_webp(picture, 78)).decode()


def _calibrated_view(snapshot: Snapshot, camera: Camera) -> tuple[Image, list[list[Any]]]:
    """The upright picture, and each person's number, centre and size as fractions of it."""
    boxes, image = np.reshape(list(snapshot.boxes.values()), (-1, 5)), snapshot.image.copy()
    for pose in snapshot.poses:
        draw_pose(image, pose.joints)
    if camera.lens.kind == "flat":
        size_px = camera.lens.size_px
        picture = cv2.resize(image, fit_within(size_px, _VIEW_WIDTH_PX), interpolation=cv2.INTER_AREA)
        shapes = sphere.to_picture(boxes, camera)[:, :4]
    else:
        panorama = _with_seam_clear(full_panorama(camera, _VIEW_WIDTH_PX), boxes)
        picture, size_px = look(image, [panorama], camera)[0], panorama.size_px
        stretch = 1 / np.maximum(np.hypot(boxes[:, 0], boxes[:, 1]), 0.2)
        sizes = boxes[:, 3:] * panorama.px_per_rad * np.column_stack([stretch, np.ones_like(stretch)])
        shapes = np.hstack([panorama.pixels(boxes[:, :3]), sizes])
    fractions = np.round(shapes / np.tile(size_px, 2), 4).tolist()
    return picture, [[person, *shape] for person, shape in zip(snapshot.boxes, fractions, strict=True)]


def _with_seam_clear(panorama: Panorama, boxes: Array) -> Panorama:
    """Turned, if anyone is near its ends, so that they fall in the widest gap between people."""
    azimuths = np.sort(panorama.pixels(boxes[:, :3])[:, 0]) / panorama.px_per_rad
    if not len(boxes) or (azimuths[0] > 0.5 and azimuths[-1] < 2 * np.pi - 0.5):
        return panorama
    gaps = np.diff(azimuths, append=azimuths[0] + 2 * np.pi)
    return replace(panorama, left_rad=panorama.left_rad + azimuths[gaps.argmax()] + gaps.max() / 2)


def _map(report: Report) -> tuple[Image, list[float]]:
    """What the paths are drawn on, and its left, top, width and height in their units."""
    camera, image = report.camera, report.snapshot.image
    if camera.height_m is None:
        size_px = fit_within(camera.lens.size_px, _MAP_SIDE_PX)
        return cv2.resize(image, size_px, interpolation=cv2.INTER_AREA), [0, 0, *camera.lens.size_px]
    # Far positions are rough, and one of them should not shrink everything else to a dot.
    reaches_m = [max(abs(x), abs(y)) for visit in report.visits for _, x, y in visit.path]
    reach_m = float(np.ceil(np.clip(1.1 * np.percentile(reaches_m or [0], 98) + 0.5, 4, 8 * camera.height_m + 4)))
    plan = look(image, [FloorPlan(camera.height_m, reach_m, (_MAP_SIDE_PX, _MAP_SIDE_PX))], camera)[0]
    return plan, [-reach_m, -reach_m, 2 * reach_m, 2 * reach_m]
