"""`calibrate` and `unwrap`: the camera on its own."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.geometry.views import full_panorama, polar_grid, source_grid
from downlook.media.inputs import expand, open_source
from downlook.media.reader import Reader
from downlook.media.sampling import Warp, sample
from downlook.media.source import Source
from downlook.media.writing import WRITTEN_PICTURE_SUFFIXES, is_own_media, playable_size, write_picture, write_video
from downlook.people.calibration import Calibration
from downlook.people.hiding import CoverKeeper, Hider
from downlook.people.tracker import Tracker
from downlook.pipeline.networks import Networks
from downlook.pipeline.prelude import settle_camera
from downlook.pipeline.settings import Settings
from downlook.records import Array, Frame, Progress, Warn, no_progress, no_warning
from downlook.results.camera_file import camera_json, is_camera_file
from downlook.results.drawing import calibration_preview
from downlook.results.folders import draft_file
from downlook.runtime.ahead import read_ahead
from downlook.zones.fitting import ignored_areas
from downlook.zones.site_file import read_site

_PANORAMA_WIDTH_PX = 4096  # the widest H.264 that hardware players take
_LOOK_AHEAD_S = 2.5  # someone who is missed in the first frame is often found soon after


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
    study = _Study(footage, chosen, progress, warn)
    if out is None:
        return study.calibration.camera
    with (
        draft_file(Path(out), is_camera_file) as camera_file,
        draft_file(preview_path(Path(out)), is_own_media) as preview,
    ):
        camera = study.calibration.camera
        camera_file.write_text(camera_json(camera))
        first = next(study.shown(footage.frames(no_warning), _LOOK_AHEAD_S))
        write_picture(preview, calibration_preview(first.rgb(), camera))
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
    if target.suffix.lower() not in (".mp4", *WRITTEN_PICTURE_SUFFIXES):
        raise DownlookError(target, f"the name must end in one of .mp4, {', '.join(WRITTEN_PICTURE_SUFFIXES)}")
    if target.exists() and target.samefile(footage.path):
        raise DownlookError(target, "is the input; choose another name")
    study, is_video = _Study(footage, chosen, progress, warn), target.suffix.lower() == ".mp4"
    with draft_file(target, is_own_media) as draft:
        camera = study.calibration.camera
        grid = _panorama_grid(footage, camera, polar)
        frames = study.shown(Reader(footage, "Unwrapping", progress, warn), math.inf if is_video else _LOOK_AHEAD_S)
        if is_video:
            size_px = playable_size((grid.shape[1], grid.shape[0]), 8192)
            warp = Warp(grid[: grid.shape[0] // 2 * 2, : grid.shape[1] // 2 * 2])
            pictures = read_ahead(((frame.time_s, warp(frame.pixels())) for frame in frames), 2)
            write_video(draft, pictures, size_px, footage.fps or 1)
        else:
            write_picture(draft, sample(next(frames).pixels(), [grid])[0])
    return camera


class _Study:
    """Of one input. Only the ignored areas of a site matter here."""

    def __init__(self, source: Source, settings: Settings, progress: Progress, warn: Warn) -> None:
        self._source, self._settings, self._progress, self._warn = source, settings, progress, warn
        self._ignored = ignored_areas(read_site(Path(settings.site)) if settings.site else None, source.size_px)
        self._networks = Networks(settings, progress)

    @cached_property
    def calibration(self) -> Calibration:
        return settle_camera(self._source, self._settings, self._networks, self._progress, self._warn, self._ignored)

    def shown(self, frames: Iterable[Frame], until_s: float) -> Iterator[Frame]:
        """The frames as they may be written. For `blur`, a first pass finds the people up to `until_s`."""
        if not self._settings.blur:
            return iter(frames)
        camera, ahead = self.calibration.camera, Reader(self._source, "Searching", self._progress, no_warning)
        tracker = Tracker(camera, self._networks.detector, self.calibration.first_people, self._ignored)
        searched = itertools.takewhile(lambda frame: ahead.count == 1 or frame.time_s <= until_s, ahead)
        covers = list(map(CoverKeeper(camera).add, tracker.run(searched, ahead.step_s)))
        return Hider(camera, self._ignored).hide_all(frames, covers)


def _panorama_grid(source: Source, camera: Camera, polar: bool) -> Array:
    if camera.lens.kind == "flat" or camera.nadir_px is None:
        raise DownlookError(source.path, "a flat picture has nothing to unwrap; if it is not flat, give --lens")
    if not polar:
        return source_grid(full_panorama(camera, _PANORAMA_WIDTH_PX), camera)
    if camera.lens.kind != "fisheye":
        raise DownlookError(source.path, "--polar needs a fisheye picture")
    return polar_grid(camera.nadir_px, camera.lens.size_px, camera.lens.fov_deg)
