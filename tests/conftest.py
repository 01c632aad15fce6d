import os
import shutil
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest
from scenes import walker

import downlook
from downlook.runtime.cache import cache_root
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Scene, ceiling_fisheye
from downlook.synthetic.uav_human import write_miniature

# Two test processes share the cores, and PyTorch's threads spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


def lacking(reason):
    (pytest.fail if os.environ.get("DOWNLOOK_TESTS_MUST_RUN") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def models():
    """The real default models, fetched and compiled."""
    try:
        downlook.prepare(device="cpu")
    except downlook.DownlookError as error:
        if "model hub" not in str(error):
            raise
        lacking(f"the models cannot be fetched: {error}")


@pytest.fixture(scope="session")
def analyzer(models):
    return downlook.Analyzer(downlook.Settings(device="cpu"))


@pytest.fixture(scope="module")
def own_clip_cache(models, tmp_path_factory):
    """What training caches about clips starts empty. Compiled graphs are the usual ones."""
    folder = tmp_path_factory.mktemp("cache")
    for entry in cache_root().glob("*-*"):
        (folder / entry.name).symlink_to(entry)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOWNLOOK_CACHE", str(folder))
        yield folder / "clips"


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real samples in ../shared are not here")
    return folder


@pytest.fixture(scope="session")
def short_clip(tmp_path_factory):
    """Three seconds of one person walking under a fisheye tilted by 15°."""
    path = tmp_path_factory.mktemp("clip") / "hall.mp4"
    film(Scene(ceiling_fisheye(480, tilt_deg=15), [walker((-1.5, 2), (1.5, 2), 3)], 3, fps=10), path)
    return path


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    root = tmp_path_factory.mktemp("UAV-Human")
    write_miniature(root, subjects=16, crops_each=4, pose_frames=24, actors=8)
    return root


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        lacking("no Chromium on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=found, args=quiet)


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, **options):
        command = [sys.executable, "-m", "downlook", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)

    return run
