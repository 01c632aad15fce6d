"""UAV-Human's video modalities, and `i3d`, `tsn` and `gt-i3d` from `train` to `analyze`."""

import shutil

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scenes import BLUE, people_of_actors
from scipy.interpolate import RBFInterpolator
from scipy.special import softmax
from scipy.stats import zscore
from torch.nn import functional

import downlook
from downlook.datasets.clip_sets import read_clips
from downlook.datasets.clips import Clip
from downlook.datasets.frames import frames_at, is_depth
from downlook.media.writing import write_video
from downlook.methods.table import METHODS
from downlook.models.guided_transformer import CONTROLS, GuidedTransformer, guidance_loss, spline_basis
from downlook.models.i3d import I3d, Unit
from downlook.models.tsn import Tsn
from downlook.records import Labels, no_progress
from downlook.results.camera_file import camera_json
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye
from downlook.training.feeds import video as video_feed
from downlook.training.train import default_method

TINY = {"width": 0.125, "size": 32, "frames": 4, "epochs": 1}


def count(network):
    return sum(weight.numel() for weight in network.parameters())


def test_parameter_counts_are_the_references():
    assert count(I3d(400)) == 12_697_264
    assert count(Tsn(155, "resnet50", 0.8, False, True)) == 23_825_627


def test_the_stem_pads_as_tensorflow_does():
    """SAME with a kernel of 7 and a stride of 2 puts two cells before an even length, and three before an odd one."""
    unit = Unit(1, 1, 7, 2).eval()
    unit.conv3d.weight.data.zero_()[0, 0, 2, 3, 2] = 1
    x = torch.rand(1, 1, 4, 5, 6)
    torch.testing.assert_close(unit(x), x[:, :, ::2, ::2, ::2], atol=1e-3, rtol=0)


def test_i3d_starts_from_a_kinetics_checkpoint(tmp_path):
    """Random weights under the published key names, which have no step counters."""
    stored = {name: tensor for name, tensor in I3d(400).state_dict().items() if "num_batches" not in name}
    assert {"Mixed_3b.b1a.conv3d.weight", "Mixed_3b.b1a.bn.running_var", "logits.conv3d.bias"} < stored.keys()
    torch.save(stored, tmp_path / "rgb_imagenet.pt")
    method = METHODS["gt-i3d"]
    learner = method.learner(method.choose({"weights": tmp_path / "rgb_imagenet.pt"}), Labels(("a", "b")))
    learner.begin([], {}, no_progress)
    assert torch.equal(learner.network.Mixed_5c.b3b.conv3d.weight, stored["Mixed_5c.b3b.conv3d.weight"])
    del stored["Mixed_4e.b0.bn.bias"]
    torch.save(stored, tmp_path / "rgb_imagenet.pt")
    with pytest.raises(downlook.DownlookError, match="not the weights of"):
        learner.begin([], {}, no_progress)


def test_the_warp_is_a_thin_plate_spline():
    side, shifts = np.linspace(-1, 1, CONTROLS), np.random.default_rng(0).normal(0, 2, (CONTROLS**2, 2))
    controls = np.stack(np.meshgrid(side, side), -1).reshape(-1, 2)
    places, basis = (tensor.numpy() for tensor in spline_basis(6, 9, torch.device("cpu")))
    assert basis @ shifts == pytest.approx(RBFInterpolator(controls, shifts)(places), abs=1e-4)


def barrel_pairs(count, generator):
    """Smooth feature maps, and the same through a fisheye whose strength changes from frame to frame."""
    flat = functional.interpolate(torch.randn(count * 3, 8, 6, 6, generator=generator), 24, mode="bicubic")
    places = spline_basis(24, 24, torch.device("cpu"))[0].view(24, 24, 2)
    radii = places.norm(dim=-1, keepdim=True)
    strengths = torch.tensor([0.5, 0.6, 0.7]).repeat(count)[:, None, None, None]
    grid = places * torch.tan(strengths * radii) / (strengths * radii) * 1.15
    bent = functional.grid_sample(flat, grid, padding_mode="border", align_corners=False)
    return (maps.unflatten(0, (count, 3)).transpose(1, 2) for maps in (bent, flat))


