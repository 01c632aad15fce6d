"""OpenVINO graphs for the CPU, converted once and cached."""

import hashlib
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock, local

import numpy as np
import openvino as ov
from filelock import FileLock

from downlook.errors import SetupError
from downlook.records import Array, Progress
from downlook.runtime.blueprint import Blueprint, Network
from downlook.runtime.cache import cache_entry, cache_root

GRAPH_FILE = "graph.xml"
# Left alone, OpenVINO drops to bfloat16 where the processor has it, and results differ between machines.
OPTIONS = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
_OPENER = ThreadPoolExecutor(1, "downlook-open")


def compiled_name() -> str:
    """Of a graph as compiled for this kind of processor. It opens three times as fast as one that suits any."""
    kind = [ov.Core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    return f"{hashlib.sha256(repr(kind).encode()).hexdigest()[:16]}.blob"


def load_graph(
    blueprint: Blueprint, progress: Progress, lanes: int = 1, threads: int = 0, is_eager: bool = False
) -> Network:
    """`lanes` callers can use the network at once, and they share `threads`, or else all cores.

    A graph that is in the cache takes up to a second to open. It does so at its first call, which in an empty room
    never comes, or with `is_eager` on the side from now.
    """
    folder = cache_entry(blueprint, ov.get_version())
    options = OPTIONS | {"NUM_STREAMS": lanes, "INFERENCE_NUM_THREADS": threads}
    if not folder.exists():
        return _open_anew(blueprint, folder, options, progress)
    opened, lock = cache(lambda: _open(folder, options) or _open_anew(blueprint, folder, options, progress)), Lock()

    def network() -> Network:
        with lock:
            return opened()

    if is_eager:
        _OPENER.submit(network)
    return lambda *inputs: network()(*inputs)


def _open_anew(blueprint: Blueprint, folder: Path, options: dict[str, object], progress: Progress) -> Network:
    progress(f"Compiling the {blueprint.name.rpartition('-')[0].replace('-', ' ')} (first run only)", None)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if network := _open(folder, options):  # another process was at it
                return network
            _convert(blueprint, folder)
    except OSError as error:
        raise SetupError(cache_root(), f"{error.strerror}; set DOWNLOOK_CACHE to another folder") from error
    if network := _open(folder, options):
        return network
    raise SetupError(blueprint.weights, "OpenVINO cannot run this model")


def _open(folder: Path, options: dict[str, object]) -> Network | None:
    """None where the graph is missing or damaged."""
    with suppress(OSError, ValueError, RuntimeError):
        stored = ov.Tensor(np.memmap(folder / compiled_name(), np.uint8, "c"), shared_memory=True)
        return _Graph(ov.Core().import_model(stored, "CPU", options), stored)
    with suppress(RuntimeError):
        return _Graph(ov.Core().compile_model(folder / GRAPH_FILE, "CPU", options))
    return None


class _Graph:
    def __init__(self, compiled: ov.CompiledModel, stored: ov.Tensor | None = None) -> None:
        """`stored` holds the weights that `compiled` reads in place."""
        self._lane, self._compiled, self._stored = local(), compiled, stored

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        if not hasattr(self._lane, "request"):
            self._lane.request = self._compiled.create_infer_request()
        return tuple(self._lane.request.infer(inputs, share_inputs=True).values())


def _convert(blueprint: Blueprint, folder: Path) -> None:
    """The graph gets its name only once it is whole. The caller holds the lock."""
    for leftover in folder.parent.glob(f"{folder.name}.draft-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    draft = folder.with_suffix(f".draft-{os.getpid()}")
    draft.mkdir()
    child = subprocess.run(
        [sys.executable, "-P", "-m", "downlook.runtime.convert"],
        input=pickle.dumps((blueprint, draft)),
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
