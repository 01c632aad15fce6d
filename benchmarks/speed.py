"""The table of speeds: whole processes with a warm cache, and each ratio from one run. With a GPU, its rows too."""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import footage
import gpu
from common import DOWNLOOK, Cost, main, run

import downlook
from downlook.geometry.camera import Camera
from downlook.geometry.lenses import EquirectLens, FlatLens
from downlook.geometry.views import full_panorama
from downlook.runtime.devices import choose_device
from downlook.synthetic.scenes import ceiling_fisheye

Figures = dict[str, float]


def analyze(work: Path, *arguments: object) -> Cost:
    return run(*DOWNLOOK, "analyze", *arguments, "-o", work / "speed", "--force")


def busy_clip(shared: Path) -> Path:
    """Ten seconds of five people."""
    return shared / "data/360action/Scene6B_59.mp4"


def against_baseline(clips: list[Path], shared: Path, work: Path) -> Figures:
    actions = "--actions", (shared / "data/360action/actions.txt").read_text().strip()
    ours = analyze(work, *clips, *actions)
    glue_s = run(sys.executable, shared / "tools/glue_baseline.py", *clips, "-o", work / "glue", *actions).seconds
    return {"s": ours.seconds, "baseline s": glue_s, "times as fast": glue_s / ours.seconds, "peak MB": ours.peak_mb}


def clips(shared: Path, work: Path) -> Figures:
    return against_baseline(sorted((shared / "data/360action").glob("*.mp4")), shared, work)


def clips_2880(shared: Path, work: Path) -> Figures:
    large = [footage.enlarged(clip, work) for clip in sorted((shared / "data/360action").glob("*.mp4"))]
    return against_baseline(large, shared, work)


def empty(shared: Path, work: Path) -> Figures:
    costs = {seconds: analyze(work, footage.empty_room(ceiling_fisheye(), seconds, work)) for seconds in (120, 1200)}
    figures = {f"{seconds} s: times real time": seconds / cost.seconds for seconds, cost in costs.items()}
    return figures | {f"{seconds} s: peak MB": cost.peak_mb for seconds, cost in costs.items()}


def length(shared: Path, work: Path) -> Figures:
    short, long = (analyze(work, footage.looped(busy_clip(shared), seconds, work)) for seconds in (20, 200))
    times = {"20 s: s": short.seconds, "200 s: s": long.seconds, "ratio": long.seconds / short.seconds}
    return times | {"20 s: peak MB": short.peak_mb, "200 s: peak MB": long.peak_mb}


def people(shared: Path, work: Path) -> Figures:
    videos = {n: footage.strollers(work / f"{n}-people.mp4", ceiling_fisheye(960), n) for n in (1, 4, 40)}
    seconds = {f"{count}: s": analyze(work, video).seconds for count, video in videos.items()}
    return seconds | {"40 over 4": seconds["40: s"] / seconds["4: s"]}


def lenses(shared: Path, work: Path) -> Figures:
    cameras = {
        "fisheye": ceiling_fisheye(960),
        "equirect": Camera(EquirectLens((1920, 960)), (0, 1, 0), 2.8),
        "flat": Camera(FlatLens((1280, 720), 110), (0, 0.5, 0.866), 7),
    }
    videos = {name: footage.strollers(work / f"{name}.mp4", camera, 3) for name, camera in cameras.items()}
    return {f"{name} s": analyze(work, video).seconds for name, video in videos.items()}


_UNTIL_FIRST_FRAME = """
import os, sys, downlook
from downlook.people.tracker import Tracker
look = Tracker._look
Tracker._look = lambda *arguments: (look(*arguments), os._exit(0))
downlook.analyze(*sys.argv[1:3], camera=sys.argv[3] or None)
sys.exit("no frame was analysed")
"""


def start(shared: Path, work: Path) -> Figures:
    """A frame is analysed when its people have been found. Each figure is the median of three."""
    downlook.calibrate(busy_clip(shared), camera := work / "camera.json")
    until_first = sys.executable, "-c", _UNTIL_FIRST_FRAME, busy_clip(shared), work / "speed"
    commands = {
        "--help": (*DOWNLOOK, "--help"),
        "first frame": (*until_first, ""),
        "with --camera": (*until_first, camera),
    }
    return {f"{name} s": sorted(run(*command).seconds for _ in range(3))[1] for name, command in commands.items()}


