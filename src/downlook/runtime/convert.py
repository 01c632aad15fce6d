"""Turns a blueprint into an OpenVINO graph.

It runs as a child process: conversion takes gigabytes that Python would not hand back, and is talkative.
"""

import pickle
import sys
from pathlib import Path

import openvino as ov
import torch

from downlook.errors import DownlookError
from downlook.runtime.blueprint import Blueprint
from downlook.runtime.graphs import GRAPH_FILE, OPTIONS, compiled_name
from downlook.runtime.int8 import quantize_convolutions, quantize_linears


def convert(blueprint: Blueprint, folder: Path) -> None:
    shapes = [
        ov.PartialShape([-1 if axis in free else length for axis, length in enumerate(example.shape)])
        for example, free in zip(blueprint.examples, blueprint.free_axes, strict=True)
    ]
    examples = tuple(torch.from_numpy(example) for example in blueprint.examples)
    with torch.no_grad():
        graph = ov.convert_model(blueprint.build(blueprint.weights).eval(), example_input=examples, input=shapes)
    if int8 := blueprint.int8:
        quantize = {"convolutions": quantize_convolutions, "linear": quantize_linears}[int8.layers]
        graph = quantize(graph, [(first, *blueprint.examples[1:]) for first in int8.samples()], int8.keep_float)
    ov.save_model(graph, folder / GRAPH_FILE, compress_to_fp16=blueprint.half_weights)
    compiled = ov.Core().compile_model(folder / GRAPH_FILE, "CPU", OPTIONS)
    (folder / compiled_name()).write_bytes(compiled.export_model().getbuffer())


if __name__ == "__main__":
    try:
        convert(*pickle.load(sys.stdin.buffer))
    except Exception as error:
        cause = error.args[1] if isinstance(error, DownlookError) else f"{type(error).__name__}: {error}"
        sys.exit("\n" + " ".join(cause.split())[:300])  # the parent reports the last line
