"""Progress, warnings and errors on standard error, and the summary on standard output."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from downlook.records import Progress
    from downlook.results.result import Result

_LOG_STEP_S = 15


def say(text: str, stream: TextIO | None = None) -> None:
    """File names may hold control characters, or letters that the terminal's encoding lacks."""
    stream = stream or sys.stdout
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    print(
        text.encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8"),
        file=stream,
        flush=True,
    )


def say_error(error: object) -> None:
    from downlook.live.addresses import without_secrets

    say(f"error: {without_secrets(str(error), sys.argv[1:])}", sys.stderr)


def say_warning(*parts: object) -> None:
    say(": ".join(map(str, ("warning", *parts))), sys.stderr)


def say_result(result: "Result") -> None:
    for warning in result.warnings:
        say_warning(result.source.name, warning)
    if result.skipped:
        say(f"{result.source.name}: finished earlier, skipped ({result.report})")
        return
    found = f"{result.identities} {'person' if result.identities == 1 else 'people'}"
    found += f" ({result.people} visits)" * (result.people > result.identities)
    if result.duration_s:
        found += f", {len(result.events)} event{'s' * (len(result.events) != 1)} in {result.duration_s:.1f} s"
    say(f"{result.source.name}: {found} ({result.camera.lens.kind})")
    if counts := Counter(event.action for event in result.events):
        say("  " + ", ".join(f"{action} ({n})" for action, n in counts.most_common(6)) + ", ..." * (len(counts) > 6))
    say(f"  {result.report}")


@contextmanager
def showing_progress() -> Iterator["Progress"]:
    """A bar in a terminal. In a log, a line now and then, so that a quick refusal is still one line."""
    if not sys.stderr.isatty():
        yield _log_progress()
        return
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bars

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Bars(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bars:

        def show(task: str, fraction: float | None) -> None:
            if not bars.tasks or bars.tasks[0].description != task:
                for old in bars.task_ids:
                    bars.remove_task(old)
                bars.add_task(task, total=None if fraction is None else 1)
            bars.update(bars.task_ids[0], completed=fraction or 0)

        yield show


def _log_progress() -> "Progress":
    said_s = time.monotonic()

    def log(task: str, fraction: float | None) -> None:
        nonlocal said_s
        if time.monotonic() - said_s > _LOG_STEP_S or task.startswith("Compiling"):
            said_s = time.monotonic()
            say(task if fraction is None else f"{task}: {fraction:.0%}", sys.stderr)

    return log
