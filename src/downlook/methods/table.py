"""Every trainable method."""

from downlook.errors import DownlookError
from downlook.methods import attributes, gt_i3d, likeness, miml, pose, reid, skeletons, tubes, video
from downlook.methods.method import Method

_360ACTION = "Li et al., Weakly-Supervised Multi-Person Action Recognition in 360° Videos, WACV 2020"
_UAV_HUMAN = "Li et al., UAV-Human: A Large Benchmark for Human Behavior Understanding with UAVs, CVPR 2021"
_ALPHAPOSE = "Fang et al., RMPE: Regional Multi-Person Pose Estimation, ICCV 2017 (AlphaPose)"
_HIGHERHRNET = "Cheng et al., HigherHRNet, CVPR 2020"
_TRICKS = "Luo et al., Bag of Tricks and a Strong Baseline for Deep Person Re-identification, CVPR Workshops 2019"
_PCB = "Sun et al., Beyond Part Models: Person Retrieval with Refined Part Pooling, ECCV 2018"
_I3D = "Carreira and Zisserman, Quo Vadis, Action Recognition?, CVPR 2017"
_TSN = "Wang et al., Temporal Segment Networks, ECCV 2016"
_ST_GCN = "Yan et al., Spatial Temporal Graph Convolutional Networks, AAAI 2018"
_AGCN = "Shi et al., Two-Stream Adaptive Graph Convolutional Networks, CVPR 2019"
_DGNN = "Shi et al., Skeleton-Based Action Recognition with Directed Graph Neural Networks, CVPR 2019"
_SHIFT_GCN = "Cheng et al., Skeleton-Based Action Recognition with Shift Graph Convolutional Network, CVPR 2020"
_CTR_GCN = "Chen et al., Channel-wise Topology Refinement Graph Convolution, ICCV 2021"

_ROWS = (
    Method("tubes", "actions", "tubes", f"downlook's own, after {_360ACTION}", tubes.Settings, tubes.Tubes),
    Method("miml", "actions", "panorama", _360ACTION, miml.Settings, miml.Miml, miml.small),
    Method("i3d", "actions", "video", _I3D, video.I3dSettings, video.Inflated, video.small_i3d),
    Method("tsn", "actions", "video", _TSN, video.TsnSettings, video.Segments, video.small_tsn),
    Method("gt-i3d", "actions", "guided-video", _UAV_HUMAN, gt_i3d.Settings, gt_i3d.GuidedI3d, video.small_i3d),
    Method("ctr-gcn", "actions", "skeletons", _CTR_GCN, skeletons.CtrGcn, skeletons.Skeletons, skeletons.small),
    Method("st-gcn", "actions", "skeletons", _ST_GCN, skeletons.StGcn, skeletons.Skeletons, skeletons.small),
    Method("2s-agcn", "actions", "skeletons", _AGCN, skeletons.Agcn, skeletons.Skeletons, skeletons.small),
    Method("dgnn", "actions", "skeletons", _DGNN, skeletons.Dgnn, skeletons.Skeletons, skeletons.small),
    Method("shift-gcn", "actions", "skeletons", _SHIFT_GCN, skeletons.ShiftGcn, skeletons.Skeletons, skeletons.small),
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
