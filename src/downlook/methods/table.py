"""Every trainable method."""

from downlook.errors import DownlookError
from downlook.methods import attributes, likeness, miml, pose, reid, tubes
from downlook.methods.method import Method

_360ACTION = "Li et al., Weakly-Supervised Multi-Person Action Recognition in 360° Videos, WACV 2020"
_UAV_HUMAN = "Li et al., UAV-Human: A Large Benchmark for Human Behavior Understanding with UAVs, CVPR 2021"
_ALPHAPOSE = "Fang et al., RMPE: Regional Multi-Person Pose Estimation, ICCV 2017 (AlphaPose)"
_HIGHERHRNET = "Cheng et al., HigherHRNet, CVPR 2020"
_TRICKS = "Luo et al., Bag of Tricks and a Strong Baseline for Deep Person Re-identification, CVPR Workshops 2019"
_PCB = "Sun et al., Beyond Part Models: Person Retrieval with Refined Part Pooling, ECCV 2018"

_ROWS = (
    Method("tubes", "actions", "tubes", f"downlook's own, after {_360ACTION}", tubes.Settings, tubes.Tubes),
    Method("miml", "actions", "panorama", _360ACTION, miml.Settings, miml.Miml, miml.small),
    Method("fastpose", "pose", "person-poses", _ALPHAPOSE, pose.TopDownSettings, pose.TopDown, pose.small_top_down),
    Method("higherhrnet", "pose", "poses", _HIGHERHRNET, pose.BottomUpSettings, pose.BottomUp, pose.small_bottom_up),
    Method("likeness", "reid", "likeness", "downlook's own", likeness.Settings, likeness.Likeness),
    Method("bag-of-tricks", "reid", "people", _TRICKS, reid.TricksSettings, reid.Tricks, reid.small_tricks),
    Method("pcb", "reid", "people", _PCB, reid.PcbSettings, reid.Stripes, reid.small_pcb),
    Method(
        "attributes",
        "attributes",
        "attributes",
        _UAV_HUMAN,
        attributes.Settings,
        attributes.Attributes,
        attributes.small,
    ),
)
METHODS = {method.name: method for method in _ROWS}


def list_methods() -> list[Method]:
    """Every trainable method, with its task, paper and settings."""
    return list(_ROWS)


def find_method(name: str) -> Method:
    if (method := METHODS.get(name.strip().lower())) is None:
        raise DownlookError("--method", f"{name!r} is none of {', '.join(METHODS)}")
    return method
