"""Pose: the networks, their decoding, and `--pose`."""

import json
import os
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import body_box

import downlook
from downlook.datasets.poses import read_pose_pictures
from downlook.geometry.camera import Camera
from downlook.geometry.joints import group_by_tags, peaks_of, pose_nms
from downlook.geometry.lenses import unit
from downlook.geometry.views import look
from downlook.methods.table import METHODS
from downlook.models.fastpose import FastPose
from downlook.models.heat_maps import gaussians
from downlook.models.higherhrnet import HigherHrnet, tag_loss
from downlook.people.pose import PoseEstimator, load_pose_estimator
from downlook.people.spines import _from_joints
from downlook.pipeline.settings import Settings
from downlook.records import JOINTS, Labels, no_progress
from downlook.runtime.devices import Device
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye
from downlook.training.examples import stack_padded
from downlook.training.feeds import FEEDS
from downlook.training.job import Job
from downlook.training.tasks import TASKS


@pytest.mark.parametrize(("network", "count"), [(FastPose, 40_577_745), (HigherHrnet, 28_645_331)])
def test_parameter_counts_and_shapes(network, count):
    with torch.device("meta"):
        built = network()
        output = built(torch.zeros(2, 256, 192, 3, dtype=torch.uint8))
    assert sum(weight.numel() for weight in built.parameters()) == count
    shapes = [own.shape[1:] for own in (output if network is HigherHrnet else [output])]
    assert shapes == [(17, 64, 48), (17, 64, 48), (17, 128, 96)][: len(shapes)]


@given(st.floats(30, 160), st.floats(30, 220))
def test_a_gaussian_decodes_to_its_centre(x, y):
    heat = gaussians(torch.tensor([[x, y, 1.0]]), (256, 192), (64, 48), 2).numpy()
    assert peaks_of(heat, (192, 256))[0, :2] == pytest.approx([x, y], abs=0.1)


def test_tags_say_whose_joint_is_whose():
    people = np.concatenate([np.random.default_rng(0).uniform(10, 50, (2, 17, 2)), np.ones((2, 17, 1))], -1)
    people[1, ::2, 0] += 60
    people[0, 1::2, 0] += 60  # so that nearness is no guide
    own = gaussians(torch.tensor(people), (64, 128), (64, 128), 2).numpy()
    found = group_by_tags((own * np.reshape([1, 0.8], (2, 1, 1, 1))).max(0), 3.0 * own.argmax(0), (128, 64))
    assert found[..., :2] == pytest.approx(people[..., :2], abs=0.1)


def test_pull_and_push_by_hand():
    tags, is_labelled = torch.tensor([[[0.0, 2], [3, 9], [5, 5]]]), torch.tensor([[[1, 1], [1, 0], [0, 0]]]).bool()
    assert tag_loss(tags, is_labelled).item() == pytest.approx((1 + 0) / 2 + 0.5 * np.exp(-((1 - 3) ** 2)))


def test_pose_nms_merges_doubles_and_drops_guesses():
    pose = np.column_stack([np.zeros(17), np.linspace(0, 200, 17), np.full(17, 0.9)])
    poses = np.array(
        [pose, pose + np.array([4, 0, -0.6]), pose + np.array([80, 0, -0.1]), pose + np.array([160, 0, -0.7])]
    )
    assert pose_nms(poses)[:, 0, 0] == pytest.approx([4 * 0.3 / 1.2, 80])


