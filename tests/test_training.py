"""`train`, `evaluate` and `analyze --model` on rendered clips, with the real networks."""

import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scenes import BLUE, YELLOW, people_of_actors

import downlook
from downlook.datasets.clips import Clip
from downlook.media.writing import write_video
from downlook.records import HeatPeak, Labels
from downlook.results.camera_file import camera_json
from downlook.results.tables import read_table
from downlook.synthetic.figures import Outfit
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Actor, Scene, Step, ceiling_fisheye
from downlook.training.tasks import TASKS

CAMERA = ceiling_fisheye(480)
# Names that say nothing, so that only learning can get them right.
CODES = {"a1": "waving hand", "b2": "picking up something", "c3": "standing still"}
CASTS = ["a1 b2", "a1 c3", "b2 c3", "a1", "b2", "c3", "a1 c3", "b2 a1", "c3 b2", "", "c3 a1 b2", "c3 a1", "b2 c3"]
FIRST_TEST = 10


def stage(cast, seed, duration_s=2):
    rng = np.random.default_rng(seed)
    turns, outfits = rng.uniform(0, 6) + 2.1 * np.arange(3), rng.permutation([BLUE, YELLOW, Outfit()])
    spots = rng.uniform(2, 2.8) * np.column_stack([np.cos(turns), np.sin(turns)])
    actors = [
        Actor(tuple(spots[i]), [Step(CODES[code], duration_s)], outfits[i]) for i, code in enumerate(cast.split())
    ]
    return Scene(CAMERA, actors, duration_s, fps=12, seed=seed)


