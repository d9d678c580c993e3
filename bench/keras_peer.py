"""The networks in Keras on TensorFlow. Compiled means XLA."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from case import RATE, Array, Case


def block(case: Case, x: Any, width: int, kernel: int | None = None) -> Any:
    decay = keras.regularizers.L2(case.l2)
    if kernel:
        x = layers.Conv1D(width, kernel, padding="same", kernel_regularizer=decay)(x)
    else:
        x = layers.Dense(width, kernel_regularizer=decay)(x)
    return layers.Activation("swish" if case.swish else "relu")(layers.BatchNormalization()(x))


def cbam(f: Any, filters: int) -> Any:
    reduce, expand = layers.Dense(filters // 8, activation="relu"), layers.Dense(filters)
    mean, most = ops.mean(f, 1, keepdims=True), ops.max(f, 1, keepdims=True)
    g = f * ops.sigmoid(expand(reduce(mean)) + expand(reduce(most)))
    pooled = ops.concatenate([ops.mean(g, 2, keepdims=True), ops.max(g, 2, keepdims=True)], 2)
    return g * layers.Conv1D(1, 7, padding="same", activation="sigmoid")(pooled)


def squeeze_and_excite(f: Any, filters: int) -> Any:
    hidden = layers.Dense(filters // 16, activation="relu", use_bias=False)(ops.mean(f, 1, keepdims=True))
    return f * layers.Dense(filters, activation="sigmoid", use_bias=False)(hidden)


def network(case: Case, x: Any) -> Any:
    x = block(case, x, case.filters, 1)
    for _ in range(case.stem_dense):
        x = block(case, x, case.filters)
    for _ in range(case.depth):
        f = block(case, block(case, x, case.filters, case.kernel), case.filters, case.kernel)
        if case.attention == "cbam":
            f = f + cbam(f, case.filters)
        elif case.attention == "se":
            f = squeeze_and_excite(f, case.filters)
        x = x + f
    x = block(case, block(case, layers.Flatten()(x), case.head), case.head)
    return layers.Dense(1, activation="sigmoid", dtype="float32")(x)


class Model:
    def __init__(self, case: Case, options: list[str], rate: Any = RATE) -> None:
        keras.mixed_precision.set_global_policy("mixed_bfloat16" if "bf16" in options else "float32")
        inputs = keras.Input((case.positions, case.channels))
        self.model = keras.Model(inputs, network(case, inputs))
        loss = "binary_crossentropy" if case.loss == "bce" else "mse"
        self.model.compile(keras.optimizers.Adam(rate), loss, jit_compile="compiled" in options)
        self.parameters: int = self.model.count_params()

    def fit(self, x: Array, y: Array, batch: int) -> None:
        self.model.fit(x, y, batch_size=batch, shuffle=False, verbose=0)

    def predict(self, x: Array, batch: int) -> Array:
        return np.asarray(self.model.predict(x, batch_size=batch, verbose=0))
