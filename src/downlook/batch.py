"""Many inputs in one job. A bad one stops none of the others."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from downlook.errors import DownlookError, SetupError
from downlook.media.inputs import expand
from downlook.pipeline.analyzer import Analyzer
from downlook.pipeline.settings import Settings
from downlook.records import Progress, no_progress
from downlook.results.result import Result


def analyze_all(
    inputs: Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    progress: Progress = no_progress,
    **settings: Any,
) -> Iterator[Result | DownlookError]:
    """For each video, still and frame folder in `inputs`, its result or what is wrong with it.

    A fault that would fail every input, such as a missing model, is raised instead.
    """
    analyzer = Analyzer(Settings(**settings), progress)
    done = set()
    for given in inputs:
        try:
            paths = expand(Path(given), analyzer.settings.fps)
        except DownlookError as error:
            yield error
            continue
        for path in paths:
            if (real_path := os.path.realpath(path)) not in done:
                done.add(real_path)
                yield _attempt(analyzer, path, out)


def _attempt(analyzer: Analyzer, path: Path, out: str | os.PathLike[str]) -> Result | DownlookError:
    try:
        return analyzer.analyze(path, out)
    except SetupError:
        raise
    except DownlookError as error:
        return DownlookError(*error.args)  # without the traceback, which holds frames
