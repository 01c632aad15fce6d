"""Turns a blueprint into an OpenVINO graph.

It runs as a child process: conversion takes gigabytes that Python would not hand back, and is talkative.
"""

import pickle
import sys
from pathlib import Path

import nncf
import openvino as ov
import torch

from downlook.errors import DownlookError
from downlook.runtime.blueprint import Blueprint


def convert(blueprint: Blueprint, target: Path) -> None:
    shapes = [
        ov.PartialShape([-1 if axis in free else length for axis, length in enumerate(example.shape)])
        for example, free in zip(blueprint.examples, blueprint.free_axes, strict=True)
    ]
    examples = tuple(torch.from_numpy(example) for example in blueprint.examples)
    with torch.no_grad():
        graph = ov.convert_model(blueprint.build(blueprint.weights).eval(), example_input=examples, input=shapes)
    if blueprint.int8:
        samples = blueprint.int8.samples()
        floats = nncf.IgnoredScope(types=["MatMul"], patterns=[blueprint.int8.keep_float], validate=False)
        graph = nncf.quantize(
            graph,
            nncf.Dataset(samples),
            subset_size=len(samples),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=floats,
        )
    ov.save_model(graph, target, compress_to_fp16=blueprint.half_weights)


if __name__ == "__main__":
    try:
        convert(*pickle.load(sys.stdin.buffer))
    except Exception as error:
        cause = error.args[1] if isinstance(error, DownlookError) else f"{type(error).__name__}: {error}"
        sys.exit("\n" + " ".join(cause.split())[:300])  # the parent reports the last line
