"""Skeleton files, their normalisation, and the five networks from `train` to `analyze`."""

import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import BLUE, people_of_actors
from scipy.spatial.transform import Rotation

import downlook
from downlook.datasets.clip_sets import list_clips, read_clips
from downlook.datasets.clips import Clip
from downlook.datasets.skeleton_files import layout_of, read_sequence
from downlook.datasets.uav_names import TRAINING_SUBJECTS
from downlook.geometry.skeletons import COCO, KINECT_V2, Skeleton, network_input
from downlook.methods.table import METHODS
from downlook.models.shift_gcn import JointShift, TimeShift
from downlook.models.skeleton_net import SkeletonNet
from downlook.people.pose import PoseEstimator
from downlook.pipeline.networks import Networks
from downlook.records import no_progress
from downlook.results.camera_file import camera_json
from downlook.synthetic.figures import POSES, Outfit, build_figure
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye
from downlook.synthetic.uav_actions import skeleton_text
from downlook.training import skeleton_store

CODE = "P{:03}S01G10B00H10UC102000LC092000A{:03}R0_09131758"
SEEDS = st.integers(0, 2**32 - 1)
TINY = {"width": 16, "blocks": 2, "frames": 12, "epochs": 12, "batch_size": 8, "learning_rate": 0.01}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DOWNLOOK_CACHE", str(tmp_path / "cache"))


def acted(action, frames=20):
    """(1, frames, 17, 3) in metres: forward, left and up."""
    return np.array([[build_figure(POSES[action](frame / 10), Outfit()).joints for frame in range(frames)]])


def flat(action, frames=20):
    return acted(action, frames)[..., 1:] * [100, -100] + 300


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("st-gcn", (3_113_119, 3_098_832)),
        ("2s-agcn", (3_483_749, 3_469_510)),
        ("dgnn", (4_131_143, 4_089_320)),
        ("shift-gcn", (685_658 - 2_816, 693_107 - 2_816)),  # less the offsets along the joint axis, which stay at 0
        ("ctr-gcn", (1_460_911, 1_446_672)),
    ],
)
def test_parameter_counts_are_the_references(name, counts):
    for skeleton, classes, count in zip((COCO, KINECT_V2), (155, 60), counts, strict=True):
        network = SkeletonNet(METHODS[name].settings.design, skeleton.parents, 3, 2, classes)
        assert sum(weight.numel() for weight in network.parameters()) == count


def test_a_time_shift_is_linear_interpolation():
    shift, x = TimeShift(3), torch.randn(1, 3, 9, 1)
    shift.offsets.data = torch.tensor([0.25, -2.5, 0.0])
    for channel, offset in enumerate(shift.offsets.tolist()):
        wanted = np.interp(np.arange(9) + offset, np.arange(-1, 10), np.pad(x[0, channel, :, 0], 1))
        assert shift(x)[0, channel, :, 0].detach().numpy() == pytest.approx(wanted, abs=1e-6)
    (shift(x) * torch.randn(x.shape)).sum().backward()
    assert shift.offsets.grad[:2].abs().tolist() == pytest.approx([0.01, 0.01])


def test_a_joint_shift_rolls_each_channel_by_its_number():
    x = torch.arange(5 * 7).view(5, 7)
    rolled = torch.stack([x[:, channel].roll(-channel) for channel in range(7)], 1)
    assert torch.equal(x.flatten()[JointShift(7, 7, [0] * 5).inward].view(5, 7), rolled)


@given(SEEDS)
def test_a_drone_s_shake_and_climb_are_taken_out(seed):
    rng, steady = np.random.default_rng(seed), flat("waving hand", 8)
    zoom = rng.uniform(0.2, 5) * np.exp(rng.uniform(-1, 1) * np.linspace(0, 1, 8))[:, None, None]
    shaken = steady * zoom + rng.normal(0, 200, (8, 1, 2))
    assert network_input(shaken, COCO, 2, 16) == pytest.approx(network_input(steady, COCO, 2, 16), abs=1e-4)


@given(st.floats(-3.1, 3.1))
def test_in_3d_the_view_and_the_choice_of_axes_are_taken_out(turn_rad):
    z_up = acted("picking up something", 8)
    y_up = z_up @ Rotation.from_euler("zx", [turn_rad, -np.pi / 2]).as_matrix().T
    assert (COCO.facing_as([z_up]).up, COCO.facing_as([y_up]).up) == ((0, 0, 1), (0, 1, 0))
    first, second = (network_input(one, COCO.facing_as([one]), 1, 8) for one in (z_up, y_up))
    assert first == pytest.approx(second, abs=1e-4)


@given(SEEDS)
def test_gaps_are_bridged_even_under_a_shaking_camera(seed):
    rng = np.random.default_rng(seed)
    whole = np.repeat(flat("sitting", 1), 12, 1) + rng.normal(0, 50, (12, 1, 2))
    holed = np.where(rng.random((1, 12, 17, 1)) < 0.2, np.nan, whole)
    holed[:, 0] = whole[:, 0]
    assert network_input(holed, COCO, 1, 12) == pytest.approx(network_input(whole, COCO, 1, 12), abs=1e-4)
    holed[:, rng.integers(1, 12)] = holed[:, :, rng.integers(17)] = np.nan
    assert np.isfinite(network_input(holed, COCO, 2, 5)).all()


