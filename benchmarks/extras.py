"""What `--pose --attributes` adds to the time of the six 360Action clips.

The pose model has ViTPose++-S's architecture and random weights, so that this runs where that cannot be fetched.
"""

from pathlib import Path

from common import DOWNLOOK, arguments, run


def random_vitpose(folder: Path) -> Path:
    import transformers

    if not folder.exists():
        size = {"hidden_size": 384, "num_attention_heads": 12, "num_experts": 6, "part_features": 96}
        backbone = transformers.VitPoseBackboneConfig(**size, out_indices=[12])
        config = transformers.VitPoseConfig(backbone_config=backbone, num_labels=17, use_simple_decoder=False)
        transformers.VitPoseForPoseEstimation(config).save_pretrained(folder)
        transformers.VitPoseImageProcessor().save_pretrained(folder)
    return folder


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    data, extras = (
        args.shared / "data/360action",
        ("--attributes", "--pose-model", random_vitpose(args.work / "vitpose")),
    )
    run(*DOWNLOOK, "prepare", *extras)
    analyze = *DOWNLOOK, "analyze", data, "--actions", (data / "actions.txt").read_text().strip(), "-o"
    plain, full = run(*analyze, args.work / "plain"), run(*analyze, args.work / "extras", *extras)
    print(f"plain {plain.seconds:.0f} s, with both {full.seconds:.0f} s: {full.seconds / plain.seconds - 1:.0%} more")
    print(f"peak memory {plain.peak_mb:.0f} MB and {full.peak_mb:.0f} MB")
