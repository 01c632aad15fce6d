"""The commands that work on footage."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import downlook
from downlook.cli.options import (
    Attributes,
    Blur,
    Camera,
    Detector,
    Device,
    Fov,
    Fps,
    Height,
    Input,
    Lens,
    PoseFlag,
    PoseModel,
    Site,
    app,
    given,
    option,
)
from downlook.cli.terminal import say, say_result, say_warning, showing_progress


@app.command()
def calibrate(
    source: Input,
    out: Annotated[Path, option("FILE", "The camera file to write, such as camera.json.", "-o", "--out")],
    lens: Lens = None,
    fov: Fov = None,
    height: Height = None,
    site: Site = None,
    blur: Blur = False,
    pose: PoseFlag = False,
    pose_model: PoseModel = None,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Work out the camera, and save it with a preview picture."""
    from downlook.camera_tools import preview_path
    from downlook.results.drawing import describe_camera

    settings = given(lens=lens, fov_deg=fov, height_m=height, detector=detector, fps=fps, device=device)
    settings |= given(pose=pose, pose_model=pose_model, site=site, blur=blur)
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
    site: Site = None,
    blur: Blur = False,
    detector: Detector = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Write the upright panorama of a fisheye or 360-degree recording."""
    settings = given(lens=lens, fov_deg=fov, camera=camera, detector=detector, fps=fps, device=device)
    settings |= given(site=site, blur=blur)
    with showing_progress() as progress:
        downlook.unwrap(source, out, polar=polar, progress=progress, warn=partial(say_warning, source), **settings)
    say(f"Saved {out}")


@app.command()
def find(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="Result folders, or folders of them.")],
    like: Annotated[str | None, option("PICTURE|RESULT:PERSON", "A picture of the person, or a track.")] = None,
    text: Annotated[str | None, option("WORDS", 'A description such as "red jacket, backpack".')] = None,
    top: Annotated[int, option("COUNT", "How many to list. Default: 24.")] = 24,
    out: Annotated[Path, option("FILE", "The contact sheet. Default: found.jpg.", "-o", "--out")] = Path("found.jpg"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
    blur: Blur = False,
    device: Device = None,
) -> None:
    """Rank the people of earlier results against a picture, a track or words."""
    with showing_progress() as progress:
        told: dict[str, Any] = {"progress": progress, "warn": say_warning}
        matches = downlook.find(
            results, like=like, text=text, top=top, sheet=out, **told, **given(blur=blur, device=device)
        )
    if as_json:
        say(json.dumps([vars(match) for match in matches], default=str))
        return
    for rank, match in enumerate(matches, 1):
        say(f"{rank:3}. {match.score:5.2f}  {match.result}:{match.person}  {match.start_s:.1f} to {match.end_s:.1f} s")
    say(f"Their pictures: {out}" if matches else "Nobody is in these results.")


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
def prepare(
    pose: PoseFlag = False,
    pose_model: PoseModel = None,
    attributes: Attributes = False,
    detector: Detector = None,
    device: Device = None,
) -> None:
    """Fetch and compile the models, for use offline."""
    with showing_progress() as progress:
        more = given(pose=pose, pose_model=pose_model, attributes=attributes)
        downlook.prepare(progress=progress, **more, **given(detector=detector, device=device))
    say("The models are ready. downlook now works without a network.")
