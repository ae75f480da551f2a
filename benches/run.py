#!/usr/bin/env python3
"""Times the release build against its targets, beside ns-3. Exits 1 if a target is missed.

Every time is that of a whole process, results written. Needs Debian's libns3-dev for the ns3 part.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "benches/reference"
PERMUTATION = ROOT / "benches/scenarios/permutation.toml"
SHORT_FLOWS = ROOT / "benches/scenarios/short-flows.toml"
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    hops: int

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


def measure(command: Sequence[str | Path], hops: Callable[[bytes], int]) -> Sample:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Sample(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), hops(output))


def tidegate(scenario: Path, *overrides: str, threads: int | None = 1) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(BUILD / "release/tidegate"), "run", str(scenario), "-o", folder]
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


def build_ns3_driver() -> Path:
    driver = BUILD / "ns3_flows"
    version = subprocess.run(["pkg-config", "--modversion", "ns3-core"], capture_output=True, text=True)
    if version.returncode != 0:
        sys.exit("ns-3 is missing: apt-get install libns3-dev libgsl-dev pkg-config g++")
    libraries = [
        f"-lns3-{name}" for name in ("core", "network", "internet", "point-to-point", "traffic-control")
    ]
    flags = ["-std=c++20", "-O2", f"-DNS3_MINOR={version.stdout.strip().split('.')[1]}"]
    subprocess.run(["g++", *flags, REFERENCE / "ns3_flows.cc", "-o", driver, *libraries], check=True)
    return driver


def against_ns3() -> Iterator[Row]:
    driver = build_ns3_driver()
    for case, fabric in (("websearch-k8", "--k=8 --gbps=10"), ("permutation-k16", "--k=16 --gbps=100")):
        settings = f"{fabric} --buffer=250 --mark=65 --cc=dctcp --minRtoUs=5000 --lean=1 --out={os.devnull}"
        command = [str(driver), *settings.split(), f"--flows={REFERENCE}/flows/{case}.csv"]
        before = [tidegate(REFERENCE / f"{case}.toml") for _ in range(5)]
        theirs = measure(command, lambda output: json.loads(output)["hops"])
        ours = median(before + [tidegate(REFERENCE / f"{case}.toml") for _ in range(5)])
        ratio = theirs.seconds / ours.seconds
        yield Row(f"{case}, ns-3", str(theirs))
        yield Row(f"{case}, one thread", f"{ours}: {ratio:.0f}x", "150x", ratio >= 150)


def threads() -> Iterator[Row]:
    large, small = REFERENCE / "permutation-k16.toml", REFERENCE / "websearch-k8.toml"
    one, two, chosen = in_turns(
        11, lambda: tidegate(large), lambda: tidegate(large, threads=2), lambda: tidegate(large, threads=None)
    )
    gain = one.seconds / two.seconds
    yield Row("permutation-k16, two threads", f"{two}: {gain:.2f}x", "1.5x", gain >= 1.5)
    yield Row("permutation-k16, default threads", f"{chosen}: {one.seconds / chosen.seconds:.2f}x")
    one, chosen = in_turns(11, lambda: tidegate(small), lambda: tidegate(small, threads=None))
    gain = one.seconds / chosen.seconds
    yield Row("websearch-k8, default threads", f"{chosen}: {gain:.2f}x", "1x, within noise", gain >= 0.97)


def scale() -> Iterator[Row]:
    small, large = in_turns(5, lambda: tidegate(PERMUTATION), lambda: tidegate(PERMUTATION, "topology.k=32"))
    kept = large.speed / small.speed
    yield Row("permutation, 1,024 hosts", str(small))
    yield Row(
        "permutation, 8,192 hosts",
        f"{large}: {kept:.2f}x",
        "0.5x, 1 GB",
        kept >= 0.5 and large.megabytes < 1e3,
    )
    (huge,) = in_turns(3, lambda: tidegate(PERMUTATION, "topology.k=64", "traffic.0.size=1KB"))
    yield Row("65,536 hosts, a packet from each", str(huge), "5 s", huge.seconds < 5)

    few, many = in_turns(
        3, lambda: tidegate(SHORT_FLOWS), lambda: tidegate(SHORT_FLOWS, "traffic.0.flows=10000000")
    )
    longer, larger = many.seconds / few.seconds, many.megabytes / few.megabytes
    yield Row("1 million short flows", str(few))
    yield Row(
        "10 million", f"{many}: {longer:.1f}x, {larger:.2f}x", "11x, 1.25x", longer < 11 and larger < 1.25
    )
    (tiny,) = in_turns(21, lambda: tidegate(ROOT / "examples/flow-list.toml", threads=None))
    yield Row("examples/flow-list.toml", str(tiny), "50 ms", tiny.seconds < 0.05)


def features() -> Iterator[Row]:
    jellyfish = "{kind='jellyfish', switches=32, degree=8, hosts_per_switch=4, rate='10Gbps'}"
    for override in (
        "transport.kind=dctcp",
        "transport.kind=cubic",
        "topology.rate=9Gbps",
        "topology.delay=0s",
        "switch.classes=2",
        "switch.shared_buffer=2MB",
        f"topology={jellyfish}",
    ):
        samples = [
            tidegate(ROOT / "examples/web-search.toml", "traffic.0.flows=2000", override) for _ in range(3)
        ]
        yield Row(f"web-search, {override[:24]}", str(median(samples)))
    yield Row(
        "incast-k8, mostly idle", str(median([tidegate(REFERENCE / "incast-k8.toml") for _ in range(5)]))
    )


PARTS = {"ns3": against_ns3, "threads": threads, "scale": scale, "features": features}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or list(PARTS)
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=ROOT, check=True)
    missed = False
    for row in (row for part in parts for row in PARTS[part]()):
        verdict = f"target {row.target}: {'met' if row.met else 'MISSED'}" if row.target else ""
        print(f"{row.name:38}{row.result:50}{verdict}".rstrip(), flush=True)
        missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
