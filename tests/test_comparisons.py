"""The papers' other comparison methods: their sizes, their own pieces, and each from `train` to `evaluate`."""

import itertools

import cv2
import pytest
import torch
from safetensors.torch import load_file
from scenes import BLUE

import downlook
from downlook.methods.table import METHODS
from downlook.models.c3d import RC3d
from downlook.models.collective import Collective
from downlook.models.dg_net import Appearance, Critic, Painter
from downlook.models.mict import Mict
from downlook.models.part_aligned import PartAligned, violating_triplet_loss
from downlook.records import Labels
from downlook.results.camera_file import camera_json
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye


def count(network):
    return sum(weight.numel() for weight in network.parameters())


def resnet3d(**settings):
    method = METHODS["resnet3d"]
    return method.learner(method.choose(settings, has_gpu=True), Labels(tuple(map(str, range(400))))).network


def collective_heads():
    network = Collective(9, "inception_v3", 1024)
    # The reference has 8 group classes, and its GRU has one bias for each gate where PyTorch's has two.
    return count(network) - count(network.base) - 1025 - 3 * 1024


@pytest.mark.parametrize(
    ("own", "reference"),
    [
        (lambda: count(resnet3d(depth=18, shortcut="a")), 33_235_280),
        (lambda: count(resnet3d()), 63_718_736),
        (lambda: count(Mict(101, "resnet18")), 16_051_685),
        (lambda: count(Mict(101, "resnet34")), 26_159_845),
        (lambda: count(RC3d(1).trunk), 27_655_936),
        (lambda: count(RC3d(1).window), 33_558_528),
        (collective_heads, 62_479_377),
        (lambda: count(PartAligned()), 21_297_906),
        (lambda: count(Appearance(751, "resnet50")), 26_378_782),
        (lambda: count(Painter(2048)), 13_380_675),
        (lambda: count(Critic()), 1_025_571),
    ],
)
def test_parameter_counts_are_the_references(own, reference):
    with torch.device("meta"):
        assert own() == reference


def test_compact_bilinear_pooling_is_the_count_sketch_of_the_outer_product():
    network, looks, parts = PartAligned(part_width=0.02), torch.randn(1, 512, 2, 3), torch.randn(1, 128, 2, 3)
    first, second = network.sketch_looks.matrix, network.sketch_parts.matrix
    outer = torch.einsum("aij,bij->ab", looks[0], parts[0]) * first.sum(1)[:, None] * second.sum(1)
    places = (first.abs().argmax(1)[:, None] + second.abs().argmax(1)) % 512
    wanted = torch.zeros(512).index_add(0, places.flatten(), outer.flatten())
    torch.testing.assert_close(network.pool(looks, parts)[0], wanted, atol=1e-3, rtol=0)


def test_the_triplet_loss_against_a_loop():
    points, who = torch.nn.functional.normalize(torch.randn(6, 3)), torch.tensor([0, 0, 0, 1, 1, 2])
    gaps = [
        torch.dist(points[a], points[p]) ** 2 - torch.dist(points[a], points[n]) ** 2 + 0.2
        for a, p, n in itertools.permutations(range(6), 3)
        if who[a] == who[p] != who[n]
    ]
    broken = torch.stack([gap for gap in gaps if gap > 0])
    torch.testing.assert_close(violating_triplet_loss(points, who, 0.2), broken.mean())


def test_padding_is_nobody_to_the_collective_network():
    network, videos = Collective(3, "resnet18", 16).eval(), torch.randint(255, (3, 2, 48, 32, 3))
    together = network(videos, torch.tensor([[True, True], [True, False]]))[0]
    torch.testing.assert_close(together[1:], network(videos[2:], torch.tensor([[True]]))[0], atol=1e-5, rtol=0)


