"""Inputs for the speed benchmarks. Each is made once. They need ffmpeg."""

import shutil
from pathlib import Path

import numpy as np
from common import run

from downlook.geometry.camera import Camera
from downlook.synthetic.figures import Outfit
from downlook.synthetic.render import film
from downlook.synthetic.scenes import Actor, Scene, Step

H264 = "-c:v", "libx264", "-preset", "veryfast", "-crf", 21, "-pix_fmt", "yuv420p"


def ffmpeg(target: Path, *arguments: object) -> Path:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}")
        run("ffmpeg", "-y", *arguments, "-an", draft)
        draft.rename(target)
    return target


def enlarged(clip: Path, work: Path) -> Path:
    return ffmpeg(work / "2880" / clip.name, "-i", clip, "-vf", "scale=2880:2880", *H264)


def looped(clip: Path, seconds: int, work: Path) -> Path:
    return ffmpeg(work / f"{clip.stem}-{seconds}s.mp4", "-stream_loop", -1, "-i", clip, "-t", seconds, "-c", "copy")


def strollers(target: Path, camera: Camera, count: int, seconds: int = 10, fps: int = 15) -> Path:
    """So many rendered people, who never stop walking to and fro."""
    if not target.exists():
        rng, actors = np.random.default_rng(count), []
        for number in range(count):
            turn, radius_m = 2.4 * number, 2 + 3 * np.sqrt(number / 40)
            here, there = (tuple(radius_m * np.array([np.cos(t), np.sin(t)])) for t in (turn, turn + 2.6 / radius_m))
            steps = [Step("walking", 2.5, spot) for spot in (there, here) * (seconds // 5 + 1)]
            actors.append(Actor(here, steps, Outfit(tuple(rng.integers(10, 250, 3)), tuple(rng.integers(10, 130, 3)))))
        target.parent.mkdir(parents=True, exist_ok=True)
        film(Scene(camera, actors, seconds, fps), target)
    return target


def empty_room(camera: Camera, seconds: int, work: Path) -> Path:
    """With a sensor's noise, at 30 frames a second."""
    still = strollers(work / "nobody.mp4", camera, 0, seconds=10, fps=30)
    return looped(ffmpeg(work / "noisy.mp4", "-i", still, "-vf", "noise=alls=4:allf=t", *H264), seconds, work)


def many_tracks(result: Path, folders: int, each: int, work: Path) -> Path:
    """Copies of a result, whose visits are its own with noise added."""
    target, rng = work / f"tracks-{folders}x{each}", np.random.default_rng(0)
    if not target.exists():
        with np.load(result / "looks.npz") as file:
            stored = dict(file)
        rows = np.arange(each) % len(stored["visits"])
        many = {name: stored[name][rows] for name in ("visits", "chances", "meanings")}
        many["visits"][:, :2] = np.arange(1, each + 1)[:, None]
        portrait = stored["portraits"][: stored["portrait_ends"][0]]
        many |= {"portraits": np.tile(portrait, each), "portrait_ends": len(portrait) * np.arange(1, each + 1)}
        for number in range(folders):
            (folder := target / str(number)).mkdir(parents=True)
            shutil.copy(result / "run.json", folder)
            noise = 0.01 * rng.standard_normal((each, stored["descriptors"].shape[1]), np.float32)
            descriptors = (stored["descriptors"][rows] + noise).astype(np.float16)
            np.savez(folder / "looks.npz", **stored | many | {"descriptors": descriptors})
    return target


def random_vitpose(folder: Path) -> Path:
    """ViTPose++-S's architecture with seeded random weights, so that `--pose` is timed where that cannot be fetched."""
    if not folder.exists():
        import transformers

        transformers.set_seed(0)
        size = {"hidden_size": 384, "num_attention_heads": 12, "num_experts": 6, "part_features": 96}
        backbone = transformers.VitPoseBackboneConfig(**size, out_indices=[12])
        config = transformers.VitPoseConfig(backbone_config=backbone, num_labels=17, use_simple_decoder=False)
        transformers.VitPoseForPoseEstimation(config).save_pretrained(folder)
        transformers.VitPoseImageProcessor().save_pretrained(folder)
    return folder
