"""OpenVINO graphs for the CPU, compiled once and cached."""

import hashlib
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import openvino as ov
from filelock import FileLock
from platformdirs import user_cache_path

from downlook.errors import DownlookError
from downlook.records import Array, Progress
from downlook.runtime.blueprint import Blueprint, Network

# Left alone, OpenVINO drops to bfloat16 where the processor has it, and results differ between machines.
_OPTIONS = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}


def cache_root() -> Path:
    return Path(os.environ.get("DOWNLOOK_CACHE") or user_cache_path("downlook"))


def graph_folder(blueprint: Blueprint) -> Path:
    """Changes with the weights' files, the inputs' shapes and OpenVINO's version."""
    files = sorted(file for file in blueprint.weights.iterdir() if file.suffix in (".safetensors", ".bin"))
    files += sorted(blueprint.weights.glob("*config.json"))
    # The hub names a snapshot by its content, so its cache can be copied to another machine.
    from_hub = blueprint.weights.parent.name == "snapshots"
    weights = blueprint.weights.name if from_hub else [(f, f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    shapes = [example.shape for example in blueprint.examples], blueprint.free_axes
    key = repr((weights, shapes, bool(blueprint.int8), ov.get_version()))
    return cache_root() / "graphs" / f"{blueprint.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def load_graph(blueprint: Blueprint, progress: Progress) -> Network:
    folder = graph_folder(blueprint)
    if network := _open(folder):
        return network
    progress(f"Compiling the {blueprint.name.rpartition('-')[0].replace('-', ' ')} (first run only)", None)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if network := _open(folder):  # another process was at it
                return network
            _convert(blueprint, folder)
    except OSError as error:
        raise DownlookError(cache_root(), f"{error.strerror}; set DOWNLOOK_CACHE to another folder") from error
    if network := _open(folder):
        return network
    raise DownlookError(blueprint.weights, "OpenVINO cannot run this model")


def _open(folder: Path) -> Network | None:
    """None where the graph is missing or damaged."""
    try:
        request = ov.Core().compile_model(folder / "graph.xml", "CPU", _OPTIONS).create_infer_request()
    except RuntimeError:
        return None

    def run(*inputs: Array) -> tuple[Array, ...]:
        return tuple(request.infer(inputs, share_inputs=True).values())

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
        raise DownlookError(blueprint.weights, f"cannot be compiled: {cause}")
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
