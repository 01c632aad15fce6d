"""The commands that train and judge models."""

import json
import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import typer

import downlook
from downlook.cli.options import Camera, Detector, Device, Fov, Fps, Height, Lens, PoseModel, app, given, option
from downlook.cli.terminal import say, say_warning, showing_progress
from downlook.errors import DownlookError

if TYPE_CHECKING:
    from downlook.methods.method import Method

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...", help="A labels.csv, a folder per class, or a published data set.", readable=False
    ),
]
_MOST_CLASSES_SHOWN = 30


def _speaks() -> bool:
    """Under torchrun, only the first process does."""
    return os.environ.get("RANK", "0") == "0"


@app.command()
def train(
    data: Data,
    out: Annotated[Path, option("MODEL", "The folder to save the model in.", "-o", "--out")],
    method: Annotated[
        str | None, option("NAME", "One of `downlook methods`. Default: the one that suits DATA.")
    ] = None,
    pairs: Annotated[list[str] | None, option("KEY=VALUE", "A setting of the method. Repeatable.", "--set")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a finished model in MODEL.")] = False,
    lens: Lens = None,
    fov: Fov = None,
    height: Height = None,
    camera: Camera = None,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Learn from labelled data. Repeat the command to resume it."""
    if bare := [pair for pair in pairs or () if "=" not in pair]:
        raise DownlookError(f"--set {bare[0]}", "write it as KEY=VALUE")
    settings = {key: value.strip() for key, _, value in (pair.partition("=") for pair in pairs or ())}
    footage = given(lens=lens, fov_deg=fov, height_m=height, camera=camera, detector=detector, fps=fps, device=device)
    with showing_progress() as progress:
        told: dict[str, Any] = {"progress": progress, "tell": say, "warn": say_warning}
        model = downlook.train(data, out, method=method, settings=settings, overwrite=overwrite, **told, **footage)
    if _speaks():
        if figures := model.training["validation"]:
            say(f"Validation at epoch {model.training['picked_epoch']}: {_listed(figures)}")
        say(f"Saved {out}")


@app.command()
def evaluate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A folder from `train`, or `builtin`.")],
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures alone, as one JSON object.")] = False,
    out: Annotated[
        Path | None, option("FOLDER", "For the table and picture. Default: MODEL/evaluation.", "-o", "--out")
    ] = None,
    lens: Lens = None,
    fov: Fov = None,
    height: Height = None,
    camera: Camera = None,
    detector: Detector = None,
    pose_model: PoseModel = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Measure a model on test data."""
    from downlook.training.charts import CONFUSION_FILE
    from downlook.training.evaluate import BUILTIN
    from downlook.training.model_place import EVALUATION_FOLDER

    out = out or (None if model == BUILTIN else Path(model, EVALUATION_FOLDER))
    footage = given(lens=lens, fov_deg=fov, height_m=height, camera=camera, detector=detector, fps=fps, device=device)
    with showing_progress() as progress:
        evaluation = downlook.evaluate(
            model, data, out, progress=progress, warn=say_warning, pose_model=pose_model, **footage
        )
    if not _speaks():
        return
    if as_json:
        say(json.dumps({name: round(figure, 4) for name, figure in evaluation.figures.items()}))
        return
    if 0 < len(evaluation.per_class) <= _MOST_CLASSES_SHOWN:
        width = max(len(str(row["class"])) for row in evaluation.per_class)
        header: list[Any] = list(evaluation.per_class[0])
        for name, *values in [header, *(list(row.values()) for row in evaluation.per_class)]:
            cells = (
                f"{value:.2f}" if isinstance(value, float) else "-" if value is None else value for value in values
            )
            say(f"{name:<{max(width, 5)}}" + "".join(f"{cell:>11}" for cell in cells))
    say(f"{_listed(evaluation.figures)} on {evaluation.count}")
    if out and evaluation.confusion and (out / CONFUSION_FILE).exists():
        say(f"What gets confused with what: {out / CONFUSION_FILE}")


@app.command()
def methods(name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this one.")] = None) -> None:
    """List the trainable methods: task, paper and settings."""
    from downlook.methods.table import find_method

    for method in [find_method(name)] if name else downlook.list_methods():
        _say_method(method)


def _say_method(method: "Method") -> None:
    say(f"{method.name}: {method.task}")
    say(f"  {method.paper}")
    small = method.small(100)
    for key, field in method.settings.model_fields.items():
        if not field.repr:
            continue
        choices = "|".join(map(str, get_args(field.annotation))) if get_origin(field.annotation) is Literal else ""
        notes = [field.description, choices and f"({choices})", key in small and f"Small recipe: {small[key]}."]
        first, text = f"    {key}={field.default} ".ljust(28), " ".join(filter(None, notes))  # type: ignore[arg-type]
        for line in textwrap.wrap(text, 110, initial_indent=first, subsequent_indent=" " * 28):
            say(line)
    say("")


def _listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {figure:.3f}" for name, figure in figures.items())
