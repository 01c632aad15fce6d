"""`st-gcn`, `2s-agcn`, `dgnn` and `shift-gcn` of UAV-Human's Table 3, and their successor `ctr-gcn`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import BeforeValidator, Field
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

from downlook.geometry.skeletons import COCO, Skeleton
from downlook.methods.actions import WindowSettings
from downlook.methods.method import Batch, Learner, default, dropped_at, epochs_for, same_as
from downlook.models import agcn, ctr_gcn, dgnn, multi_instance, shift_gcn, st_gcn
from downlook.models.skeleton_net import Design, SkeletonNet
from downlook.records import Labels

_SAY_OF = {"joint": 0.6, "bone": 0.6, "joint-motion": 0.4, "bone-motion": 0.4}


def _streams(text: str) -> str:
    asked = {name.strip().replace("_", "-") for name in text.lower().replace("+", ",").replace(";", ",").split(",")}
    asked = {"joint-motion" if name == "motion" else name for name in asked}
    if not asked <= _SAY_OF.keys():
        raise ValueError(f"choose from {', '.join(_SAY_OF)}")
    return ",".join(name for name in _SAY_OF if name in asked)


class SkeletonSettings(WindowSettings):
    design: ClassVar[Design]
    drops: ClassVar[tuple[float, ...]]
    """The shares of the epochs at which the paper's learning rate falls to a tenth."""
    warm_up: ClassVar[float] = 0.0

    batch_size: int = default("batch_size", 64)
    learning_rate: float = default("learning_rate", 0.1)
    weight_decay: float = default("weight_decay", 0.0001)
    validation: float = default("validation", 0.0)
    modality: Literal["skeleton"] = same_as(WindowSettings, "modality", "skeleton")
    streams: Annotated[str, BeforeValidator(_streams)] = ",".join(_SAY_OF)
    """What the network is shown of the skeleton. Bones are joints less their parents."""
    fusion: Literal["late", "early"] = "late"
    """late trains a network for each stream and adds their scores. early stacks the streams into one."""
    frames: int = Field(300, ge=4, le=2000)
    """To which each clip is resampled."""
    width: int = Field(64, ge=8, le=512, multiple_of=4)
    """Channels of the first block."""
    blocks: int = Field(10, ge=1, le=30)
    """Graph blocks."""
    least_window: float = Field(1.0, gt=0, le=1)
    """Training shows a random part of a clip, of at least this share."""
    turn_rad: float = Field(0.0, ge=0, le=3.2)
    """How far training skeletons are turned about each axis at most."""
    stretch: float = Field(0.0, ge=0, le=1)
    """By what share they are stretched along each axis at most."""
    smoothing: float = Field(0.0, ge=0, lt=1)
    """Of the labels."""
    skeleton: Skeleton = Field(COCO, repr=False)
    people: int = Field(2, ge=1, le=2, repr=False)


class StGcn(SkeletonSettings):
    design, drops = st_gcn.ST_GCN, (10 / 80, 50 / 80)
    epochs: int = default("epochs", 80)
    streams: str = same_as(SkeletonSettings, "streams", "joint")


class Agcn(SkeletonSettings):
    design, drops = agcn.AGCN, (30 / 50, 40 / 50)
    epochs: int = default("epochs", 50)
    streams: str = same_as(SkeletonSettings, "streams", "joint,bone")


class Dgnn(SkeletonSettings):
    design, drops = dgnn.DGNN, (60 / 120, 90 / 120)
    epochs: int = default("epochs", 120)
    batch_size: int = default("batch_size", 32)
    weight_decay: float = default("weight_decay", 0.0005)
    streams: str = same_as(SkeletonSettings, "streams", "joint,joint-motion")


class ShiftGcn(SkeletonSettings):
    design, drops = shift_gcn.SHIFT_GCN, (60 / 140, 80 / 140, 100 / 140)
    epochs: int = default("epochs", 140)


