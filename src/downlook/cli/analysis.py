"""The commands that turn recordings into results, and results into other formats."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import downlook
from downlook.cli.options import app, option
from downlook.cli.settings import with_settings
from downlook.cli.terminal import say, say_error, say_result, showing_progress
from downlook.errors import DownlookError


@app.command()
@with_settings()
def analyze(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Videos, stills or folders.", readable=False)],
    out: Annotated[Path, option("OUT", "Each input's results go to OUT/<its name>/.", "-o", "--out")],
    settings: dict[str, Any],
    force: Annotated[bool, typer.Option("--force", help="Also redo inputs that OUT holds finished.")] = False,
    jobs: Annotated[int | None, option("COUNT", "Inputs to analyse at once. Default: as the machine allows.")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on a Dask cluster, such as tls://head:8786.")] = None,
) -> None:
    """Find people, tracks and actions, and write tables and a report."""
    from downlook.batch.job import Batch

    counts = Counter[str]()
    with showing_progress() as progress:
        batch = Batch(out, downlook.Settings(**settings), force, jobs, scheduler, progress)
        for outcome in batch.run(inputs):
            if isinstance(outcome, DownlookError):
                counts["failed"] += 1
                say_error(outcome)
            else:
                counts["skipped" if outcome.skipped else "analysed"] += 1
                say_result(outcome)
    if batch.index:
        tally = ", ".join(f"{counts[kind]} {kind}" for kind in ("analysed", "skipped", "failed") if counts[kind])
        say(f"{tally}. All results: {batch.index}")
    raise typer.Exit(2 if counts["failed"] else 0)


@app.command()
def export(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="One input's result folder.", readable=False)],
    kind: Annotated[str, option("mot|cvat|ava|coco", "MOTChallenge, CVAT for video, AVA or COCO.", "--format")],
    out: Annotated[Path, option("FILE", "The file to write.", "-o", "--out")],
    ground_truth: Annotated[
        bool, typer.Option("--ground-truth", help="For mot and ava: the layout of labels, without scores.")
    ] = False,
) -> None:
    """Write a result in another tool's format."""
    written = downlook.export(result, out, format=kind, ground_truth=ground_truth)
    say(f"Saved {' and '.join(map(str, written))}")