def first_run(shared: Path, work: Path) -> Figures:
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, DOWNLOOK_CACHE=cache):
        cost = analyze(work, busy_clip(shared))
        megabytes = sum(file.stat().st_size for file in Path(cache).rglob("*")) / 1e6
    return {"s": cost.seconds, "peak MB": cost.peak_mb, "cache MB": megabytes}


def unwrap(shared: Path, work: Path) -> Figures:
    """Both are told the camera, and write the same size with the same encoder."""
    video = footage.enlarged(busy_clip(shared), work)
    camera = downlook.calibrate(video, work / "camera.json")
    (width, height), fov = full_panorama(camera, 4096).size_px, camera.lens.fov_deg
    v360 = (
        f"v360=fisheye:e:ih_fov={fov}:iv_fov={fov}:h_fov=360:v_fov={360 * height / width}:w={width}:h={height}:pitch=60"
    )
    theirs = run("ffmpeg", "-y", "-i", video, "-an", "-vf", v360, *footage.H264, work / "v360.mp4").seconds
    command = *DOWNLOOK, "unwrap", video, "-o", work / "panorama.mp4"
    ours, calibrating = run(*command, "--camera", work / "camera.json").seconds, run(*command).seconds
    return {"s": ours, "ffmpeg s": theirs, "times as fast": theirs / ours, "with calibration s": calibrating}


def find(shared: Path, work: Path) -> Figures:
    """Through the Python call, after one call that starts it up."""
    result, figures = downlook.analyze(busy_clip(shared), work / "found", attributes=True).folder, {}
    for folders, each in (100, 1000), (1000, 100):
        results = footage.many_tracks(result, folders, each, work)
        for name, query in {"like": {"like": f"{result}:1"}, "text": {"text": "red jacket, backpack"}}.items():
            for _ in range(2):
                started_s = time.perf_counter()
                downlook.find(results, sheet=work / "found.jpg", **query)
            figures[f"{folders} x {each}, {name} s"] = time.perf_counter() - started_s
    return figures


def features(shared: Path, work: Path) -> Figures:
    clip, pose = busy_clip(shared), ("--pose-model", footage.random_vitpose(work / "vitpose"))
    run(*DOWNLOOK, "prepare", "--attributes", *pose)
    options = {"plain": (), "--pose": pose, "--attributes": ("--attributes",), "both": (*pose, "--attributes")}
    options |= {"--video": ("--video",), "--video --blur": ("--video", "--blur")}
    figures = {f"{name} s": analyze(work, clip, *more).seconds for name, more in options.items()}
    large = footage.enlarged(clip, work)
    figures |= {f"2880 {name} s": analyze(work, large, *options[name]).seconds for name in ("plain", "--video --blur")}
    figures["calibrate s"] = run(*DOWNLOOK, "calibrate", clip, "-o", work / "camera.json").seconds
    analyzer = downlook.Analyzer()
    for _ in range(2):
        started_s = time.perf_counter()
        result = analyzer.analyze(clip, work / "speed").folder
    figures["Python, second call s"] = time.perf_counter() - started_s
    for kind, suffix in ("mot", "txt"), ("cvat", "xml"), ("ava", "csv"), ("coco", "json"):
        exported = work / f"exported-{kind}.{suffix}"
        figures[f"export {kind} s"] = run(*DOWNLOOK, "export", result, "--format", kind, "-o", exported).seconds
    return figures


_ROWS = [clips, clips_2880, empty, length, people, lenses, start, first_run, unwrap, find, features]
RUNS = {row.__name__.replace("_", "-"): row for row in _ROWS}
GPU_RUNS = {"gpu-agreement": gpu.agreement, "gpu-videos": gpu.videos, "gpu-training": gpu.training}


def measure(name: str, shared: Path, work: Path) -> dict[str, object]:
    if name in GPU_RUNS and choose_device("auto").name == "cpu":
        return {"not measured:": "no GPU"}
    work.mkdir(parents=True, exist_ok=True)
    return {key: float(f"{value:.3g}") for key, value in (RUNS | GPU_RUNS)[name](shared, work).items()}


if __name__ == "__main__":
    run(*DOWNLOOK, "prepare")
    main(__doc__, [*RUNS, *GPU_RUNS], measure)
