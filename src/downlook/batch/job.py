"""Decides what each input needs, has that done, and writes the index. A bad input stops none of the others."""

import dataclasses
import itertools
import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from downlook.batch.contents import Contents
from downlook.batch.fingerprint import is_finished, recipe_of
from downlook.batch.spreading import spread
from downlook.batch.task import Outcome, Task, attempt, perform, size_of
from downlook.errors import DownlookError
from downlook.media.inputs import expand, open_source
from downlook.pipeline.analyzer import Analyzer
from downlook.pipeline.settings import Settings
from downlook.records import Progress, no_progress
from downlook.results.folders import Places, clear_abandoned, writing_to
from downlook.results.index.writing import has_index, write_index
from downlook.results.result import load_result
from downlook.runtime.devices import Device, choose_device, core_count

_PathLike = str | os.PathLike[str]
_MOST_JOBS = 256
_LOOK_AHEAD = 256


def analyze_all(
    inputs: _PathLike | Iterable[_PathLike],
    out: _PathLike,
    *,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Iterator[Outcome]:
    """For each video, still and frame folder in `inputs`, in order, its result or what is wrong with it.

    An input that `out` holds finished, with the same content and settings, is skipped unless `force` is set.
    The others are analysed `jobs` at a time, by default as many as suit this machine, or else by the workers of the
    Dask scheduler at the address `scheduler`.
    A fault that would fail every input, such as a missing model, is raised instead.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    yield from Batch(Path(out), Settings(**settings), force, jobs, scheduler, progress).run(map(Path, paths))


@dataclasses.dataclass
class Batch:
    out: Path
    settings: Settings
    force: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = no_progress
    index: Path | None = dataclasses.field(default=None, init=False)
    """The page, once `run` has ended. A lone file in a folder of its own gets none."""
    _is_many: bool = dataclasses.field(default=False, init=False)

    def run(self, inputs: Iterable[Path]) -> Iterator[Outcome]:
        if self.jobs is not None and (self.scheduler or not 1 <= self.jobs <= _MOST_JOBS):
            raise DownlookError("--jobs", f"is from 1 to {_MOST_JOBS}, and is not for a cluster, which has its workers")
        clear_abandoned(self.out)  # first, as that may bring a result back
        contents, faults, has_results = Contents(self.out), [], False
        steps = self._plan(inputs, contents)
        with ExitStack() as stack:
            stack.callback(clear_abandoned, self.out)
            if self.scheduler is None:
                outcomes = stack.enter_context(closing(self._run_here(steps)))
            else:
                from downlook.batch.cluster import connect

                cluster = connect(self.scheduler, self.out, self.settings, self.force, self.progress)
                outcomes = stack.enter_context(closing(spread(steps, stack.enter_context(cluster))))
            for outcome in outcomes:
                if isinstance(outcome, DownlookError):
                    faults.append(outcome)
                else:
                    has_results = True
                yield outcome
        with writing_to(self.out):
            if has_results:
                contents.save()
            if (has_results and self._is_many) or has_index(self.out):
                self.progress("Writing the index", None)
                self.index = write_index(self.out, faults)

    def _run_here(self, steps: Iterator[Task | Outcome]) -> Generator[Outcome, None, None]:
        for first in steps:
            if isinstance(first, Task):
                break
            yield first
        else:
            return  # a rerun with nothing to do loads no model
        device = choose_device(self.settings.device)
        ahead = [first, *itertools.islice(steps, 0 if self.jobs == 1 else _LOOK_AHEAD)]
        tasks = [step for step in ahead if isinstance(step, Task)]
        if (count := min(self.jobs, len(tasks)) if self.jobs else _jobs_for(tasks, device)) > 1:
            from downlook.batch.processes import Processes

            with closing(Processes(count, self.settings, device.name, self.progress)) as crew:
                yield from spread(itertools.chain(ahead, steps), crew)
            return
        analyzer = Analyzer(self.settings, self.progress, device)
        for step in itertools.chain(ahead, steps):
            yield attempt(step.source, partial(perform, step, analyzer)) if isinstance(step, Task) else step

    def _plan(self, inputs: Iterable[Path], contents: Contents) -> Iterator[Task | Outcome]:
        recipe = recipe_of(self.settings, contents)
        with writing_to(self.out):
            places = Places(self.out)

        def step_for(source: Path) -> Task | Outcome:
            place = places.existing(source)
            if place and not self.force and is_finished(place, source, recipe, contents):
                return dataclasses.replace(load_result(place), skipped=True)
            open_source(source, self.settings.fps)  # what cannot be opened takes no name from a later input
            return Task(source, place or places.reserve(source), recipe)

        sources: Iterable[Path | DownlookError] = self._sources(inputs)
        if self.settings.start:
            sources = list(sources)
            if len(sources) > 1:
                raise DownlookError("--start", f"is when one recording began, but there are {len(sources)} inputs")
        for source in sources:
            yield attempt(source, partial(step_for, source)) if isinstance(source, Path) else source

    def _sources(self, inputs: Iterable[Path]) -> Iterator[Path | DownlookError]:
        """With folders expanded, and each only once."""
        seen = set()
        for number, given in enumerate(inputs):
            sources = attempt(given, partial(_expand, given, self.settings.fps))
            self._is_many |= number > 0 or sources != [given]
            if isinstance(sources, DownlookError):
                yield sources
                continue
            for source in sources:
                if (real_path := os.path.realpath(source)) not in seen:
                    seen.add(real_path)
                    yield source


def _jobs_for(tasks: Sequence[Task], device: Device) -> int:
    """A process to a core gets the most done, as long as the others do not end up waiting for one long input."""
    sizes = [size for task in tasks if isinstance(size := attempt(task.source, partial(size_of, task.source)), int)]
    busy = int(sum(sizes) / max([*sizes, 1]) + 0.2)
    return min(busy, core_count(), device.room_for_inputs()) if busy > 1 else 1


def _expand(given: Path, fps: float | None) -> list[Path]:
    # A URL may hold a password, and errors go into the index.
    if (url := re.match(r"([a-z]{3,}):/", given.as_posix(), re.IGNORECASE)) and not os.path.lexists(given):
        raise DownlookError(f"{url[1]}://...", "no such file; a URL is not read, and a live camera needs `watch`")
    return expand(given, fps)
