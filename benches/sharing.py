"""Sharing between tenants: how near the shares come to the ideal, and what that costs in speed."""

import csv
import itertools
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from timing import COMMAND, ROOT, Row, in_turns, tidegate

# The starts of the two-second windows. The first tenant's weight changes at 4 s.
STEADY, CHANGED = (1, 2), (5,)
COUNTS = (2, 10, 100)


def scenario(weights: Sequence[float], fabric: str, paths: Sequence[tuple[int, int]], seed: int) -> str:
    """Each tenant has one flow, and every other one is UDP."""
    text = f"seed = {seed}\nduration = '7s'\nsharing.kind = 'seawall'\n{fabric}\n"
    for index, (weight, (src, dst)) in enumerate(zip(weights, paths, strict=True)):
        text += f"[[tenant]]\nname = 't{index}'\nweight = {weight}\n"
        text += f"[[traffic]]\nkind = 'bulk'\ntenant = 't{index}'\nsrc = {src}\ndst = {dst}\n"
        text += "transport = 'udp'\n" * (index % 2)
    return text + f"[[event]]\nat = '4s'\ntenant = 't0'\nweight = {11 - weights[0]}\n"


def one_link(weights: Sequence[float], rate: str, ecn: str, seed: int) -> str:
    count = len(weights)
    fabric = f"topology = {{ kind = 'dumbbell', hosts = {2 * count}, rate = '{rate}', delay = '5us' }}\n{ecn}"
    return scenario(weights, fabric, [(host, count + host) for host in range(count)], seed)


def two_links(weights: Sequence[float], rate: str, ecn: str, seed: int) -> str:
    """Tenants cross the first rack's uplink, the second rack's downlink, or both, in turn."""
    count = len(weights)
    fabric = f"topology = {{ kind = 'tree', fanout = [4, {count}], rate = '{rate}', delay = '5us' }}\n{ecn}"
    racks = zip(range(count), itertools.cycle([(0, 1), (0, 2), (3, 1)]), strict=False)
    return scenario(weights, fabric, [(a * count + host, b * count + host) for host, (a, b) in racks], seed)


def errors(text: str) -> tuple[float, float]:
    """The greatest distance of any tenant from its ideal share, before the change of weight and after it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.toml").write_text(text)
        command = [str(COMMAND), "run", "in.toml", "-o", "out", "--csv", "--threads=1"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        rows = list(csv.DictReader(Path(folder, "out/shares.csv").read_text().splitlines()))

    def error(start: int) -> float:
        sums: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        for row in (row for row in rows if start <= int(row["start_ns"]) / 1e9 < start + 2):
            sums[row["tenant"]][0] += int(row["bytes"])
            sums[row["tenant"]][1] += int(row["ideal_bytes"])
        return max(abs(found / ideal - 1) for found, ideal in sums.values())

    return max(map(error, STEADY)), max(map(error, CHANGED))


def accuracy() -> Iterator[Row]:
    """The worst of equal weights and of weights from 1 to 10."""
    for name, layout, rate, ecn, is_bound in (
        ("1 Gb/s", one_link, "1Gbps", "", True),
        ("10 Gb/s", one_link, "10Gbps", "", True),
        ("100 Gb/s", one_link, "100Gbps", "", True),
        ("100 Mb/s", one_link, "100Mbps", "", False),
        ("two bottlenecks", two_links, "1Gbps", "", False),
        ("loss alone", one_link, "1Gbps", "switch.ecn = 'off'", False),
        ("loss alone, 10 Gb/s", one_link, "10Gbps", "switch.ecn = 'off'", False),
    ):
        for count in (max(count, 3) if layout is two_links else count for count in COUNTS):
            patterns = [[1.0] * count, [1 + 9 * index / (count - 1) for index in range(count)]]
            seeds = range(1001, 1002 if rate in ("10Gbps", "100Gbps") else 1004)
            texts = [layout(weights, rate, ecn, seed) for weights in patterns for seed in seeds]
            with ThreadPoolExecutor(2) as pool:
                steady, changed = map(max, zip(*pool.map(errors, texts), strict=True))
            bound = 0.1 if count == 2 else 0.2
            target, met = (f"{bound:.0%}", max(steady, changed) <= bound) if is_bound else ("", True)
            yield Row(
                f"{name}, {count} entities", f"{steady:.0%}; after a change, {changed:.0%}", target, met
            )


def speed() -> Iterator[Row]:
    """Beside the same scenario without tenants."""
    for path, rounds, overrides in (
        ("examples/seawall-selfish.toml", 5, ["duration=30s", "tenant=[]"]),
        ("benches/scenarios/ten-flows.toml", 5, []),
        ("examples/web-search.toml", 5, ["traffic.0.flows=2000"]),
        ("benches/scenarios/ten-thousand-tunnels.toml", 1, []),
    ):
        kinds = ["sharing={}", "sharing.kind=seawall", "sharing.kind=scc"]
        plain, *others = in_turns(
            rounds, *(partial(tidegate, ROOT / path, *overrides, kind) for kind in kinds)
        )
        name = Path(path).stem
        yield Row(f"{name}, none", str(plain))
        for kind, sample in zip(("seawall", "scc"), others, strict=True):
            yield Row.beside(f"{name}, {kind}", sample, plain, 0.6)
