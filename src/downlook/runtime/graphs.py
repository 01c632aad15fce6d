"""OpenVINO graphs for the CPU, compiled once and cached."""

import os
import pickle
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import openvino as ov
from filelock import FileLock

from downlook.errors import SetupError
from downlook.records import Array, Progress
from downlook.runtime.blueprint import Blueprint, Network
from downlook.runtime.cache import cache_entry, cache_root

# Left alone, OpenVINO drops to bfloat16 where the processor has it, and results differ between machines.
_OPTIONS = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}


def load_graph(blueprint: Blueprint, progress: Progress, lanes: int = 1) -> Network:
    """`lanes` threads can call the network at once, and they share the cores."""
    folder = cache_entry(blueprint, ov.get_version())
    if network := _open(folder, lanes):
        return network
    progress(f"Compiling the {blueprint.name.rpartition('-')[0].replace('-', ' ')} (first run only)", None)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if network := _open(folder, lanes):  # another process was at it
                return network
            _convert(blueprint, folder)
    except OSError as error:
        raise SetupError(cache_root(), f"{error.strerror}; set DOWNLOOK_CACHE to another folder") from error
    if network := _open(folder, lanes):
        return network
    raise SetupError(blueprint.weights, "OpenVINO cannot run this model")


def _open(folder: Path, lanes: int) -> Network | None:
    """None where the graph is missing or damaged."""
    try:
        graph = ov.Core().compile_model(folder / "graph.xml", "CPU", _OPTIONS | {"NUM_STREAMS": lanes})
    except RuntimeError:
        return None
    lane = threading.local()

    def run(*inputs: Array) -> tuple[Array, ...]:
        if not hasattr(lane, "request"):
            lane.request = graph.create_infer_request()
        return tuple(lane.request.infer(inputs, share_inputs=True).values())

    return run


def _convert(blueprint: Blueprint, folder: Path) -> None:
    """The graph gets its name only once it is whole. The caller holds the lock."""
    for leftover in folder.parent.glob(f"{folder.name}.draft-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    draft = folder.with_suffix(f".draft-{os.getpid()}")
    draft.mkdir()
    child = subprocess.run(
        [sys.executable, "-P", "-m", "downlook.runtime.convert"],
        input=pickle.dumps((blueprint, draft / "graph.xml")),
        capture_output=True,
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
    )
    if child.returncode:
        shutil.rmtree(draft)
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_line if child.returncode > 0 else "its process was killed, perhaps for lack of memory"
        raise SetupError(blueprint.weights, f"cannot be compiled: {cause}")
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
