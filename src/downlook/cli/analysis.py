"""The commands that turn recordings into results, and results into other formats."""

from pathlib import Path
from typing import Annotated

import typer

import downlook
from downlook.cli.options import (
    ActionModel,
    Actions,
    AttributeModel,
    Attributes,
    Camera,
    Detector,
    Device,
    Fov,
    Fps,
    Height,
    Lens,
    PoseFlag,
    PoseModel,
    app,
    given,
    option,
)
from downlook.cli.terminal import say_error, say_result, showing_progress
from downlook.errors import DownlookError


@app.command()
def analyze(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Videos, stills or folders.", readable=False)],
    out: Annotated[Path, option("OUT", "Each input's results go to OUT/<its name>/.", "-o", "--out")],
    actions: Actions = None,
    model: ActionModel = None,
    lens: Lens = None,
    fov: Fov = None,
    height: Height = None,
    camera: Camera = None,
    pose: PoseFlag = False,
    pose_model: PoseModel = None,
    attributes: Attributes = False,
    attribute_model: AttributeModel = None,
    video: Annotated[bool, typer.Option("--video", help="Also write annotated.mp4.")] = False,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Find people, tracks and actions, and write tables and a report."""
    settings = given(lens=lens, fov_deg=fov, height_m=height, camera=camera, detector=detector, fps=fps, device=device)
    settings |= given(pose=pose, pose_model=pose_model, attributes=attributes, attribute_model=attribute_model)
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
