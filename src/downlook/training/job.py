"""Where a training or an evaluation runs, and how it reports."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import check_cuda_p2p_ib_support

from downlook.errors import SetupError
from downlook.pipeline.networks import Networks
from downlook.pipeline.settings import Settings
from downlook.records import Progress, Warn, no_progress, no_warning
from downlook.runtime.devices import Device, choose_device, core_count

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_MOST_LANES = 8


class Job:
    """Under `torchrun` every process has one, and only the main one speaks."""

    def __init__(self, settings: Settings, progress: Progress, tell: Warn, warn: Warn) -> None:
        self.settings, device = settings, choose_device(settings.device).name
        self.has_gpu = device != "cpu"
        self.accelerator = _accelerator(device)
        is_main = self.accelerator.is_main_process
        self.progress, self.tell, self.warn = (
            (progress, tell, warn) if is_main else (no_progress, no_warning, no_warning)
        )
        self.cores = max(core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
        self.lanes = min(self.cores, _MOST_LANES)
        self.networks = Networks(
            settings,
            self.progress,
            Device(f"cuda:{torch.cuda.current_device()}" if self.has_gpu else "cpu", self.lanes),
        )

    @property
    def workers(self) -> int:
        """How many threads should load costly examples. On a CPU the network needs the cores more."""
        return min(self.cores - 1, 16) if self.has_gpu else 0

    def map(self, task: str, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """`work` on every item, several at a time."""
        outcomes = []
        pool = ThreadPoolExecutor(self.lanes)
        try:
            for outcome in pool.map(work, items):
                outcomes.append(outcome)
                self.progress(task, len(outcomes) / len(items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return outcomes

    def map_cached(self, task: str, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """For `work` that caches what it finds: each process does a share, and then reads all."""
        if self.accelerator.num_processes > 1:
            self.map(task, work, items[self.accelerator.process_index :: self.accelerator.num_processes])
            self.accelerator.wait_for_everyone()
        return self.map(task, work, items)


def _accelerator(device: str) -> Accelerator:
    precision = "no"
    if device != "cpu":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        if "LOCAL_RANK" not in os.environ:  # torchrun gives each process its own GPU
            torch.cuda.set_device(device)
        if not check_cuda_p2p_ib_support():  # as `accelerate launch` would, for cards that lack these links
            os.environ.update(NCCL_P2P_DISABLE="1", NCCL_IB_DISABLE="1")
    handlers = [
        # A phase of a step leaves the other phases' networks alone.
        DistributedDataParallelKwargs(find_unused_parameters=True),
        # One process may still be reading long videos when another has finished its share.
        InitProcessGroupKwargs(backend=None, timeout=timedelta(days=2)),
    ]
    try:
        return Accelerator(cpu=device == "cpu", mixed_precision=precision, kwargs_handlers=handlers)
    except ValueError as error:
        raise SetupError("--device", f"one process can train on only one kind of device ({error})") from error
