"""Hands a batch's tasks to the workers of a Dask cluster."""

import dataclasses
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import distributed

from downlook.batch.fingerprint import code_digest, named_paths
from downlook.batch.task import Outcome, Task, attempt, size_of
from downlook.batch.worker import Order, work
from downlook.errors import DownlookError, SetupError
from downlook.pipeline.settings import Settings
from downlook.records import Progress
from downlook.results.folders import workspace_in

_CONNECT_S = 10
_MOST_WITHOUT_WORKERS_S = 60


@contextmanager
def connect(address: str, out: Path, settings: Settings, force: bool, progress: Progress) -> Iterator["Cluster"]:
    with _client_of(address) as client, workspace_in(out) as token:
        paths = {name: path.absolute() for name, path in named_paths(settings).items()}
        order = Order(dataclasses.replace(settings, **paths), force, code_digest(), token.absolute())  # type: ignore[arg-type]
        yield Cluster(client, address, order, progress)


def _client_of(address: str) -> distributed.Client:
    """The certificates come from Dask's own configuration."""
    scheme, _, place = address.strip().lower().rpartition("://")
    host, _, port = place.rpartition(":")
    if scheme not in ("", "tcp", "tls") or not host or not port.isdecimal() or int(port) >= 2**16:
        raise SetupError("--scheduler", f"{address!r} is not an address such as tcp://HOST:8786 or tls://HOST:8786")
    try:
        security = distributed.Security()
        scheme = scheme or ("tls" if security.require_encryption else "tcp")
        # A client that fails on either of these does not close, and holds up the exit.
        if scheme == "tls" and not security.get_connection_args("client")["ssl_context"]:
            raise SetupError(address, "Dask's configuration lacks distributed.comm.tls.ca-file or .client.cert")
        if scheme == "tcp" and security.require_encryption:
            raise SetupError(address, "Dask's configuration requires encryption, so the address must start with tls://")
        return distributed.Client(f"{scheme}://{place}", timeout=_CONNECT_S, security=security, set_as_default=False)
    except SetupError:
        raise
    except Exception as error:  # sockets, TLS and Dask's own checks each have their kinds
        cause = _why_unreachable(host, int(port)) or _first_cause(error)
        raise SetupError(address, f"no connection to a Dask scheduler ({cause})") from error


def _why_unreachable(host: str, port: int) -> str:
    """Dask's deadline may cut its last attempt short, and then its error says only that."""
    try:
        socket.create_connection((host.strip("[]"), port), timeout=1).close()
    except (OSError, ValueError) as error:
        return _first_cause(error)
    return ""


class Cluster:
    """A `Crew`."""

    def __init__(self, client: distributed.Client, address: str, order: Order, progress: Progress) -> None:
        self._client, self._address, self._order, self._progress = client, address, order, progress
        self._had_workers_s, self._any_done = time.monotonic(), threading.Event()
        self._workers, self._done = self._count_workers(), 0
        self._running: dict[int, tuple[Task, distributed.Future]] = {}
        self._unreadable: dict[int, Outcome] = {}

    def size(self) -> int:
        return self._workers

    def begin(self, number: int, task: Task) -> None:
        if isinstance(size := attempt(task.source, partial(size_of, task.source)), DownlookError):
            self._unreadable[number] = size
            self._any_done.set()
        else:
            self._running[number] = task, self._send(task, size)

    def collect(self) -> dict[int, Outcome]:
        doing = f"{len(self._running)} running, {self._done} done" if self._workers else "waiting for a worker"
        self._progress(f"On the cluster: {doing}", None)
        self._any_done.wait(1)
        self._any_done.clear()
        ended, self._unreadable = self._unreadable, {}
        for number in [number for number, (_, future) in self._running.items() if future.done()]:
            ended[number] = self._outcome(*self._running.pop(number))
        self._workers, self._done = self._count_workers(), self._done + len(ended)
        return ended

    def _send(self, task: Task, size_bytes: int) -> distributed.Future:
        absolute = Task(task.source.absolute(), task.place.absolute(), task.recipe)
        with self._talking():
            # One callable, so that Dask does not take the dataclasses apart in search of futures.
            future = self._client.submit(partial(work, absolute, size_bytes, self._order), pure=False)
            future.add_done_callback(lambda _: self._any_done.set())
        return future

    def _outcome(self, task: Task, future: distributed.Future) -> Outcome:
        """With paths as the user gave them, as in a local run."""
        source = task.source
        with self._talking():
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                return DownlookError(source, "each worker that tried it died, perhaps for lack of memory")
        if isinstance(outcome, DownlookError):
            return DownlookError(source, outcome.args[1]) if outcome.args[0] == str(source.absolute()) else outcome
        return dataclasses.replace(outcome, folder=task.place.with_name(outcome.folder.name))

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
