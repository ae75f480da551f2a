"""The packet engine: beside ns-3, on two threads, at scale, under each scheme and with each feature."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import BUILD, PERMUTATION, REFERENCE, ROOT, SHORT_FLOWS, Row, in_turns, measure, median, tidegate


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


def schemes() -> Iterator[Row]:
    """Each beside DCTCP, with few and with many flows on one link."""
    overrides = [f"transport.kind={kind}" for kind in ("d2tcp", "l2dct", "pfabric", "pdq", "pase")]
    overrides.append("switch.overflow=detour")
    for name in ("ten-flows", "ten-thousand-flows"):
        runs = [
            partial(tidegate, ROOT / f"benches/scenarios/{name}.toml", it) for it in ("seed=1", *overrides)
        ]
        dctcp, *others = in_turns(5, *runs)
        yield Row(f"{name}, dctcp", str(dctcp))
        for override, sample in zip(overrides, others, strict=True):
            yield Row.beside(f"{name}, {override.split('=')[1]}", sample, dctcp, 0.5)


def features() -> Iterator[Row]:
    jellyfish = "{kind='jellyfish', switches=32, degree=8, hosts_per_switch=4, rate='10Gbps'}"
    for override in (
        "transport.kind=dctcp",
        "transport.kind=cubic",
        "topology.rate=9Gbps",
        "topology.delay=0s",
        "traffic.0.priority=1",
        "transport.kind=pase",
        "transport.kind=pdq",
        "transport.kind=pfabric",
        "switch.shared_buffer=2MB",
        f"topology={jellyfish}",
        "probe={ports='edge-0', flows='search', capture='host-0'}",
    ):
        samples = [
            tidegate(ROOT / "examples/web-search.toml", "traffic.0.flows=2000", override) for _ in range(3)
        ]
        yield Row(f"web-search, {override[:24]}", str(median(samples)))
    yield Row(
        "incast-k8, mostly idle", str(median([tidegate(REFERENCE / "incast-k8.toml") for _ in range(5)]))
    )
