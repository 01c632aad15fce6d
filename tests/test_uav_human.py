"""UAV-Human's tasks about the person: their files, their measures, and each method from `train` to `evaluate`."""

import csv
import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

import downlook
from downlook.datasets.crops import PersonCrop, read_person_crops
from downlook.datasets.uav_names import TRAINING_SUBJECTS, parse_code
from downlook.models.reid import BagOfTricks, Pcb, hard_triplet_loss
from downlook.records import ATTRIBUTES
from downlook.synthetic.uav_human import random_subject
from downlook.training.examples import Examples, load_batches, shuffled_batches
from downlook.training.tasks import TASKS
from downlook.training.train import default_method

CODE = "P070S01G10B00H10UC102000LC092000A031R0_09131758"


def test_the_published_example_of_a_name():
    code = parse_code(Path(f"{CODE}_170_bbx.jpg"))
    assert (code.person, code.setup, code.action, code.frame, len(TRAINING_SUBJECTS["csv1"])) == (70, 1, 31, 170, 89)
    assert list(code.attributes.values()) == ["male", "none", "red", "purple", "short", "dark brown", "short"]


@given(st.integers(0, 118))
def test_a_rendered_subject_s_name_reads_back(number):
    subject = random_subject(number, np.random.default_rng(number))
    assert parse_code(Path(subject.code(3))).attributes == subject.attributes


def test_identities_and_cameras_come_from_names(tmp_path):
    folder = tmp_path / "Market/bounding_box_test"
    folder.mkdir(parents=True)
    for name in ("-1_c1s1_01_00", "0000_c2s1_01_00", "0007_c3s1_01_00", f"{CODE}_170_bbx", "D000_12345_bbx"):
        (folder / f"{name}.jpg").touch()
    (folder / "Thumbs.db").touch()
    found = {(crop.identity, crop.camera) for crop in read_person_crops(tmp_path, "gallery")}
    assert found == {(0, 2), (7, 3), (7001, 31170), (50000, 12345)}
    (folder / "copy of someone.jpg").touch()
    with pytest.raises(downlook.DownlookError, match="copy of someone"):
        read_person_crops(tmp_path, "gallery")


def judge(queries, gallery, descriptors):
    items = [PersonCrop(Path(), *who, role) for role, own in (("query", queries), ("gallery", gallery)) for who in own]
    return TASKS["reid"].judge(items, [[row] for row in descriptors], None, {})


def test_reid_figures_follow_market_s_rules():
    rng = np.random.default_rng(0)
    queries, gallery = rng.integers(1, (9, 3), (20, 2)), rng.integers(0, (8, 3), (700, 2))  # nobody matches person 8
    descriptors = rng.normal(size=(720, 8)) + 1.5 * np.eye(9, 8)[np.append(queries[:, 0], gallery[:, 0])]
    likeness = descriptors[:20] @ (descriptors[20:] / np.linalg.norm(descriptors[20:], axis=1)[:, None]).T
    aps, firsts = [], []
    for query, row in zip(queries, likeness, strict=True):
        counts = (gallery != query).any(1)
        if (is_match := gallery[counts, 0] == query[0]).any():
            aps.append(average_precision_score(is_match, row[counts]))
            firsts.append((row[counts] > row[counts][is_match].max()).sum())
    expected = {"map": np.mean(aps), "rank1": np.mean(np.less(firsts, 1)), "rank5": np.mean(np.less(firsts, 5))}
    assert len(aps) < 20
    assert judge(queries, gallery, descriptors).figures == pytest.approx(expected)


def test_the_full_benchmark_is_judged_in_bounded_memory():
    rng = np.random.default_rng(0)
    people = rng.integers(0, (525, 10**6), (1_050 + 28_435, 2))
    descriptors = rng.normal(size=(525, 32)).astype(np.float32)[people[:, 0]]
    tracemalloc.start()
    figures = judge(people[:1_050], people[1_050:], descriptors).figures
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (figures["map"], peak < 100e6) == (1, True)


@pytest.mark.parametrize(("network", "count"), [(BagOfTricks, 25_050_176), (Pcb, 25_190_874)])
def test_parameter_counts(network, count):
    with torch.device("meta"):
        assert sum(weight.numel() for weight in network(751).parameters()) == count


def test_the_triplet_loss_takes_the_hardest_pairs():
    features, identities = torch.tensor([[0.0], [2], [3], [10]]), torch.tensor([0, 0, 1, 1])
    assert hard_triplet_loss(features, identities, 0.3).item() == pytest.approx((0 + 1.3 + 6.3 + 0) / 4)


