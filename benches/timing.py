"""Timing whole processes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "benches/reference"
PERMUTATION = ROOT / "benches/scenarios/permutation.toml"
SHORT_FLOWS = ROOT / "benches/scenarios/short-flows.toml"
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
COMMAND = BUILD / "release/tidegate"


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    hops: int
    cpu_seconds: float

    @property
    def speed(self) -> float:
        """Millions of packet-hops per second."""
        return self.hops / self.seconds / 1e6

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.speed:.3g} M hops/s, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Row:
    name: str
    result: str
    target: str = ""
    met: bool = True

    @staticmethod
    def beside(name: str, sample: Sample, baseline: Sample, least: float) -> "Row":
        """Its target is to keep `least` of the baseline's hops a second."""
        kept = sample.speed / baseline.speed
        return Row(name, f"{sample}: {kept:.2f}x", f"{least}x", kept >= least)


def measure(command: Sequence[str | Path], hops: Callable[[bytes], int]) -> Sample:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Sample(seconds, megabytes, hops(output), usage.ru_utime + usage.ru_stime)


def tidegate(scenario: Path, *overrides: str, threads: int | None = 1, program: Path = COMMAND) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program), "run", str(scenario), "-o", folder]
        command += [f"--threads={threads}"] if threads else []
        command += [f"--set={override}" for override in overrides]
        return measure(command, lambda _: json.loads(Path(folder, "summary.json").read_text())["packet_hops"])


def median(samples: Sequence[Sample]) -> Sample:
    middle = statistics.median_low(sample.seconds for sample in samples)
    return next(sample for sample in samples if sample.seconds == middle)


def in_turns(rounds: int, *runs: Callable[[], Sample]) -> list[Sample]:
    """The median of each run. They alternate, so that a change in the machine's pace meets them all."""
    samples = [[run() for run in runs] for _ in range(rounds)]
    return [median(column) for column in zip(*samples, strict=True)]
