import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tiny_networks
from huggingface_hub.constants import HF_HUB_CACHE

from downlook import DownlookError
from downlook.people import detector
from downlook.people.detector import Detector
from downlook.people.transformers_detector import load_detector
from downlook.records import no_progress
from downlook.runtime.ahead import read_ahead
from downlook.runtime.cache import cache_entry, cache_root
from downlook.runtime.devices import Device, in_batches, load_module
from downlook.runtime.graphs import OPTIONS, load_graph
from downlook.runtime.int8 import quantize_linears

TESTS = Path(__file__).parent
COMPILE = """
import pathlib, sys, tiny_networks
from downlook.runtime.graphs import load_graph
load_graph(tiny_networks.blueprint(pathlib.Path(sys.argv[1]), int8=len(sys.argv) > 2), print)
"""


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DOWNLOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    return tmp_path / "cache"


def test_the_cache_survives_kills_races_and_damage(tmp_path, own_cache):
    blueprint, builds = tiny_networks.blueprint(tmp_path), tmp_path / "builds"
    (tmp_path / "hang").touch()
    victim = subprocess.Popen([sys.executable, "-c", COMPILE, tmp_path], start_new_session=True)
    while not builds.exists() and victim.poll() is None:
        time.sleep(0.05)
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()
    (tmp_path / "hang").unlink()

    racers = [subprocess.Popen([sys.executable, "-c", COMPILE, tmp_path]) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert len(builds.read_text().split()) == 2  # the victim's, and one for all three
    assert not list(own_cache.glob("*draft*"))

    picture = np.random.default_rng(1).normal(size=(1, 3, 20, 30)).astype(np.float32)
    on_gpu_path = load_module(blueprint, "cpu")(picture)[0]
    builds.unlink()
    # Without what was compiled for this processor, as in a cache from another machine, nothing is built again.
    for damaged, is_rebuilt in ("*/*.blob", False), ("*/graph.bin", True):
        (file := next(own_cache.glob(damaged))).write_bytes(file.read_bytes()[:100])
        assert load_graph(blueprint, no_progress)(picture)[0] == pytest.approx(on_gpu_path, abs=5e-3)
        assert builds.exists() == is_rebuilt


def test_linear_layers_in_int8_follow_inputs_that_are_far_larger_than_the_samples():
    import openvino as ov
    from openvino import opset13 as ops

    rng = np.random.default_rng(0)
    weights, spreads = rng.normal(size=(48, 64)).astype(np.float32), np.where(np.arange(64) == 7, 30, 1)
    tokens = (3 + spreads * rng.normal(size=(5, 2, 20, 64))).astype(np.float32)
    given = ops.parameter([2, 20, 64], np.float32)
    graph = ov.Model([ops.matmul(given, ops.constant(weights), False, True)], [given])
    graph = quantize_linears(graph, [(sample,) for sample in tokens[1:]], "")
    assert "MatMul" not in {node.get_type_name() for node in graph.get_ops()}
    for inputs in tokens[0], 100 * tokens[0]:
        error = ov.Core().compile_model(graph, "CPU", OPTIONS)(inputs)[0] - inputs @ weights.T
        assert error.std() < 0.03 * (inputs @ weights.T).std()


def test_work_ahead_keeps_its_order_its_bounds_and_its_errors():
    made = []

    def numbers():
        for number in range(20):
            made.append(number)
            yield number
        raise DownlookError("numbers", "ran out")

    early = read_ahead(numbers(), depth=3)
    assert [next(early), next(early)] == [0, 1]
    early.close()
    assert len(made) <= 5
    taken = []
    with pytest.raises(DownlookError, match="ran out"):
        taken.extend(read_ahead(numbers(), depth=3))
    assert taken == list(range(20))


def test_other_weights_get_another_graph(tmp_path):
    blueprint = tiny_networks.blueprint(tmp_path)
    before = cache_entry(blueprint, None)
    (blueprint.weights / "seed.bin").write_text("22")
    assert cache_entry(blueprint, None) != before


WATCHER = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"):
        with open(os.environ["NETWORK_LOG"], "a") as log:
            print(event, arguments, file=log)
        raise OSError("no network in this test")
sys.addaudithook(refuse)
"""


def test_nothing_reaches_for_the_network_or_is_cached_about_an_input(own_clip_cache, cli, tmp_path, short_clip):
    """Every Python process below is watched, with none of the variables that quieten telemetry in CI."""
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    (home := tmp_path / "home").mkdir()
    log = tmp_path / "network.log"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "DOWNLOOK_CACHE": str(cache_root()),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(TESTS)]),
        "NETWORK_LOG": str(log),
    }
    subprocess.run(
        [sys.executable, "-c", "import socket; socket.getaddrinfo('127.0.0.1', 9)"], env=env, capture_output=True
    )
    assert "127.0.0.1" in log.read_text()  # the watcher works
    log.unlink()

    cached = set(cache_root().rglob("*"))
    assert cli("analyze", short_clip, "-o", "out", "--actions", "a phrase of my own", env=env).returncode == 0
    quantising = env | {"DOWNLOOK_CACHE": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", COMPILE, tmp_path, "int8"], env=quantising, check=True)
    assert not log.exists(), log.read_text()
    assert not (home / "intel").exists()  # where OpenVINO's telemetry keeps its client id
    assert set(cache_root().rglob("*")) == cached


def white_squares(pictures):
    """A network that knows a person when it sees one: any white blob."""
    import cv2

    scores, boxes = np.zeros((len(pictures), 50)), np.zeros((len(pictures), 50, 4))
    for index, picture in enumerate(pictures):
        stats = cv2.connectedComponentsWithStats((picture[..., 0] > 127).view(np.uint8))[2][1:, :4]
        scores[index, : len(stats)] = 0.9
        boxes[index, : len(stats)] = np.hstack([stats[:, :2] + stats[:, 2:] / 2, stats[:, 2:]]) / np.tile(
            picture.shape[1::-1], 2
        )
    return scores, scores, boxes


@pytest.mark.parametrize("fixed_size_px", [None, (320, 320)])
@pytest.mark.parametrize(("count", "batch_size"), [(1, 1), (5, 1), (13, 1), (40, 32)])
def test_packed_pictures_each_get_their_own_boxes(fixed_size_px, count, batch_size):
    pictures, expected = [], []
    for index in range(count):
        pictures.append(np.zeros((384, 768, 3) if index % 4 == 3 else (192, 160, 3), np.uint8))
        pictures[-1][50:130, 10 + 2 * index : 50 + 2 * index] = 255
        expected.append([[29.5 + 2 * index, 89.5, 40, 80, 0.9]])
    assert np.array(Detector(in_batches(white_squares, batch_size), fixed_size_px)(pictures)) == pytest.approx(
        np.array(expected), abs=2.5
    )


def tiny_detector(kind, labels):
    import transformers as hf

    if kind == "yolos":
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
        config = hf.YolosConfig(
            **sizes, image_size=[128, 128], num_detection_tokens=10, id2label=labels, initializer_range=0.3
        )
        return hf.YolosForObjectDetection(config), hf.YolosImageProcessor(size={"height": 128, "width": 128})
    backbone = hf.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 32, 64], depths=[1] * 4, out_indices=[2, 3, 4]
    )
    config = hf.RTDetrV2Config(
        backbone_config=backbone,
        encoder_in_channels=[16, 32, 64],
        decoder_layers=2,
        num_queries=10,
        id2label=labels,
        initializer_range=0.1,
    )
    return hf.RTDetrV2ForObjectDetection(config), hf.RTDetrImageProcessor(size={"height": 128, "width": 128})


@pytest.mark.parametrize("kind", ["yolos", "rt_detr_v2"])
def test_other_detectors_agree_with_transformers(tmp_path, own_cache, monkeypatch, kind):
    import torch

    torch.manual_seed(0)
    model, processor = tiny_detector(kind, {0: "cat", 1: "Person"})
    model.eval().save_pretrained(tmp_path / "model")
    processor.save_pretrained(tmp_path / "model")
    picture = np.random.default_rng(0).integers(0, 255, (16, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with torch.no_grad():
        output = model(**processor(picture, return_tensors="pt"))
    scores = (output.logits.softmax(-1) if kind == "yolos" else (2 * output.logits + 1.5).sigmoid())[0, :, 1].numpy()
    expected = np.column_stack([output.pred_boxes[0].numpy() * 128 - [0.5, 0.5, 0, 0], scores])
    inside = (np.abs(expected[:, :2] - 63.5) + expected[:, 2:4] / 2 < 64).all(1) & (expected[:, 2:4] > 2).all(1)

    monkeypatch.setattr(detector, "MIN_SCORE", 0)
    found = load_detector(str(tmp_path / "model"), list, Device("cpu"), no_progress)([picture])[0]
    assert inside.any()
    for row in expected[inside]:
        assert np.abs((found - row) * [1, 1, 1, 1, 100]).max(1).min() < 0.1


def test_a_detector_that_knows_no_people_is_refused(tmp_path, own_cache):
    for part in tiny_detector("yolos", {0: "cat", 1: "dog"}):
        part.save_pretrained(tmp_path / "pets")
    with pytest.raises(DownlookError, match=r"pets: .*none of its classes is named"):
        load_detector(str(tmp_path / "pets"), list, Device("cpu"), no_progress)
