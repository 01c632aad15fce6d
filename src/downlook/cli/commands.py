"""The commands and their options."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import downlook
from downlook.cli.terminal import say, say_error, say_result, say_warning, showing_progress
from downlook.errors import DownlookError

app = typer.Typer(
    help="Who did what, where and when in video shot from above.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Input = Annotated[Path, typer.Argument(metavar="INPUT", help="A video, a still or a frame folder.", readable=False)]
Lens = Annotated[str | None, _option("auto|fisheye|equirect|flat", "The kind of picture. Default: auto.")]
Fov = Annotated[float | None, _option("DEG", "Field of view across the image circle, or a flat picture's long side.")]
Height = Annotated[float | None, _option("METRES", "The lens's height above the floor.")]
Camera = Annotated[Path | None, _option("FILE", "A camera.json from `calibrate` or an earlier result.")]
Detector = Annotated[str | None, _option("MODEL", "A Transformers object detector: a hub id or a folder.")]
Fps = Annotated[float | None, _option("RATE", "Read a folder's pictures as one video at this rate.")]
Device = Annotated[str | None, _option("auto|cpu|cuda[:N]", "Where the networks run. Default: auto.")]


def _given(**settings: Any) -> dict[str, Any]:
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


@app.command()
def analyze(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Videos, stills or folders.", readable=False)],
    out: Annotated[Path, _option("OUT", "Each input's results go to OUT/<its name>/.", "-o", "--out")],
    actions: Annotated[str | None, _option('"A,B"', "Actions to look for, in words, instead of the usual 24.")] = None,
    lens: Lens = None,
    fov: Fov = None,
    height: Height = None,
    camera: Camera = None,
    video: Annotated[bool, typer.Option("--video", help="Also write annotated.mp4.")] = False,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Find people, tracks and actions, and write tables and a report."""
    settings = _given(lens=lens, fov_deg=fov, height_m=height, camera=camera, detector=detector, fps=fps, device=device)
    failed = False
    with showing_progress() as progress:
        for outcome in downlook.analyze_all(
            inputs, out, progress=progress, **_given(actions=actions, video=video), **settings
        ):
            if isinstance(outcome, DownlookError):
                failed = True
                say_error(outcome)
            else:
                say_result(outcome)
    raise typer.Exit(2 if failed else 0)


@app.command()
def calibrate(
    source: Input,
    out: Annotated[Path, _option("FILE", "The camera file to write, such as camera.json.", "-o", "--out")],
    lens: Lens = None,
    fov: Fov = None,
    height: Height = None,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Work out the camera, and save it with a preview picture."""
    from downlook.camera_tools import preview_path
    from downlook.results.drawing import describe_camera

    settings = _given(lens=lens, fov_deg=fov, height_m=height, detector=detector, fps=fps, device=device)
    with showing_progress() as progress:
        camera = downlook.calibrate(source, out, progress=progress, warn=partial(say_warning, source), **settings)
    for name, value in describe_camera(camera).items():
        say(f"{name}: {value}")
    say(f"Saved {out}. Check it in {preview_path(out)}")


@app.command()
def unwrap(
    source: Input,
    out: Annotated[Path, _option("FILE", "An .mp4, or a .jpg, .png or .webp of the first frame.", "-o", "--out")],
    polar: Annotated[bool, typer.Option("--polar", help="The 360Action paper's polar map instead.")] = False,
    lens: Lens = None,
    fov: Fov = None,
    camera: Camera = None,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Write the upright panorama of a fisheye or 360-degree recording."""
    settings = _given(lens=lens, fov_deg=fov, camera=camera, detector=detector, fps=fps, device=device)
    with showing_progress() as progress:
        downlook.unwrap(source, out, polar=polar, progress=progress, warn=partial(say_warning, source), **settings)
    say(f"Saved {out}")


@app.command()
def demo(
    out: Annotated[Path, _option("OUT", "Default: downlook-demo.", "-o", "--out")] = Path("downlook-demo"),
    device: Device = None,
) -> None:
    """Render a scene, analyse it, and say where the report is."""
    with showing_progress() as progress:
        result = downlook.demo(out, progress=progress, **_given(device=device))
    say_result(result)


@app.command()
def prepare(detector: Detector = None, device: Device = None) -> None:
    """Fetch and compile the models, for use offline."""
    with showing_progress() as progress:
        downlook.prepare(progress=progress, **_given(detector=detector, device=device))
    say("The models are ready. downlook now works without a network.")
