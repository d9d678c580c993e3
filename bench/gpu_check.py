"""Checks a GPU from a prebuilt ndlab: its scores, a training run, and its speed beside PyTorch.

    gpu_check.py PATH/TO/ndlab [--device wgpu|cuda ...] [--seconds 450]

It needs NumPy, and for the peer's columns a PyTorch that sees the card. It prints Markdown, skips
what its time does not cover, and exits with 1 if a check fails.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
MODELS = sorted((HERE.parent / "tests" / "fixtures").glob("*.safetensors"))
CASES: list[list[str]] = json.loads((HERE / "cases.json").read_text())[:4]
TOLERANCE = 1e-4
# Small enough for a software adapter, and learnt to about 99% on the CPU.
LESSON = (
    "speck32-64 --rounds 3 --net gohr-resnet --samples 30000 --batch 250 --test-samples 4000 --no-baseline"
)
LEAST_ACCURACY = 0.95


class Runner:
    """Runs programs in a scratch folder, until a deadline."""

    def __init__(self, ndlab: Path, folder: Path, seconds: float) -> None:
        self.program, self.folder = str(ndlab.resolve()), folder
        self.deadline = time.monotonic() + seconds

    def json(self, *command: str) -> Any:
        left = self.deadline - time.monotonic()
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=max(left, 0))
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}")
        return json.loads(done.stdout.splitlines()[-1])

    def ndlab(self, command: str, *arguments: str) -> Any:
        name, *flags = command.split()
        return self.json(self.program, name, *arguments, *flags, "--json")


def largest_gap(run: Runner, device: str, model: Path) -> float:
    task = run.ndlab("inspect", str(model))["experiment"]
    run.ndlab(
        f"data {task['target']} -r {task['rounds']} --pairs {task['pairs']} --samples 64 --force -o s.npz"
    )
    for name in (device, "cpu"):
        run.ndlab(f"predict s.npz --device {name} --force -o {name}.npy", str(model))
    return float(np.abs(np.load(run.folder / f"{device}.npy") - np.load(run.folder / "cpu.npy")).max())


def check(run: Runner, device: str) -> bool:
    gap = max(largest_gap(run, device, model) for model in MODELS)
    print(f"- {device}: the scores of {len(MODELS)} networks are within {gap:.1e} of the CPU's")
    ours, cpu = (
        run.ndlab(f"train {LESSON} --device {name} --force -o m")["test"]["accuracy"]
        for name in (device, "cpu")
    )
    print(f"- {device}: it trains to {ours:.2%}, and the CPU to {cpu:.2%}", flush=True)
    return bool(gap <= TOLERANCE and ours >= max(LEAST_ACCURACY, cpu - 0.02))


def time_ours(run: Runner, device: str, flags: str) -> list[float]:
    # The first run tunes and compiles the kernels, and the second finds them in the cache.
    for budget in ("--samples 1e4", "--time 5s"):
        train = run.ndlab(f"train {flags} {budget} --no-baseline --device {device} --force -o m")[
            "samples_per_second"
        ]
    samples, start = round(10 * train), time.perf_counter()
    run.ndlab(f"eval m --samples {samples} --device {device}")
    return [train, samples / (time.perf_counter() - start)]


def time_torch(run: Runner, setting: str) -> list[float] | None:
    case = json.dumps(run.ndlab("inspect m"))
    try:
        speeds = run.json(sys.executable, "-B", str(HERE / "peer.py"), setting, case)
    except RuntimeError as error:
        print(f"{setting} did not run: {error}", file=sys.stderr)
        return None
    return [speeds["train"], speeds["infer"]]


def race(run: Runner, devices: list[str]) -> None:
    print("\n| Case | Runner | Train | Infer |\n|---|---|--:|--:|")
    for name, flags in CASES:
        for runner in [*devices, "torch-cuda-bf16", "torch-cuda-bf16-compiled"]:
            speeds = time_ours(run, runner, flags) if runner in devices else time_torch(run, runner)
            cells = " | ".join(f"{speed:,.0f}" for speed in speeds) if speeds else "not run | not run"
            print(f"| {name} | {runner} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ndlab", type=Path)
    parser.add_argument("--device", action="append", help="every GPU device that ndlab lists, unless given")
    parser.add_argument("--seconds", type=float, default=450, help="the time for everything")
    arguments, passed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder:
        run = Runner(arguments.ndlab, Path(folder), arguments.seconds)
        found = {device["name"]: device["summary"] for device in run.ndlab("list devices")["devices"]}
        devices = arguments.device or [name for name in found if name != "cpu"]
        if not devices:
            sys.exit("ndlab finds no GPU")
        print("\n".join(f"- {device}: {found.get(device, 'not found')}" for device in devices))
        try:
            passed = all([check(run, device) for device in devices])
            race(run, devices)
        except subprocess.TimeoutExpired:
            print("\nThe time is up. Kernels are cached by now, so a second run gets further.")
        except RuntimeError as error:
            sys.exit(str(error))
    sys.exit(0 if passed else "the checks did not pass")


if __name__ == "__main__":
    main()
