"""Settles the camera before the streaming pass."""

from dataclasses import replace
from pathlib import Path

from downlook.errors import DownlookError
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FOV_LIMITS_DEG, EquirectLens
from downlook.media.source import Sampled, Samples
from downlook.people.calibration import SAMPLE_COUNT, Calibration, estimate_camera
from downlook.people.ignoring import IgnoredAreas
from downlook.people.lens_finding import has_two_circles
from downlook.pipeline.networks import Networks
from downlook.pipeline.settings import Settings
from downlook.records import Progress, Warn
from downlook.results.camera_file import read_camera


def settle_camera(
    source: Sampled,
    settings: Settings,
    networks: Networks,
    progress: Progress,
    warn: Warn,
    ignored: IgnoredAreas | None = None,
) -> Calibration:
    if settings.camera:
        calibration = Calibration(_stored_camera(Path(settings.camera), source, settings))
    else:
        detector, pose = networks.detector, networks.pose if settings.pose else None
        progress(f"Calibrating {source.path.name}", None)
        samples = Samples.of(source, SAMPLE_COUNT)
        if not settings.given_lens and has_two_circles(samples):
            raise DownlookError(source.path, "holds two unstitched fisheye circles; export it as equirectangular")
        calibration = estimate_camera(
            samples, detector, settings.given_lens, settings.fov_deg, settings.height_m, pose, ignored
        )
    lens = calibration.camera.lens
    least, most = FOV_LIMITS_DEG[lens.kind]
    if settings.fov_deg and not least <= settings.fov_deg <= most:
        cause = f"its lens is {lens.kind}, which cannot have --fov {settings.fov_deg:g}"
        raise DownlookError(source.path, f"{cause}; if it is not, give --lens as well")
    if settings.height_m and lens.kind == "flat":
        warn("--height is not used: the tilt of a flat camera is not known, so floor positions stay empty")
    if lens.kind == "fisheye" and calibration.camera.origins.get("tilt") == "assumed":
        warn("no people or straight edges show which way is down, so the camera is assumed to be level")
    return calibration


def _stored_camera(path: Path, source: Sampled, settings: Settings) -> Camera:
    """`--fov` and `--height` overrule the file."""
    camera = read_camera(path, source.size_px)
    if settings.given_lens and not isinstance(camera.lens, settings.given_lens):
        raise DownlookError(path, f"its lens is {camera.lens.name}, but --lens says {settings.lens}")
    if settings.fov_deg and not isinstance(camera.lens, EquirectLens):
        lens = replace(camera.lens, fov_deg=settings.fov_deg)
        x, y, z = lens.to_rays(camera.lens.to_pixels(camera.to_world[2])).tolist() if camera.nadir_px else camera.down
        camera = Camera(lens, (x, y, z), camera.height_m, {**camera.origins, "fov": "given"})
    if settings.height_m and camera.lens.kind != "flat":
        camera = replace(camera, height_m=settings.height_m, origins={**camera.origins, "height": "given"})
    return camera
