"""UAV-Human's action methods on the data that is here at their default sizes, and the skeleton cache at full size."""

import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from common import DOWNLOOK, evaluate, main, run

from downlook.datasets.clip_sets import read_clips
from downlook.records import no_progress
from downlook.synthetic.uav_actions import skeleton_text
from downlook.training.skeleton_store import stored_sequences

RUNS = [
    "utd-skeleton",
    "jhmdb-skeleton",
    *(f"utd-skeleton:{method}" for method in ("st-gcn", "2s-agcn", "dgnn", "shift-gcn")),
    "utd-depth",
    "utd-depth:i3d",
    "skeleton-cache",
]
FILES, WITH_TWO_PEOPLE, MOST_FRAMES = 23_031, 6_478, 305


def write_full_size(folder: Path) -> None:
    """As many files as UAV-Human has, of 60 to 305 frames and with 12 values a joint. They repeat 100 contents."""
    rng, texts = np.random.default_rng(0), {}
    folder.mkdir(parents=True)
    for number in range(FILES):
        shape = 60 + (number % 50) * (MOST_FRAMES - 60) // 49, 1 + (number < WITH_TWO_PEOPLE), 17, 2
        if shape not in texts:
            texts[shape] = skeleton_text(rng.uniform(1, 1080, shape))
        code = f"P{number % 119:03}S00G10B00H10UC102000LC092000A{number % 155:03}R{number // (119 * 155)}_{number:08}"
        (folder / f"{code}.txt").write_text(texts[shape])


def load(folder: Path) -> None:
    """All of both parts, as `train` and `evaluate` do it. The time is printed, as imports are no part of it."""
    started_s = time.perf_counter()
    for part in ("train", "test"):
        stored_sequences(read_clips([folder], part), no_progress)
    (folder.parent / "load-seconds").write_text(f"{time.perf_counter() - started_s:.1f}")


def measure(name: str, shared: Path, work: Path) -> dict[str, float]:
    if name == "skeleton-cache":
        folder, figures = work / "full-size/Skeleton", {}
        if not folder.exists():
            write_full_size(folder)
        os.environ["DOWNLOOK_CACHE"] = str(work / "full-size/cache")
        shutil.rmtree(work / "full-size/cache", ignore_errors=True)
        for which in ("first", "later"):
            figures[f"{which} MB"] = round(run(sys.executable, __file__, "--load", folder).peak_mb)
            figures[f"{which} s"] = float((folder.parent / "load-seconds").read_text())
        del os.environ["DOWNLOOK_CACHE"]
        return figures
    data, _, method = name.partition(":")
    model, options = work / f"model-{data}-{method}", ["--method", method] * bool(method)
    cost = run(*DOWNLOOK, "train", shared / "data" / data, "-o", model, "--overwrite", *options)
    return {"s": round(cost.seconds), "CPU s": round(cost.cpu_s)} | evaluate(model, shared / "data" / data)


if __name__ == "__main__":
    load(Path(sys.argv[2])) if sys.argv[1:2] == ["--load"] else main(__doc__, RUNS, measure)
