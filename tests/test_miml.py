"""The 360Action paper's equations and networks, against values worked out by other means."""

import math

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import standing_box

from downlook.actions.flow import describe_flow
from downlook.actions.panorama import PanoramaClipper, build_trunk
from downlook.errors import DownlookError
from downlook.media.pictures import PictureFrame
from downlook.methods.table import METHODS
from downlook.models import multi_instance
from downlook.models.miml import split_into_instances
from downlook.models.resnet3d import InflatedConv, ResNet3d, resnet3d_from
from downlook.models.tube_head import TubeHead
from downlook.records import Labels, Stretch, Trail
from downlook.synthetic.scenes import ceiling_fisheye


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def padded(scores):
    """One bag of one class, with two instances of padding that would swamp it."""
    return torch.tensor([*scores, 99, 99.0])[None, :, None], torch.tensor([[True] * len(scores) + [False] * 2])


def miml(classes="ab", **settings):
    torch.manual_seed(0)
    return METHODS["miml"].learner(METHODS["miml"].choose({"recipe": "paper", **settings}), Labels(tuple(classes)))


@given(st.lists(st.floats(-20, 20), min_size=1, max_size=8), st.floats(0.1, 3))
def test_pooling_follows_eqs_5_to_7_and_ignores_padding(scores, r):
    bag = padded(scores)
    lse = math.log(sum(math.exp(r * score) for score in scores) / len(scores)) / r
    assert multi_instance.mean_pool(*bag).item() == pytest.approx(sum(scores) / len(scores), abs=1e-4)
    assert multi_instance.max_pool(*bag).item() == pytest.approx(max(scores), abs=1e-4)
    assert multi_instance.lse_pool(*bag, r).item() == pytest.approx(lse, abs=1e-4)


def test_attention_weighs_by_a_softmax():
    attention = torch.tensor([0, math.log(3), 50, 50])[None, :, None]
    assert multi_instance.attention_pool(*padded([4, 8]), attention).item() == pytest.approx(0.25 * 4 + 0.75 * 8)


def test_nothing_happens_in_an_empty_bag():
    scores, present = padded([])
    pooled = multi_instance.lse_pool(scores.requires_grad_(), present, 0.8)
    pooled.sum().backward()
    assert torch.sigmoid(pooled).item() == 0
    assert not scores.grad.any()


def test_the_loss_is_eq_12():
    learner, scores = miml(), [[2.0, -1.0], [0.5, 1.5]]
    learner.network.fc.weight.data, learner.network.fc.bias.data = torch.eye(2, 512), torch.zeros(2)
    batch = {
        "instances": torch.nn.functional.pad(torch.tensor([scores]), (0, 510)),
        "present": torch.ones(1, 2).bool(),
        "tags": torch.tensor([[1.0, 0.0]]),
        "known": torch.ones(1, 2),
    }
    first, second = (
        sigmoid(math.log((math.exp(0.8 * a) + math.exp(0.8 * b)) / 2) / 0.8) for a, b in np.transpose(scores)
    )
    sparsity = sigmoid(-1) / sigmoid(2) + sigmoid(0.5) / sigmoid(1.5)
    assert learner(batch, 0).item() == pytest.approx(-math.log(first) - math.log(1 - second) + 0.001 * sparsity, 1e-6)
    batch["known"][0, 1] = 0
    assert learner(batch, 0).item() == pytest.approx(-math.log(first) + 0.001 * sparsity, 1e-6)


def test_the_papers_schedule():
    learner = miml()
    group = learner.optimizers()[0].param_groups[0]
    assert (group["lr"], group["momentum"], learner.settings.epochs, learner.settings.batch_size) == (0.01, 0.9, 50, 32)
    assert [learner.rate(epoch) for epoch in (0, 9.9, 10, 49)] == [1, 1, 0.5, 0.0625]


def test_77_columns_make_ten_blocks_and_the_last_is_zero_padded():
    features = torch.arange(77.0).expand(512, 25, 77)
    assert split_into_instances(features, 8, "lse")[:, 0].tolist() == [*np.arange(3.5, 72, 8), sum(range(72, 77)) / 8]
    assert split_into_instances(features, 8, "avg-pool").tolist() == [[38] * 512]
    assert split_into_instances(features, 8, "max-pool").tolist() == [[76] * 512]


@pytest.mark.parametrize("bias", [0, 80])
def test_grad_cam_equals_its_closed_form_however_sure_the_model_is(bias):
    """Under LSE and a linear layer, the mean gradient of the log-odds is w over the number of cells."""
    learner, rng = miml(k=4), np.random.default_rng(0)
    features, mask = rng.random((512, 3, 8), np.float32), rng.random((3, 8)) > 0.3
    learner.network.fc.bias.data.fill_(bias)
    _, heat = learner.localize(features, mask)
    weights = learner.network.fc.weight.detach().numpy() / (3 * 8)
    assert heat.any()
    assert heat == pytest.approx(np.maximum(np.einsum("ak,kij->aij", weights, features * mask), 0), abs=1e-6)


