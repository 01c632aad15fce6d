"""Joints as heat maps, and back.

The corner cells of a map lie on the corner pixels of its picture, so that a flip is exact.
"""

import torch
from torch import Tensor


def gaussians(joints: Tensor, picture_px: tuple[int, int], cells: tuple[int, int], sigma: float) -> Tensor:
    """(..., joints, 3) in pixels to (..., joints, height, width). Sizes are height first. Unlabelled ones are blank."""
    down, across = (
        (
            -0.5
            * ((torch.arange(count, device=joints.device) - joints[..., axis, None] * (count - 1) / (side - 1)) / sigma)
            ** 2
        ).exp()
        for axis, side, count in zip((1, 0), picture_px, cells, strict=True)
    )
    return down[..., :, None] * across[..., None, :] * (joints[..., 2, None, None] > 0)


def heat_loss(heat: Tensor, target: Tensor, counts: Tensor, peak_weight: float) -> Tensor:
    """Mean squared error where `counts`. Nearly all of a map is blank, so weighing the peaks up speeds the start."""
    return ((heat.float() - target).square() * (1 + peak_weight * target) * counts).mean()
