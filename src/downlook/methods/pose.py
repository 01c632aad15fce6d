"""`fastpose`, top-down, and `higherhrnet`, bottom-up: UAV-Human's Table 4."""

from collections.abc import Mapping
from typing import Literal, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW, Optimizer

from downlook.geometry.joints import MOST_PEOPLE, group_by_tags, peaks_of, pose_nms
from downlook.methods.method import Batch, default, dropped_at, epochs_for, same_as
from downlook.methods.pictures import FineTuner, PictureSettings, ResNet
from downlook.models.fastpose import FastPose
from downlook.models.heat_maps import gaussians, heat_loss
from downlook.models.higherhrnet import HigherHrnet, tag_loss
from downlook.people.pose import POSE_MARGIN
from downlook.records import JOINTS, Array, Labels


class PoseSettings(PictureSettings):
    learning_rate: float = default("learning_rate", 0.001)
    sigma: float = Field(2.0, gt=0, le=20)
    """Of the target Gaussians, in cells of the heat map."""
    peak_weight: float = Field(0.0, ge=0)
    """How much more the loss counts at a joint than away from it."""
    turn_deg: float = Field(30.0, ge=0, le=180)
    """How far training pictures are turned at most."""
    zoom: float = Field(0.3, ge=0, le=0.9)
    """By what share they are enlarged or reduced at most."""


class TopDownSettings(PoseSettings):
    epochs: int = default("epochs", 200)
    width: int = same_as(PictureSettings, "width", 192)
    backbone: ResNet = "resnet50"
    """From timm."""
    head_width: int = Field(128, ge=8, le=1024)
    """Channels before the heat maps."""
    boxes: Literal["labels", "detector"] = "labels"
    """Where the people's boxes come from in `evaluate`."""


class BottomUpSettings(PoseSettings):
    epochs: int = default("epochs", 300)
    batch_size: int = default("batch_size", 12)
    height: int = same_as(PictureSettings, "height", 512)
    width: int = same_as(PictureSettings, "width", 512)
    backbone: Literal["hrnet_w32", "resnet18"] = "hrnet_w32"
    """From timm. The ResNet's stages are added up as a pyramid."""
    blocks: int = Field(4, ge=0, le=16)
    """Residual blocks at the higher resolution."""
    tag_weight: float = Field(0.001, ge=0)
    """Of the pull and push losses."""


def small_top_down(count: int) -> Mapping[str, object]:
    size = {"backbone": "resnet18", "head_width": 48, "height": 128, "width": 96, "batch_size": 16, "sigma": 1.5}
    return size | _SMALL | {"epochs": epochs_for(12_000, count, 100)}


def small_bottom_up(count: int) -> Mapping[str, object]:
    size = {"backbone": "resnet18", "blocks": 1, "height": 160, "width": 192, "batch_size": 8, "sigma": 1.5}
    return size | _SMALL | {"epochs": epochs_for(10_000, count, 100), "tag_weight": 0.005}


_SMALL = {"learning_rate": 0.002, "peak_weight": 5, "turn_deg": 15, "zoom": 0.15, "recolour": 0.2, "validation": 0.08}
Chosen = TypeVar("Chosen", bound=PoseSettings)


class PoseLearner(FineTuner[Chosen]):
    drops: tuple[float, ...]
    margin: float
    """Round one person's box, when the model is used on close-ups."""

    def optimizers(self) -> list[Optimizer]:
        return [
            AdamW(self.parameters(), self.settings.learning_rate, weight_decay=self.settings.weight_decay, fused=True)
        ]

    def paper_rate(self, epoch: float) -> float:
        return dropped_at(epoch, self.settings.epochs, self.drops)

    def poses(self, pictures: Tensor) -> Array:
        """(batch, people, 17, 3) in the pictures' pixels. Rows of zeros are nobody."""
        raise NotImplementedError

    def predict(self, batch: Batch) -> Tensor:
        poses, to_source = torch.from_numpy(self.poses(batch["picture"])), batch["to_source"].cpu()[:, None]
        poses[..., :2] = poses[..., :2] @ to_source[..., :2].transpose(-1, -2) + to_source[..., None, :, 2]
        return poses

    def _heat_loss(self, heat: Tensor, joints: Tensor, counts: Tensor) -> Tensor:
        """`joints` are (batch, people, 17, 3)."""
        size_px, cells = (self.settings.height, self.settings.width), (heat.shape[2], heat.shape[3])
        target = gaussians(joints, size_px, cells, self.settings.sigma).amax(1)
        return heat_loss(heat, target, counts, self.settings.peak_weight)


class TopDown(PoseLearner[TopDownSettings]):
    network: FastPose
    drops = 90 / 200, 120 / 200
    margin = POSE_MARGIN

    def __init__(self, settings: TopDownSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = FastPose(settings.backbone, settings.head_width)

    def pretrained_part(self) -> nn.Module:
        return self.network.preact

    def forward(self, batch: Batch, phase: int) -> Tensor:
        is_labelled = batch["joints"][:, 0, :, 2, None, None] > 0
        return self._heat_loss(self.network(batch["picture"]), batch["joints"], is_labelled)

    def poses(self, pictures: Tensor) -> Array:
        heat = self.network(pictures).float().cpu().numpy()
        return peaks_of(heat, (self.settings.width, self.settings.height))[:, None]

    def combine(self, predictions: list[Array]) -> list[Array]:
        return [pose_nms(np.concatenate(predictions))] if predictions else []


class BottomUp(PoseLearner[BottomUpSettings]):
    network: HigherHrnet
    drops = 200 / 300, 260 / 300
    margin = 1.8

    def __init__(self, settings: BottomUpSettings, labels: Labels) -> None:
        super().__init__(settings, labels)
        self.network = HigherHrnet(settings.backbone, settings.blocks)

    def pretrained_part(self) -> nn.Module:
        return self.network.trunk.backbone

    def forward(self, batch: Batch, phase: int) -> Tensor:
        joints, (coarse, tags, fine) = batch["joints"], self.network(batch["picture"])
        counts = (functional.interpolate(batch["counts"][:, None].float(), heat.shape[2:]) for heat in (coarse, fine))
        loss = sum(self._heat_loss(heat, joints, own) for heat, own in zip((coarse, fine), counts, strict=True))
        # Each joint's map is read at that joint of each person.
        spots = 2 * joints[..., :2] / joints.new_tensor([self.settings.width - 1, self.settings.height - 1]) - 1
        grid = spots.transpose(1, 2).flatten(0, 1)[:, None]
        at_joints = functional.grid_sample(tags.float().flatten(0, 1)[:, None], grid, align_corners=True)
        at_joints = at_joints.reshape(len(joints), len(JOINTS), -1).transpose(1, 2)
        return loss + self.settings.tag_weight * tag_loss(at_joints, joints[..., 2] > 0).mean()

    def poses(self, pictures: Tensor) -> Array:
        *smaller, fine = (output.float() for output in self.network(pictures))
        coarse, tags = (functional.interpolate(m, fine.shape[2:], mode="bilinear", align_corners=True) for m in smaller)
        poses = np.zeros((len(pictures), MOST_PEOPLE, len(JOINTS), 3))
        for own, heat, own_tags in zip(poses, ((coarse + fine) / 2).cpu().numpy(), tags.cpu().numpy(), strict=True):
            people = group_by_tags(heat, own_tags, (pictures.shape[2], pictures.shape[1]))
            own[: len(people)] = people
        return poses
