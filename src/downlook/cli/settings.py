"""The options that `analyze` and `watch` share, listed once."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from downlook.cli import options


def _settings(
    actions: options.Actions = None,
    model: options.ActionModel = None,
    lens: options.Lens = None,
    fov: options.Fov = None,
    height: options.Height = None,
    camera: options.Camera = None,
    site: options.Site = None,
    start: options.Start = None,
    pose: options.PoseFlag = False,
    pose_model: options.PoseModel = None,
    attributes: options.Attributes = False,
    attribute_model: options.AttributeModel = None,
    video: Annotated[bool, typer.Option("--video", help="Also write annotated.mp4.")] = False,
    blur: options.Blur = False,
    detector: options.Detector = None,
    fps: options.Fps = None,
    device: options.Device = None,
) -> None:
    """Only its signature is used."""


_FIELDS = {"fov": "fov_deg", "height": "height_m"}


def with_settings(*left_out: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options in place of its parameter `settings`.

    That then holds the options that were given, under their names in `Settings`.
    """
    shared = [option for name, option in inspect.signature(_settings).parameters.items() if name not in left_out]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            values = ((option, arguments.pop(option.name)) for option in shared)
            settings = {_FIELDS.get(own.name, own.name): value for own, value in values if value is not own.default}
            command(**arguments, settings=settings)

        parameters = [
            parameter
            for own in inspect.signature(command).parameters.values()
            for parameter in (shared if own.name == "settings" else [own])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
