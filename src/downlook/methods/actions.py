"""What the methods that learn actions share."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from downlook.methods.method import MethodSettings

Modality = Literal["auto", "rgb", "fisheye", "night-vision", "ir", "depth", "skeleton"]


class ActionSettings(MethodSettings):
    modality: Modality = "auto"
    """Which of UAV-Human's recordings to read. auto is RGB, or else the only one that is there."""
    protocol: Annotated[str, StringConstraints(to_lower=True)] = "auto"
    """UAV-Human's CSv1 or CSv2, or a PYSKL file's xsub, xview and so on. auto is the first."""


class WindowSettings(ActionSettings):
    window_s: float = Field(2.0, ge=0, repr=False)
    """How long the training clips typically are, and so how much `analyze` shows the network at once."""
