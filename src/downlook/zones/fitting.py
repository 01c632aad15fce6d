"""Holds a site against the picture and the camera that it is used with."""

from dataclasses import replace

import numpy as np
import shapely

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.people.ignoring import IgnoredAreas
from downlook.records import Place, Site, Warn


def fitted(site: Site, size_px: tuple[int, int]) -> Site:
    """With its pixels those of this picture, so that one file serves a camera's main stream and its smaller ones."""
    drawn_on = site.size_px or size_px
    scale, picture = size_px[0] / drawn_on[0], "x".join(map(str, size_px))
    if abs(drawn_on[1] * scale / size_px[1] - 1) > 0.01:
        raise DownlookError(site.path, f"picture_size: {list(drawn_on)} is not the shape of these {picture} pictures")

    def scaled(place: Place) -> Place:
        if place.in_metres:
            return place
        points = (np.array(place.points) + 0.5) * scale - 0.5
        if not shapely.MultiPoint(points).convex_hull.intersects(shapely.box(0, 0, *size_px)):
            advice = "" if site.size_px else "; if it was drawn on a larger one, give picture_size"
            raise DownlookError(site.path, f"{place.key}: lies outside the {picture} picture{advice}")
        return replace(place, points=tuple(map(tuple, points.tolist())))

    return replace(site, places=tuple(map(scaled, site.places)), size_px=size_px)


def ignored_areas(site: Site | None, size_px: tuple[int, int]) -> IgnoredAreas | None:
    outlines = [np.array(place.points) for place in fitted(site, size_px).of_kind("ignore")] if site else []
    return IgnoredAreas(outlines, size_px) if outlines else None


def check_metres(site: Site, camera: Camera, warn: Warn) -> None:
    """Counts against a guessed height would be wrong with no sign of it, so they are refused."""
    if not (keys := [place.key for place in site.places if place.in_metres]):
        return
    if camera.lens.kind == "flat":
        raise DownlookError(site.path, f"{keys[0]}: floor metres cannot be known under a flat camera; use pixels")
    if camera.known_height_m is None:
        cause = "floor metres cannot be known, as nothing shows how high the camera hangs"
        raise DownlookError(site.path, f"{keys[0]}: {cause}; give --height, or use pixels")
    if camera.origins.get("height") == "estimated":
        warn(f"zones in metres rest on an estimated height of {camera.height_m:.1f} m; give --height to be exact")
