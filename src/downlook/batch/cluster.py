"""Hands a batch's tasks to the workers of a Dask cluster."""

import dataclasses
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import distributed

from downlook.batch.fingerprint import code_digest, named_paths
from downlook.batch.task import Outcome, Task, attempt
from downlook.batch.worker import Order, size_of, work
from downlook.errors import DownlookError, SetupError
from downlook.pipeline.settings import Settings
from downlook.records import Progress
from downlook.results.folders import workspace_in

_CONNECT_S = 10
_MOST_WITHOUT_WORKERS_S = 60


@contextmanager
def connect(address: str, out: Path, settings: Settings, force: bool) -> Iterator["Cluster"]:
    """TLS is Dask's own affair: the client reads its certificates from Dask's configuration."""
    scheme, _, place = address.strip().rpartition("://")
    host, _, port = place.rpartition(":")
    if scheme not in ("", "tcp", "tls") or not host or not port.isdecimal():
        raise SetupError("--scheduler", f"{address!r} is not an address such as tcp://HOST:8786 or tls://HOST:8786")
    try:
        client = distributed.Client(address.strip(), timeout=_CONNECT_S, set_as_default=False)
    except Exception as error:  # sockets, TLS and Dask's own checks each have their kinds
        raise SetupError(address, f"no connection to a Dask scheduler ({_first_cause(error)})") from error
    with client, workspace_in(out) as token:
        paths = {name: path.absolute() for name, path in named_paths(settings).items()}
        order = Order(dataclasses.replace(settings, **paths), force, code_digest(), token.absolute())  # type: ignore[arg-type]
        yield Cluster(client, address, order)


@dataclasses.dataclass(frozen=True)
class _Sent:
    task: Task
    future: distributed.Future


class Cluster:
    def __init__(self, client: distributed.Client, address: str, order: Order) -> None:
        self._client, self._address, self._order = client, address, order
        self._had_workers_s = time.monotonic()

    def run(self, steps: Iterable[Task | Outcome], progress: Progress) -> Iterator[Outcome]:
        """Each step's outcome, in order.

        No more tasks are out than there are workers. So none waits behind another while a worker is idle, and none is
        blamed for the crash of a worker at which it only waited.
        """
        ahead, waiting = iter(steps), deque[_Sent | Outcome]()
        running: list[distributed.Future] = []
        is_all_sent, finished, workers = False, 0, self._count_workers()
        while waiting or not is_all_sent:
            for future in [future for future in running if future.done()]:
                running.remove(future)
                finished += 1
            if waiting and not (isinstance(waiting[0], _Sent) and waiting[0].future in running):
                first = waiting.popleft()
                yield self._outcome(first) if isinstance(first, _Sent) else first
            elif not is_all_sent and len(running) < max(workers, 1):
                if (step := next(ahead, None)) is None:
                    is_all_sent = True
                    continue
                waiting.append(sent := self._send(step) if isinstance(step, Task) else step)
                running += [sent.future] if isinstance(sent, _Sent) else []
            else:
                doing = f"{workers} at work and {finished} analysed" if workers else "waiting for a worker"
                progress(f"Cluster: {doing}", None)
                with suppress(TimeoutError, CancelledError):
                    distributed.wait(running, timeout=1, return_when="FIRST_COMPLETED")
                workers = self._count_workers()

    def _send(self, task: Task) -> _Sent | DownlookError:
        if isinstance(size_bytes := attempt(task.source, partial(size_of, task.source)), DownlookError):
            return size_bytes
        absolute = Task(task.source.absolute(), task.place.absolute(), task.recipe)
        with self._talking():
            # One callable, so that Dask does not take the dataclasses apart in search of futures.
            return _Sent(task, self._client.submit(partial(work, absolute, size_bytes, self._order), pure=False))

    def _outcome(self, sent: _Sent) -> Outcome:
        """With paths as the user gave them, as in a local run."""
        source = sent.task.source
        with self._talking():
            try:
                outcome = sent.future.result()
            except distributed.KilledWorker:
                return DownlookError(source, "each worker that tried it died, perhaps for lack of memory")
        if isinstance(outcome, DownlookError):
            return DownlookError(source, outcome.args[1]) if outcome.args[0] == str(source.absolute()) else outcome
        return dataclasses.replace(outcome, folder=sent.task.place.with_name(outcome.folder.name))

    def _count_workers(self) -> int:
        with self._talking():
            count = len(self._client.nthreads())
        if count:
            self._had_workers_s = time.monotonic()
        elif time.monotonic() - self._had_workers_s > _MOST_WITHOUT_WORKERS_S:
            raise SetupError(self._address, f"the cluster has had no worker for {_MOST_WITHOUT_WORKERS_S} s")
        return count

    @contextmanager
    def _talking(self) -> Iterator[None]:
        """An input's own faults come back as values, so whatever is raised concerns the cluster."""
        try:
            yield
        except DownlookError:
            raise
        except Exception as error:
            is_lost = self._client.status != "running" or isinstance(error, OSError)
            fault = "the connection to the scheduler was lost" if is_lost else "the cluster cannot run downlook"
            raise SetupError(self._address, f"{fault} ({_first_cause(error)}); a rerun goes on from here") from error


def _first_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {str(error).strip()[:200]}".removesuffix(": ")