class CtrGcn(SkeletonSettings):
    design, drops, warm_up = ctr_gcn.CTR_GCN, (35 / 65, 55 / 65), 5 / 65
    epochs: int = default("epochs", 65)
    weight_decay: float = default("weight_decay", 0.0004)
    frames: int = same_as(SkeletonSettings, "frames", 64)
    least_window: float = same_as(SkeletonSettings, "least_window", 0.5)
    turn_rad: float = same_as(SkeletonSettings, "turn_rad", 0.3)


def small(count: int) -> Mapping[str, object]:
    size = {"streams": ",".join(_SAY_OF), "fusion": "early", "frames": 20, "width": 32, "blocks": 3, "batch_size": 16}
    variety = {"least_window": 0.7, "turn_rad": 0.2, "stretch": 0.15, "smoothing": 0.1}
    steps = {"epochs": max(epochs_for(25_000, count, 100), 10), "learning_rate": 0.005, "weight_decay": 0.05}
    return size | variety | steps | {"validation": 0.1 * (count >= 1000)}


class Skeletons(Learner[SkeletonSettings]):
    network: nn.ModuleDict

    def __init__(self, settings: SkeletonSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        skeleton, streams = settings.skeleton, settings.streams.split(",")
        self.groups = {name: [name] for name in streams} if settings.fusion == "late" else {"stacked": streams}
        shape = settings.people, len(labels.classes), settings.width, settings.blocks
        self.network = nn.ModuleDict(
            {
                name: SkeletonNet(settings.design, skeleton.parents, len(own) * skeleton.dimensions, *shape)
                for name, own in self.groups.items()
            }
        )

    def optimizers(self) -> list[Optimizer]:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        if self.settings.recipe == "small":
            return [AdamW(self.network.parameters(), rate, weight_decay=decay, fused=True)]
        # Shift-GCN has its own decay for two kinds of weight.
        special = {"spatial.linear.weight": 0.001, "spatial.mask": 0.0} if isinstance(self.settings, ShiftGcn) else {}
        groups: dict[float, list[Any]] = {}
        for name, weight in self.network.named_parameters():
            groups.setdefault(next((d for end, d in special.items() if name.endswith(end)), decay), []).append(weight)
        return [SGD([{"params": own, "weight_decay": d} for d, own in groups.items()], rate, 0.9, nesterov=True)]

    def paper_rate(self, epoch: float) -> float:
        settings = self.settings
        warmth = min((epoch // 1 + 1) / max(settings.warm_up * settings.epochs, 1), 1)
        return warmth * dropped_at(epoch, settings.epochs, settings.drops)

    def start_epoch(self, epoch: int) -> None:
        for layer in self.network.modules():
            if isinstance(layer, dgnn.DirectedGraph):  # for the first 10 of 120 epochs its graph stays the body's
                layer.is_held = epoch < self.settings.epochs / 12

    def inputs(self, joints: Tensor) -> dict[str, Tensor]:
        """For each network, from (batch, people, frames, joints, dimensions)."""
        streams = {"joint": joints, "bone": joints - joints[:, :, :, list(self.settings.skeleton.parents)]}
        streams |= {f"{name}-motion": x.diff(dim=2, append=x[:, :, -1:]) for name, x in streams.items()}
        return {name: torch.cat([streams[each] for each in own], -1) for name, own in self.groups.items()}

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        tags = torch.lerp(batch["tags"], batch["tags"].mean(1, keepdim=True), self.settings.smoothing)
        return multi_instance.tag_loss(logits, tags, batch["known"], self.labels.exclusive).mean()

    def forward(self, batch: Batch, phase: int) -> Tensor:
        losses = [self.loss(self.network[name](x), batch) for name, x in self.inputs(batch["joints"]).items()]
        return torch.stack(losses).sum()

    def predict(self, batch: Batch) -> Tensor:
        says = {name: _SAY_OF.get(name, 1.0) for name in self.groups}
        logits = [says[name] * self.network[name](x).double() for name, x in self.inputs(batch["joints"]).items()]
        return multi_instance.probabilities(torch.stack(logits).sum(0) / sum(says.values()), self.labels.exclusive)
