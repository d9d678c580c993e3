"""Times one of ndlab's networks in Keras or PyTorch, and prints one JSON object.

    peer.py SETTING CASE               training and inference samples a second
    peer.py SETTING CASE FILE.npz      scores a file in the triplet view, to be timed from outside

SETTING is like keras-fp32, torch-bf16-compiled or torch-cuda-bf16-compiled-graphs, and CASE is what
`ndlab inspect --json` prints. The inputs are random bits that are ready in memory, and with `cuda`
in the card's: a peer's data generation is never counted.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from case import Array, Case, Peer

SECONDS = 2.5
# A small batch stays in cache, which can make inference faster than at the training batch.
SMALL_BATCH = 250
# On a card a large one does, since it spreads the cost of each launch.
LARGE_BATCH = 20_000


def repeated(values: Array, times: int, is_on_card: bool) -> Any:
    if is_on_card:
        return importlib.import_module("torch_peer").repeated_on_card(values, times)
    return np.concatenate([values] * times)


def samples_per_second(
    case: Case, batch: int, is_on_card: bool, run: Callable[[Any, Any, int], object]
) -> float:
    """Warms `run` up on a few batches, then times it on as many as fill `SECONDS`."""
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (batch, case.positions, case.channels), np.uint8)
    y = rng.integers(0, 2, batch, np.uint8)

    def seconds(steps: int) -> float:
        inputs, labels = repeated(x, steps, is_on_card), repeated(y, steps, is_on_card)
        start = time.perf_counter()
        run(inputs, labels, batch)
        return time.perf_counter() - start

    seconds(4 if is_on_card else 2)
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
        is_on_card = "cuda" in options
        result["train"] = samples_per_second(case, case.batch, is_on_card, peer.fit)
        result["infer"] = max(
            samples_per_second(case, batch, is_on_card, lambda x, _, batch: peer.predict(x, batch))
            for batch in ([LARGE_BATCH] if is_on_card else {case.batch, SMALL_BATCH})
        )
    print(json.dumps(result))


if __name__ == "__main__":
    main()
