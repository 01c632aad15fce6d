"""UAV-Human's GT-module, which warps each frame of a feature map, and the loss that guides it."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

CONTROLS = 5
"""Control points along each side."""
_CELLS = 4


def _lattice(height: int, width: int) -> Tensor:
    """x and y from −1 to 1 over the picture's extent, at the middle of each cell: (height × width, 2)."""
    rows, columns = ((2 * torch.arange(side, dtype=torch.float64) + 1) / side - 1 for side in (height, width))
    return torch.cartesian_prod(rows, columns).flip(1)


def _controls() -> Tensor:
    return _lattice(CONTROLS, CONTROLS) * CONTROLS / (CONTROLS - 1)


@lru_cache(maxsize=64)
def spline_basis(height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each cell's place, and how far it follows each control point under a thin-plate spline."""
    controls = _controls()

    def terms(points: Tensor) -> Tensor:
        squares = torch.cdist(points, controls).square()
        return torch.cat([torch.xlogy(squares, squares), torch.ones_like(points[:, :1]), points], 1)

    top = terms(controls)
    system = torch.cat([top, functional.pad(top[:, -3:].T, (0, 3))])
    places = _lattice(height, width)
    return places.float().to(device), (terms(places) @ system.inverse())[:, :-3].float().to(device)


def warped(x: Tensor, shifts: Tensor) -> Tensor:
    """(batch, channels, frames, height, width), read where each frame's `shifts` (batch, frames, controls, 2) say."""
    count, _, frames, height, width = x.shape
    with torch.autocast(x.device.type, enabled=False):  # half precision cannot tell neighbouring cells apart
        places, basis = spline_basis(height, width, x.device)
        grid = (places + basis @ shifts.float()).view(-1, height, width, 2)
        frames_apart = x.transpose(1, 2).flatten(0, 1).float()
        by_frame = functional.grid_sample(frames_apart, grid, padding_mode="reflection", align_corners=False)
    return by_frame.unflatten(0, (count, frames)).transpose(1, 2).to(x.dtype, memory_format=torch.channels_last_3d)


class GuidedTransformer(nn.Module):
    """It starts as the identity. Nothing bounds the control points."""

    moves: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.locate = nn.Sequential(
            nn.AdaptiveAvgPool3d((None, 2 * _CELLS, 2 * _CELLS)),
            nn.Conv3d(channels, 16, 1),
            nn.ReLU(),
            nn.Conv3d(16, 32, (3, 4, 4), (1, 2, 2), 1),
            nn.ReLU(),
        )
        # Each control point can move on its own, but far more readily with the others: in a shift, a zoom, a shear
        # or a lens's bulge. Otherwise the noise in the gradients crumples the map before it is straightened.
        controls = _controls().float()
        together = torch.cat([torch.ones(len(controls), 1), controls, controls * controls.square().sum(1, True) / 2], 1)
        self.register_buffer("moves", torch.cat([0.2 * together, 0.03 * torch.eye(len(controls))], 1), persistent=False)
        self.regress = nn.Linear(32 * _CELLS**2, 2 * self.moves.shape[1])
        nn.init.zeros_(self.regress.weight)
        nn.init.zeros_(self.regress.bias)

    def shifts(self, x: Tensor) -> Tensor:
        """The paper's ω."""
        # Scaled so that hundreds of features move a point little faster than its bias does.
        seen = self.locate(x).transpose(1, 2).flatten(2) / _CELLS**2
        return self.moves @ self.regress(seen).unflatten(2, (-1, 2)).float()

    def forward(self, x: Tensor) -> Tensor:
        return warped(x, self.shifts(x))


def guidance_loss(features: Tensor, guide: Tensor) -> Tensor:
    """Eq. 2 for one module and each video. A position's channels are its distribution, and positions are averaged.

    Each channel is standardised over the video first. Otherwise a blank map is a better guess than a poor one, and an
    unbounded warp learns to look at nothing.
    """
    own, wanted = (
        functional.group_norm(each.float(), each.shape[1]).movedim(1, -1).log_softmax(-1) for each in (features, guide)
    )
    return functional.kl_div(own, wanted, reduction="none", log_target=True).sum(-1).flatten(1).mean(1)
