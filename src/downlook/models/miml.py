"""The 360Action paper's head on a frozen feature map, with its ablations and its Grad-CAM."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models import multi_instance

Pooling = Literal["lse", "avg", "max", "attention", "avg-pool", "max-pool"]
"""The first four pool the scores of blocks. The last two pool the whole map instead, and so have one instance."""


def split_into_instances(features: Tensor, k: int, pooling: Pooling) -> Tensor:
    """A masked feature map (channels, height, width) to (instances, channels)."""
    if pooling == "avg-pool":
        return features.mean((1, 2))[None]
    if pooling == "max-pool":
        return features.amax((1, 2))[None]
    return functional.pad(features.mean(1), (0, -features.shape[2] % k)).unflatten(1, (-1, k)).mean(2).T


class MimlHead(nn.Module):
    center: Tensor
    spread: Tensor

    def __init__(self, channels: int, classes: int, pooling: Pooling, r: float) -> None:
        super().__init__()
        self.pooling, self.r = pooling, r
        self.fc = nn.Linear(channels, classes)
        self.attention = nn.Linear(channels, 1) if pooling == "attention" else None
        self.register_buffer("center", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))

    def forward(self, instances: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, instances, channels) to the scores of clips and of their instances, before the sigmoid."""
        instances = (instances - self.center) / self.spread
        scores = self.fc(instances)
        if self.attention:
            return multi_instance.attention_pool(scores, present, self.attention(instances)), scores
        if self.pooling == "lse":
            return multi_instance.lse_pool(scores, present, self.r), scores
        pool = multi_instance.max_pool if self.pooling == "max" else multi_instance.mean_pool
        return pool(scores, present), scores


def grad_cam(scores: Tensor, features: Tensor) -> Tensor:
    """Eqs. 13 and 14: a heat map (height, width) for each of `scores`, which came from `features`."""
    gradients = (torch.autograd.grad(score, features, retain_graph=True)[0] for score in scores)
    weights = torch.stack([gradient.mean((1, 2)) for gradient in gradients])
    return torch.einsum("ak,kij->aij", weights, features.detach()).relu()
