"""Times one of ndlab's networks in Keras or PyTorch, and prints one JSON object.

    peer.py SETTING CASE               training and inference samples a second
    peer.py SETTING CASE FILE.npz      scores a file in the triplet view, to be timed from outside

SETTING is like keras-fp32, torch-bf16-compiled or torch-cuda-bf16, and CASE is what `ndlab inspect
--json` prints. The inputs are random bits that are ready in memory: a peer's
data generation is never counted.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable

import numpy as np

from case import Array, Case, Peer

SECONDS = 2.5
# A small batch stays in cache, which can make inference faster than at the training batch.
SMALL_BATCH = 250


def samples_per_second(case: Case, batch: int, run: Callable[[Array, Array, int], object]) -> float:
    """Warms `run` up on two batches, then times it on as many as fill `SECONDS`."""
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (batch, case.positions, case.channels), np.uint8)
    y = rng.integers(0, 2, batch, np.uint8)

    def seconds(steps: int) -> float:
        inputs, labels = np.tile(x, (steps, 1, 1)), np.tile(y, steps)
        start = time.perf_counter()
        run(inputs, labels, batch)
        return time.perf_counter() - start

    seconds(2)
    steps = 2
    while (taken := seconds(steps)) < SECONDS / 2:
        steps = int(steps * SECONDS / taken)
    return steps * batch / taken


def triplet_bits(path: str) -> tuple[Array, Array]:
    """A file's samples as (samples, bit positions, words), and their labels."""
    with np.load(path) as file:
        c0, c1, labels = file["c0"], file["c1"], file["y"]
    words = np.concatenate([c0, c1, c0 ^ c1], -1).reshape(len(c0), -1, 1)
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little").transpose(0, 2, 1), labels


def main() -> None:
    framework, *options = sys.argv[1].split("-")
    case = Case.of(json.loads(sys.argv[2]))
    module = importlib.import_module(f"{framework}_peer")
    peer: Peer = module.Model(case, options)
    result: dict[str, float] = {"parameters": peer.parameters}
    if len(sys.argv) > 3:
        np.save(sys.argv[3] + ".npy", peer.predict(triplet_bits(sys.argv[3])[0], case.batch))
    else:
        result["train"] = samples_per_second(case, case.batch, peer.fit)
        result["infer"] = max(
            samples_per_second(case, batch, lambda x, _, batch: peer.predict(x, batch))
            for batch in {case.batch, SMALL_BATCH}
        )
    print(json.dumps(result))


if __name__ == "__main__":
    main()
