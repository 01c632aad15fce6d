"""`calibrate` and `unwrap`: the camera on its own."""

import os
from pathlib import Path
from typing import Any

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.geometry.views import full_panorama, polar_grid, sample, source_grid
from downlook.media.inputs import expand, open_source
from downlook.media.reader import Reader
from downlook.media.source import Source
from downlook.media.writing import is_own_media, playable_size, write_picture, write_video
from downlook.pipeline.networks import Networks
from downlook.pipeline.prelude import settle_camera
from downlook.pipeline.settings import Settings
from downlook.records import Array, Progress, Warn, no_progress, no_warning
from downlook.results.camera_file import camera_json, is_camera_file
from downlook.results.drawing import calibration_preview
from downlook.results.folders import draft_file

_PANORAMA_WIDTH_PX = 4096  # the widest H.264 that hardware players take
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


def preview_path(camera_file: Path) -> Path:
    return camera_file.with_name(f"{camera_file.stem}-preview.jpg")


def calibrate(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    progress: Progress = no_progress,
    warn: Warn = no_warning,
    **settings: Any,
) -> Camera:
    """Work out the camera. With `out`, save it for the `camera` setting, with a preview picture beside it."""
    chosen = Settings(**settings)
    # A folder of stills from one camera calibrates as well as its video would.
    is_stills = Path(source).is_dir() and Path(source) in expand(Path(source), 1)
    footage = open_source(Path(source), chosen.fps or (1 if is_stills else None))
    if out is None:
        return _camera_of(footage, chosen, progress, warn)
    with (
        draft_file(Path(out), is_camera_file) as camera_file,
        draft_file(preview_path(Path(out)), is_own_media) as preview,
    ):
        camera = _camera_of(footage, chosen, progress, warn)
        camera_file.write_text(camera_json(camera))
        write_picture(preview, calibration_preview(footage.samples(1)[0], camera))
    return camera


def unwrap(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    polar: bool = False,
    progress: Progress = no_progress,
    warn: Warn = no_warning,
    **settings: Any,
) -> Camera:
    """Write the upright panorama: all of it as `.mp4`, or its first frame as a picture.

    `polar` gives the 360Action paper's map in pixels instead of the gravity-aligned one.
    """
    chosen, target = Settings(**settings), Path(out)
    footage = open_source(Path(source), chosen.fps)
    if target.suffix.lower() not in (".mp4", *_PICTURE_SUFFIXES):
        raise DownlookError(target, f"the name must end in one of .mp4, {', '.join(_PICTURE_SUFFIXES)}")
    if target.exists() and target.samefile(footage.path):
        raise DownlookError(target, "is the input; choose another name")
    with draft_file(target, is_own_media) as draft:
        camera = _camera_of(footage, chosen, progress, warn)
        grid = _panorama_grid(footage, camera, polar)
        frames = Reader(footage, "Unwrapping", progress, warn)
        pictures = ((frame.time_s, sample(frame.rgb(), [grid])[0]) for frame in frames)
        if target.suffix.lower() == ".mp4":
            write_video(draft, pictures, playable_size((grid.shape[1], grid.shape[0]), 8192), footage.fps or 1)
        else:
            write_picture(draft, next(pictures)[1])
    return camera


def _camera_of(source: Source, settings: Settings, progress: Progress, warn: Warn) -> Camera:
    return settle_camera(source, settings, Networks(settings, progress), progress, warn).camera


def _panorama_grid(source: Source, camera: Camera, polar: bool) -> Array:
    if camera.lens.kind == "flat" or camera.nadir_px is None:
        raise DownlookError(source.path, "a flat picture has nothing to unwrap; if it is not flat, give --lens")
    if not polar:
        return source_grid(full_panorama(camera, _PANORAMA_WIDTH_PX), camera)
    if camera.lens.kind != "fisheye":
        raise DownlookError(source.path, "--polar needs a fisheye picture")
    return polar_grid(camera.nadir_px, camera.lens.size_px, camera.lens.fov_deg)
