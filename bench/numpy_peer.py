"""Sample generation in NumPy, on the narrowest type that holds a word.

    numpy_peer.py TARGET ROUNDS FILE.npz

It checks itself against the file, which `ndlab data` wrote, and prints samples a second as JSON.
"""

import json
import sys
import time
from collections.abc import Callable

import numpy as np

from case import Array

# NumPy is fastest on arrays that stay in cache, but most scripts make a whole set at once.
CHUNKS = {"cached": 1 << 14, "whole": 10**6}
SECONDS = 1.5

Words = list[Array]


def rol(x: Array, by: int) -> Array:
    bits = 8 * x.itemsize
    return np.asarray(x << by % bits | x >> -by % bits) if by % bits else x


def keccak_tables() -> tuple[list[int], list[int]]:
    constants, register = [0] * 24, 1
    for t in range(24 * 7):
        constants[t // 7] |= (register & 1) << (2 ** (t % 7) - 1)
        register = register << 1 ^ (register >> 7) * 0x171
    offsets, x, y = [0] * 25, 1, 0
    for t in range(24):
        offsets[x + 5 * y] = (t + 1) * (t + 2) // 2
        x, y = y, (2 * x + 3 * y) % 5
    return constants, offsets


KECCAK_CONSTANTS, KECCAK_OFFSETS = keccak_tables()


def sha3_256(block: Words, _key: Words, rounds: int) -> Words:
    a = block + [np.zeros_like(block[0])] * 8
    for constant in KECCAK_CONSTANTS[-rounds:]:
        c = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        b = a.copy()
        for x in range(5):
            d = c[x - 1] ^ rol(c[(x + 1) % 5], 1)
            for y in range(5):
                b[y + 5 * ((2 * x + 3 * y) % 5)] = rol(a[x + 5 * y] ^ d, KECCAK_OFFSETS[x + 5 * y])
        a = [b[y + x] ^ (~b[y + (x + 1) % 5] & b[y + (x + 2) % 5]) for y in range(0, 25, 5) for x in range(5)]
        a[0] = a[0] ^ np.uint64(constant)
    return a[:4]


def ascon_p(x: Words, _key: Words, rounds: int) -> Words:
    for i in range(12 - rounds, 12):
        x = [x[0] ^ x[4], x[1], x[2] ^ x[1] ^ ((15 - i) << 4 | i), x[3], x[4] ^ x[3]]
        y = [x[j] ^ (~x[(j + 1) % 5] & x[(j + 2) % 5]) for j in range(5)]
        y = [y[0] ^ y[4], y[1] ^ y[0], ~y[2], y[3] ^ y[2], y[4]]
        rotations = [(19, 28), (61, 39), (1, 6), (10, 17), (7, 41)]
        x = [word ^ rol(word, -a) ^ rol(word, -b) for word, (a, b) in zip(y, rotations, strict=True)]
    return x


def simon32_64(block: Words, key: Words, rounds: int) -> Words:
    (x, y), k = block, key[::-1]
    for i in range(rounds - 4):
        t = rol(k[-1], -3) ^ k[-3]
        k.append(k[i] ^ t ^ rol(t, -1) ^ (0xFFFC ^ int("1111101000100101011000011100110"[i])))
    for i in range(rounds):
        x, y = y ^ rol(x, 1) & rol(x, 8) ^ rol(x, 2) ^ k[i], x
    return [x, y]


def speck32_64(block: Words, key: Words, rounds: int) -> Words:
    def step(x: Array, y: Array, k: Array | int) -> Words:
        x = (rol(x, -7) + y) ^ k
        return [x, rol(y, 2) ^ x]

    k, *rest = key[::-1]
    for i in range(rounds):
        block = step(block[0], block[1], k)
        word, k = step(rest[i], k, i)
        rest.append(word)
    return block


TARGETS: dict[str, Callable[[Words, Words, int], Words]] = {
    "sha3-256": sha3_256,
    "ascon-p": ascon_p,
    "simon32-64": simon32_64,
    "speck32-64": speck32_64,
}


def main() -> None:
    target, rounds, file = TARGETS[sys.argv[1]], int(sys.argv[2]), np.load(sys.argv[3])
    inputs, key = list(file["p0"][:, 0].T), list(file["key0"][:, 0].T) if "key0" in file else []
    if not np.array_equal(target(inputs, key, rounds), file["c0"][:, 0].T):
        sys.exit(f"NumPy and ndlab disagree on {sys.argv[1]}")
    difference = (file["p0"] ^ file["p1"])[file["y"] == 1][0, 0, :, None]
    dtype, rng = difference.dtype, np.random.default_rng(0)

    def samples_per_second(chunk: int) -> float:
        def draw(words: int) -> Array:
            return rng.integers(0, np.iinfo(dtype).max, (words, chunk), dtype, endpoint=True)

        start, samples = time.perf_counter(), 0
        while (taken := time.perf_counter() - start) < SECONDS:
            p0, keys = draw(len(inputs)), list(draw(len(key)))
            p1 = np.where(rng.integers(0, 2, chunk, bool), p0 ^ difference, draw(len(inputs)))
            for p in (p0, p1):
                np.stack(target(list(p), keys, rounds), -1)
            samples += chunk
        return samples / taken

    print(json.dumps({name: samples_per_second(chunk) for name, chunk in CHUNKS.items()}))


if __name__ == "__main__":
    main()
