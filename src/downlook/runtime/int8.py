"""Makes a graph compute in 8 bits, at about twice the speed. `keep_float` matches the layers to leave alone."""

import re
from collections.abc import Sequence

import numpy as np
import openvino as ov
from openvino import opset13 as ops
from openvino import passes

from downlook.records import Array

_TOP_WEIGHT = 63  # AVX2 adds two products in 16 bits, which full 8-bit weights would saturate


def quantize_convolutions(graph: ov.Model, samples: Sequence[tuple[Array, ...]], keep_float: str) -> ov.Model:
    import nncf

    floats = nncf.IgnoredScope(types=["MatMul"], patterns=[keep_float], validate=False)
    preset = nncf.QuantizationPreset.MIXED
    return nncf.quantize(graph, nncf.Dataset(samples), subset_size=len(samples), preset=preset, ignored_scope=floats)


def quantize_linears(graph: ov.Model, samples: Sequence[tuple[Array, ...]], keep_float: str) -> ov.Model:
    """For a transformer, where NNCF's way gains nothing.

    With AVX2, OpenVINO's int8 matrix product is as slow as its float one, and outliers ruin fixed ranges. So each
    layer becomes a 1 × 1 convolution, which has a fast kernel, and each token is scaled by its own range as it comes.
    The samples only say where each channel usually lies, so no input can overflow.
    """
    passes.ConstantFolding().run_on_model(graph)
    layers = [node for node in graph.get_ordered_ops() if _is_linear(node)]
    layers = [node for node in layers if not re.fullmatch(keep_float, node.get_friendly_name())]
    sources = list(dict.fromkeys(node.input_value(0) for node in layers))
    # Queries, keys and values share their input, and so its conversion.
    for source, (mean, spread) in zip(sources, _channel_statistics(graph, sources, samples), strict=True):
        readers = [node for node in layers if node.input_value(0) == source]
        weights = [_weights_of(node) for node in readers]
        # Channels that vary much give some of their range to the weights, as in SmoothQuant.
        divisor = np.sqrt(_floored(spread) / _floored(np.sqrt(np.square(np.vstack(weights)).mean(0))))
        balanced = ops.multiply(ops.subtract(source, mean), 1 / divisor)
        reach = ops.maximum(ops.reduce_max(ops.abs(balanced), np.array([-1]), True), np.float32(1e-6))
        low, high = np.float32(-128 / 127), np.float32(1)
        tokens = ops.fake_quantize(_as_picture(ops.divide(balanced, reach), len(mean)), low, high, low, high, 256)
        for node, own in zip(readers, weights, strict=True):
            product = _as_tokens(_convolved(tokens, own * divisor), source, len(own))
            node.output(0).replace(ops.add(ops.multiply(product, reach), own @ mean).output(0))
        layers = [node for node in layers if node not in readers]
    graph.validate_nodes_and_infer_types()
    return graph


def _is_linear(node: ov.Node) -> bool:
    if node.get_type_name() != "MatMul" or node.get_attributes()["transpose_a"]:
        return False
    weights = node.input_value(1)
    return weights.get_node().get_type_name() == "Constant" and len(weights.get_shape()) == 2


def _weights_of(layer: ov.Node) -> Array:
    """(outputs, inputs)."""
    stored = layer.input_value(1).get_node().data
    return stored if layer.get_attributes()["transpose_b"] else stored.T


def _channel_statistics(
    graph: ov.Model, sources: Sequence[ov.Output], samples: Sequence[tuple[Array, ...]]
) -> list[tuple[Array, Array]]:
    """Each source's mean and standard deviation by channel."""
    moments = []
    for source in sources:
        axes = np.arange(len(source.get_partial_shape()) - 1)
        moments += [ops.reduce_mean(source, axes), ops.reduce_mean(ops.multiply(source, source), axes)]
    probe = ov.Core().compile_model(
        ov.Model(moments, graph.get_parameters()), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    means = [np.mean(own, 0) for own in zip(*(probe(sample).to_tuple() for sample in samples), strict=True)]
    return [(m, np.sqrt(np.maximum(squares - m * m, 0))) for m, squares in zip(means[::2], means[1::2], strict=True)]


def _floored(sizes: Array) -> Array:
    """A channel that is silent in the samples need not be so in footage."""
    return np.maximum(sizes, 0.5 * sizes.mean() + 1e-8)


def _as_picture(tokens: ov.Node, channels: int) -> ov.Node:
    return ops.transpose(ops.reshape(tokens, np.array([1, 1, -1, channels]), False), np.array([0, 3, 1, 2]))


def _as_tokens(picture: ov.Node, like: ov.Output, channels: int) -> ov.Node:
    leading = ops.gather(ops.shape_of(like), np.arange(len(like.get_partial_shape()) - 1), 0)
    shape = ops.concat([leading, ops.constant(np.array([channels]))], 0)
    return ops.reshape(ops.transpose(picture, np.array([0, 2, 3, 1])), shape, False)


def _convolved(picture: ov.Node, weights: Array) -> ov.Node:
    kernels = weights[:, :, None, None]
    steps = np.abs(kernels).max(1, keepdims=True) / _TOP_WEIGHT + 1e-12
    stored = ops.multiply(ops.convert(ops.constant(np.round(kernels / steps).astype(np.int8)), "f32"), steps)
    return ops.convolution(picture, stored, [1, 1], [0, 0], [0, 0], [1, 1])
