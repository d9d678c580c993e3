import sys

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
_, pairs, words, bits = session.get_inputs()[0].shape
samples = np.load(sys.argv[2])
inputs = {
    name: (samples[name].reshape(-1, pairs, words, 1) >> np.arange(bits, dtype=np.uint8) & 1).astype("f4")
    for name in ("c0", "c1")
}
np.save(sys.argv[3], session.run(sys.argv[4:] or ["probability"], inputs)[0])
