"""One input of a batch, done in the same way here and on a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from downlook.batch.contents import stamp_of
from downlook.batch.fingerprint import add_fingerprint, files_of
from downlook.errors import DownlookError, SetupError
from downlook.media.inputs import open_source
from downlook.pipeline.analyzer import Analyzer
from downlook.results.folders import draft_result
from downlook.results.result import Result, load_result

Outcome = Result | DownlookError
Done = TypeVar("Done")


@dataclass(frozen=True)
class Task:
    source: Path
    place: Path
    """The result folder. It is named before any work, so that it does not depend on which input finishes first."""
    recipe: str


def size_of(source: Path) -> int:
    return sum(file.stat().st_size for file in files_of(source))


def perform(task: Task, analyzer: Analyzer) -> Result:
    stamp = stamp_of(files_of(task.source))
    footage = open_source(task.source, analyzer.settings.fps)
    with draft_result(task.place.parent, task.source, task.place) as draft:
        analyzer.fill(draft.folder, footage)
        add_fingerprint(draft.folder, task.source, stamp, task.recipe)
    assert draft.published is not None
    return load_result(draft.published)


def attempt(source: Path, work: Callable[[], Done]) -> Done | DownlookError:
    """Whatever goes wrong with one input is returned, without the traceback, which holds frames."""
    try:
        return work()
    except SetupError:
        raise
    except DownlookError as error:
        return DownlookError(*error.args)
    except Exception as error:
        return DownlookError(source, f"failed unexpectedly ({type(error).__name__}: {error})")
