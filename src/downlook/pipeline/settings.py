"""What a user can choose, checked once where it enters."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from downlook.actions.phrases import DEFAULT_ACTIONS, parse_actions
from downlook.errors import DownlookError
from downlook.geometry.lens_table import LENSES
from downlook.geometry.lenses import FOV_LIMITS_DEG, Lens
from downlook.people.transformers_detector import DEFAULT_DETECTOR


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is the command-line option of the same name."""

    actions: str | Sequence[str] = DEFAULT_ACTIONS
    model: str | os.PathLike[str] | None = None
    pose: bool = False
    pose_model: str | os.PathLike[str] | None = None
    attributes: bool = False
    attribute_model: str | os.PathLike[str] | None = None
    lens: str = "auto"
    fov_deg: float | None = None
    height_m: float | None = None
    camera: str | os.PathLike[str] | None = None
    site: str | os.PathLike[str] | None = None
    start: str | datetime | None = None
    blur: bool = False
    video: bool = False
    detector: str | os.PathLike[str] = DEFAULT_DETECTOR
    fps: float | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        object.__setattr__(self, "actions", parse_actions(self.actions))
        if self.model and self.actions != DEFAULT_ACTIONS:
            raise DownlookError("--actions", "cannot be given with --model, which has its own")
        object.__setattr__(self, "pose", self.pose or bool(self.pose_model))
        object.__setattr__(self, "attributes", self.attributes or bool(self.attribute_model))
        object.__setattr__(self, "lens", self.lens.strip().lower())
        if self.lens != "auto" and not self.given_lens:
            raise DownlookError("--lens", f"{self.lens!r} is none of auto, {', '.join(LENSES)}")
        _check_range("--fov", self.fov_deg, *(FOV_LIMITS_DEG[self.given_lens.kind] if self.given_lens else (5, 360)))
        _check_range("--height", self.height_m, 0.1, 1000)
        _check_range("--fps", self.fps, 0.001, 1000)
        if self.start is not None:
            object.__setattr__(self, "start", _iso_time(str(self.start)))

    @property
    def given_lens(self) -> type[Lens] | None:
        return LENSES.get(self.lens)


def _iso_time(typed: str) -> str:
    """Nothing but ISO 8601 is taken, as 01/02/2026 is two different days."""
    try:
        start = datetime.fromisoformat(typed.strip().upper().replace(" UTC", "Z"))
    except ValueError as error:
        raise DownlookError("--start", f"{typed!r} is no time such as 2026-03-01T14:30:00+01:00") from error
    _check_range("--start's year", start.year, 1900, 3000)
    return start.isoformat()


def _check_range(option: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise DownlookError(option, f"{value:g} is not from {least:g} to {most:g}")
