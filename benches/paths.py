"""What using many paths costs in speed."""

from collections.abc import Iterator
from functools import partial

from timing import ROOT, Row, in_turns, tidegate

PLAIN = ("switch.routing=ecmp", "host.resequencer=none", "transport.kind=cubic")
MPTCP = "transport.kind=mptcp"
FEATURES = {
    "spraying": ["switch.routing=spray"],
    "round-robin": ["switch.routing=round-robin"],
    "flowlets": ["switch.routing=flowlet"],
    "flowcells": ["switch.routing=flowcell"],
    "Juggler": ["host.resequencer=juggler"],
    "spraying, Juggler": ["switch.routing=spray", "host.resequencer=juggler"],
    "flowcells, Presto": ["switch.routing=flowcell", "host.resequencer=presto"],
    "adaptive threshold": ["transport.loss_detection=adaptive"],
    "RACK": ["transport.loss_detection=rack"],
    "spraying, RACK": ["switch.routing=spray", "transport.loss_detection=rack"],
    "MPTCP, 8 subflows": [MPTCP],
    "MPTCP, OLIA": [MPTCP, "transport.mptcp.coupling=olia"],
    "MPTCP, two planes": [MPTCP, "topology.planes=2"],
    "MMPTCP": [MPTCP, "transport.mptcp.path_manager=mmptcp"],
    "MPTCP, encrypted": [MPTCP, "transport.handshake=true", "transport.mptcp.defences.encrypt=true"],
}


def speed() -> Iterator[Row]:
    """Each beside CUBIC under ECMP."""
    for path, common in (
        ("examples/spray-permutation.toml", []),
        ("examples/web-search.toml", ["traffic.0.flows=2000"]),
    ):
        runs = [partial(tidegate, ROOT / path, *PLAIN, *common, *own) for own in ([], *FEATURES.values())]
        plain, *others = in_turns(3, *runs)
        name = (ROOT / path).stem
        yield Row(f"{name}, plain", str(plain))
        for feature, sample in zip(FEATURES, others, strict=True):
            yield Row.beside(f"{name}, {feature}", sample, plain, 0.5)
