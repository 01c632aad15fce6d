"""`prepare` and `demo`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from downlook.media.writing import is_own_media
from downlook.pipeline.analyzer import analyze
from downlook.pipeline.networks import Networks
from downlook.pipeline.settings import Settings
from downlook.records import Progress, no_progress
from downlook.results.folders import draft_file
from downlook.results.result import Result
from downlook.runtime.devices import choose_device
from downlook.synthetic.render import film
from downlook.synthetic.scenes import demo_scene


def prepare(*, progress: Progress = no_progress, **settings: Any) -> None:
    """Fetch and compile the models, after which nothing needs a network."""
    # A phrase from outside the stock, so that the network that reads phrases is made ready as well.
    settings.setdefault("actions", ["getting ready"])
    chosen = Settings(**settings)
    networks = Networks(chosen, progress, replace(choose_device(chosen.device), is_eager=True))
    _ = networks.detector, networks.likeness, networks.word_scorer_for(chosen.actions), networks.xclip()
    if chosen.pose:
        _ = networks.pose
    if chosen.attributes:
        networks.attribute_reader.encode_sentences(["getting ready"])


def demo(out: str | os.PathLike[str] = "downlook-demo", *, progress: Progress = no_progress, **settings: Any) -> Result:
    """Render a fisheye video of four people into `out`, and analyse it like any other."""
    scene, video = demo_scene(), Path(out, "demo.mp4")
    with draft_file(video, is_own_media) as draft:
        film(scene, draft, progress)
    return analyze(video, out, progress=progress, **({"video": True} | settings))