@given(st.lists(st.integers(0, 2), max_size=6), st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_the_text_layout_reads_back(tmp_path_factory, counts, line_end):
    frames = [np.random.default_rng(count).uniform(1, 1000, (count, 17, 2)) for count in counts]
    path = tmp_path_factory.getbasetemp() / "clip.txt"
    path.write_bytes(skeleton_text(frames).replace("\n", line_end).encode())
    sequence = read_sequence(Clip(path, ()))
    assert len(sequence) == max(counts, default=0)
    for at, bodies in enumerate(frames if any(counts) else []):
        assert sequence[: len(bodies), at] == pytest.approx(bodies, abs=1e-3)
        assert np.isnan(sequence[len(bodies) :, at]).all()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.txt", skeleton_text(np.ones((3, 1, 17, 2)))[:-200].encode(), "ends before the last of its 3 frames"),
        ("words.txt", b"hello", "cannot be read as skeletons"),
        ("pickled.npy", pickle.dumps([1]), "cannot be read as skeletons"),
        ("flat.npy", np.ones((5, 34)), r"shape is \(5, 34\)"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content) if isinstance(content, bytes) else np.save(tmp_path / name, content)
    with pytest.raises(downlook.DownlookError, match=f"{name}.*{message}"):
        read_sequence(Clip(tmp_path / name, ()))


def test_a_third_number_is_a_score_or_a_depth_and_zeros_are_gaps(tmp_path):
    def read(array):
        np.save(tmp_path / "clip.npy", array)
        return read_sequence(Clip(tmp_path / "clip.npy", ()))

    scored = np.concatenate([flat("walking"), np.full((1, 20, 17, 1), 0.9)], -1)
    scored[0, 3, 4] = 0
    for saved in (scored, scored[0], scored[..., :2]):
        assert read(saved).shape == (1, 20, 17, 2)
        assert np.argwhere(np.isnan(read(saved)[..., 0])).tolist() == [[0, 3, 4]]
    centred = acted("walking") - acted("walking")[:, :, 11:12]
    assert read(centred) == pytest.approx(centred, abs=1e-6)


def test_a_layout_as_people_write_it(tmp_path):
    (tmp_path / "skeleton.json").write_text(
        '\ufeff{"Joints": ["Neck", "LWrist", "right wrist"], "parents": [-1, "neck", "0"]}'
    )
    clip = Clip(tmp_path / "a.npy", (), layout=tmp_path / "skeleton.json")
    assert layout_of(clip, 3) == Skeleton(("neck", "left_wrist", "right_wrist"), (0, 0, 0))
    with pytest.raises(downlook.DownlookError, match=r"has 17 joints, but .* names 3"):
        layout_of(clip, 17)


@pytest.mark.parametrize("version", range(2, 6))
def test_pyskl_files_of_every_pickle_version(tmp_path, version):
    joints = flat("walking").astype(np.float16)
    entries = [
        {"frame_dir": name, "label": np.int64(7), "keypoint": joints, "keypoint_score": np.ones((1, 20, 17))}
        for name in "abc"
    ]
    splits = {"xsub_train": ["a", "b"], "xsub_val": ["c"], "xview_train": ["c"], "xview_val": ["a"]}
    (tmp_path / "set.pkl").write_bytes(pickle.dumps({"split": splits, "annotations": entries}, version))
    (clip,) = read_clips([tmp_path], "test")
    assert (clip.member, clip.labels, clip.protocol) == ("c", ("7",), "xsub")
    assert read_sequence(clip) == pytest.approx(joints)
    assert [clip.member for clip in read_clips([tmp_path / "set.pkl"], "train", protocol="xview")] == ["c"]


def test_a_pickle_s_code_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (MakesAFolder(), np.array([None])):
        (tmp_path / "set.pkl").write_bytes(pickle.dumps({"annotations": [content]}))
        with pytest.raises(downlook.DownlookError, match="read safely"):
            list_clips(tmp_path / "set.pkl")
    assert not (tmp_path / "ran").exists()


def test_skeletons_are_parsed_once_for_both_protocols_and_again_when_changed(tmp_path, monkeypatch):
    assert [len(subjects) for subjects in TRAINING_SUBJECTS.values()] == [89, 89]
    for person in range(4):
        (tmp_path / f"{CODE.format(person, 0)}.txt").write_text(skeleton_text(np.full((2, 1, 17, 2), person + 1)))
    parsed = []
    monkeypatch.setattr(skeleton_store, "read_sequence", lambda clip: parsed.append(clip) or read_sequence(clip))

    def load(part, protocol):
        sequences = skeleton_store.stored_sequences(read_clips([tmp_path], part, protocol=protocol), no_progress)
        return [sequence.mean() - 1 for sequence in sequences]

    assert (load("train", "csv1"), len(parsed)) == ([0, 2], 2)
    assert (load("test", "csv1"), load("train", "csv2"), load("test", "csv2"), len(parsed)) == (
        [1, 3],
        [0, 3],
        [1, 2],
        4,
    )
    (tmp_path / f"{CODE.format(0, 0)}.txt").write_text(skeleton_text(np.full((3, 1, 17, 2), 9)))
    for file in (tmp_path / "cache/clips").glob("*.f32"):
        file.write_bytes(b"cut")
    assert load("train", "csv1") == [8, 2]


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.feed == "skeletons"])
def test_each_network_learns_unseen_subjects(miniature, tmp_path, name):
    settings = TINY | {"epochs": 20} | ({"fusion": "late", "streams": "Joint + motion"} if name == "st-gcn" else {})
    downlook.train(miniature, tmp_path / "model", method=name, settings=settings)
    assert downlook.evaluate(tmp_path / "model", miniature).figures["top1"] > 0.5  # chance is 1/6


