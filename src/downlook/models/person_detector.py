"""Any Transformers object detector, reduced to its people."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from downlook.models.pixels import Normalize


class PersonDetector(nn.Module):
    def __init__(
        self, detector: Any, person_classes: Sequence[int], mean: Sequence[float], std: Sequence[float]
    ) -> None:
        super().__init__()
        self.normalize = Normalize(mean, std)
        self.detector = detector
        self.person_classes = list(person_classes)
        self.class_count = detector.config.num_labels

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 (batch, height, width, 3) to scores (batch, queries) and cx, cy, w, h as fractions."""
        output = self.detector(pixel_values=self.normalize(pictures))
        logits = output.logits.float()
        # DETR and YOLOS add a class for "nothing". Their successors score each class on its own.
        scores = logits.softmax(-1) if logits.shape[-1] > self.class_count else logits.sigmoid()
        return scores[..., self.person_classes].amax(-1), output.pred_boxes.float()
