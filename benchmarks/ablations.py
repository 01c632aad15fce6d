"""The 360Action paper's Table 3 and Table 2, on any tagged data that has a test part.

Features are computed once and cached, so each of the 24 trainings takes seconds.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import downlook

VARIANTS = {
    "Without mask": {"mask": False},
    "Avg-pool": {"pooling": "avg-pool"},
    "Max-pool": {"pooling": "max-pool"},
    "MIML-avg": {"pooling": "avg"},
    "MIML-max": {"pooling": "max"},
    "MIML-attention": {"pooling": "attention"},
    "Without the sparsity term": {"alpha": 0},
    "MIML-LSE": {},
}
SEEDS = (0, 1, 2)


def evaluations(train: Path, test: Path, settings: dict[str, object]) -> list[downlook.Evaluation]:
    with tempfile.TemporaryDirectory() as work:
        trained = (
            downlook.train(train, Path(work, str(seed)), method="miml", settings=settings | {"seed": seed})
            for seed in SEEDS
        )
        return [downlook.evaluate(model.folder, test) for model in trained]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("test", type=Path, nargs="?", help="where the test clips are not in DATA")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every variant")
    args = parser.parse_args()
    common = dict(pair.split("=", 1) for pair in args.set)

    print("| Method | mAP (%), mean ± standard deviation of three seeds |\n|---|---|")
    runs = {}
    for name, variant in VARIANTS.items():
        runs[name] = evaluations(args.data, args.test or args.data, common | variant)
        maps = [100 * run.figures["map"] for run in runs[name]]
        print(f"| {name} | {np.mean(maps):.1f} ± {np.std(maps, ddof=1):.1f} |", flush=True)

    print("\n| Class | Share of clips (%) | AP (%), Max-pool | AP (%), MIML-LSE |\n|---|---|---|---|")
    first = runs["MIML-LSE"][0]
    for index, row in enumerate(first.per_class):
        if row["clips"]:
            aps = [np.mean([run.per_class[index]["ap"] for run in runs[name]]) for name in ("Max-pool", "MIML-LSE")]
            print(
                f"| {row['class']} | " + " | ".join(f"{100 * x:.1f}" for x in [row["clips"] / first.count, *aps]) + " |"
            )
