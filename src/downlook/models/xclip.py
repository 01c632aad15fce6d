"""X-CLIP in two halves, so that phrases are encoded once rather than with every tube."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.pixels import IMAGENET, Normalize


class PhraseEncoder(nn.Module):
    def __init__(self, xclip: Any) -> None:
        super().__init__()
        self.text_model, self.projection = xclip.text_model, xclip.text_projection

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        """(phrases, length), padded with the end token, to (phrases, 512)."""
        return (self.projection(self.text_model(input_ids=tokens)[1]).float(),)


class TubeScorer(nn.Module):
    def __init__(self, xclip: Any, frames: int) -> None:
        """With fewer `frames` than it was trained on, it answers as if each were shown several times."""
        super().__init__()
        for layer in xclip.vision_model.encoder.layers:
            layer.num_frames = frames
        self.repeats = xclip.config.vision_config.num_frames // frames
        self.normalize = Normalize(*IMAGENET)
        self.vision_model, self.projection, self.mit = xclip.vision_model, xclip.visual_projection, xclip.mit
        self.patch_norm = xclip.prompts_visual_layernorm
        self.patch_projection = xclip.prompts_visual_projection
        self.prompts_generator, self.logit_scale = xclip.prompts_generator, xclip.logit_scale

    def forward(self, tubes: Tensor, phrases: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 tubes (batch, frames, height, width, 3) to logits (batch, phrases) and features (batch, 512)."""
        batch, frames = tubes.shape[:2]
        seen = self.vision_model(self.normalize(tubes.flatten(0, 1)), interpolate_pos_encoding=True)
        by_frame = self.projection(seen[1]).unflatten(0, (batch, frames))
        features = self.mit(torch.stack([by_frame] * self.repeats, 2).flatten(1, 2))[1]
        features = functional.normalize(features, dim=-1)
        # The projection is linear, so averaging the frames first gives the same result for less work.
        patches = self.patch_norm(seen[0][:, 1:]).unflatten(0, (batch, frames)).mean(1) @ self.patch_projection
        texts = phrases.to(patches.dtype)[None].expand(batch, -1, -1)
        texts = functional.normalize(texts + self.prompts_generator(texts, patches), dim=-1)
        return (self.logit_scale.exp() * (texts * features[:, None]).sum(-1)).float(), features.float()
