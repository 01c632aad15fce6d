"""R-C3D (Xu et al., 2017) as a classifier: its one window is the whole clip, so it has no proposals or offsets."""

from torch import Tensor, nn

from downlook.models.pixels import Normalize

_STAGES = ((64,), (128,), (256, 256), (512, 512), (512, 512))


class RC3d(nn.Module):
    """uint8 (batch, frames, height, width, 3) to logits, (batch, classes, 1, 1)."""

    def __init__(self, classes: int, width: float = 1.0) -> None:
        super().__init__()
        self.normalize = Normalize((90 / 255, 98 / 255, 102 / 255), (0.25,) * 3)
        self.trunk, inputs = nn.Sequential(), 3
        for number, stage in enumerate(_STAGES):
            if number:
                self.trunk.append(nn.MaxPool3d((1, 2, 2) if number == 1 else 2, ceil_mode=True))
            for outputs in (max(round(channels * width), 1) for channels in stage):
                self.trunk.extend([conv := nn.Conv3d(inputs, outputs, 3, padding=1), nn.ReLU()])
                nn.init.kaiming_normal_(conv.weight)  # there is no batch norm to keep the signal up
                inputs = outputs
        hidden = max(round(4096 * width), 1)
        self.window = nn.Sequential(nn.AdaptiveMaxPool3d((4, 2, 2)), nn.Flatten(), nn.Linear(16 * inputs, hidden))
        self.classifier = nn.Linear(hidden, classes)

    def forward(self, videos: Tensor) -> Tensor:
        features = self.window(self.trunk(self.normalize(videos).transpose(1, 2)))
        return self.classifier(features.relu())[..., None, None]
