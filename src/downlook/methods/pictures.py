"""What the methods that learn from still pictures share, and the start from ImageNet."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field
from torch import nn

from downlook.errors import SetupError
from downlook.methods.method import Batch, Chosen, Learner, MethodSettings
from downlook.records import Progress
from downlook.runtime.weights import locate, read_checkpoint

ResNet = Literal["resnet18", "resnet34", "resnet50"]
_IMAGENET_TAGS = {"hrnet_w32": "ms_in1k", "densenet121": "ra_in1k", "inception_v3": "tf_in1k"}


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


class FineTuner(Learner[Chosen]):
    """Its settings have `pretrained` and `backbone`."""

    def pretrained_part(self) -> nn.Module | None:
        return self.network.get_submodule("base")

    def begin(self, batches: Iterable[Batch], hints: Batch, progress: Progress) -> None:
        """Layers that only the part or only timm's model has are left alone."""
        settings: Any = self.settings
        if not settings.pretrained or (part := self.pretrained_part()) is None:
            return
        try:
            weights = locate(f"timm/{settings.backbone}.{_IMAGENET_TAGS.get(settings.backbone, 'a1_in1k')}", progress)
        except SetupError as error:
            cause = "its weights are not to be had from the model hub; --set pretrained=no does without"
            raise SetupError(settings.backbone, cause) from error
        part.load_state_dict(read_checkpoint(weights), strict=False)
