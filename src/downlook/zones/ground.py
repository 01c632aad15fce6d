"""One plane for feet and places, whichever way a place was given. It has no seam.

Under a fisheye or 360° camera it is the floor in metres. Far away, where a pixel's error would be metres, it grows
only in step with the angle, and so takes in what is drawn up the walls too.
Under a flat camera it is the picture.
"""

import numpy as np
import shapely

from downlook.geometry.camera import Camera
from downlook.geometry.floor import BODY_HEIGHT_M, feet_rays
from downlook.geometry.lenses import FisheyeLens
from downlook.people.calibration import ASSUMED_HEIGHT_M
from downlook.records import Array, Place

_FLOOR_UNTIL_RAD = np.radians(68)
_SHOULDERS_M = 0.65
_HAIR_M = 0.01
_PIECES = 200


class Ground:
    def __init__(self, camera: Camera) -> None:
        self._camera, self._height_m = camera, camera.height_m or ASSUMED_HEIGHT_M
        self._is_picture = camera.lens.kind == "flat"

    def feet(self, boxes: Array) -> tuple[Array, Array]:
        """Where each box's person stands, and how long a metre is there."""
        rays = feet_rays(boxes, self._camera)
        if not self._is_picture:
            return self._spots(rays), np.ones(len(boxes))
        metre_rad = np.maximum(boxes[:, 3:].max(1) / BODY_HEIGHT_M, boxes[:, 3:].min(1) / _SHOULDERS_M)
        return self._camera.pixels(rays), metre_rad * self._camera.lens.px_per_rad

    def line(self, place: Place) -> Array:
        return self._mapped(place, _in_pieces(shapely.LineString(place.points)))

    def area(self, place: Place) -> shapely.Geometry:
        drawn = shapely.Polygon(place.points)
        if self._is_picture:
            return drawn
        area = shapely.make_valid(shapely.Polygon(self._mapped(place, _in_pieces(drawn.exterior))))
        # A band all round an equirectangular picture has a slit at the seam, which is no edge.
        area = area.buffer(_HAIR_M).buffer(-_HAIR_M)
        if not place.in_metres and isinstance(self._camera.lens, FisheyeLens):
            zenith = np.array([0.0, 0.0, -1.0])
            if self._camera.sees(zenith) and shapely.contains_xy(drawn, *self._camera.pixels(zenith)):
                return shapely.Point(0, 0).buffer(1e4).difference(area)  # the plane has no place for that point
        return area

    def _mapped(self, place: Place, points: Array) -> Array:
        if self._is_picture:
            return points
        if place.in_metres:
            return self._spots(np.column_stack([points, np.full(len(points), self._height_m)]))
        lens = self._camera.lens
        if isinstance(lens, FisheyeLens):  # the corners of the picture are no rays
            offsets = points - lens.center_px
            reach = np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True) / (1.05 * lens.radius_px), 1)
            return self._spots(self._camera.rays(lens.center_px + offsets / reach))
        # Whoever types 0 and the picture's height means its very edges.
        rows = np.where(points[:, 1] >= lens.size_px[1] - 1, lens.size_px[1] - 0.5, np.maximum(points[:, 1], 0))
        return self._spots(self._camera.rays(np.column_stack([points[:, 0], rows])))

    def _spots(self, rays: Array) -> Array:
        sideways = np.hypot(rays[:, 0], rays[:, 1])
        angle = np.arctan2(sideways, rays[:, 2])
        near = np.minimum(angle, _FLOOR_UNTIL_RAD)
        distance = self._height_m * (np.tan(near) + (angle - near) / np.cos(_FLOOR_UNTIL_RAD) ** 2)
        return rays[:, :2] * (distance / np.maximum(sideways, 1e-12))[:, None]


def _in_pieces(line: shapely.Geometry) -> Array:
    """What is straight where it was given is curved on the plane."""
    return shapely.get_coordinates(line.segmentize(line.length / _PIECES))
