"""The SHA-2 digests that DuckDB lacks (FIPS 180-4), computed for a whole array of values at once."""

from __future__ import annotations

import math
from functools import cache, partial
from typing import Any

# By word size, the rotations of the two functions of the message schedule and the two of the compression.
_ROTATIONS = {
    32: ((7, 18, 3), (17, 19, 10), (2, 13, 22), (6, 11, 25)),
    64: ((1, 8, 7), (19, 61, 6), (28, 34, 39), (14, 18, 41)),
}


@cache
def _root_fractions(degree: int) -> list[int]:
    """The first 64 bits after the point in the square or cube roots of the first 80 primes."""
    fractions = []
    for prime in (n for n in range(2, 410) if all(n % each for each in range(2, math.isqrt(n) + 1))):
        root = 0
        for bit in reversed(range(70)):
            if (root | 1 << bit) ** degree <= prime << 64 * degree:
                root |= 1 << bit
        fractions.append(root % 2**64)
    return fractions


def _compressed(state: Any, block: Any, word_bits: int) -> Any:
    def mixed(word: Any, kind: int) -> Any:
        first, second, third = _ROTATIONS[word_bits][kind]
        result = (word >> first | word << word_bits - first) ^ (word >> second | word << word_bits - second)
        return result ^ (word >> third if kind < 2 else word >> third | word << word_bits - third)

    schedule = list(block)
    a, b, c, d, e, f, g, h = state
    for at, fraction in enumerate(_root_fractions(3)[: 80 if word_bits == 64 else 64]):
        if at >= 16:
            schedule.append(schedule[-16] + mixed(schedule[-15], 0) + schedule[-7] + mixed(schedule[-2], 1))
        total = h + mixed(e, 3) + (g ^ e & (f ^ g)) + schedule[at] + state.dtype.type(fraction >> 64 - word_bits)
        a, b, c, d, e, f, g, h = total + mixed(a, 2) + (a & b | c & (a | b)), a, b, c, d + total, e, f, g
    return state + [a, b, c, d, e, f, g, h]  # noqa: RUF005 (this adds arrays)


def _sha2(bits: int, values: Any) -> Any:
    import numpy as np
    import pyarrow as pa

    word_bytes = 4 if bits == 224 else 8
    block_bytes, word, stored_word = 16 * word_bytes, np.dtype(f"u{word_bytes}"), np.dtype(f">u{word_bytes}")
    filled = values.cast(pa.large_binary()).fill_null(b"")
    offsets = np.frombuffer(filled.buffers()[1], np.int64)[filled.offset : filled.offset + len(filled) + 1]
    data = np.frombuffer(filled.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]

    # Each message is followed by a one bit, zeros up to the end of a block, and its length.
    sizes = np.diff(offsets)
    block_counts = (sizes + 2 * word_bytes) // block_bytes + 1
    ends = np.cumsum(block_counts) * block_bytes
    starts = ends - block_counts * block_bytes
    padded = np.zeros(block_counts.sum() * block_bytes, np.uint8)
    padded[np.arange(len(data)) + np.repeat(starts - offsets[:-1] + offsets[0], sizes)] = data
    padded[starts + sizes] = 0x80
    padded.view(">u8")[ends // 8 - 1] = sizes * 8
    blocks = padded.view(stored_word).astype(word).reshape(-1, 16)

    initial = _root_fractions(2)[:8] if bits == 512 else _root_fractions(2)[8:16]
    state = np.repeat(np.array(initial, np.uint64).astype(word)[:, None], len(values), axis=1)
    for at in range(block_counts.max(initial=0)):
        rows = block_counts > at
        state[:, rows] = _compressed(state[:, rows], blocks[starts[rows] // block_bytes + at].T.copy(), 8 * word_bytes)
    digests = state[: bits // 8 // word_bytes].T.astype(stored_word).tobytes().hex().encode()
    return pa.array(np.frombuffer(digests, f"S{bits // 4}"), pa.string(), mask=np.asarray(values.is_null()))


DIGESTS = {f"sha{bits}": partial(_sha2, bits) for bits in (224, 384, 512)}
