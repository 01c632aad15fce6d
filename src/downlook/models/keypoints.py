"""A Transformers pose model, such as ViTPose, from bytes to heat maps."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from downlook.models.pixels import Normalize


class KeypointModel(nn.Module):
    def __init__(self, model: Any, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.normalize, self.model = Normalize(mean, std), model
        self.has_experts = getattr(model.config.backbone_config, "num_experts", 1) > 1
        for part in model.modules():
            if isinstance(part, nn.ModuleList) and hasattr(part, "num_experts"):
                part.num_experts = 1  # type: ignore[assignment]  # or all would be computed, and all but one thrown away

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        """uint8 (batch, height, width, 3) to (batch, joints, height / 4, width / 4)."""
        # ViTPose++ has an expert for each data set that it was trained on. The first is COCO's.
        expert = torch.zeros_like(pictures[:, 0, 0, 0], dtype=torch.long) if self.has_experts else None
        return (self.model(self.normalize(pictures), dataset_index=expert).heatmaps.float(),)
