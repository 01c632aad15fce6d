"""What runs in a Dask worker's process."""

import dataclasses
import socket
import threading
from functools import cache, lru_cache, partial
from pathlib import Path

from downlook.batch.contents import Contents
from downlook.batch.fingerprint import code_digest, is_finished, recipe_of
from downlook.batch.task import Outcome, Task, attempt, perform, size_of
from downlook.errors import DownlookError, SetupError
from downlook.pipeline.analyzer import Analyzer
from downlook.pipeline.settings import Settings
from downlook.results.result import load_result
from downlook.runtime.devices import claim_gpu

_ADVICE = "it must be on storage that all machines share, at the same path"
_ONE_AT_A_TIME = threading.Lock()  # an Analyzer serves one thread
_own_gpu = cache(claim_gpu)


@dataclasses.dataclass(frozen=True)
class Order:
    """What all the tasks of a batch share. Its paths are absolute."""

    settings: Settings
    force: bool
    code: str
    token: Path
    """A hidden folder in OUT. A worker that sees it shares OUT with the batch."""


def work(task: Task, size_bytes: int, order: Order) -> Outcome:
    worker, out = f"the worker on {socket.gethostname()}", task.place.parent
    with _ONE_AT_A_TIME:
        if order.code != code_digest():
            raise SetupError("--scheduler", f"{worker} has another downlook; install the same one and restart it")
        if not order.token.is_dir():
            raise SetupError(out, f"{worker} does not see this folder; {_ADVICE}")
        if _recipe_here(order) != task.recipe:
            raise SetupError("--scheduler", f"{worker} sees another camera, site or model file, or none; {_ADVICE}")
        if attempt(task.source, partial(size_of, task.source)) != size_bytes:
            return DownlookError(task.source, f"{worker} sees another file here, or none; {_ADVICE}")
        # A worker that died, or that of a stopped batch, may have finished it without a word.
        if not order.force and is_finished(task.place, task.source, task.recipe, Contents(out)):
            return attempt(task.source, partial(load_result, task.place))
        return attempt(task.source, partial(perform, task, _analyzer(order.settings, task.recipe)))


@lru_cache(maxsize=8)
def _recipe_here(order: Order) -> str:
    """Once for each batch, as it may read a whole model."""
    return recipe_of(order.settings, Contents(order.token.parent))


@lru_cache(maxsize=1)
def _analyzer(settings: Settings, recipe: str) -> Analyzer:
    """Kept from task to task and from batch to batch, until the settings or the files that they name change."""
    if settings.device.strip().lower() in ("auto", "cuda") and (claim := _own_gpu()):
        settings = dataclasses.replace(settings, device=claim[0])
    return Analyzer(settings)
