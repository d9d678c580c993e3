"""Checks a GPU from a prebuilt ndlab: its scores, its training, and its speed beside PyTorch and the CPU.

    gpu_check.py PATH/TO/ndlab [--device wgpu|cuda ...] [--peer SETTING ...] [--seconds 900]

It needs NumPy, and for the peer's rows a PyTorch that sees the card. It prints Markdown, skips
what its time does not cover, and exits with 1 if a check fails.
"""

import argparse
import json
import os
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
# PyTorch has no copy of the default network, so these run beside the CPU.
POOLED_CASES = [
    ["pooled-speck-7r", "speck32-64 --rounds 7 --net pooled"],
    ["pooled-simon-11r", "simon32-64 --rounds 11 --pairs 8 --net pooled"],
]
PEERS = ["torch-cuda-bf16", "torch-cuda-bf16-compiled", "torch-cuda-bf16-compiled-graphs"]
CPUS = ["cpu --threads 2", "cpu"]
TOLERANCE = 1e-4
# Small enough for a software adapter.
LESSONS = [
    "speck32-64 --rounds 3 --net gohr-resnet --samples 30000 --batch 250",
    "speck32-64 --rounds 4 --net pooled --samples 40000 --batch 250",
]
# A run's checkpoints are evenly spaced, and this many of them are its second half.
LATE_CHECKPOINTS = 10
TIMED_SECONDS = 3


class Runner:
    """Runs programs in a scratch folder, until a deadline."""

    def __init__(self, ndlab: Path, folder: Path, seconds: float) -> None:
        self.program, self.folder = str(ndlab.resolve()), folder
        self.deadline = time.monotonic() + seconds
        self.environment = dict(os.environ)

    def forget_kernels(self) -> None:
        """Gives later runs empty caches: CubeCL's, and those of NVIDIA's and Mesa's drivers on Linux."""
        empty = tempfile.mkdtemp(dir=self.folder)
        self.environment |= {"XDG_CACHE_HOME": empty, "CUDA_CACHE_PATH": empty}

    def json(self, *command: str) -> Any:
        left = max(self.deadline - time.monotonic(), 0)
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=left
        )
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}")
        return json.loads(done.stdout.splitlines()[-1])

    def seconds(self, command: str) -> float:
        start = time.perf_counter()
        self.ndlab(command)
        return time.perf_counter() - start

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


def trains_as_the_cpu_does(run: Runner, device: str, lesson: str) -> bool:
    # Its last checkpoint is the network's own, even where the model keeps its table alone.
    def last_checkpoint(name: str) -> Any:
        run.ndlab(f"train {lesson} --test-samples 1000 --no-baseline --device {name} --force -o m")
        return run.ndlab("inspect m")["training"]["history"][-1]

    ours, cpu = last_checkpoint(device), last_checkpoint("cpu")
    accuracies = [point["validation_accuracy"] for point in (ours, cpu)]
    print(
        f"- {device}: `{lesson}` ends at {accuracies[0]:.2%} with a loss of {ours['training_loss']:.4f},"
        f" and on the CPU at {accuracies[1]:.2%} and {cpu['training_loss']:.4f}",
        flush=True,
    )
    return bool(
        accuracies[0] >= accuracies[1] - 0.02 and ours["training_loss"] <= cpu["training_loss"] + 0.005
    )


def check(run: Runner, device: str) -> bool:
    gap = float(np.max([largest_gap(run, device, model) for model in MODELS]))
    print(f"- {device}: the scores of {len(MODELS)} networks are within {gap:.1e} of the CPU's", flush=True)
    return all([gap <= TOLERANCE, *(trains_as_the_cpu_does(run, device, lesson) for lesson in LESSONS)])


def time_ours(run: Runner, device: str, flags: str) -> list[float]:
    """Samples a second in training and in `eval`, without start-up; and a first, short run's seconds."""

    def train(samples: int) -> tuple[float, float]:
        budget = f"--samples {samples} --test-samples 1000 --no-baseline"
        seconds = run.seconds(f"train {flags} {budget} --device {device} --force -o m")
        history = run.ndlab("inspect m")["training"]["history"]
        return samples / 2 / (history[-1]["seconds"] - history[-1 - LATE_CHECKPOINTS]["seconds"]), seconds

    def evaluate(samples: int) -> float:
        return run.seconds(f"eval m --samples {samples} --device {device}")

    run.forget_kernels()
    estimate, first_run = train(200_000)
    speed, _ = train(round(TIMED_SECONDS * estimate))
    few, many = round(speed / 10), round(3 * TIMED_SECONDS * speed)
    return [speed, (many - few) / (evaluate(many) - evaluate(few)), first_run]


def time_torch(run: Runner, setting: str) -> list[float]:
    speeds = run.json(
        sys.executable, "-B", str(HERE / "peer.py"), setting, json.dumps(run.ndlab("inspect m"))
    )
    return [speeds["train"], speeds["infer"]]


def race(run: Runner, devices: list[str], peers: list[str]) -> None:
    print("\n| Case | Runner | Train | Infer | First run, s |\n|---|---|--:|--:|--:|")
    for cases, runners in [(POOLED_CASES, devices + CPUS), (CASES, devices + peers)]:
        for name, flags in cases:
            for runner in runners:
                if runner not in peers:
                    cells = "{:,.0f} | {:,.0f} | {:.1f}".format(*time_ours(run, runner, flags))
                else:
                    try:
                        cells = "{:,.0f} | {:,.0f} |".format(*time_torch(run, runner))
                    except RuntimeError as error:
                        print(f"{runner} did not run: {error}", file=sys.stderr)
                        cells = "not run | not run |"
                print(f"| {name} | {runner} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ndlab", type=Path)
    parser.add_argument("--device", action="append", help="every GPU device that ndlab lists, unless given")
    parser.add_argument("--peer", nargs="*", default=PEERS, help="PyTorch's settings, which may be none")
    parser.add_argument("--seconds", type=float, default=900, help="the time for everything")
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
            race(run, devices, arguments.peer)
        except subprocess.TimeoutExpired:
            print("\nThe time is up.")
        except RuntimeError as error:
            sys.exit(str(error))
    sys.exit(0 if passed else "the checks did not pass")


if __name__ == "__main__":
    main()
