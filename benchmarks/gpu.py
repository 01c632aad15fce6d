"""The rows of `speed.py` that need a GPU."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import footage
import numpy as np
from common import DOWNLOOK, run

import downlook
from downlook.media.video import Video

DEVICE, VIDEOS, SECONDS = "cuda:0", 8, 120
WARM_UP_STEPS, TIMED_STEPS = 10, 40


def agreement(shared: Path, work: Path) -> dict[str, float]:
    """Of the GPU's results with the CPU's, on a clip that is large enough for NVDEC."""
    clip = footage.enlarged(shared / "data/360action/Scene6B_59.mp4", work)
    on_cpu, on_gpu = (downlook.analyze(clip, device=device) for device in ("cpu", DEVICE))
    spots: dict[int, list[tuple[float, float]]] = {}
    for row in on_gpu.tracks():
        spots.setdefault(row.frame, []).append((row.cx, row.cy))
    gaps = [
        np.linalg.norm(np.subtract(spots.get(row.frame, [(np.inf, np.inf)]), (row.cx, row.cy)), axis=1).min()
        / row.height
        for row in on_cpu.tracks()
    ]
    means = [
        [
            np.mean([row.score for row in result.scores() if row.action == action])
            for action in downlook.Settings().actions
        ]
        for result in (on_cpu, on_gpu)
    ]
    return {
        "boxes in the same place": np.mean(np.less(gaps, 0.2)),
        "worst gap in an action's mean": np.ptp(means, 0).max(),
    }


def videos(shared: Path, work: Path) -> dict[str, float]:
    source = footage.looped(
        footage.enlarged(shared / "data/360action/Scene6B_59.mp4", work), SECONDS, work / "2880-long"
    )
    copies = [Path(shutil.copy(source, work / f"camera-{number}.mp4")) for number in range(VIDEOS)]

    def decode(path: Path) -> tuple[int, bool]:
        video = Video(path)
        video.decode_on(DEVICE)
        return sum(1 for _ in video.frames(print)), video.gpu is not None

    started_s = time.perf_counter()
    counts, on_nvdec = zip(*ThreadPoolExecutor(VIDEOS).map(decode, copies), strict=True)
    decoding_s = time.perf_counter() - started_s
    seconds = run(*DOWNLOOK, "analyze", *copies, "-o", work / "gpu", "--force", "--device", DEVICE).seconds
    frames = sum(json.loads((work / "gpu" / copy.stem / "run.json").read_bytes())["input"]["frames"] for copy in copies)
    rates = {"frames a second": frames / seconds, "decoders alone": sum(counts) / decoding_s}
    return rates | {"share": decoding_s / seconds, "on NVDEC": sum(on_nvdec)}


class _TimedError(Exception):
    """Stops a training that has been timed."""


def _share_waited(data: Path, method: str, work: Path, **settings: object) -> float:
    import torch

    from downlook.training import loop

    load, waits_s, ends_s = loop.load_batches, [], []

    def timed(examples, batches, seed, device):
        loaded = load(examples, batches, seed, device)
        for _ in batches:
            if device.type == "cuda":  # or the wait would overlap with the GPU's last step
                torch.cuda.synchronize()
            asked_s, batch = time.perf_counter(), next(loaded)
            if seed:
                ends_s.append(time.perf_counter())
                waits_s.append(ends_s[-1] - asked_s)
            if len(ends_s) > WARM_UP_STEPS + TIMED_STEPS:
                raise _TimedError
            yield batch

    shutil.rmtree(model := work / f"timed-{method}", ignore_errors=True)
    try:
        with patch.object(loop, "load_batches", timed):
            downlook.train(data, model, method=method, settings={"recipe": "paper", **settings}, device=DEVICE)
    except _TimedError:
        return sum(waits_s[WARM_UP_STEPS + 1 :]) / (ends_s[-1] - ends_s[WARM_UP_STEPS])
    raise SystemExit(f"{method} finished before it was timed")


def training(shared: Path, work: Path) -> dict[str, float]:
    """The share of a step that is spent waiting for data of UAV-Human's shape."""
    from uav_actions import write_full_size

    if not (skeletons := work / "full-size/Skeleton").exists():
        write_full_size(skeletons)
    real = shared / "data/360action/Scene6B_59.mp4"
    clip = footage.ffmpeg(work / "1080/clip.mp4", "-i", real, "-t", 5, "-vf", "scale=1920:1080", *footage.H264)
    rows = ["video,labels,guide"]
    for number in range(2000):  # too many to be kept in memory, as the real ones are
        if not (link := clip.with_stem(str(number))).exists():
            link.hardlink_to(clip)
        rows.append(f"{link.name},{number % 10},{clip.name}")
    (table := clip.with_name("labels.csv")).write_text("\n".join(rows))
    # The guiding stream is trained first, and for no longer than it takes to have one.
    few = clip.with_name("few.csv")
    few.write_text("\n".join(rows[:41]))
    guide = {"recipe": "paper", "epochs": 1}
    downlook.train(few, work / "guide", method="i3d", settings=guide, overwrite=True, device=DEVICE)
    return {
        "ctr-gcn": _share_waited(skeletons, "ctr-gcn", work),
        "gt-i3d": _share_waited(table, "gt-i3d", work, guide=str(work / "guide")),
    }
