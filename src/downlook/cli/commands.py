"""The commands that work on footage."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import downlook
from downlook.cli.options import Camera, Detector, Device, Fov, Fps, Height, Input, Lens, app, given, option
from downlook.cli.terminal import say, say_error, say_result, say_warning, showing_progress
from downlook.errors import DownlookError


@app.command()
def analyze(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Videos, stills or folders.", readable=False)],
    out: Annotated[Path, option("OUT", "Each input's results go to OUT/<its name>/.", "-o", "--out")],
    actions: Annotated[str | None, option('"A,B"', "Actions to look for, in words, instead of the usual 24.")] = None,
    model: Annotated[Path | None, option("MODEL", "A model from `train`, instead of --actions.")] = None,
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
    settings = given(lens=lens, fov_deg=fov, height_m=height, camera=camera, detector=detector, fps=fps, device=device)
    failed = False
    with showing_progress() as progress:
        for outcome in downlook.analyze_all(
            inputs, out, progress=progress, **given(actions=actions, model=model, video=video), **settings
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
    out: Annotated[Path, option("FILE", "The camera file to write, such as camera.json.", "-o", "--out")],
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

    settings = given(lens=lens, fov_deg=fov, height_m=height, detector=detector, fps=fps, device=device)
    with showing_progress() as progress:
        camera = downlook.calibrate(source, out, progress=progress, warn=partial(say_warning, source), **settings)
    for name, value in describe_camera(camera).items():
        say(f"{name}: {value}")
    say(f"Saved {out}. Check it in {preview_path(out)}")


@app.command()
def unwrap(
    source: Input,
    out: Annotated[Path, option("FILE", "An .mp4, or a .jpg, .png or .webp of the first frame.", "-o", "--out")],
    polar: Annotated[bool, typer.Option("--polar", help="The 360Action paper's polar map instead.")] = False,
    lens: Lens = None,
    fov: Fov = None,
    camera: Camera = None,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Write the upright panorama of a fisheye or 360-degree recording."""
    settings = given(lens=lens, fov_deg=fov, camera=camera, detector=detector, fps=fps, device=device)
    with showing_progress() as progress:
        downlook.unwrap(source, out, polar=polar, progress=progress, warn=partial(say_warning, source), **settings)
    say(f"Saved {out}")


@app.command()
def demo(
    out: Annotated[Path, option("OUT", "Default: downlook-demo.", "-o", "--out")] = Path("downlook-demo"),
    device: Device = None,
) -> None:
    """Render a scene, analyse it, and say where the report is."""
    with showing_progress() as progress:
        result = downlook.demo(out, progress=progress, **given(device=device))
    say_result(result)


@app.command()
def prepare(detector: Detector = None, device: Device = None) -> None:
    """Fetch and compile the models, for use offline."""
    with showing_progress() as progress:
        downlook.prepare(progress=progress, **given(detector=detector, device=device))
    say("The models are ready. downlook now works without a network.")
