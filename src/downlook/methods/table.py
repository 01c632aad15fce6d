"""Every trainable method."""

from downlook.errors import DownlookError
from downlook.methods import attributes, dg_net, gt_i3d, likeness, miml, pose, reid, skeletons, tubes, video
from downlook.methods import comparisons as rivals
from downlook.methods import part_aligned as aligned
from downlook.methods.method import Method

_360ACTION = "Li et al., Weakly-Supervised Multi-Person Action Recognition in 360° Videos, WACV 2020"
_UAV_HUMAN = "Li et al., UAV-Human: A Large Benchmark for Human Behavior Understanding with UAVs, CVPR 2021"
_RESNET3D = "Hara et al., Can Spatiotemporal 3D CNNs Retrace the History of 2D CNNs and ImageNet?, CVPR 2018"
_R_C3D = "Xu et al., R-C3D: Region Convolutional 3D Network for Temporal Activity Detection, ICCV 2017"
_MICT = "Zhou et al., MiCT: Mixed 3D/2D Convolutional Tube for Human Action Recognition, CVPR 2018"
_COLLECTIVE = "Bagautdinov et al., Social Scene Understanding, CVPR 2017"
_I3D = "Carreira and Zisserman, Quo Vadis, Action Recognition?, CVPR 2017"
_TSN = "Wang et al., Temporal Segment Networks, ECCV 2016"
_ST_GCN = "Yan et al., Spatial Temporal Graph Convolutional Networks, AAAI 2018"
_AGCN = "Shi et al., Two-Stream Adaptive Graph Convolutional Networks, CVPR 2019"
_DGNN = "Shi et al., Skeleton-Based Action Recognition with Directed Graph Neural Networks, CVPR 2019"
_SHIFT_GCN = "Cheng et al., Skeleton-Based Action Recognition with Shift Graph Convolutional Network, CVPR 2020"
_CTR_GCN = "Chen et al., Channel-wise Topology Refinement Graph Convolution, ICCV 2021"
_ALPHAPOSE = "Fang et al., RMPE: Regional Multi-Person Pose Estimation, ICCV 2017 (AlphaPose)"
_HIGHERHRNET = "Cheng et al., HigherHRNet, CVPR 2020"
_TRICKS = "Luo et al., Bag of Tricks and a Strong Baseline for Deep Person Re-identification, CVPR Workshops 2019"
_PCB = "Sun et al., Beyond Part Models: Person Retrieval with Refined Part Pooling, ECCV 2018"
_PART_ALIGNED = "Suh et al., Part-Aligned Bilinear Representations for Person Re-identification, ECCV 2018"
_DG_NET = "Zheng et al., Joint Discriminative and Generative Learning for Person Re-identification, CVPR 2019"

_ROWS = (
    Method("tubes", "actions", "tubes", f"downlook's own, after {_360ACTION}", tubes.Settings, tubes.Tubes),
    Method("miml", "actions", "panorama", _360ACTION, miml.Settings, miml.Miml, miml.small),
    Method("resnet3d", "actions", "video", _RESNET3D, rivals.ResNetSettings, rivals.Residual, rivals.small_resnet),
    Method("r-c3d", "actions", "video", _R_C3D, rivals.C3dSettings, rivals.Regions, rivals.small_c3d),
    Method("mict", "actions", "video", _MICT, rivals.MictSettings, rivals.Mixed, rivals.small_mict),
    Method("collective", "actions", "video", _COLLECTIVE, rivals.GroupSettings, rivals.Group, rivals.small_group),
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
    Method("part-aligned", "reid", "people", _PART_ALIGNED, aligned.Settings, aligned.Aligned, aligned.small),
    Method("dg-net", "reid", "people", _DG_NET, dg_net.Settings, dg_net.Swapping, dg_net.small),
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
