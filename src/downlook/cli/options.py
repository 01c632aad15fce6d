"""The application, and the options that commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from downlook.cli.terminal import say

app = typer.Typer(
    help="Who did what, where and when in video shot from above.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Input = Annotated[Path, typer.Argument(metavar="INPUT", help="A video, a still or a frame folder.", readable=False)]
Actions = Annotated[str | None, option('"A,B"', "Actions to look for, in words, instead of the usual 24.")]
ActionModel = Annotated[Path | None, option("MODEL", "A model from `train`, instead of --actions.")]
AttributeModel = Annotated[Path | None, option("MODEL", "An attributes model from `train`.")]
Site = Annotated[Path | None, option("FILE", "A site.toml: zones, lines, rules and areas to ignore.")]
Blur = Annotated[bool, typer.Option("--blur", help="Hide people in every picture that is written.")]
Start = Annotated[str | None, option("TIME", "When the recording began, such as 2026-03-01T14:30+01:00.")]
Lens = Annotated[str | None, option("NAME", "auto, fisheye, stereographic, equirect or flat. Default: auto.")]
Fov = Annotated[float | None, option("DEG", "Field of view across the image circle, or a flat picture's long side.")]
Height = Annotated[float | None, option("METRES", "The lens's height above the floor.")]
Camera = Annotated[Path | None, option("FILE", "A camera.json from `calibrate` or an earlier result.")]
Detector = Annotated[str | None, option("MODEL", "A Transformers object detector: a hub id or a folder.")]
PoseFlag = Annotated[bool, typer.Option("--pose", help="Estimate 17 joints for each person.")]
PoseModel = Annotated[str | None, option("MODEL", "A ViTPose (hub id or folder), or a pose model from `train`.")]
Attributes = Annotated[bool, typer.Option("--attributes", help="Describe clothes, hat and backpack.")]
Fps = Annotated[float | None, option("RATE", "Read a folder's pictures as one video at this rate.")]
Device = Annotated[str | None, option("auto|cpu|cuda[:N]", "Where the networks run. Default: auto.")]


def given(**settings: Any) -> dict[str, Any]:
    """The defaults live in `Settings`."""
    return {name: value for name, value in settings.items() if value is not None}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"downlook {version('downlook')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass
