"""The CBAM paper's recipe in Keras, until it reaches an accuracy. Prints one JSON object.

    keras_race.py CASE ACCURACY TRAINING.npz VALIDATION.npz

CASE is what `ndlab inspect --json` prints of a model with that recipe. Each epoch ends with a
validation, and the rate's triangle takes two epochs.
"""

import json
import sys
import time
from typing import Any

import keras
from keras import ops

from case import Case
from keras_peer import Model
from peer import triplet_bits

EPOCHS = 10


class Triangle(keras.optimizers.schedules.LearningRateSchedule):  # type: ignore[misc]
    def __init__(self, low: float, high: float, steps: int) -> None:
        self.low, self.high, self.steps = low, high, steps

    def __call__(self, step: Any) -> Any:
        phase = ops.cast(step % (2 * self.steps), "float32") / self.steps
        return self.low + (self.high - self.low) * (1 - ops.abs(phase - 1))


def main() -> None:
    described, goal = json.loads(sys.argv[1]), float(sys.argv[2])
    case, (low, high) = Case.of(described), map(float, described["training"]["recipe"]["lr"].split(".."))
    (x, y), (x_validation, y_validation) = (triplet_bits(path) for path in sys.argv[3:5])
    start, accuracies = time.perf_counter(), []
    model = Model(case, ["fp32"], Triangle(low, high, len(y) // case.batch))
    for _ in range(EPOCHS):
        model.fit(x, y, case.batch)
        accuracies.append(
            float(((model.predict(x_validation, case.batch)[:, 0] > 0.5) == y_validation).mean())
        )
        if accuracies[-1] >= goal:
            break
    print(json.dumps({"seconds": time.perf_counter() - start, "accuracies": accuracies}))


if __name__ == "__main__":
    main()
