"""Where networks run: OpenVINO on the CPU, PyTorch in half precision on a GPU."""

import ctypes.util
import getpass
import itertools
import os
import re
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from downlook.errors import SetupError
from downlook.records import Array, Progress
from downlook.runtime.blueprint import Blueprint, Network
from downlook.runtime.graphs import load_graph

GPU_BATCH = 32
_BYTES_FOR_AN_INPUT = 3e9


@dataclass(frozen=True)
class Device:
    name: str
    """`cpu`, or a PyTorch device such as `cuda:1`."""
    lanes: int = 1
    """How many threads will call each network at once."""
    threads: int = 0
    """How many cores a network on the CPU may take. With 0, all."""
    is_eager: bool = False
    """Networks get ready before their first call."""

    def room_for_inputs(self) -> int:
        """How many processes with models of their own fit in the memory that is free."""
        import psutil

        free_bytes = psutil.virtual_memory().available
        with suppress(OSError, ValueError):  # a container may have less
            free_bytes = min(free_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
        if self.name != "cpu":
            import torch

            free_bytes = min(free_bytes, torch.cuda.mem_get_info(self.name)[0])
        return int(free_bytes / _BYTES_FOR_AN_INPUT)

    def load(self, blueprint: Blueprint, progress: Progress) -> Network:
        """The network takes a batch of any length."""
        if self.name != "cpu":
            return in_batches(load_module(blueprint, self.name), GPU_BATCH)
        graph = load_graph(blueprint, progress, self.lanes, self.threads, self.is_eager)
        return graph if 0 in blueprint.free_axes[0] else in_batches(graph, 1)


def in_batches(network: Network, size: int) -> Network:
    def run(first: Array, *others: Array) -> tuple[Array, ...]:
        parts = [network(first[at : at + size], *others) for at in range(0, len(first), size)]
        return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))

    return run


def core_count() -> int:
    """Those that this process may use, in a container too."""
    from joblib import cpu_count

    return cpu_count()


def choose_device(name: str) -> Device:
    """`auto` is the first NVIDIA GPU where there is one."""
    name = name.strip().lower()
    if not (match := re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", name)):
        raise SetupError("--device", f"{name!r} is none of auto, cpu, cuda and cuda:N")
    if name == "cpu" or (name == "auto" and not _gpu_count()):
        return Device("cpu")
    if int(match[1] or 0) >= _gpu_count():
        raise SetupError("--device", f"{name} is not available: PyTorch sees {_gpu_count()} GPUs")
    return Device(f"cuda:{match[1] or 0}")


def claim_gpu() -> tuple[str, BaseFileLock] | None:
    """The GPU that the fewest processes of this machine have claimed, if there is any.

    The claim lasts as long as the lock or the process, so a restarted worker gets the GPU that its death set free.
    """
    if not (count := _gpu_count()):
        return None
    # Processes may see different GPUs, or the same ones in another order.
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [re.sub(r"\W", "", name) for name in visible.split(",")] if visible else list(map(str, range(count)))
    for turn in itertools.count():
        for index, name in enumerate(names[:count]):
            path = Path(tempfile.gettempdir(), f"downlook-{getpass.getuser()}-gpu-{name}-{turn}.lock")
            with suppress(Timeout):
                return f"cuda:{index}", FileLock(path, timeout=0, thread_local=False).acquire().lock
    raise AssertionError


def _gpu_count() -> int:
    # Importing PyTorch takes seconds, so look for a driver first.
    if sys.platform == "linux":
        has_driver = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()
    else:
        has_driver = ctypes.util.find_library("nvcuda") is not None
    if not has_driver:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def load_module(blueprint: Blueprint, device: str) -> Network:
    """Run the blueprint's module as it is, in half precision wherever PyTorch deems that safe."""
    import torch

    module = blueprint.build(blueprint.weights).eval().to(device)

    def run(*inputs: Array) -> tuple[Array, ...]:
        with torch.inference_mode(), torch.autocast(torch.device(device).type, torch.float16):
            outputs = module(*(torch.from_numpy(array).to(device) for array in inputs))
        return tuple(output.float().cpu().numpy() for output in outputs)

    return run