@pytest.fixture(scope="module")
def tagged(own_clip_cache, tmp_path_factory):
    camera, folder = ceiling_fisheye(320), tmp_path_factory.mktemp("tagged")
    for name, actor in {
        "a": Actor((1.8, 0), [Step("waving hand", 1)]),
        "b": Actor((-1.8, 0), [Step("sitting", 1)], BLUE),
    }.items():
        film(Scene(camera, [actor], 1, fps=8), folder / f"{name}.mp4")
    (folder / "labels.csv").write_text("video,labels\na.mp4,a\nb.mp4,b")
    (folder / "camera.json").write_text(camera_json(camera))
    return folder


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("resnet3d", {"view": "panorama", "size": 32, "width": 0.1, "epochs": 50, "mirror": False, "least_crop": 0.95}),
        ("r-c3d", {"size": 32, "epochs": 20}),
        ("mict", {"frames": 2, "epochs": 50, "mirror": False}),
        ("collective", {"single_share": 0.1, "frames": 2, "epochs": 10}),
    ],
)
def test_each_action_method_tells_two_clips_apart(tagged, tmp_path, name, settings):
    downlook.train(tagged, tmp_path / "model", method=name, settings=settings, camera=tagged / "camera.json")
    figures = downlook.evaluate(tmp_path / "model", tagged, camera=tagged / "camera.json").figures
    # MiCT's last batch norms see two numbers each here, so only its ranking can be relied on.
    assert figures["map" if name == "mict" else "top1"] == 1
    if name in ("resnet3d", "collective"):
        result = downlook.analyze(tagged / "b.mp4", model=tmp_path / "model", camera=tagged / "camera.json")
        assert max(result.scores(), key=lambda score: score.score).action == "b"


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("part-aligned", {"height": 48, "width": 32}),
        ("dg-net", {"teacher_epochs": 1, "penalty": 0.01, "batch_size": 24}),
    ],
)
def test_each_reid_method_knows_rendered_people_again(models, miniature, tmp_path, name, settings):
    downlook.train(miniature, tmp_path / "model", method=name, settings=settings | {"epochs": 4})
    assert downlook.evaluate(tmp_path / "model", miniature).figures["map"] > 0.5  # chance is about 0.3
    if name == "dg-net":
        parts = {name.partition(".")[0] for name in load_file(tmp_path / "model/model.safetensors")}
        assert parts == {"base", "necks", "classifiers"}
        assert cv2.imread(tmp_path / "model/swaps.png").shape == (5 * 64, 5 * 32, 3)


NARROW = {
    **{name: {"width": 0.1} for name in ("i3d", "gt-i3d", "resnet3d", "r-c3d")},
    **{name: {"width": 8, "blocks": 3} for name, method in METHODS.items() if method.feed == "skeletons"},
    **{name: {"backbone": "resnet18"} for name in ("tsn", "mict")},
    "collective": {"backbone": "resnet18", "hidden": 8},
    "part-aligned": {"part_width": 0.05},
    "dg-net": {"backbone": "resnet18", "painter_width": 2},
}


@pytest.mark.parametrize(("name", "given"), NARROW.items())
def test_the_paper_s_recipe_takes_a_step_in_mixed_precision(name, given):
    """As on a GPU, where a sum of unlike types would be the first fault."""
    method = METHODS[name]
    labels, settings = Labels(("a", "b"), exclusive=True), method.choose(given, has_gpu=True)
    learner = method.learner(settings, labels)
    if teacher := settings.teacher():
        learner.teacher = METHODS[teacher.method].learner(teacher.settings, labels).network
    videos = torch.randint(256, (4, 1, 2, 32, 32, 3), dtype=torch.uint8)
    batch = {
        "videos": videos,
        "guide": videos[:, 0],
        "picture": videos[:, 0, 0, :, :16],
        "joints": torch.randn(4, 2, 8, 17, 2),
    }
    batch |= {"target": torch.tensor([0, 0, 1, 1]), "tags": torch.eye(2).repeat(2, 1), "known": torch.ones(4, 2)}
    batch |= {"present": torch.ones(4, 1).bool(), "has_guide": torch.ones(4).bool()}
    optimizers, before = learner.optimizers(), torch.nn.utils.parameters_to_vector(learner.network.parameters())
    learner.start_epoch(settings.epochs - 1)
    for phase, numbers in enumerate(learner.phases):
        with torch.autocast("cpu", torch.bfloat16):
            loss = learner(batch, phase)
        loss.backward()
        for number in numbers:
            optimizers[number].step()
    change = torch.nn.utils.parameters_to_vector(learner.network.parameters()) - before
    assert 0 < change.abs().max() < torch.inf
    assert 0 < learner.rate(settings.epochs - 1) <= 1
