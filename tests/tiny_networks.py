"""Small networks for the runtime's tests. The converting process imports this module too."""

import os
import time

import numpy as np

from downlook.runtime.blueprint import Blueprint, Int8


def build(weights):
    import torch

    class Tiny(torch.nn.Conv2d):
        def forward(self, pictures):
            return (super().forward(pictures).relu(),)

    with (weights.parent / "builds").open("a") as log:
        log.write(f"{os.getpid()}\n")
    while (weights.parent / "hang").exists():
        time.sleep(0.05)
    torch.manual_seed(int((weights / "seed.bin").read_text()))
    return Tiny(3, 8, 3)


def samples():
    return list(np.random.default_rng(0).normal(size=(4, 1, 3, 16, 16)).astype(np.float32))


def blueprint(folder, int8=False):
    weights = folder / "weights"
    if not weights.exists():
        weights.mkdir()
        (weights / "seed.bin").write_text("1")
    return Blueprint(
        "tiny-network-1",
        weights,
        build,
        (samples()[0],),
        ((2, 3),),
        Int8("convolutions", samples, "none") if int8 else None,
    )
