"""The networks in PyTorch. Compiled means `torch.compile`, and graphs its mode that replays CUDA graphs.

Features are (samples, channels, 1, positions) in channels-last memory, since the fast convolution
and batch norm kernels need four dimensions.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from case import RATE, Array, Case


def convolution(inputs: int, outputs: int, kernel: int = 1, bias: bool = True) -> Any:
    return nn.Conv2d(inputs, outputs, (1, kernel), padding=(0, kernel // 2), bias=bias)


def block(case: Case, inputs: int, outputs: int, kernel: int | None = None) -> Any:
    activation = nn.SiLU() if case.swish else nn.ReLU(inplace=True)
    if kernel:
        return nn.Sequential(convolution(inputs, outputs, kernel), nn.BatchNorm2d(outputs, 1e-3), activation)
    return nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs, 1e-3), activation)


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, case: Case) -> None:
        super().__init__()
        filters, self.attention = case.filters, case.attention
        self.features = nn.Sequential(*(block(case, filters, filters, case.kernel) for _ in range(2)))
        if self.attention != "none":
            is_cbam = self.attention == "cbam"
            hidden = filters // (8 if is_cbam else 16)
            self.gate = nn.Sequential(
                nn.Linear(filters, hidden, is_cbam), nn.ReLU(), nn.Linear(hidden, filters, is_cbam)
            )
            self.spatial = convolution(2, 1, 7) if is_cbam else None

    def forward(self, x: Any) -> Any:
        f = self.features(x)
        if self.attention == "none":
            return x + f
        logits = self.gate(f.mean((2, 3)))
        if self.spatial is None:
            return x + f * logits.sigmoid()[..., None, None]
        g = f * (logits + self.gate(f.amax((2, 3)))).sigmoid()[..., None, None]
        pooled = torch.cat([g.mean(1, keepdim=True), g.amax(1, keepdim=True)], 1)
        return x + f + g * self.spatial(pooled).sigmoid()


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, case: Case, dtype: Any) -> None:
        super().__init__()
        self.dtype = dtype
        self.tower = nn.Sequential(
            block(case, case.channels, case.filters, 1),
            *(block(case, case.filters, case.filters, 1) for _ in range(case.stem_dense)),
            *(Residual(case) for _ in range(case.depth)),
        ).to(memory_format=torch.channels_last)
        self.head = nn.Sequential(
            block(case, case.positions * case.filters, case.head),
            block(case, case.head, case.head),
            nn.Linear(case.head, 1),
        )

    def forward(self, bits: Any) -> Any:
        with torch.autocast(bits.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            x = self.tower(bits.to(self.dtype)[:, None].permute(0, 3, 1, 2))
            return self.head(x.permute(0, 2, 3, 1).flatten(1))[:, 0].float()


def repeated_on_card(batch: Array, times: int) -> list[Any]:
    """So many batches that are already there. They share their memory, so that any number fit."""
    values = torch.as_tensor(batch, device="cuda")
    torch.cuda.synchronize()
    return [values] * times


class Model:
    def __init__(self, case: Case, options: list[str]) -> None:
        self.device = "cuda" if "cuda" in options else "cpu"
        torch.backends.cudnn.benchmark = True
        network = Network(case, torch.bfloat16 if "bf16" in options else torch.float32).to(self.device)
        self.parameters: int = sum(
            array.numel() for array in network.state_dict().values() if array.is_floating_point()
        )
        self.optimiser = torch.optim.Adam(network.parameters(), RATE, weight_decay=2 * case.l2, fused=True)
        mode = "reduce-overhead" if "graphs" in options else None
        self.network = torch.compile(network, dynamic=False, mode=mode) if "compiled" in options else network
        self.loss = case.loss

    def batches(self, values: Array | list[Any], batch: int) -> Any:
        if isinstance(values, list):
            return values
        return torch.as_tensor(values, device=self.device).split(batch)

    def fit(self, x: Array, y: Array, batch: int) -> None:
        self.network.train()
        for bits, labels in zip(self.batches(x, batch), self.batches(y, batch), strict=True):
            logits = self.network(bits)
            if self.loss == "bce":
                loss = nn.functional.binary_cross_entropy_with_logits(logits, labels.float())
            else:
                loss = nn.functional.mse_loss(logits.sigmoid(), labels.float())
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
        if self.device == "cuda":
            torch.cuda.synchronize()

    def predict(self, x: Array, batch: int) -> Array:
        self.network.eval()
        with torch.no_grad():
            parts = [self.network(bits.contiguous()).sigmoid() for bits in self.batches(x, batch)]
        return np.asarray(torch.cat(parts).cpu())
