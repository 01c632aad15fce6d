"""What the methods that learn from still pictures share."""

from typing import Literal

from pydantic import Field
from torch import nn

from downlook.errors import SetupError
from downlook.methods.method import MethodSettings
from downlook.records import Progress
from downlook.runtime.weights import locate, read_checkpoint

ResNet = Literal["resnet18", "resnet34", "resnet50"]
_IMAGENET_TAGS = {"hrnet_w32": "ms_in1k", "densenet121": "ra_in1k"}


class PictureSettings(MethodSettings):
    height: int = Field(256, ge=32, le=2048, multiple_of=32)
    """Of the network's input, in pixels."""
    width: int = Field(128, ge=32, le=2048, multiple_of=32)
    """The same."""
    pretrained: bool = True
    """Start the backbone from timm's ImageNet weights."""
    recolour: float = Field(0.0, ge=0, le=1)
    """How much the light and the white balance of training pictures are varied."""


class CropSettings(PictureSettings):
    shift: float = Field(0.0, ge=0, le=0.5)
    """How far training pictures are shifted at most, as a share of their width."""
    erase: float = Field(0.0, ge=0, le=1)
    """The share of training pictures with a random patch erased."""


def load_imagenet(backbone: nn.Module, name: str, progress: Progress) -> None:
    """Layers that only one of the two has are left alone."""
    try:
        weights = locate(f"timm/{name}.{_IMAGENET_TAGS.get(name, 'a1_in1k')}", progress)
    except SetupError as error:
        raise SetupError(
            name, "its weights are not to be had from the model hub; --set pretrained=no does without"
        ) from error
    backbone.load_state_dict(read_checkpoint(weights), strict=False)