def test_one_guided_module_undoes_a_known_fisheye_warp():
    torch.manual_seed(0)
    module, generator = GuidedTransformer(8), torch.Generator().manual_seed(0)
    bent, flat = barrel_pairs(16, generator)
    torch.testing.assert_close(module(bent), bent, atol=1e-4, rtol=0)
    optimizer = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(100):
        seen, guide = barrel_pairs(4, generator)
        optimizer.zero_grad()
        guidance_loss(module(seen), guide).mean().backward()
        optimizer.step()
    left = functional.mse_loss(module(bent), flat) / functional.mse_loss(bent, flat)
    print(f"error left: {left:.3f}")
    assert left < 0.2


def test_the_guidance_loss_is_eq_2_and_a_fainter_map_gains_nothing():
    own, guide = torch.randn(2, 1, 5, 1, 4, 4)
    f_t, f_r = (softmax(zscore(each.reshape(5, 16).numpy(), 1), 0) for each in (own, guide))
    wanted = -(f_r * (np.log(f_t) - np.log(f_r))).sum(0).mean()
    assert [guidance_loss(own * gain, guide).item() for gain in (1, 0.2)] == pytest.approx([wanted] * 2, rel=1e-2)


@pytest.mark.parametrize(
    ("modality", "folder", "method"),
    [
        ("auto", "RGB", "i3d"),
        ("Fisheye", "Fisheye", "gt-i3d"),
        ("night_vision", "NightVision", "i3d"),
        ("IR", "IR", "i3d"),
        ("depth", "Depth", "tsn"),
        ("skeleton", "Skeleton", "ctr-gcn"),
    ],
)
def test_a_modality_picks_its_files_and_its_method(miniature, modality, folder, method):
    assert default_method(miniature, {"modality": modality}) == method
    clips = read_clips([miniature], "test", METHODS["i3d"].choose({"modality": modality}).modality, "csv2")
    assert {(clip.path.parent.name, clip.group) for clip in clips} == {(folder, f"00{n}") for n in (1, 2, 7)}
    assert {clip.labels[0] for clip in clips} > {"wave hands", "sit down", "walk"}
    guides = [clip.path.parent.with_name("RGB") / clip.path.name if folder == "Fisheye" else None for clip in clips]
    assert [clip.guide for clip in clips] == guides


def test_guides_are_found_beside_a_fisheye_folder(miniature):
    assert all(clip.guide for clip in read_clips([miniature / "ActionRecognition/Fisheye"], "train"))


def test_depth_is_told_from_other_16_bit_video(miniature):
    firsts = (min((miniature / "ActionRecognition" / name).iterdir()) for name in ("Depth", "IR", "RGB"))
    assert [is_depth(Clip(path, ())) for path in firsts] == [True, False, False]


def test_a_missing_modality_is_never_replaced_by_another(miniature, tmp_path):
    shutil.copytree(miniature / "ActionRecognition/RGB", tmp_path / "all_rgb")
    with pytest.raises(downlook.DownlookError, match="holds UAV-Human's rgb; no folder is named for depth"):
        read_clips([tmp_path], "train", "depth")


def test_frames_are_taken_evenly_from_a_part(tmp_path):
    frames = ((at / 10, np.full((32, 48, 3), 5 * at, np.uint8)) for at in range(50))
    write_video(tmp_path / "ramp.mp4", frames, (48, 32), 10)
    pictures, _ = frames_at(
        Clip(tmp_path / "ramp.mp4", (), start_s=1, end_s=3), np.array([0.975, 0.025, 0.525]), (16, 16)
    )
    assert pictures.mean((1, 2, 3)) == pytest.approx([145, 50, 100], abs=2.4)


