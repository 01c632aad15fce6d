"""What the benchmarks share. They read the sample data and tools in `--shared`, which is not part of the project."""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

DOWNLOOK = [sys.executable, "-m", "downlook"]


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks"), help="where inputs and results go")
    return parser


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    cpu_s: float


def run(*command: object) -> Cost:
    """The wall time and peak memory of a whole process with its children. It has to succeed."""
    started_s, peaks_bytes, ended = time.perf_counter(), [0], threading.Event()
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr is not None

    def weigh(root: psutil.Process) -> None:
        """The kernel's own peak would leave out the children, and count this process's memory from before the fork."""
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                peaks_bytes.append(sum(each.memory_info().rss for each in (root, *root.children(recursive=True))))

    threading.Thread(target=weigh, args=(psutil.Process(process.pid),), daemon=True).start()
    said = process.stderr.read().decode()
    ended.set()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{said}")
    return Cost(time.perf_counter() - started_s, max(peaks_bytes) / 2**20, usage.ru_utime + usage.ru_stime)


def score(shared: Path, *arguments: object) -> dict[str, float]:
    command = [sys.executable, shared / "tools/score.py", *arguments]
    return json.loads(subprocess.check_output([str(part) for part in command]))


def staged(part: str, shared: Path, work: Path) -> Path:
    """The staged clips, made if need be. No actor is in both parts."""
    actors, clips, seed = {"train": ("daria,eli,ido,lena", 120, 1), "test": ("lyova,shahar", 30, 2)}[part]
    folder = work / f"staged-{part}"
    if not (folder / "labels.csv").exists():
        cast = "--actors", actors, "--clips", clips, "--seed", seed
        run(sys.executable, shared / "tools/stage.py", shared / "data/weizmann", folder, *cast)
    return folder


def train(data: Path, model: Path, *options: str) -> float:
    return round(run(*DOWNLOOK, "train", data, "-o", model, "--overwrite", *options).seconds, 1)


def evaluate(model: object, data: Path) -> dict[str, float]:
    return json.loads(subprocess.check_output([*DOWNLOOK, "evaluate", str(model), str(data), "--json"]))


def main(description: str, names: list[str], measure: Callable[[str, Path, Path], dict[str, float]]) -> None:
    """Print the figures of the runs that the command line names, or of all."""
    parser = arguments(description)
    parser.add_argument("runs", nargs="*", default=names, metavar="RUN", help=", ".join(names))
    args = parser.parse_args()
    for name in args.runs:
        figures = measure(name, args.shared, args.work)
        print(f"{name}: " + ", ".join(f"{key} {value}" for key, value in figures.items()), flush=True)
