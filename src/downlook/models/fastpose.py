"""AlphaPose's FastPose (Fang et al., 2022): a ResNet with squeeze-excitation, and upsampling by pixel shuffles."""

from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional

from downlook.models.backbones import backbone_named
from downlook.models.pixels import Normalize


class _Excitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        gate = nn.Linear(channels, channels)
        nn.init.constant_(gate.bias, 2.0)  # nearly open, so that pretrained blocks go on working
        self.fc = nn.Sequential(nn.Linear(channels, channels), nn.ReLU(), gate, nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.fc(x.mean((2, 3)))[..., None, None]


def _dense_upsampling(inputs: int, outputs: int) -> nn.Module:
    conv = nn.Conv2d(inputs, 4 * outputs, 3, padding=1, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(4 * outputs), relu=nn.ReLU(), up=nn.PixelShuffle(2)))


class FastPose(nn.Module):
    def __init__(self, backbone: str = "resnet50", width: int = 128, joints: int = 17) -> None:
        super().__init__()
        self.normalize = Normalize((0.406, 0.457, 0.480), (1, 1, 1))
        self.preact = backbone_named(backbone, num_classes=0, global_pool="")
        channels = [stage["num_chs"] for stage in self.preact.feature_info[1:]]
        for stage, count in enumerate(channels, 1):
            self.preact.get_submodule(f"layer{stage}.0").se = _Excitation(count)
        self.duc1, self.duc2 = _dense_upsampling(channels[-1] // 4, 2 * width), _dense_upsampling(2 * width, width)
        self.conv_out = nn.Conv2d(width, joints, 3, padding=1)
        nn.init.normal_(self.conv_out.weight, std=1e-3)

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 (batch, height, width, 3) to heat maps (batch, joints, height / 4, width / 4)."""
        return self.conv_out(self.duc2(self.duc1(functional.pixel_shuffle(self.preact(self.normalize(pictures)), 2))))
