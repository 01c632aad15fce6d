"""What the page needs to plot a site and to edit it. Its size does not grow with the number of visitors."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.lenses import unit
from downlook.records import Alert, Crossing, Occupancy, Place, Site, ZoneVisit
from downlook.results.tables import read_table

_MOST_STEPS = 600
_MOST_BARS = 30
_MOST_ALERTS = 5000
_ROUND_SPANS_S = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)


def site_data(site: Site | None, camera: Camera, folder: Path, duration_s: float) -> dict[str, Any]:
    picture = {"size": camera.lens.size_px, "wraps": camera.lens.kind == "equirect"}
    if site is None:
        return picture | {"places": [], "rules": [], "timezone": None, "results": None}
    alerts = sorted(read_table(folder, Alert), key=lambda alert: alert.time_s)
    occupancy, visits = _grouped(read_table(folder, Occupancy), "zone"), _grouped(read_table(folder, ZoneVisit), "zone")
    crossings, bar_s = _grouped(read_table(folder, Crossing), "line"), _round_span_s(duration_s / _MOST_BARS)
    results = {
        "zones": [_zone(zone, occupancy[zone.name], visits[zone.name], duration_s) for zone in site.of_kind("zone")],
        "lines": [_line(line, crossings[line.name], duration_s, bar_s) for line in site.of_kind("line")],
        "alerts": [asdict(alert) for alert in alerts[:_MOST_ALERTS]],
        "alertCount": len(alerts),
    }
    return picture | {
        "places": [_drawn(place, camera) for place in site.places],
        "rules": [{key: value for key, value in asdict(rule).items() if value is not None} for rule in site.rules],
        "timezone": site.timezone and site.timezone.key,
        "results": results,
    }


def _grouped(rows: Iterable[Any], column: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups


def _round_span_s(least_s: float) -> float:
    return next((span_s for span_s in _ROUND_SPANS_S if span_s >= least_s), 86400 * math.ceil(least_s / 86400))


def _zone(zone: Place, changes: list[Occupancy], visits: list[ZoneVisit], duration_s: float) -> dict[str, Any]:
    steps = [(change.time_s, change.people) for change in changes]
    if len(steps) > _MOST_STEPS:  # each slice of time keeps its peak, and then what it ended on
        slice_s, slices = 2 * duration_s / _MOST_STEPS, defaultdict(list)
        for step in steps:
            slices[step[0] // slice_s].append(step)
        steps = [step for own in slices.values() for step in (max(own, key=lambda step: step[1]), own[-1])]
    dwells_s = np.array([visit.dwell_s for visit in visits])
    bar_s = _round_span_s(dwells_s.max(initial=0) / 10)
    return {
        "name": zone.name,
        "steps": steps,
        "visits": len(visits),
        "medianDwell": float(np.median(dwells_s)) if visits else 0,
        "longestDwell": float(dwells_s.max(initial=0)),
        "dwellBar": bar_s,
        "dwells": np.bincount((dwells_s // bar_s).astype(int), minlength=5).tolist(),
    }


def _line(line: Place, crossings: list[Crossing], duration_s: float, bar_s: float) -> dict[str, Any]:
    bars = max(math.ceil(duration_s / bar_s), 1)
    counts = np.zeros((2, bars), int)
    for each in crossings:
        counts[line.directions.index(each.direction), int(np.clip(each.time_s // bar_s, 0, bars - 1))] += 1
    return {"name": line.name, "directions": line.directions, "bar": bar_s, "counts": counts.tolist()}


def _drawn(place: Place, camera: Camera) -> dict[str, Any]:
    """A place in metres keeps them for saving, and gets an outline in pixels for showing."""
    points = np.array(place.points)
    if place.in_metres:
        corners = points if place.kind == "line" else np.vstack([points, points[:1]])
        along = np.linspace(0, len(corners) - 1, 16 * (len(corners) - 1) + 1)
        spots_m = [np.interp(along, np.arange(len(corners)), column) for column in corners.T]
        points = camera.pixels(unit(np.column_stack([*spots_m, np.full(len(along), camera.height_m)])))
        if camera.lens.kind == "equirect":
            points[:, 0] = np.unwrap(points[:, 0], period=camera.lens.size_px[0])
            if place.kind != "line" and abs(points[-1, 0] - points[0, 0]) > 1:  # the camera hangs above it
                points = np.vstack([points, *([x, camera.lens.size_px[1]] for x in points[[-1, 0], 0])])
    return {
        "kind": place.kind,
        "name": place.name,
        "pixels": points.round(1).tolist(),
        "metres": place.points if place.in_metres else None,
        "directions": place.directions,
    }
