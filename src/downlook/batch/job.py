"""Decides what each input needs, has that done, and writes the index. A bad input stops none of the others."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

from downlook.batch.contents import Contents
from downlook.batch.fingerprint import is_finished, recipe_of
from downlook.batch.task import Outcome, Task, attempt, perform
from downlook.errors import DownlookError
from downlook.media.inputs import expand, open_source
from downlook.pipeline.analyzer import Analyzer
from downlook.pipeline.settings import Settings
from downlook.records import Progress, no_progress
from downlook.results.folders import Places, clear_abandoned, writing_to
from downlook.results.index.writing import has_index, write_index
from downlook.results.result import load_result

_PathLike = str | os.PathLike[str]


def analyze_all(
    inputs: _PathLike | Iterable[_PathLike],
    out: _PathLike,
    *,
    force: bool = False,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Iterator[Outcome]:
    """For each video, still and frame folder in `inputs`, in order, its result or what is wrong with it.

    An input that `out` holds finished, with the same content and settings, is skipped unless `force` is set.
    With `scheduler`, the address of a Dask scheduler, the others are analysed by its workers.
    A fault that would fail every input, such as a missing model, is raised instead.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    yield from Batch(Path(out), Settings(**settings), force, scheduler, progress).run(map(Path, paths))


@dataclasses.dataclass
class Batch:
    out: Path
    settings: Settings
    force: bool = False
    scheduler: str | None = None
    progress: Progress = no_progress
    index: Path | None = dataclasses.field(default=None, init=False)
    """The page, once `run` has ended. A lone file in a folder of its own gets none."""
    _is_many: bool = dataclasses.field(default=False, init=False)

    def run(self, inputs: Iterable[Path]) -> Iterator[Outcome]:
        clear_abandoned(self.out)  # first, as that may bring a result back
        contents, faults, has_results = Contents(self.out), [], False
        steps = self._plan(inputs, contents)
        with ExitStack() as stack:
            if self.scheduler is None:
                outcomes = self._run_here(steps)
            else:
                from downlook.batch.cluster import connect

                cluster = stack.enter_context(connect(self.scheduler, self.out, self.settings, self.force))
                outcomes = cluster.run(steps, self.progress)
            for outcome in outcomes:
                if isinstance(outcome, DownlookError):
                    faults.append(outcome)
                else:
                    has_results = True
                yield outcome
        clear_abandoned(self.out)
        with writing_to(self.out):
            if has_results:
                contents.save()
            if (has_results and self._is_many) or has_index(self.out):
                self.progress("Writing the index", None)
                self.index = write_index(self.out, faults)

    def _run_here(self, steps: Iterable[Task | Outcome]) -> Iterator[Outcome]:
        # A rerun with nothing to do loads no model.
        analyzer: Callable[[], Analyzer] = cache(partial(Analyzer, self.settings, self.progress))
        for step in steps:
            yield attempt(step.source, partial(perform, step, analyzer())) if isinstance(step, Task) else step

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


def _expand(given: Path, fps: float | None) -> list[Path]:
    # A URL may hold a password, and errors go into the index.
    if (url := re.match(r"([a-z]{3,}):/", given.as_posix(), re.IGNORECASE)) and not os.path.lexists(given):
        raise DownlookError(f"{url[1]}://...", "no such file; a URL is not read, and a live camera needs `watch`")
    return expand(given, fps)
