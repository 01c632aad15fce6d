"""`resnet3d`, `r-c3d`, `mict` and `collective`: the 360Action paper's Table 1, with its multi-label loss and recipe."""

from collections.abc import Iterable, Mapping
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from downlook.actions.panorama import build_trunk, trunk_weights
from downlook.errors import SetupError
from downlook.methods.method import Batch, default, epochs_for, same_as
from downlook.methods.pictures import FineTuner
from downlook.methods.video import Chosen, VideoLearner, VideoSettings, View, WideSettings, small_steps
from downlook.models.c3d import RC3d
from downlook.models.collective import Collective
from downlook.models.mict import Mict
from downlook.models.resnet3d import ResNet3d, Shortcut
from downlook.records import Labels, Progress


class PanoramaSettings(VideoSettings):
    epochs: int = default("epochs", 50)
    view: View = same_as(VideoSettings, "view", "panorama")
    size: int = same_as(VideoSettings, "size", 112)
    frames: int = same_as(VideoSettings, "frames", 16)


class ResNetSettings(PanoramaSettings, WideSettings):
    depth: Literal[18, 34] = 34
    """Layers."""
    weights: str = ""
    """The path of a Kinetics checkpoint of 3D-ResNets-PyTorch. Without it, training starts from nothing."""
    shortcut: Shortcut = "B"
    """The 2018 checkpoints have A, and those of 2020 have B."""


class C3dSettings(PanoramaSettings, WideSettings):
    learning_rate: float = default("learning_rate", 0.001)


class MictSettings(PanoramaSettings):
    size: int = same_as(VideoSettings, "size", 160)
    backbone: Literal["resnet18", "resnet34"] = "resnet34"
    """From timm."""
    pretrained: bool = True
    """Start the backbone from timm's ImageNet weights."""


class GroupSettings(PanoramaSettings):
    batch_size: int = default("batch_size", 8)
    learning_rate: float = default("learning_rate", 0.001)
    view: Literal["tubes"] = Field("tubes", repr=False)
    size: int = Field(192, ge=48, le=1024, description=VideoSettings.model_fields["size"].description)
    frames: int = same_as(VideoSettings, "frames", 8)
    backbone: Literal["inception_v3", "resnet18"] = "inception_v3"
    """From timm."""
    pretrained: bool = True
    """Start the backbone from timm's ImageNet weights."""
    hidden: int = Field(1024, ge=8, le=4096)
    """The length of a person's state."""
    single_share: float = Field(0.5, ge=0, le=1)
    """Of the epochs, the first ones that show single frames. After them the backbone is frozen."""


def small(count: int) -> Mapping[str, object]:
    """In a panorama that a CPU can afford, a person is a few pixels. So these are shown tubes."""
    size = {"view": "tubes", "size": 48, "frames": 8, "least_window": 1.0, "least_crop": 0.85, "mirror": True}
    return small_steps(count, 2_400) | size | {"batch_size": 4, "learning_rate": 0.002}


def small_resnet(count: int) -> Mapping[str, object]:
    return {**small(count), "depth": 18, "width": 0.25}


def small_c3d(count: int) -> Mapping[str, object]:
    return {**small(count), "width": 0.125, "learning_rate": 0.001}


def small_mict(count: int) -> Mapping[str, object]:
    return {**small(count), "backbone": "resnet18", "epochs": max(epochs_for(1_000, count, 30), 3)}


def small_group(count: int) -> Mapping[str, object]:
    own = {"backbone": "resnet18", "size": 72, "frames": 4, "hidden": 128, "single_share": 0.0, "learning_rate": 0.0005}
    return {key: value for key, value in small(count).items() if key != "view"} | own | {"epochs": 12}


class Halving(VideoLearner[Chosen]):
    def paper_rate(self, epoch: float) -> float:
        return 0.5 ** (5 * epoch // self.settings.epochs)


class ResNetClassifier(nn.Module):
    def __init__(self, classes: int, settings: ResNetSettings) -> None:
        super().__init__()
        width = max(round(64 * settings.width), 1)
        self.trunk = ResNet3d(settings.depth, settings.shortcut, width=width)
        self.fc = nn.Conv2d(8 * width, classes, 1)

    def forward(self, videos: Tensor) -> Tensor:
        return self.fc(self.trunk(videos)[0])


class Residual(Halving[ResNetSettings]):
    network: ResNetClassifier

    def __init__(self, settings: ResNetSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = ResNetClassifier(len(labels.classes), settings)

    def begin(self, batches: Iterable[Batch], hints: Batch, progress: Progress) -> None:
        if path := self.settings.weights:
            stored = build_trunk(trunk_weights(path, self.settings.depth, progress))
            try:
                self.network.trunk.load_state_dict(stored.state_dict())
            except RuntimeError as error:
                raise SetupError(path, "does not fit the settings depth and shortcut") from error


class Regions(Halving[C3dSettings]):
    def __init__(self, settings: C3dSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = RC3d(len(labels.classes), settings.width)


class Mixed(Halving[MictSettings], FineTuner[MictSettings]):
    def __init__(self, settings: MictSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = Mict(len(labels.classes), settings.backbone)


class Group(Halving[GroupSettings], FineTuner[GroupSettings]):
    """Nobody's own action is labelled, so the person head learns the clip's tags from whoever shows them best."""

    network: Collective

    def __init__(self, settings: GroupSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network, self.is_single = Collective(len(labels.classes), settings.backbone, settings.hidden), False

    def start_epoch(self, epoch: int) -> None:
        self.is_single = epoch < self.settings.single_share * self.settings.epochs
        self.network.base.train(self.is_single)

    def forward(self, batch: Batch, phase: int) -> Tensor:
        videos = batch["videos"][batch["present"]]
        if self.is_single:
            videos = videos[:, torch.randint(videos.shape[1], (1,))]
        group, people = self.network(self.faded(videos), batch["present"])
        return self.loss(self.as_actions(group), batch) + 0.5 * self.bag_loss(self.as_actions(people), batch)

    def predict(self, batch: Batch) -> Tensor:
        group, _ = self.network(self.faded(batch["videos"][batch["present"]]), batch["present"])
        return self.chances(self.as_actions(group))

    def maps(self, videos: Tensor) -> Tensor:
        return self.network(self.faded(videos), videos.new_ones(len(videos), 1).bool())[1][:, 0, :, None, None]