@pytest.mark.parametrize("name", ["shift-gcn", "dgnn"])
def test_the_paper_s_recipe_runs(miniature, tmp_path, name):
    small = {"recipe": "paper", "epochs": 2, "width": 8, "blocks": 2, "frames": 8}
    assert downlook.train(miniature, tmp_path / "model", method=name, settings=small).settings.fusion == "late"


def test_an_empty_file_of_the_published_set_stops_nothing(miniature, tmp_path):
    shutil.copytree(miniature / "ActionRecognition/Skeleton", tmp_path / "Skeleton")
    (tmp_path / f"Skeleton/{CODE.format(103, 19)}.txt").touch()
    warnings = []
    model = downlook.train(tmp_path / "Skeleton", tmp_path / "model", settings={"epochs": 1}, warn=warnings.append)
    assert (model.method.name, len(warnings), "nobody" in warnings[0]) == ("ctr-gcn", 1, True)


@pytest.fixture
def by_class(tmp_path):
    """Three joints, of which the names are COCO's."""
    for action in ("waving hand", "standing still"):
        (tmp_path / "data" / action).mkdir(parents=True)
        for length in range(12, 20):
            np.save(tmp_path / f"data/{action}/{length}.npy", flat(action, length)[:, :, [6, 10, 12]] * [1, -1] + 900)
    layout = {"joints": ["RightShoulder", "RightWrist", "RightHip"], "parents": [0, 0, 0]}
    (tmp_path / "data/skeleton.json").write_text(json.dumps(layout))
    return tmp_path / "data"


def test_joints_that_do_not_match_are_named(by_class, tmp_path):
    (by_class / "skeleton.json").write_text('{"joints": ["neck", "right_wrist", "belly"], "parents": [0, 0, 0]}')
    downlook.train(by_class, tmp_path / "model", settings={"epochs": 1})
    with pytest.raises(downlook.DownlookError, match=r"do not match those of --pose.*neck, belly"):
        downlook.Analyzer(downlook.Settings(model=tmp_path / "model", pose=True))
    (tmp_path / "coco/waving hand").mkdir(parents=True)
    np.save(tmp_path / "coco/waving hand/clip.npy", flat("waving hand"))
    with pytest.raises(downlook.DownlookError, match="has 17 joints in 2D, but the model has 3"):
        downlook.evaluate(tmp_path / "model", tmp_path / "coco")
    with pytest.raises(downlook.DownlookError, match="holds skeletons, but the method takes video"):
        downlook.train(by_class, tmp_path / "other", method="i3d")


def test_analyze_scores_each_person_s_poses(by_class, models, tmp_path, monkeypatch):
    """The scene's true joints stand in for the pose network. The model's y points up, and the poses' down."""
    downlook.train(by_class, tmp_path / "model", settings=TINY | {"epochs": 40})
    monkeypatch.undo()  # for the compiled detector
    camera = ceiling_fisheye(480)
    actors = [Actor((3, 0), [Step("waving hand", 2)]), Actor((-2, 2), [Step("standing still", 2)], BLUE)]
    truths = film(Scene(camera, actors, 2, fps=10), tmp_path / "clip.mp4")
    (tmp_path / "camera.json").write_text(camera_json(camera))
    frames = iter(truths)

    class TrueJoints(PoseEstimator):
        def in_views(self, image, views, camera):
            rays = np.array([camera.rays(truth.joints_px) for truth in next(frames)])
            return rays[[(rays.mean(1) @ view.ray).argmax() for view in views]], np.ones((len(views), 17))

    monkeypatch.setattr(Networks, "pose", TrueJoints(None, (192, 256), 1))
    result = downlook.analyze(tmp_path / "clip.mp4", model=tmp_path / "model", camera=tmp_path / "camera.json")
    people = [counts.most_common(1)[0][0] for _, counts in sorted(people_of_actors(result, truths).items())]
    assert {(e.person, e.action) for e in result.events} == {(people[0], "waving hand"), (people[1], "standing still")}


def test_a_stored_model_still_knows_its_actions(by_class):
    """It also notices if the normalisation or the order of streams changes under stored models."""
    model = Path(__file__).parent / "stored/skeleton-model-format-1"
    assert downlook.evaluate(model, by_class).figures["top1"] == 1
