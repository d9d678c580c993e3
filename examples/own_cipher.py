import numpy as np

rng = np.random.default_rng(0)
y = rng.integers(0, 2, 200_000, dtype=np.uint8)
p0, fresh, key = rng.integers(0, 2**16, (3, len(y), 2), dtype=np.uint16)
p1 = np.where(y[:, None] == 1, p0 ^ np.array([0, 1], np.uint16), fresh)
left, right = np.stack([p0, p1]).transpose(2, 0, 1)  # Both inputs go through the cipher at once.
for i in range(8):  # The cipher: a Feistel network on two 16-bit words.
    left, right = right ^ (left << 3 | left >> 13) + (left >> 5) ^ key[:, i % 2], left
np.savez("own.npz", c0=np.stack([left[0], right[0]], 1), c1=np.stack([left[1], right[1]], 1), y=y)