@pytest.mark.parametrize("name", ["fastpose", "higherhrnet"])
def test_perfect_heat_maps_score_a_perfect_ap(miniature, name):
    """From the files to the figure, with the network's part played by the targets that it is trained on."""
    method, job, labels = METHODS[name], Job(Settings(device="cpu"), no_progress, print, print), Labels(JOINTS)
    settings, items = method.choose({}), read_pose_pictures(miniature, "test", print)
    examples, learner = FEEDS[method.feed](items, settings, labels, None, job), method.learner(settings, labels)
    predictions, size = [[] for _ in items], (settings.height, settings.width)
    for row, owner in enumerate(examples.owners):
        batch = stack_padded([examples.load(row, None)])
        coarse, fine = (gaussians(batch["joints"], size, (size[0] // n, size[1] // n), 1.5) for n in (4, 2))
        outputs = coarse.amax(1) if name == "fastpose" else (coarse.amax(1), 3.0 * coarse.argmax(1), fine.amax(1))
        learner.network.forward = lambda pictures, outputs=outputs: outputs
        predictions[owner].append(learner.predict(batch)[0].numpy())
    assert TASKS["pose"].judge(items, list(map(learner.combine, predictions)), labels, {}).figures["ap"] > 0.95


def test_a_mirrored_example_swaps_left_and_right(miniature):
    method, job = METHODS["fastpose"], Job(Settings(device="cpu"), no_progress, print, print)
    examples = FEEDS[method.feed](read_pose_pictures(miniature, "test", print), method.choose({}), None, None, job)
    varied = [examples.load(0, np.random.default_rng(seed)) for seed in range(8)]
    person = read_pose_pictures(miniature, "test", print)[0].people[0]
    assert {np.linalg.det(example["to_source"][:, :2]) < 0 for example in varied} == {True, False}
    for example in varied:
        was = 6 if np.linalg.det(example["to_source"][:, :2]) < 0 else 5
        assert example["to_source"] @ [*example["joints"][0, 5, :2], 1] == pytest.approx(
            person.joints[was, :2], abs=0.01
        )


def test_uav_labels_are_percentages_and_go_by_name(tmp_path):
    size = {"original_width": 200, "original_height": 100}
    named = [("leftKnee", 10, 0.2), ("nose", 50, 0.2), ("rightEar", 70, None)]
    items = [size | {"value": {"x": x, "y": 40, "width": width, "keypointlabels": [name]}} for name, x, width in named]
    (tmp_path / "test").mkdir()
    (tmp_path / "test/a.jpg.json").write_text(json.dumps({"completions": [{"result": [size, *items]}]}))
    with pytest.raises(downlook.DownlookError):
        read_pose_pictures(tmp_path, "test", print)
    for name in "ab":
        cv2.imwrite(tmp_path / f"test/{name}.jpg", np.zeros((100, 200, 3), np.uint8))
    warnings = []
    joints = read_pose_pictures(tmp_path, "test", warnings.append)[0].people[0].joints
    assert {JOINTS[i]: joints[i, :2].tolist() for i in np.flatnonzero(joints[:, 2])} == {
        "nose": [100, 40],
        "left_knee": [20, 40],
    }
    assert "b.jpg has no labels" in warnings[0]
    (tmp_path / "test/b.json").write_text("{")
    with pytest.raises(downlook.DownlookError, match=r"b\.json: cannot be read"):
        read_pose_pictures(tmp_path, "test", print)


@pytest.fixture(scope="module")
def vitpose(tmp_path_factory):
    """A small random ViTPose++, and its folder."""
    import transformers

    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "num_experts": 2, "part_features": 8}
    backbone = transformers.VitPoseBackboneConfig(**size, out_indices=[1], initializer_range=0.2)
    config = transformers.VitPoseConfig(
        backbone_config=backbone, num_labels=17, use_simple_decoder=False, initializer_range=0.1
    )
    model, processor = transformers.VitPoseForPoseEstimation(config).eval(), transformers.VitPoseImageProcessor()
    folder = tmp_path_factory.mktemp("vitpose")
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder, model, processor


def test_vitpose_agrees_with_transformers(vitpose, miniature):
    folder, model, processor = vitpose
    item = read_pose_pictures(miniature, "test", print)[0]
    picture, boxes = cv2.imread(item.path)[..., ::-1].copy(), [[90.0, 30, 70, 120]]
    with torch.no_grad():
        output = model(**processor(picture, boxes=[boxes], return_tensors="pt"), dataset_index=torch.tensor([0]))
    (expected,) = processor.post_process_pose_estimation(output, boxes=[boxes])[0]
    (joints,) = load_pose_estimator(str(folder), Device("cpu"), no_progress).in_picture(picture, np.array(boxes))
    assert joints[:, 2] == pytest.approx(expected["scores"].numpy(), rel=0.02)
    assert np.median(np.linalg.norm(joints[:, :2] - expected["keypoints"].numpy(), axis=1)) < 0.1


def test_pose_is_written_and_drawn(models, vitpose, short_clip, tmp_path):
    result = downlook.analyze(short_clip, pose_model=vitpose[0], video=True, actions="walking")
    poses, rows = list(result.poses()), {(row.frame, row.person): row for row in result.tracks()}
    assert np.diff([pose.time_s for pose in poses]) == pytest.approx(0.5, abs=0.11)
    assert len(poses) >= 5
    for pose in poses:
        row = rows[pose.frame, pose.person]
        assert np.linalg.norm(pose.joints[:, :2] - (row.cx, row.cy), axis=1).max() < 1.2 * row.height


def test_a_pose_model_that_cannot_be_fetched_names_the_option(cli, short_clip, tmp_path):
    done = cli(
        "analyze", short_clip, "-o", "out", "--pose", env=os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "--pose-model" in done.stderr


def test_joints_come_back_to_the_source_and_give_a_spine():
    """The estimator finds dots that were painted on the true joints, whichever way up it is shown them."""
    camera, actor = ceiling_fisheye(1440, tilt_deg=30), Actor((1.5, 2), [Step("standing still", 1)])
    (truth,) = Renderer(Scene(camera, [actor], 1)).render(0)[1]
    dots = [
        cv2.circle(np.zeros((1440, 1440, 3), np.uint8), np.int32(16 * spot), 48, (255,) * 3, -1, shift=4)
        for spot in truth.joints_px
    ]
    level = Camera(camera.lens, (0, 0, 1))
    body = actor.at(0, 3).body
    box = body_box(body.moved(camera.to_world, np.zeros(3)))

    def centre(picture):
        moments = cv2.moments(picture[..., 0])
        return [moments["m10"] / moments["m00"], moments["m01"] / moments["m00"], 1.0]

    class Dots(PoseEstimator):
        def in_views(self, image, views, camera):
            found = np.array([[centre(picture) for picture in look(own, views, camera)] for own in dots]).swapaxes(0, 1)
            return PoseEstimator.in_views(replace(self, estimate=lambda pictures: found), image, views, camera)

    estimator = Dots(None, (192, 256), margin=1.6)
    rays, _ = estimator.in_views(dots[0], [estimator.view_of(body_box(body))], camera)
    assert camera.pixels(rays[0]) == pytest.approx(truth.joints_px, abs=1)
    (spine,) = _from_joints(dots[0], box, level, estimator)
    assert spine.up @ unit((spine.ray @ camera.down) * spine.ray - camera.down) > np.cos(np.radians(4))
