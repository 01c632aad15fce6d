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

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 (batch, height, width, 3) to each query's score as a person, its score as anything, and its box.

        Boxes are cx, cy, width and height as fractions of the picture.
        """
        output = self.detector(pixel_values=self.normalize(pictures))
        logits = output.logits.float()
        # DETR and YOLOS add a class for "nothing". Their successors score each class on its own.
        if logits.shape[-1] > self.class_count:
            scores = logits.softmax(-1)
            anything = 1 - scores[..., -1]
        else:
            # These are trained to hold back. Put them on DETR's scale, which the thresholds are set for.
            scores = (2 * logits + 1.5).sigmoid()
            anything = scores.amax(-1)
        return scores[..., self.person_classes].amax(-1), anything, output.pred_boxes.float()
