"""Linear layers in kernels. Unlike BLAS's, a row's result does not depend on its batch."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mate_like.core.arrays import Array
from mate_like.kernels.jit import inline, kernel
from mate_like.kernels.threads import Splitter
from mate_like.kernels.vectors import WIDTH, add_product, load, store, where

_TOGETHER = 6  # rows that share each load of weights. Their sums fill AVX2's registers


class Rows(NamedTuple):
    """How to go through a batch."""

    members: Array  # for each row, the network of a pool that it is for
    order: Array  # the rows by member, so that each one's weights are read while they are at hand
    threads: int | None

    @classmethod
    def of(cls, count: int, members: Array | None, threads: int | None) -> Self:
        if members is None:
            return cls(np.zeros(count, np.uint8), np.arange(count), threads)
        return cls(members, members.argsort(kind="stable"), threads)


@inline
def _keep(out: Array, row: int, panel: int, sums: Array, floor: float) -> None:
    store(out, row * out.shape[1] + panel * WIDTH, where(sums < floor, floor, sums))


@kernel
def _affine(
    start: int,
    stop: int,
    members: Array,
    order: Array,
    inputs: Array,
    weights: Array,
    biases: Array,
    floor: float,
    out: Array,
) -> None:
    """`weights` are by member, panel of 16 outputs, and input."""
    while start < stop:
        member, last = members[order[start]], start
        while last + 1 < min(start + _TOGETHER, stop) and members[order[last + 1]] == member:
            last += 1
        # A short block repeats its last row.
        r0, r1, r2 = order[start], order[min(start + 1, last)], order[min(start + 2, last)]
        r3, r4, r5 = order[min(start + 3, last)], order[min(start + 4, last)], order[last]
        x0, x1, x2, x3, x4, x5 = (
            inputs[r0],
            inputs[r1],
            inputs[r2],
            inputs[r3],
            inputs[r4],
            inputs[r5],
        )
        for panel in range(weights.shape[1]):
            own = weights[member, panel]
            s0 = s1 = s2 = s3 = s4 = s5 = load(biases[member], panel * WIDTH)
            for source in range(len(own)):
                w = load(own, source * WIDTH)
                s0, s1 = add_product(s0, w, x0[source]), add_product(s1, w, x1[source])
                s2, s3 = add_product(s2, w, x2[source]), add_product(s3, w, x3[source])
                s4, s5 = add_product(s4, w, x4[source]), add_product(s5, w, x5[source])
            _keep(out, r0, panel, s0, floor)
            _keep(out, r1, panel, s1, floor)
            _keep(out, r2, panel, s2, floor)
            _keep(out, r3, panel, s3, floor)
            _keep(out, r4, panel, s4, floor)
            _keep(out, r5, panel, s5, floor)
        start = last + 1


@kernel
def normalize(members: Array, inputs: Array, statistics: Array, out: Array) -> None:
    """`statistics` has each member's rows of mean, scale and limit."""
    for row in range(len(inputs)):
        values, result, own = inputs[row], out[row], statistics[members[row]]
        mean, scale, limit = own[0], own[1], own[2]
        for place in range(len(result)):
            value = (values[place] - mean[place]) / scale[place]
            result[place] = min(max(value, -limit[place]), limit[place])


class Layer:
    """One layer of a network, or the same layer of several."""

    def __init__(self, weights: Array, bias: Array, inputs: int) -> None:
        if bias.ndim != 1 or weights.shape != (inputs, len(bias)) or not weights.size:
            raise ValueError("its layers do not fit together")
        self.outputs, extra = len(bias), -len(bias) % WIDTH
        panels = np.pad(weights, [(0, 0), (0, extra)]).reshape(inputs, -1, WIDTH).swapaxes(0, 1)
        self.weights = np.ascontiguousarray(panels[None], np.float32)
        self.biases = np.pad(bias, (0, extra))[None].astype(np.float32)
        self.splitters: dict[int | None, Splitter] = {}  # by the most threads

    @classmethod
    def pooled(cls, layers: Sequence[Self]) -> Self:
        pool = copy.copy(layers[0])
        pool.weights = np.concatenate([layer.weights for layer in layers])
        pool.biases = np.concatenate([layer.biases for layer in layers])
        pool.splitters = {}
        return pool

    def __call__(self, inputs: Array, rows: Rows, activation: str = "none") -> Array:
        """Outputs that are padded to whole panels. The next layer takes them as they are."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        values = np.empty((len(inputs), self.biases.shape[1]), np.float32)
        floor = 0.0 if activation == "relu" else -np.inf
        if rows.threads not in self.splitters:
            self.splitters[rows.threads] = Splitter(rows.threads)
        arguments = rows.members, rows.order, inputs, self.weights, self.biases, floor, values
        self.splitters[rows.threads].run(_affine, len(inputs), arguments)
        return np.tanh(values, out=values) if activation == "tanh" else values
