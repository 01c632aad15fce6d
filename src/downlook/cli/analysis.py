"""The commands that turn recordings into results, and results into other formats."""

from pathlib import Path
from typing import Annotated, Any

import typer

import downlook
from downlook.cli.options import app, option
from downlook.cli.settings import with_settings
from downlook.cli.terminal import say_error, say_result, showing_progress
from downlook.errors import DownlookError


@app.command()
@with_settings()
def analyze(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Videos, stills or folders.", readable=False)],
    out: Annotated[Path, option("OUT", "Each input's results go to OUT/<its name>/.", "-o", "--out")],
    settings: dict[str, Any],
) -> None:
    """Find people, tracks and actions, and write tables and a report."""
    failed = False
    with showing_progress() as progress:
        for outcome in downlook.analyze_all(inputs, out, progress=progress, **settings):
            if isinstance(outcome, DownlookError):
                failed = True
                say_error(outcome)
            else:
                say_result(outcome)
    raise typer.Exit(2 if failed else 0)
