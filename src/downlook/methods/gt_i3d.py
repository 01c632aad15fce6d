"""`gt-i3d`: the UAV-Human paper's method."""

from typing import Literal

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from downlook.methods.actions import Modality
from downlook.methods.method import Batch, Teacher, same_as
from downlook.methods.video import I3dSettings, Inflated
from downlook.models.guided_transformer import GuidedTransformer, guidance_loss, warped
from downlook.models.i3d import I3d
from downlook.records import Image

_TILE_PX, _GRID_PX, _MOST_ROWS = 192, 24, 4


class Settings(I3dSettings):
    modality: Modality = same_as(I3dSettings, "modality", "fisheye")
    view: Literal["frames"] = Field("frames", repr=False)
    transformer: bool = True
    """Put a GT-module before each max-pool."""
    guidance: bool = True
    """Add the KL loss against a frozen RGB stream."""
    guide: str = ""
    """The folder of a finished i3d model, to be that stream. Without it, one is trained first."""

    def teacher(self) -> Teacher | None:
        flat = I3dSettings.model_validate(self.model_dump(include=set(I3dSettings.model_fields)) | {"modality": "rgb"})
        return Teacher("i3d", flat, self.guide, must_match=("width", "fade")) if self.guidance else None


class GuidedI3d(Inflated[Settings]):
    def build(self) -> I3d:
        before_pool = GuidedTransformer if self.settings.transformer else nn.Identity
        return I3d(len(self.labels.classes), self.settings.width, before_pool)

    def forward(self, batch: Batch, phase: int) -> Tensor:
        """Eq. 4."""
        *transformed, last = self.network.features(self.faded(batch["videos"][:, 0]))
        loss = self.bag_loss(self.scores(self.network.classify(last), batch["present"]), batch)
        if self.settings.guidance:
            with torch.no_grad():
                flat = self.teacher.eval().features(self.faded(batch["guide"]), pooled_only=True)
            for own, wanted in zip(transformed, flat, strict=True):
                loss = loss + (guidance_loss(own, wanted) * batch["has_guide"]).mean()
        return loss

    def illustrations(self, batch: Batch) -> dict[str, Image]:
        """A clip's middle frame under a grid, as it is after each module's warp and those before it."""
        if not self.settings.transformer:
            return {}
        videos, shifts = batch["videos"][:_MOST_ROWS, 0], list[Tensor]()
        hooks = [
            module.register_forward_pre_hook(lambda layer, inputs: shifts.append(layer.shifts(*inputs).cpu()))
            for module in self.network.modules()
            if isinstance(module, GuidedTransformer)
        ]
        self.maps(videos)
        for hook in hooks:
            hook.remove()

        columns = {"input": _tiles(videos)}
        columns["input"][:, _GRID_PX // 2 :: _GRID_PX] = columns["input"][:, :, _GRID_PX // 2 :: _GRID_PX] = 255
        pictures = torch.from_numpy(columns["input"]).movedim(-1, 1)[:, :, None].float()
        for number, own in enumerate(shifts, 1):
            pictures = warped(pictures, own[:, own.shape[1] // 2, None])
            columns[f"after module {number}"] = pictures[:, :, 0].movedim(1, -1).round().byte().numpy()
        columns |= {"guide": _tiles(batch["guide"][:_MOST_ROWS])} if "guide" in batch else {}
        return {"warps.png": np.hstack([_titled(np.vstack(list(tiles)), title) for title, tiles in columns.items()])}


def _tiles(videos: Tensor) -> Image:
    return np.stack([cv2.resize(video[len(video) // 2], (_TILE_PX, _TILE_PX)) for video in videos.cpu().numpy()])


def _titled(column: Image, title: str) -> Image:
    column = np.pad(column, ((26, 2), (2, 2), (0, 0)), constant_values=255)
    return cv2.putText(column, title, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