@pytest.mark.parametrize(
    ("depth", "shortcut", "count"),
    [(18, "A", 33_235_280), (18, "B", 33_409_104), (34, "A", 63_544_912), (34, "B", 63_718_736)],
)
def test_parameter_counts_and_the_papers_feature_map(depth, shortcut, count):
    with torch.device("meta"):
        network = ResNet3d(depth, shortcut)
        assert network(torch.zeros(1, 16, 800, 2451, 3, dtype=torch.uint8))[0].shape == (1, 512, 25, 77)
    assert sum(weight.numel() for weight in network.parameters()) + 513 * 400 == count


def test_an_inflated_network_sees_a_still_video_as_its_2d_self_does():
    torch.manual_seed(0)
    flat = timm.create_model("resnet18", zero_init_last=False).eval()
    inflated, picture = resnet3d_from(flat.state_dict()).eval(), torch.randint(256, (1, 64, 96, 3), dtype=torch.uint8)
    expected = flat.forward_features(inflated.normalize(picture))
    torch.testing.assert_close(inflated(picture[:, None].expand(1, 16, 64, 96, 3))[0], expected, atol=1e-3, rtol=1e-3)


def test_an_inflated_kernel_is_the_2d_one_spread_over_time():
    conv, clip = InflatedConv(2, 3, 3, (2, 2, 2)), torch.randn(1, 2, 9, 8, 8)
    expected = torch.nn.functional.conv3d(clip, conv.weight.repeat(1, 1, 3, 1, 1) / 3, None, 2, 1)
    torch.testing.assert_close(conv(clip)[:, :, 1:-1], expected[:, :, 1:-1])


def test_a_2018_checkpoint_loads(tmp_path):
    saved, clip = ResNet3d(18, "A").eval(), torch.randint(256, (1, 16, 32, 32, 3), dtype=torch.uint8)
    state = {f"module.{name}": t for name, t in saved.state_dict().items() if "num_batches" not in name}
    stored = {"epoch": 200, "arch": "resnet-18", "state_dict": state | {"module.fc.weight": torch.zeros(400, 512)}}
    torch.save(stored, tmp_path / "kinetics.pth", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(build_trunk(tmp_path / "kinetics.pth").eval()(clip), saved(clip))


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"state_dict": Payload()}, tmp_path / "bad.pth")
    with pytest.raises(DownlookError, match="without running code"):
        build_trunk(tmp_path / "bad.pth")
    assert not (tmp_path / "ran").exists()


def test_the_mask_covers_where_someone_was_in_any_frame_of_the_clip():
    camera = ceiling_fisheye(240, fov_deg=235)
    clipper = PanoramaClipper(camera, lambda clip: (np.ones((1, 512, 25, 77)),), 800, 0)
    frames = list(clipper.watch(PictureFrame(i, i / 25, np.zeros((240, 240, 3), np.uint8)) for i in range(16)))
    # Up in the picture is a quarter of the way along the panorama, and down three quarters.
    boxes = np.array([standing_box((0, -3), 3), standing_box((0, 3), 3)])
    trail = Trail(1, np.array([0, 15]), np.array([0, 0.6]), boxes, np.ones(2), 0.64)
    (clip,) = clipper.add(Stretch(frames[0], [trail], [1], 15))
    columns = np.flatnonzero(clip.mask().any(0))
    assert {19, 57} <= set(columns) <= {*range(17, 22), *range(55, 60)}


def test_tube_scores_are_a_softmax_until_actions_are_found_to_go_together():
    head, evidence = TubeHead(4, 3), torch.tensor([[4.0, 4.0, -1.0]])
    expected = torch.tensor([4.0, 4.0, -1.0, 0.0]).softmax(0)[:3]
    torch.testing.assert_close(head.log_odds(evidence).sigmoid()[0], expected)
    head.rivalry.data[:2, :2] = -20
    assert head.log_odds(evidence).sigmoid()[0, :2].min() > 0.95


def test_flow_is_described_alike_in_a_mirror_and_shows_its_rhythm():
    times_s, fields = np.arange(25) * 0.08, np.random.default_rng(0).normal(0.05, 0.02, (25, 16, 16, 2))
    hopping, faster = (fields + np.sin(2 * np.pi * hz * times_s)[:, None, None, None] * [0, 1] for hz in (1.6, 3.1))
    assert describe_flow(times_s, hopping) == pytest.approx(describe_flow(times_s, hopping[:, :, ::-1] * [-1, 1]))
    assert [describe_flow(times_s, one)[-24:-16].argmax() for one in (hopping, faster)] == [2, 5]
