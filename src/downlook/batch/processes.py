"""Several inputs at once on this machine. One process has only Python enough for a few cores, let alone a GPU."""

import os
import signal
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache, partial
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from joblib.externals.loky.backend import get_context

from downlook.batch.task import Outcome, Task, attempt, perform
from downlook.errors import DownlookError
from downlook.pipeline.analyzer import Analyzer
from downlook.pipeline.settings import Settings
from downlook.records import Progress
from downlook.runtime.devices import Device, core_count

_STEP_S = 0.2
_reports: Any = None  # in a worker, the queue for its progress


class Processes:
    """A `Crew`. Each worker is a pool of its own, so that a crash takes no other input with it.

    They are started afresh, as a process that runs OpenVINO is not safe to fork. Unlike the standard library's,
    they do not run the user's script again.
    """

    def __init__(self, count: int, settings: Settings, device: str, progress: Progress) -> None:
        self._count, self._progress = count, progress
        self._work = partial(_work, settings, Device(device, threads=max(core_count() // count, 1)))
        self._idle: list[ProcessPoolExecutor] = []
        self._running: dict[int, tuple[Task, ProcessPoolExecutor, Future[Outcome]]] = {}
        self._reports = get_context().SimpleQueue()
        self._new_pool = partial(ProcessPoolExecutor, 1, initializer=_start, initargs=(self._reports, os.getpid()))

    def size(self) -> int:
        return self._count

    def begin(self, number: int, task: Task) -> None:
        pool = self._idle.pop() if self._idle else self._new_pool()
        self._running[number] = task, pool, pool.submit(self._work, task)

    def collect(self) -> dict[int, Outcome]:
        wait([future for *_, future in self._running.values()], _STEP_S, FIRST_COMPLETED)
        oldest = self._running[min(self._running)][0].source
        while not self._reports.empty():
            source, doing, fraction = self._reports.get()
            if source == oldest or doing.startswith(("Downloading", "Compiling")):
                self._progress(doing, fraction)
        ended = [number for number, (*_, future) in self._running.items() if future.done()]
        return {number: self._outcome(*self._running.pop(number)) for number in ended}

    def _outcome(self, task: Task, pool: ProcessPoolExecutor, future: Future[Outcome]) -> Outcome:
        if isinstance(future.exception(), BrokenProcessPool):
            return DownlookError(task.source, "the process that analysed it died, perhaps for lack of memory")
        self._idle.append(pool)
        return future.result()

    def close(self) -> None:
        for pool in [*self._idle, *(pool for _, pool, _ in self._running.values())]:
            pool.shutdown(kill_workers=True)


def _start(reports: Any, parent: int) -> None:
    global _reports
    _reports = reports
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the batch too, which ends its workers

    def die_with(parent: int) -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(_STEP_S)
        os._exit(1)

    threading.Thread(target=die_with, args=(parent,), daemon=True).start()


def _work(settings: Settings, device: Device, task: Task) -> Outcome:
    _Reporter.source = task.source
    return attempt(task.source, partial(perform, task, _analyzer(settings, device)))


@cache
def _analyzer(settings: Settings, device: Device) -> Analyzer:
    return Analyzer(settings, _Reporter(), device)


class _Reporter:
    """A `Progress` that passes on what is new, and otherwise a few a second."""

    source: object = None

    def __init__(self) -> None:
        self._doing, self._sent_s = "", 0.0

    def __call__(self, doing: str, fraction: float | None) -> None:
        if doing != self._doing or time.monotonic() - self._sent_s > _STEP_S:
            self._doing, self._sent_s = doing, time.monotonic()
            _reports.put((self.source, doing, fraction))