@pytest.fixture(scope="module")
def data(own_clip_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagged")
    rows = ["video,labels,split"]
    for number, cast in enumerate(CASTS):
        film(stage(cast, number), folder / f"{number}.mp4")
        tags = ";".join(code for code in cast.split() if code != "c3")  # standing is of no interest
        rows.append(f"{number}.mp4,{tags},{'test' if number >= FIRST_TEST else 'train'}")
    (folder / "labels.csv").write_text("\n".join(rows))
    (folder / "camera.json").write_text(camera_json(CAMERA))
    return folder


@pytest.fixture(scope="module")
def footage(data):
    return {"camera": data / "camera.json", "device": "cpu"}


@pytest.fixture(scope="module")
def model(data, footage, tmp_path_factory):
    return downlook.train(data / "labels.csv", tmp_path_factory.mktemp("model") / "hall", **footage)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    path = tmp_path_factory.mktemp("unseen") / "unseen.mp4"
    return path, film(stage("a1 b2 c3", 99, duration_s=4), path)


def command(data, out, *more):
    options = ["--camera", data / "camera.json", "--device", "cpu", *more]
    return [str(part) for part in ("-m", "downlook", "train", data / "labels.csv", "-o", out, *options)]


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_tags_alone_teach_who_does_what(model, footage, unseen):
    result = downlook.analyze(unseen[0], model=model.folder, **footage)
    people = [counts.most_common(1)[0][0] for _, counts in sorted(people_of_actors(result, unseen[1]).items())]
    assert {(event.person, event.action) for event in result.events} == {(people[0], "a1"), (people[1], "b2")}
    assert {score.action for score in result.scores()} == {"a1", "b2"}


def test_evaluate_uses_the_test_rows_and_draws_confusions(model, data, cli):
    done = cli("evaluate", model.folder, data / "labels.csv", "--json", "--camera", data / "camera.json")
    assert json.loads(done.stdout) == {"map": 1.0}
    with (model.folder / "evaluation/classes.csv").open() as file:
        assert [(row["class"], row["clips"]) for row in csv.DictReader(file)] == [("a1", "2"), ("b2", "2")]
    assert (model.folder / "evaluation/confusion.png").read_bytes()[1:4] == b"PNG"
    assert {"config.json", "model.safetensors", "curves.csv", "curves.png", "classes.csv"} < set(
        os.listdir(model.folder)
    )


def test_builtin_is_judged_by_the_classes_names(data, footage, short_clip, tmp_path):
    (tmp_path / "labels.csv").write_text(f"video,labels\n{data}/5.mp4,standing\n{short_clip},walking")
    assert downlook.evaluate("builtin", tmp_path, **footage).figures == {"map": 1.0, "top1": 1.0}


def test_a_copy_saved_otherwise_gives_the_same_model_from_the_cache(model, data, footage, own_clip_cache, tmp_path):
    """Its test videos are missing, which training has no business noticing."""
    for number in range(FIRST_TEST):
        shutil.copy(data / f"{number}.mp4", tmp_path)
    header, *rows = (data / "labels.csv").read_text().upper().replace(",", "\t").splitlines()
    (tmp_path / "labels.csv").write_text("\r\n".join(["\ufeffOur tags", header, "", *reversed(rows)]))
    before = set(own_clip_cache.iterdir())
    downlook.train(tmp_path, tmp_path / "again", **footage)
    torch.testing.assert_close(weights(tmp_path / "again"), weights(model.folder), rtol=0, atol=0)
    assert set(own_clip_cache.iterdir()) == before


def test_a_killed_run_resumes_to_the_same_weights(model, data, footage, tmp_path):
    more = "--set", "epochs=400", "--set", "refit=no"
    process = subprocess.Popen([sys.executable, *command(data, tmp_path / "killed", *more)], stdout=subprocess.DEVNULL)
    while not any(tmp_path.glob(".killed.unfinished/*.pt")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    assert not (tmp_path / "killed").exists()

    said, settings = [], {"epochs": 400, "refit": False}
    downlook.train(data / "labels.csv", tmp_path / "killed", settings=settings, tell=said.append, **footage)
    downlook.train(data / "labels.csv", tmp_path / "whole", settings=settings, **footage)
    assert any(line.startswith("Resuming after epoch") for line in said)
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"), rtol=0, atol=1e-6)
    assert sorted(os.listdir(tmp_path)) == ["killed", "whole"]


def test_two_processes_learn_what_one_does(model, data, footage, tmp_path):
    """The test plays torchrun's part, as torchrun's own store would listen on every interface."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    world = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port)}
    world |= {"TORCHELASTIC_USE_AGENT_STORE": "True", "TORCHELASTIC_RESTART_COUNT": "0", "GLOO_SOCKET_IFNAME": "lo"}
    arguments = [sys.executable, *command(data, tmp_path / "two", "--set", "validation=0")]
    processes = [
        subprocess.Popen(arguments, stdout=subprocess.PIPE, env=os.environ | world | {"RANK": n, "LOCAL_RANK": n})
        for n in "01"
    ]
    try:
        first, second = (process.communicate(timeout=200)[0].decode() for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert ("on 2 × " in first, "Saved" in first, "Saved" in second) == (True, True, False)
    downlook.train(data / "labels.csv", tmp_path / "one", settings={"validation": 0}, **footage)
    torch.testing.assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), rtol=0.01, atol=0.01)


def test_a_finished_model_is_replaced_only_when_asked(model, data, footage, tmp_path):
    shutil.copytree(model.folder, tmp_path / "old")
    (tmp_path / "old/notes.txt").write_text("mine")
    with pytest.raises(downlook.DownlookError, match="--overwrite"):
        downlook.train(data, tmp_path / "old", **footage)
    with pytest.raises(downlook.DownlookError, match="holds other files"):
        downlook.train(data, data, overwrite=True, **footage)
    downlook.train(data, tmp_path / "old", overwrite=True, settings={"epochs": 2}, **footage)
    assert downlook.load_model(tmp_path / "old").settings.epochs == 2
    assert (tmp_path / "old/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ("gone.mp4,a1", {}, r"row 3: .*gone.mp4: no such file"),
        ("{data}/camera.json,a1", {}, r"row 3: .*not a video"),
        ("{data}/1.mp4,a1,50", {}, r"row 3: .*lasts only 2.0 s"),
        ("", {"epoch": 3}, "did you mean epochs"),
        ("", {"epochs": "0"}, "epochs=0: .*greater than or equal to 1"),
    ],
)
def test_mistakes_are_reported_before_any_work(data, tmp_path, row, settings, message):
    (tmp_path / "labels.csv").write_text(f"video,labels,start_s\n{data}/0.mp4,a1\n" + row.format(data=data))
    tasks = set()
    with pytest.raises(downlook.DownlookError, match=message):
        downlook.train(tmp_path, tmp_path / "model", settings=settings, progress=lambda task, _: tasks.add(task))
    assert tasks <= {"Checking the clips"}
    assert os.listdir(tmp_path) == ["labels.csv"]


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)


def edit_config(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", Path.unlink, "model.safetensors is missing"),
        ("model.safetensors", flip_a_byte, "not as it was saved"),
        ("config.json", Path.unlink, "not a model"),
        ("config.json", lambda path: path.write_text(path.read_text()[:50]), "cannot be read"),
        ("config.json", edit_config(format_version=2), "format 2 needs a newer downlook"),
        ("config.json", edit_config(method="future"), "may need a newer downlook"),
        ("config.json", edit_config(classes=["a", "b", "c"]), "weights do not fit"),
        ("config.json", edit_config(classes=None), "damaged: in config.json, classes"),
    ],
)
def test_a_damaged_model_gets_a_clear_error(model, tmp_path, name, damage, message):
    damage(shutil.copytree(model.folder, tmp_path / "model") / name)
    with pytest.raises(downlook.DownlookError, match=message):
        downlook.Analyzer(downlook.Settings(model=tmp_path / "model"))


def test_corrections_from_the_report_teach_that_person_alone(model, footage, unseen, browser, tmp_path):
    result = downlook.analyze(unseen[0], tmp_path, model=model.folder, **footage)
    page = browser.new_context(offline=True).new_page()
    page.goto(result.report.as_uri())
    waving, bending = (page.locator(".event", has_text=code) for code in ("a1", "b2"))
    waving.get_by_label("Relabel as").fill('=Hello, "there"')
    bending.get_by_text("Reject").click()
    bending.get_by_text("Confirm").click()
    page.reload()  # verdicts outlast it
    with page.expect_download() as download:
        page.get_by_text("Save corrections (2)").click()
    download.value.save_as(tmp_path / "corrections.csv")
    page.context.close()

    assert "\"'=Hello" in (tmp_path / "corrections.csv").read_text()
    taught = downlook.train(tmp_path / "corrections.csv", tmp_path / "taught", settings={"words": 0}, **footage)
    scores = defaultdict(list)
    for score in downlook.analyze(unseen[0], model=taught.folder, **footage).scores():
        scores[score.person, score.action].append(score.score)
    for event in result.events:
        assert min(scores[event.person, {"a1": '=hello, "there"', "b2": "b2"}[event.action]]) > 0.7


def test_miml_points_at_the_person_and_shows_its_heat_maps(footage, own_clip_cache, tmp_path):
    """No tag says who does what in the clip that has both."""
    scene = stage("a1 b2", 0, duration_s=1.4)
    truths = film(scene, tmp_path / "together.mp4")
    for code, actor in zip(("a1", "b2"), scene.actors, strict=True):
        film(replace(scene, actors=[actor]), tmp_path / f"{code}.mp4")
    film(replace(scene, actors=[]), tmp_path / "empty.mp4")
    (tmp_path / "labels.csv").write_text("video,labels\na1.mp4,a1\nb2.mp4,b2\nempty.mp4,\ntogether.mp4,a1;b2")
    settings = {"height": 192, "k": 2, "validation": 0, "epochs": 150, "halve_every": 50}
    downlook.train(tmp_path, tmp_path / "miml", method="miml", settings=settings, **footage)

    result = downlook.analyze(tmp_path / "together.mp4", model=tmp_path / "miml", **footage)
    peaks, people = (
        {peak.action: peak for peak in read_table(result.folder, HeatPeak)},
        people_of_actors(result, truths),
    )
    for actor, code in enumerate(("a1", "b2")):
        box = truths[0][actor].box_px
        assert np.hypot(peaks[code].x - box[0], peaks[code].y - box[1]) < 0.7 * box[3]
        assert [event.person for event in result.events if event.action == code] == [people[actor].most_common(1)[0][0]]
    assert "Where the model sees each action" in result.report.read_text()


def test_figures_against_a_hand_count(tmp_path):
    clips = [Clip(tmp_path, (label,)) for label in "aabbb"]
    predictions = [[np.array([p, 1 - p])] for p in (0.9, 0.3, 0.6, 0.2, 0.1)]
    evaluation = TASKS["actions"].judge(clips, predictions, Labels(("a", "b"), exclusive=True), {})
    assert evaluation.figures == pytest.approx({"map": ((1 + 2 / 3) / 2 + (1 + 1 + 3 / 4) / 3) / 2, "top1": 0.6})
    assert evaluation.confusion.shares == pytest.approx(np.array([[1 / 2, 1 / 2], [1 / 3, 2 / 3]]))


def test_a_threshold_moves_towards_the_cut_that_separates(tmp_path):
    clips = [Clip(tmp_path, ("a",) * (index < 40)) for index in range(80)]
    predictions = [[np.array([0.3 if clip.labels else 0.1])] for clip in clips]
    assert 0.1 < TASKS["actions"].judge(clips, predictions, Labels(("a",)), None).thresholds["a"] < 0.3


def test_a_part_of_a_video_has_just_its_frames(tmp_path):
    write_video(
        tmp_path / "long.mp4", ((i / 10, np.full((32, 32, 3), i % 250, np.uint8)) for i in range(900)), (32, 32), 10
    )
    clip = Clip(tmp_path / "long.mp4", (), start_s=60.5, end_s=61)
    frames = list(clip.frames(clip.open(), print))
    assert [frame.time_s for frame in frames] == pytest.approx([60.5, 60.6, 60.7, 60.8, 60.9])
    assert frames[0].rgb().mean() == pytest.approx(105, abs=3)


def test_a_model_of_format_1_still_knows_its_actions(footage, own_clip_cache, tmp_path):
    """It was trained on these rendered actions, so it also notices if a description's numbers change their meaning."""
    film(stage("b2 a1", 98), tmp_path / "clip.mp4")
    result = downlook.analyze(tmp_path / "clip.mp4", model=Path(__file__).parent / "stored/model-format-1", **footage)
    assert sorted(event.action for event in result.events) == ["a1", "b2"]
