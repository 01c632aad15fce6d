import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from downlook import load_result
from downlook.synthetic.render import Renderer
from downlook.synthetic.scenes import random_scene


def test_help_loads_nothing_heavy():
    code = "import sys, downlook.cli; print(*{'numpy', 'cv2', 'torch', 'openvino', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze missing.mp4 -o out", "missing.mp4: no such file"),
        ("analyze nothing -o out", "nothing: this folder holds no videos"),
        ("analyze hall.mp4 -o notes.txt", "notes.txt: is a file"),
        ("analyze hall.mp4 -o notes.txt/out", "notes.txt/out: cannot be written"),
        ("analyze hall.mp4 -o out --actions ,", "--actions: names 0 actions"),
        ("analyze hall.mp4 -o out --lens round", "--lens: 'round' is none of"),
        ("analyze hall.mp4 -o out --fps 0", "--fps: 0 is not from"),
        ("analyze hall.mp4 -o out --fps fast", "--fps"),
        ("analyze hall.mp4 -o out --height nan", "--height: nan is not from"),
        ("analyze hall.mp4 -o out --device cuda:99", "--device: cuda:99 is not available"),
        ("analyze hall.mp4 -o out --detector nothing", "nothing: not a model folder"),
        ("analyze hall.mp4 hall.mp4 -o out --camera notes.txt", "notes.txt: not valid JSON"),
        ("analyze hall.mp4", "--out"),
        ("export nothing --format yolo -o a.txt", "--format: 'yolo' is none of"),
        ("export nothing --format mot -o a.txt", "nothing: is not a result"),
        ("calibrate hall.mp4 -o notes.txt", "notes.txt: exists and was not made by downlook"),
        ("unwrap hall.mp4 -o hall.mp4", "hall.mp4: is the input"),
        ("unwrap hall.mp4 -o wide.gif", "wide.gif: the name must end in"),
    ],
)
def test_bad_input_gets_exit_2_and_one_line_and_harms_nothing(cli, tmp_path, short_clip, arguments, message):
    shutil.copy(short_clip, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "nothing").mkdir()
    done = cli(*arguments.split())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert message in done.stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert (tmp_path / "hall.mp4").read_bytes() == short_clip.read_bytes()
    assert not list(tmp_path.glob("out/*")) + list(tmp_path.glob(".*"))


def test_in_a_batch_the_good_inputs_finish(models, cli, tmp_path, short_clip):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/broken.mp4").write_text("<html>")
    (tmp_path / "in/cut.mp4").write_bytes(short_clip.read_bytes()[: short_clip.stat().st_size * 8 // 10])
    Image.fromarray(Renderer(random_scene(2)).render(0)[0]).save(tmp_path / "in/still.jpg")
    done = cli("analyze", "in", "-o", "out")
    assert done.returncode == 2
    assert "error: in/broken.mp4: not a video" in done.stderr
    assert "warning: cut.mp4: the video is cut short" in done.stderr
    assert "cut.mp4: 1 person" in done.stdout
    assert sorted(os.listdir(tmp_path / "out")) == ["cut", "events.csv", "index.html", "still"]
    assert set(os.listdir(tmp_path / "out/still")) == {
        "camera.json",
        "events.csv",
        "looks.npz",
        "report.html",
        "run.json",
        "scores.csv",
        "tracks.csv",
    }
    assert 4 <= len(list(load_result(tmp_path / "out/still").tracks())) <= 5


def test_a_calibration_is_saved_reused_and_unwrapped(models, cli, tmp_path, short_clip):
    assert "Tilt: 15 degrees (estimated)" in cli("calibrate", short_clip, "-o", "site/hall.json").stdout
    assert Image.open(tmp_path / "site/hall-preview.jpg").width == 1200

    assert cli("analyze", short_clip, "-o", "out", "--camera", "site/hall.json", "--height", 6).returncode == 0
    saved, used = (json.loads((tmp_path / name).read_text()) for name in ("site/hall.json", "out/hall/camera.json"))
    assert used == saved | {"height_m": 6, "origins": saved["origins"] | {"height": "given"}}
    # The scene's lens hangs at 3 m and its walker keeps 2 m away, so at 6 m everything is twice as far.
    assert np.median([row.floor_y for row in load_result(tmp_path / "out/hall").tracks()]) == pytest.approx(4, abs=0.6)

    for _ in range(2):  # the second replaces the first
        assert cli("unwrap", short_clip, "-o", "wide.mp4", "--camera", "site/hall.json").returncode == 0
    with av.open(str(tmp_path / "wide.mp4")) as video:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]
    shirt = np.argwhere(frames[0][..., 0] - frames[0][..., 1] > 70)
    trousers = np.argwhere(frames[0][..., 2] - frames[0][..., 0] > 28)
    below, beside = np.median(trousers, 0) - np.median(shirt, 0)
    assert len(frames) == 30
    assert below > 3 * abs(beside)


def test_stopping_a_run_keeps_the_earlier_result(analyzer, tmp_path, short_clip):
    folder = analyzer.analyze(short_clip, tmp_path).folder
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    run = subprocess.Popen(
        [sys.executable, "-m", "downlook", "analyze", short_clip, "-o", tmp_path], stderr=subprocess.PIPE
    )
    while not list(tmp_path.glob(".*/new/tracks.csv")) and run.poll() is None:
        time.sleep(0.02)
    run.send_signal(signal.SIGTERM)
    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == 128 + signal.SIGTERM
    assert os.listdir(tmp_path) == ["hall"]
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_a_built_wheel_works_outside_the_checkout(models, cli, tmp_path, short_clip):
    root = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    where = subprocess.check_output([sys.executable, "-c", "import downlook; print(downlook.__file__)"], env=env)
    assert str(tmp_path) in where.decode()
    assert cli("analyze", short_clip, "-o", "out", env=env).returncode == 0
    assert [event.action for event in load_result(tmp_path / "out/hall").events] == ["walking"]
