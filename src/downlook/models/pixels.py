"""The first layer of every picture network, so that callers hand over plain bytes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Normalize(nn.Module):
    """uint8 (..., height, width, 3) to standardised floats (..., 3, height, width)."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean)[:, None, None], persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std)[:, None, None], persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        return (pictures.to(self.mean.dtype).movedim(-1, -3) - self.mean) / self.std

    def undo(self, x: Tensor) -> Tensor:
        """Floats from 0 to 255."""
        return (x * self.std + self.mean).clamp(0, 255).movedim(-3, -1)
