"""What both peers are given, and what they offer."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]

L2 = 1e-5
RATE = 1e-3


@dataclass(frozen=True)
class Case:
    """One of the three residual networks, on an input of positions by channels."""

    positions: int
    channels: int
    filters: int
    kernel: int
    depth: int
    attention: str
    stem_dense: int
    head: int
    swish: bool
    loss: str
    batch: int


class Peer(Protocol):
    parameters: int
    """Counted as Keras does, with batch norm's statistics."""

    def fit(self, x: Array, y: Array, batch: int) -> None: ...

    def predict(self, x: Array, batch: int) -> Array: ...
