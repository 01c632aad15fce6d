"""DINOv2's view of a person, stripe by stripe."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.pixels import IMAGENET, Normalize


class StripeEncoder(nn.Module):
    def __init__(self, dinov2: Any, layers: int, stripes: int) -> None:
        super().__init__()
        dinov2.encoder.layer = dinov2.encoder.layer[:layers]
        self.normalize, self.dinov2, self.stripes = Normalize(*IMAGENET), dinov2, stripes

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        """uint8 (batch, height, width, 3), four patches wide, to unit vectors (batch, stripes, channels)."""
        patches = self.dinov2(self.normalize(pictures)).last_hidden_state[:, 1:].unflatten(1, (self.stripes, -1, 4))
        mostly_person = torch.tensor([0.5, 1, 1, 0.5], device=pictures.device)[:, None]
        return (functional.normalize((patches * mostly_person).mean((2, 3)).float(), dim=-1),)
