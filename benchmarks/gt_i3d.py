"""The four fisheye rows of the UAV-Human paper's Table 2, on any paired data, or else on the rendered miniature."""

import argparse
import sys
from pathlib import Path

import numpy as np

import downlook
from downlook.datasets.uav_actions import find_samples
from downlook.synthetic.uav_human import write_action_clips

VARIANTS = {
    "Fisheye": {"transformer": False, "guidance": False},
    "+ guidance loss": {"transformer": False},
    "+ video transformer": {"guidance": False},
    "Full GT-I3D": {},
}
SEEDS = (0, 1, 2)


def top1_by_variant(data: Path, work: Path, common: dict[str, object]) -> dict[str, list[float]]:
    figures: dict[str, list[float]] = {name: [] for name in VARIANTS}
    for seed in SEEDS:
        settings = common | {"seed": seed}
        if find_samples(data):  # where the RGB videos are a set of their own, one model guides both variants
            guide = downlook.train(data, work / f"rgb-{seed}", method="i3d", settings=settings, overwrite=True)
            figures.setdefault("RGB", []).append(downlook.evaluate(guide.folder, data).figures["top1"])
            settings["guide"] = guide.folder
        for number, (name, variant) in enumerate(VARIANTS.items()):
            model = work / f"variant-{number}-{seed}"
            downlook.train(data, model, method="gt-i3d", settings=settings | variant, overwrite=True)
            figures[name].append(downlook.evaluate(model, data).figures["top1"])
            print(f"{name}, seed {seed}: {figures[name][-1]:.3f}", file=sys.stderr)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks/gt-i3d"), help="where the models go")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every variant")
    args = parser.parse_args()
    if not (data := args.data or args.work / "miniature").exists() and not args.data:
        write_action_clips(data, actors=25)
    by_variant = top1_by_variant(data, args.work, dict(pair.split("=", 1) for pair in args.set))
    print("| Variant | Top-1 (%), mean ± standard deviation of three seeds |\n|---|---|")
    for name, shares in by_variant.items():
        print(f"| {name} | {100 * np.mean(shares):.1f} ± {100 * np.std(shares, ddof=1):.1f} |")
