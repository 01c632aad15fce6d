"""The action part of the miniature UAV-Human: each rendered sample in all six modalities."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from pathlib import Path

import av
import cv2
import numpy as np

from downlook.geometry.camera import Camera
from downlook.geometry.lenses import FisheyeLens
from downlook.records import Array
from downlook.synthetic.figures import POSES, Outfit, Pose, build_figure
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Moment, Scene, Viewpoint, drone_camera, place

_FPS, _FRAMES = 10, 16
_FLAT_PX, _FISHEYE_PX = (128, 96), (128, 128)
_DEPTH_RANGE_M = 5.0


def _seated(share: float) -> Pose:
    share = float(np.clip(share, 0, 1))
    ends = zip(astuple(Pose()), astuple(POSES["sitting"](0)), strict=True)
    return Pose(*(np.add(a, share * np.subtract(b, a)).tolist() for a, b in ends))


ACTIONS: dict[int, Callable[[float], Pose]] = {
    4: POSES["picking up something"],
    6: lambda time_s: _seated(time_s - 0.3),
    7: lambda time_s: _seated(1.3 - time_s),
    19: POSES["waving hand"],
    147: POSES["running"],
    152: POSES["walking"],
}
"""By UAV-Human's numbers."""


def write_sample(root: Path, code: str, action: int, outfit: Outfit, rng: np.random.Generator) -> None:
    """A hovering drone films one person with a flat camera, and with a fisheye that looks well past them."""
    pitch_deg, range_m, pace = rng.uniform(15, 35), rng.uniform(2.3, 2.8), rng.uniform(0.85, 1.15)
    spot, facing, drift = rng.uniform(-20, 20, 2), rng.normal((0, 1), (1, 0.4)), rng.normal(0, 0.08, 3)
    hover = np.array([spot[0], spot[1] + range_m * np.cos(np.radians(pitch_deg)), 0.9])
    hover += [rng.uniform(-0.3, 0.3), 0, range_m * np.sin(np.radians(pitch_deg))]
    flat = drone_camera(_FLAT_PX, pitch_deg, fov_deg=64)
    lens = FisheyeLens(_FISHEYE_PX, (63.5, 63.5), 66, fov_deg=100)
    fisheye = Camera(lens, drone_camera(_FLAT_PX, pitch_deg + 15).down)

    def flight(time_s: float) -> Viewpoint:
        return Viewpoint(*(hover + drift * time_s))

    seed = int(rng.integers(12))
    flat_view, fisheye_view = (Renderer(Scene(camera, [], 0, seed=seed, flight=flight)) for camera in (flat, fisheye))
    shots = []
    for time_s in np.arange(_FRAMES) / _FPS:
        at = flight(time_s)
        figure = place(build_figure(ACTIONS[action](pace * time_s), outfit), spot, facing, at.height_m)
        picture, depth_m, (truth,) = flat_view.draw_with_depth([Moment("", spot, figure)], at)
        shots.append((picture, depth_m, truth.joints_px, fisheye_view.draw([Moment("", spot, figure)], at)[0]))
    pictures, depths_m, joints_px, bent = map(np.array, zip(*shots, strict=True))

    greys = np.array([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures])
    videos = {
        "RGB": pictures,
        "Fisheye": bent,
        "NightVision": (0.45 * greys + rng.normal(0, 4, greys.shape)).clip(0, 255).astype(np.uint8),
        "IR": (40 * (greys + 100.0) / depths_m**2).astype(np.uint16),  # lit by the sensor's own lamp
        "Depth": np.where(depths_m < _DEPTH_RANGE_M, 1000 * depths_m, 0).astype(np.uint16),
    }
    for folder in (*videos, "Skeleton"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for folder, frames in videos.items():
        _write_avi(root / folder / f"{code}.avi", frames)
    (root / f"Skeleton/{code}.txt").write_text(
        skeleton_text(joints_px[:, None] + rng.normal(0, 0.5, (_FRAMES, 1, 17, 2)))
    )


def _write_avi(path: Path, frames: Array) -> None:
    """16 bits are kept losslessly."""
    kind = "gray16le" if frames.dtype == np.uint16 else "rgb24" if frames.ndim == 4 else "gray"
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream("ffv1" if kind == "gray16le" else "mpeg4", _FPS)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt, stream.bit_rate = kind if kind == "gray16le" else "yuv420p", 400_000
        for frame in (*(av.VideoFrame.from_ndarray(picture, kind) for picture in frames), None):
            container.mux(stream.encode(frame))


def skeleton_text(frames: Sequence[Array] | Array) -> str:
    """Each frame's (bodies, 17, 2) in NTU's layout, as UAV-Human uses it."""
    lines = [str(len(frames))]
    for bodies in frames:
        lines.append(str(len(bodies)))
        for body in bodies:
            lines += ["000" + " 0" * 9, str(len(body)), *(f"{x:.4f} {y:.4f}" + " 0" * 10 for x, y in body.tolist())]
    return "\n".join(lines) + "\n"
