"""The 360Action paper's Table 1, on any tagged data that has a test part."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import downlook

METHODS = ["collective", "resnet3d", "r-c3d", "mict", "miml", "tubes"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("test", type=Path, nargs="?", help="where the test clips are not in DATA")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every method")
    args = parser.parse_args()

    print("| Method | mAP (%) | Training time |\n|---|---|---|")
    for method in args.methods:
        with tempfile.TemporaryDirectory() as work:
            started_s, settings = time.perf_counter(), dict(pair.split("=", 1) for pair in args.set)
            model = downlook.train(args.data, Path(work, "model"), method=method, settings=settings)
            taken_s, judged = time.perf_counter() - started_s, downlook.evaluate(model.folder, args.test or args.data)
        print(f"| `{method}` | {100 * judged.figures['map']:.1f} | {taken_s:.0f} s |", flush=True)
    shares = [row["clips"] / judged.count for row in judged.per_class if row["clips"]]
    print(f"| The same score for every clip | {100 * np.mean(shares):.1f} | |")
