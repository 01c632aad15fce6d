"""The one training loop.

All that is random in an epoch is seeded by its number, and schedules are functions of it. So a run that is
resumed from a checkpoint ends with the same weights as one that was never stopped.
"""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import broadcast_object_list, gather_object
from torch.optim import Optimizer

from downlook.errors import DownlookError
from downlook.methods.method import Learner
from downlook.records import Array
from downlook.training.examples import Examples, load_batches, shuffled_batches, stack_padded
from downlook.training.job import Job

_SAVE_STEP_S = 1.0
_SAVE_SHARE = 0.03  # of the time, at most


@dataclass
class History:
    curves: list[dict[str, float]] = field(default_factory=list)
    """For each epoch: its number, learning rate and loss, and the validation figures."""
    picked_epoch: int = 0
    picked_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    peak: float = -math.inf


@dataclass(frozen=True)
class Validation:
    figures: Callable[[Learner[Any]], dict[str, float]]
    """The first figure decides, and higher is better."""
    noise: float
    """How far an earlier epoch has to beat a later one to be preferred."""


def fit(
    learner: Learner[Any],
    examples: Examples,
    rows: Array,
    epochs: int,
    validation: Validation | None,
    checkpoint: Path,
    job: Job,
) -> History:
    """Leaves `learner` with the weights of the epoch that was picked."""
    settings, accelerator = learner.settings, job.accelerator
    if (saved := _load_checkpoint(checkpoint, job)) is None:
        plain = load_batches(examples, _in_order(rows, settings.batch_size), None, torch.device("cpu"))
        learner.begin(plain, {name: hint[0] for name, hint in stack_padded([examples.hints()]).items()}, job.progress)
    for layer in learner.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Conv3d):  # pictures arrive that way, and it is a quarter faster
            order = torch.channels_last if layer.weight.ndim == 4 else torch.channels_last_3d
            layer.weight.data = layer.weight.data.contiguous(memory_format=order)
    stepper, *optimizers = accelerator.prepare(learner, *learner.optimizers())
    base_rates = [[group["lr"] for group in optimizer.param_groups] for optimizer in optimizers]
    stateful = [learner, *optimizers, *filter(None, [accelerator.scaler])]
    history = History()
    if saved:
        history = History(**saved["history"])
        for part, state in zip(stateful, saved["states"], strict=True):
            part.load_state_dict(state)
        job.tell(f"Resuming after epoch {len(history.curves)}")

    share = math.ceil(min(settings.batch_size, max(len(rows), 2)) / accelerator.num_processes)
    save_at_s = 0.0
    for epoch in range(len(history.curves), epochs):
        seed = settings.seed, epoch, accelerator.process_index
        torch.manual_seed(int(np.random.default_rng(seed).integers(2**62)))
        whole = shuffled_batches(examples, rows, share * accelerator.num_processes, np.random.default_rng(seed[:2]))
        own = [batch.reshape(-1, share)[accelerator.process_index] for batch in whole]
        stepper.train()
        learner.start_epoch(epoch)
        total = torch.zeros((), device=accelerator.device)
        for step, batch in enumerate(load_batches(examples, own, seed, accelerator.device)):
            _set_rates(optimizers, base_rates, learner.rate(epoch + step / len(own)))
            for phase, numbers in enumerate(learner.phases):
                learner.zero_grad()
                loss = stepper(batch, phase)
                accelerator.backward(loss)
                if learner.most_gradient:
                    accelerator.clip_grad_norm_(learner.parameters(), learner.most_gradient)
                for number in numbers:
                    optimizers[number].step()
                total += loss.detach()
            job.progress("Training", (epoch + (step + 1) / len(own)) / epochs)

        mean_loss = accelerator.reduce(total, "mean").item() / len(own)
        if not math.isfinite(mean_loss):
            raise DownlookError("--set learning_rate", f"training diverged in epoch {epoch + 1}; try a lower one")
        point = {"epoch": epoch + 1, "learning_rate": settings.learning_rate * learner.rate(epoch), "loss": mean_loss}
        _record(history, point, learner, validation)
        if accelerator.is_main_process and (time.monotonic() > save_at_s or epoch + 1 == epochs):
            started_s = time.monotonic()
            _save_checkpoint(checkpoint, {"history": vars(history), "states": [part.state_dict() for part in stateful]})
            save_at_s = started_s + max(_SAVE_STEP_S, (time.monotonic() - started_s) / _SAVE_SHARE)

    learner.network.load_state_dict(history.picked_weights)
    accelerator.free_memory()
    return history


def predict(
    learner: Learner[Any], examples: Examples, items: Sequence[int], job: Job, task: str = ""
) -> list[list[Array]]:
    """For each of `items`, the predictions for its examples. The processes share the work, and all get all of it."""
    accelerator, found = job.accelerator, list[tuple[int, Array]]()
    own = _in_order(examples.of(items), learner.settings.batch_size)[
        accelerator.process_index :: accelerator.num_processes
    ]
    learner.eval()
    with torch.no_grad(), accelerator.autocast():
        for number, batch in enumerate(load_batches(examples, own, None, accelerator.device)):
            found += zip(own[number].tolist(), _at_least_float(learner.predict(batch)).cpu().numpy(), strict=True)
            if task:
                job.progress(task, (number + 1) / len(own))
    by_item: dict[int, list[Array]] = {item: [] for item in items}
    for row, prediction in sorted(gather_object(found), key=lambda pair: pair[0]):
        by_item[examples.owners[row]].append(prediction)
    return [learner.combine(own) for own in by_item.values()]


def _at_least_float(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _in_order(rows: Array, size: int) -> list[Array]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _set_rates(optimizers: Sequence[Optimizer], base_rates: Sequence[Sequence[float]], factor: float) -> None:
    for optimizer, rates in zip(optimizers, base_rates, strict=True):
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * factor


def _record(history: History, point: dict[str, float], learner: Learner[Any], validation: Validation | None) -> None:
    """Keep the latest epoch that is as good as the best, to within what so few validation items can tell."""
    figures = validation.figures(learner) if validation else {}
    history.curves.append(point | figures)
    figure = next(iter(figures.values()), 0.0)
    history.peak = max(history.peak, figure)
    if figure >= history.peak - (validation.noise if validation else 0):
        history.picked_epoch, history.picked_weights = len(history.curves), copy.deepcopy(learner.network.state_dict())


def _save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    with path.with_suffix(".draft").open("wb") as file:
        torch.save(state, file)
    path.with_suffix(".draft").replace(path)


def _load_checkpoint(path: Path, job: Job) -> dict[str, Any] | None:
    """Only the main process reads it, so the others need no shared storage."""
    saved = None
    if job.accelerator.is_main_process and path.exists():
        try:
            saved = torch.load(path, "cpu", weights_only=True)
        except Exception:  # a pickle can fail in any way at all
            job.warn("the checkpoint of the unfinished run is damaged, so training starts again")
    return broadcast_object_list([saved])[0]
