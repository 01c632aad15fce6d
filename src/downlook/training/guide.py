"""The frozen RGB stream that guides `gt-i3d`: a finished model, or one that is trained first."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from downlook.datasets.clips import Clip, check_footage
from downlook.errors import DownlookError
from downlook.methods.gt_i3d import Settings
from downlook.methods.method import Learner, Method, MethodSettings
from downlook.methods.model_folder import load_model
from downlook.methods.table import METHODS
from downlook.models.i3d import I3d
from downlook.training.job import Job


def guide_stream(
    clips: Sequence[Clip],
    settings: Settings,
    learn: Callable[[Method, MethodSettings, list[Clip]], Learner[Any]],
    job: Job,
) -> I3d:
    """`clips` are those that will be trained on."""
    guides = [replace(clip, path=clip.guide, guide=None, point_px=None) for clip in clips if clip.guide]
    if not guides:
        where = "UAV-Human's RGB videos lie beside the fisheye ones, or labels.csv has a guide column"
        raise clips[0].fault(f"has no flat video to guide it, nor has any clip: {where}; or --set guidance=no")
    job.map("Checking the guides", check_footage, guides)
    if len(guides) < len(clips):
        job.warn(f"{len(clips) - len(guides)} of {len(clips)} clips have no guide, and teach by their labels alone")
    if not settings.guide:
        job.tell(f"First training the RGB stream, on {len(guides)} clips")
        network = learn(METHODS["i3d"], settings.of_guide(), guides).network
    else:
        model = load_model(settings.guide)
        if model.method.name != "i3d":
            raise DownlookError(settings.guide, f"is a {model.method.name} model, and the guide has to be an i3d")
        if (width := model.settings.model_dump()["width"]) != settings.width:
            raise DownlookError(settings.guide, f"its width differs; give --set width={width:g}")
        network = model.load_learner().network
    assert isinstance(network, I3d)
    return network.requires_grad_(False)
