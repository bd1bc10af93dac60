"""Each vector instruction against its scalar form."""

import math
import operator

import numba
import numpy as np
import pytest

from mate_like.kernels import simd, vectors

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge]


def numbers(seed, dtype):
    """Two rows, with ties and NaN among them."""
    rows = np.random.default_rng(seed).normal(0, 50, (2, 24)).astype(dtype)
    rows[1, 4], rows[0, 6] = rows[0, 4], np.nan
    return rows


def as_bits(flags):
    return sum(bool(flag) << place for place, flag in enumerate(flags))


@pytest.mark.parametrize("operation", ARITHMETIC)
def test_arithmetic(operation):
    @numba.njit
    def compute(a, b, out):
        vectors.store(out, 0, operation(vectors.load(a, 3), vectors.load(b, 3)))
        vectors.store(out, 16, operation(0.1, vectors.load(b, 3)))
        return operation(simd.lanes(a.astype(np.float64), 3), 0.1) < 1.0

    (a, b), out = numbers(0, np.float32), np.empty((2, 16), np.float32)
    bits = compute(a, b, out)
    np.testing.assert_array_equal(out[0], [*map(operation, a[3:19], b[3:19])])
    np.testing.assert_array_equal(out[1], [operation(np.float32(0.1), x) for x in b[3:19]])
    assert bits == as_bits(operation(float(x), 0.1) < 1 for x in a[3:11])


@pytest.mark.parametrize("operation", COMPARISONS)
def test_comparisons(operation):
    @numba.njit
    def compare(a, b, c, d):
        wide = operation(vectors.load(a, 1), vectors.load(b, 1))
        return wide, operation(simd.lanes(c, 1), simd.lanes(d, 1))

    (a, b), (c, d) = numbers(1, np.float32), numbers(2, np.float64)
    expected = as_bits(map(operation, a[1:17], b[1:17])), as_bits(map(operation, c[1:9], d[1:9]))
    assert compare(a, b, c, d) == expected


def test_functions_of_vectors():
    @numba.njit
    def compute(a, b, table, out):
        x, y = vectors.load(a, 8), vectors.load(b, 8)
        vectors.store(out, 0, vectors.where(0b1010_0000_1111_0001, x, y))
        vectors.store(out, 16, vectors.clamp(x, -20.0, 30.0))
        vectors.store(out, 32, vectors.look_up(table, x))
        vectors.store(out, 48, vectors.lengths(x, y))
        vectors.store(out, 64, vectors.bearings(x, y))

    (a, b), out = numbers(3, np.float32), np.empty((5, 16), np.float32)
    table = np.arange(40, dtype=np.float32) ** 2
    compute(a, b, table, out)
    for lane, (x, y) in enumerate(zip(a[8:], b[8:], strict=True)):
        chosen = x if 0b1010_0000_1111_0001 >> lane & 1 else y
        assert [*out[:3, lane]] == [chosen, min(max(x, -20), 30), table[int(min(max(x, 0), 39))]]
        assert out[3, lane] == pytest.approx(math.hypot(x, y), rel=1e-6)
        assert out[4, lane] == pytest.approx(math.degrees(math.atan2(y, x)), abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_bits_and_copies(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(2, size=(2, 70), dtype=np.int32)
    flags, source, copied = np.full(12, 9, np.uint8), rng.random(12, "f4"), np.full(12, 9, "f4")
    bits, lowest, count = with_bits(first, second, flags, source, copied, seed % 2 == 0)
    differs = first[5:69] != second[5:69]
    assert (bits % 2**64, lowest, count) == (as_bits(differs), differs.argmax(), differs.sum())
    assert flags.tolist() == [9, 9, *differs[:8], 9, 9]
    assert copied.tolist() == [9] * 3 + [*source[2:7] * (seed % 2 == 0)] + [9] * 4


@numba.njit
def with_bits(first, second, flags, source, copied, keep):
    bits = simd.differing(first, second, 5)
    simd.store_bits(flags, 2, bits)
    simd.copy_or_clear(keep, 5, source, 2, copied, 3)
    return bits, simd.lowest_bit(bits), simd.count_bits(bits)


def test_bits_are_read_back():
    flags = np.array([9, 0, 1, 0, 0, 2, 1, 0, 1, 1], np.uint8)
    assert numba.njit(lambda flags: simd.load_bits(flags, 1))(flags) == as_bits(flags[1:9])


def test_products_are_added_with_one_rounding_and_fill_a_field():
    @numba.njit
    def compute(a, b, records):
        x, y = vectors.load(a, 8), vectors.load(b, 8)
        vectors.fill(records[0].sums, vectors.add_product(x, y, a[0]))
        vectors.fill(records[0].least, vectors.smaller(x, y))

    a, b = numbers(4, np.float32)
    records = np.zeros(1, [("least", "f4", 3), ("sums", "f4", 12), ("after", "f4", 4)])
    compute(a, b, records)
    exact = [float(x) + float(y) * float(a[0]) for x, y in zip(a[8:20], b[8:20], strict=True)]
    np.testing.assert_array_equal(records["sums"][0], np.float32(exact))
    assert records["least"][0].tolist() == [*map(min, a[8:11], b[8:11])]
    assert not records["after"].any()
