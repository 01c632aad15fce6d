"""`camera.json`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera, Origin
from downlook.geometry.lens_table import LENSES
from downlook.geometry.lenses import FOV_LIMITS_DEG, EquirectLens, FisheyeLens, FlatLens, Lens

_MOST_BYTES = 100_000
_LensName: Any = Literal[tuple(LENSES)]
_Side = Annotated[int, Field(gt=0)]


class _Circle(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    center_px: tuple[float, float]
    radius_px: float = Field(ge=8)


class _CameraFile(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    format_version: Literal[1]
    lens: Annotated[_LensName, BeforeValidator(lambda kind: str(kind).strip().lower())]
    size_px: tuple[_Side, _Side]
    circle: _Circle | None = None
    fov_deg: float
    tilt_deg: float | None = None
    height_m: Annotated[float, Field(gt=0, le=1000)] | None = None
    nadir_px: tuple[float, float] | None = None
    origins: dict[str, Origin] = {}


def camera_json(camera: Camera) -> str:
    lens, nadir, circle = camera.lens, camera.nadir_px, None
    if isinstance(lens, FisheyeLens):
        circle = _Circle(center_px=_rounded(lens.center_px), radius_px=round(lens.radius_px, 2))
    stored = _CameraFile(
        format_version=1,
        lens=lens.name,
        size_px=lens.size_px,
        circle=circle,
        fov_deg=lens.fov_deg,
        tilt_deg=round(camera.tilt_deg, 1),
        height_m=camera.height_m,
        nadir_px=nadir and _rounded(nadir),
        origins=dict(camera.origins),
    )
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.model_dump().items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _rounded(point: tuple[float, float]) -> tuple[float, float]:
    return round(point[0], 2), round(point[1], 2)


def read_camera(path: Path, size_px: tuple[int, int] | None = None) -> Camera:
    """Scaled to `size_px`, so that one file serves a camera's main stream and its smaller ones."""
    return parse_camera(_read(path), path, size_px)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise DownlookError(path, "too large to be a camera file")
        return path.read_bytes()
    except OSError as error:
        raise DownlookError(path, f"cannot be read: {error.strerror}") from error


def parse_camera(text: str | bytes, path: Path, size_px: tuple[int, int] | None = None) -> Camera:
    stored = _parse(text, path)
    size_px = size_px or stored.size_px
    scale = size_px[0] / stored.size_px[0]
    if abs(stored.size_px[1] * scale / size_px[1] - 1) > 0.01:
        made_for, given = ("x".join(map(str, size)) for size in (stored.size_px, size_px))
        raise DownlookError(path, f"made for {made_for} pictures, which are not the shape of these {given} ones")
    least, most = FOV_LIMITS_DEG[LENSES[stored.lens].kind]
    if not least <= stored.fov_deg <= most:
        raise DownlookError(path, f"fov_deg: must be from {least} to {most} for a {stored.lens} lens")

    def scaled(point: tuple[float, float]) -> tuple[float, float]:
        return (point[0] + 0.5) * scale - 0.5, (point[1] + 0.5) * scale - 0.5

    lens: Lens
    if stored.lens == "flat":
        lens = FlatLens(size_px, stored.fov_deg)
        return Camera(lens, lens.level_down, None, stored.origins)
    if stored.lens == "equirect":
        lens = EquirectLens(size_px)
    elif stored.circle:
        lens = LENSES[stored.lens](
            size_px, scaled(stored.circle.center_px), stored.circle.radius_px * scale, stored.fov_deg
        )
    else:
        raise DownlookError(path, "circle: a fisheye lens needs one")
    x, y, z = lens.to_rays(np.array(scaled(stored.nadir_px))).tolist() if stored.nadir_px else lens.level_down
    camera = Camera(lens, (x, y, z), stored.height_m, stored.origins)
    if stored.tilt_deg is not None and abs(stored.tilt_deg - camera.tilt_deg) > max(1, 0.35 * camera.tilt_deg):
        cause = f"tilt_deg: {stored.tilt_deg} contradicts nadir_px, which makes it {camera.tilt_deg:.1f}"
        raise DownlookError(path, f"{cause}; nadir_px sets the tilt, so edit that and remove tilt_deg")
    return camera


def is_camera_file(path: Path) -> bool:
    try:
        _parse(_read(path), path)
    except DownlookError:
        return False
    return True


def _parse(text: str | bytes, path: Path) -> _CameraFile:
    try:
        return _CameraFile.model_validate(json.loads(text))
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format_version",) and isinstance(fault["input"], int):
            raise DownlookError(path, f"its format {fault['input']} needs a newer downlook") from error
        key = ".".join(map(str, fault["loc"]))
        raise DownlookError(path, f"{key}: {fault['msg']}" if key else "not a camera file") from error
    except (ValueError, RecursionError) as error:
        raise DownlookError(path, f"not valid JSON: {error}") from error