def test_a_batch_holds_four_pictures_of_each_of_its_people():
    identities = np.repeat(np.arange(9), 6)
    examples = Examples(np.arange(54), None, {}, None, kin=(identities, 4))
    batches = np.array(shuffled_batches(examples, np.arange(54), 8, np.random.default_rng(0)))
    assert set(batches.flat) == set(range(54))
    assert (np.ptp(identities[batches].reshape(-1, 4), axis=1) == 0).all()


TINY = {"height": 64, "width": 32, "batch_size": 16, "refit": False, "validation": 0.25}


@pytest.mark.parametrize(
    ("method", "epochs", "figures"),
    [
        ("fastpose", 4, {"ap": 0}),
        ("higherhrnet", 4, {"ap": 0}),
        ("bag-of-tricks", 4, {"map": 0.6, "rank1": 0.5, "rank5": 0.75}),
        ("likeness", 8, {"map": 0.9, "rank1": 0.9, "rank5": 1}),
        ("pcb", 4, {"map": 0.6, "rank1": 0.5, "rank5": 0.75}),
        ("attributes", 4, dict.fromkeys(ATTRIBUTES, 0)),
    ],
)
def test_each_method_trains_evaluates_and_serves(models, miniature, short_clip, tmp_path, method, epochs, figures):
    """Accuracy takes minutes of training, which is the benchmarks' business. Here the loss has to fall."""
    settings = ({} if method == "likeness" else TINY) | {"epochs": epochs}
    model = downlook.train(miniature, tmp_path / "model", method=method, settings=settings, device="cpu")
    with (model.folder / "curves.csv").open() as file:
        losses = [float(row["loss"]) for row in csv.DictReader(file)]
    assert losses[-1] < losses[0]

    only_tests = shutil.copytree(miniature, tmp_path / "data", ignore=shutil.ignore_patterns("*train"))
    evaluation = downlook.evaluate(model.folder, only_tests, tmp_path / "evaluation", device="cpu")
    assert all(least <= evaluation.figures[name] <= 1 for name, least in figures.items())

    still = next((miniature / "PoseEstimation/frames").iterdir())
    if model.method.task == "pose":
        result = downlook.analyze(still, pose_model=model.folder)
        assert len(list(result.poses())) == result.people > 0
    elif method == "attributes":
        assert downlook.analyze(still, attribute_model=model.folder).attributes()[1]["gender"] in ATTRIBUTES["gender"]
    with pytest.raises(downlook.DownlookError, match=f"is a model for {model.method.task}"):
        downlook.analyze(short_clip, model=model.folder)


def test_the_method_follows_from_the_folder(miniature, tmp_path):
    chosen = [default_method(miniature / name, {}) for name in ("PoseEstimation", "PersonReID", "AttributeRecognition")]
    assert chosen == ["fastpose", "likeness", "attributes"]
    shutil.copytree(miniature, tmp_path / "data", ignore=shutil.ignore_patterns("ActionRecognition"))
    with pytest.raises(downlook.DownlookError, match="give --method"):
        downlook.train(tmp_path / "data", tmp_path / "model")


def test_builtin_knows_rendered_people_again(models, miniature, cli):
    assert json.loads(cli("evaluate", "builtin", miniature / "PersonReID", "--json").stdout)["map"] > 0.9


def test_an_unreadable_picture_is_named_and_not_dropped(models, miniature, tmp_path):
    damaged = next((shutil.copytree(miniature / "PersonReID", tmp_path / "data") / "query").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:700])
    with pytest.raises(downlook.DownlookError, match=damaged.name):
        downlook.evaluate("builtin", tmp_path / "data", device="cpu")


def test_workers_give_the_same_batches_and_the_same_errors():
    def load(row, rng):
        if row == 9:
            raise downlook.DownlookError("9.jpg", "cannot be read")
        return {"noise": rng.random(2) + row}

    def batches(workers, rows):
        examples = Examples(np.arange(10), load, {}, None, workers=workers)
        return [batch["noise"].tolist() for batch in load_batches(examples, rows, (1, 2), torch.device("cpu"))]

    assert batches(2, [[0, 1], [2, 2]]) == batches(0, [[0, 1], [2, 2]])
    with pytest.raises(downlook.DownlookError, match=r"^9\.jpg: cannot be read$"):
        batches(1, [[0, 9]])
