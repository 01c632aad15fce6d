"""How a network is described to the runtime, so that PyTorch loads only when one has to be built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from downlook.records import Array

if TYPE_CHECKING:
    from torch import nn

Network = Callable[..., tuple[Array, ...]]
"""Arrays in, arrays out. The first input and every output have a leading batch axis."""
TypicalInputs = Callable[[tuple[int, ...]], Sequence[Array]]
"""Makes a few batches of one RGB input each. It is given the input's shape, up to its height and width."""


@dataclass(frozen=True)
class Int8:
    """Quantise one kind of a network's layers."""

    layers: Literal["convolutions", "linear"]
    samples: Callable[[], Sequence[Array]]
    """Makes typical values of the first input, from which the ranges of activations are taken."""
    keep_float: str = ""
    """A regular expression for layers to leave alone."""


@dataclass(frozen=True)
class Blueprint:
    """Its functions must be picklable, as graphs are compiled in a child process."""

    name: str
    """Names the cached graph. Change it whenever `build` or `int8` would give another one."""
    weights: Path
    """A folder or a file."""
    build: Callable[[Path], "nn.Module"]
    examples: tuple[Array, ...]
    free_axes: tuple[tuple[int, ...], ...]
    """For each input, the axes whose length may differ from the example's."""
    int8: Int8 | None = None
    half_weights: bool = False
    """Store weights in 16 bits. The CPU still computes in 32, but keeps half as much mapped in memory."""
