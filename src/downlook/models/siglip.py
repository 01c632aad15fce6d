"""SigLIP in two halves. Each gives unit vectors, whose dot product says how well a picture fits a sentence."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from downlook.models.pixels import Normalize


class SentenceEncoder(nn.Module):
    def __init__(self, siglip: Any) -> None:
        super().__init__()
        self.text_model = siglip.text_model

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        """(sentences, 64), padded with the end token."""
        return (functional.normalize(self.text_model(input_ids=tokens)[1].float(), dim=-1),)


class PartEncoder(nn.Module):
    """Sees a narrow picture as the middle columns of a square one, and pools each band of rows on its own.

    Stretching the position embeddings to fit instead leaves SigLIP all but blind to colours.
    """

    def __init__(self, siglip: Any, bands: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self.normalize, self.vision, self.bands = Normalize((0.5,) * 3, (0.5,) * 3), siglip.vision_model, bands

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        """uint8 (batch, 224, width, 3) to (batch, bands, 768)."""
        patches = self.vision.embeddings.patch_embedding(self.normalize(pictures)).permute(0, 2, 3, 1)
        rows, columns = patches.shape[1:3]
        places = self.vision.embeddings.position_embedding.weight.unflatten(0, (rows, rows))
        tokens = (patches + places[:, (rows - columns) // 2 :][:, :columns]).flatten(1, 2)
        seen = self.vision.post_layernorm(self.vision.encoder(tokens)[0])
        pooled = [self.vision.head(seen[:, top * columns : bottom * columns]) for top, bottom in self.bands]
        return (functional.normalize(torch.stack(pooled, 1).float(), dim=-1),)