def test_gt_i3d_trains_its_guide_and_saves_the_fisheye_stream_alone(miniature, tmp_path, monkeypatch):
    said = []
    model = downlook.train(miniature, tmp_path / "full", method="gt-i3d", settings=TINY, tell=said.append)
    assert any(line.startswith("First training its teacher, i3d") for line in said)
    assert {name.partition("_")[0].partition(".")[0] for name in load_file(model.folder / "model.safetensors")} == {
        *("Conv3d", "Mixed", "logits", "before")
    }
    assert cv2.imread(model.folder / "warps.png").shape[1] > 6 * 192
    shutil.copytree(miniature / "ActionRecognition/Fisheye", tmp_path / "Fisheye")
    assert downlook.evaluate(model.folder, tmp_path / "Fisheye").count == 18
    with pytest.raises(downlook.DownlookError, match="no flat video to guide it"):
        downlook.train(tmp_path / "Fisheye", tmp_path / "alone", method="gt-i3d", settings=TINY)

    downlook.train(miniature, tmp_path / "rgb", method="i3d", settings=TINY)
    downlook.train(miniature, tmp_path / "named", method="gt-i3d", settings=TINY | {"guide": tmp_path / "rgb"})
    downlook.train(miniature, tmp_path / "unguided", method="gt-i3d", settings=TINY | {"guidance": "no"})
    full, named, unguided = (load_file(tmp_path / f"{n}/model.safetensors") for n in ("full", "named", "unguided"))
    torch.testing.assert_close(named, full)
    assert not torch.allclose(unguided["before_pools.0.regress.bias"], full["before_pools.0.regress.bias"])

    monkeypatch.setattr(video_feed, "_MOST_KEPT_BYTES", 0)  # as a large set is read
    assert downlook.evaluate(model.folder, miniature).count == 18


def test_tsn_learns_from_depth_and_evaluates_on_depth(models, miniature, tmp_path):
    settings = {"size": 64, "frames": 2, "test_frames": 2, "epochs": 14, "learning_rate": 0.001, "least_window": 1}
    model = downlook.train(miniature / "ActionRecognition/Depth", tmp_path / "model", settings=settings)
    assert (model.method.name, model.settings.modality, model.settings.protocol) == ("tsn", "depth", "csv1")
    assert downlook.evaluate(model.folder, miniature).figures["map"] > 0.5  # chance is about 0.3


@pytest.mark.parametrize("view", ["tubes", "frames"])
def test_analyze_credits_the_right_person(own_clip_cache, tmp_path_factory, view):
    """No clip that is trained on has both."""
    camera, folder = ceiling_fisheye(384), tmp_path_factory.mktemp(view)
    actors = [Actor((1.8, 0), [Step("waving hand", 1.5)]), Actor((-1.8, 0), [Step("sitting", 1.5)], BLUE)]
    for name, cast in {"a": actors[:1], "b": actors[1:], "none": [], "both": actors}.items():
        truths = film(Scene(camera, cast, 1.5, fps=8), folder / f"{name}.mp4")
    (folder / "labels.csv").write_text("video,labels\na.mp4,a\nb.mp4,b\nnone.mp4,")
    (folder / "camera.json").write_text(camera_json(camera))
    settings = {"view": view, "size": 128 if view == "frames" else 64, "frames": 1, "test_frames": 1, "epochs": 25}
    settings |= {"snippet": "frame", "least_crop": 0.95, "learning_rate": 0.002}
    downlook.train(folder, folder / "model", method="tsn", settings=settings, camera=folder / "camera.json")

    result = downlook.analyze(folder / "both.mp4", model=folder / "model", camera=folder / "camera.json")
    first, second = (counts.most_common(1)[0][0] for _, counts in sorted(people_of_actors(result, truths).items()))
    scores = {(score.person, score.action): score.score for score in result.scores()}
    assert scores[first, "a"] > scores[second, "a"]
    assert scores[second, "b"] > scores[first, "b"]
