"""What both peers are given, and what they offer."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]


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
    l2: float
    batch: int

    @classmethod
    def of(cls, model: dict[str, Any]) -> "Case":
        """The network of a model, as `ndlab inspect --json` describes it."""
        network, layers, recipe = model["network"], model["layers"], model["training"]["recipe"]
        return cls(
            positions=model["input"][0],
            channels=model["input"][1],
            filters=network["filters"],
            kernel=network["kernel"],
            depth=network["depth"],
            attention=network["attention"],
            stem_dense=sum(layer["name"].startswith("stem.dense") for layer in layers),
            head=layers[-2]["output"][1],
            swish=network["name"] == "cbam-resnet",
            loss=recipe["loss"],
            l2=recipe["l2"],
            batch=recipe["batch"],
        )


class Peer(Protocol):
    parameters: int
    """Counted as Keras does, with batch norm's statistics."""

    def fit(self, x: Array, y: Array, batch: int) -> None: ...

    def predict(self, x: Array, batch: int) -> Array: ...
