import pathlib
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Literal, final

from ._controller import Described
from ._pools import Pool

_Path = str | PathLike[str]

VERSION: str
POINTS: str
STAGING_PREFIX: str

class ScenarioError(ValueError):
    """A scenario or one of its files is wrong. The message has the place, the cause and a fix."""

@final
class Path:
    """What a flow knows about itself and its path when it starts."""

    mss: int
    """Payload bytes in a full segment."""
    header: int
    """Bytes that a packet takes on the wire beyond its payload."""
    line_rate_bps: int
    """The rate of the sender's own link."""
    base_rtt_ns: float
    """The round trip of a full segment and its ACK through empty queues."""
    hops: int
    """Links between the two hosts."""
    bytes: int | None
    """The flow's payload, unless it is endless."""
    deadline_ns: float | None
    """The instant by which it should have finished."""

@final
class Ack:
    """An acknowledgement that reported new data, in order or by SACK."""

    now_ns: float
    segments: int
    """Segments that it newly reported."""
    bytes: int
    """Their payload."""
    marked_bytes: int
    """How much of that arrived with an ECN mark."""
    rtt_ns: float | None
    """A round-trip sample, unless a retransmission made it ambiguous."""
    smoothed_rtt_ns: float
    ends_round: bool
    """Whether all that was in flight when the round began is acknowledged."""
    may_grow: bool
    """Whether it is no duplicate, the window has been in use, and no reduction is under way."""

@final
class Congestion:
    """The first mark or loss in a window of data, or a timeout."""

    now_ns: float
    cause: Literal["mark", "loss", "timeout"]
    flight: int
    """Segments sent and not yet acknowledged in order."""
    repeat: bool
    """Whether an earlier event has already covered this window of data."""

@final
class Control:
    """What a controller decides. The sender obeys it after every call."""

    window: float
    """Segments that may be in flight. One always may, so a window below 1 needs pacing to bite."""
    pacing_bps: float | None
    """The most to send per second, headers included."""
    timer_ns: float | None
    """The time at which to call `on_timer`. It is cleared before that call."""

@final
class Source:
    @staticmethod
    def read(path: _Path) -> Source: ...
    @staticmethod
    def from_toml(text: str, directory: _Path) -> Source: ...
    @staticmethod
    def from_json(json: str, directory: _Path) -> Source: ...
    def changed(self, json: str) -> Source: ...
    def directory(self) -> pathlib.Path: ...
    def json(self) -> str: ...
    def toml(self) -> str: ...
    def check(self, classes: Sequence[Described]) -> None: ...

@final
class Batches:
    def rows(self) -> int: ...
    def names(self) -> list[str]: ...
    def column(self, name: str) -> list[Any]: ...
    def stream(self) -> object: ...

@final
class StoredRun:
    def __new__(cls, folder: _Path) -> StoredRun: ...
    @property
    def folder(self) -> pathlib.Path: ...
    def json(self) -> str: ...
    def text(self) -> str: ...
    def table(self, name: str) -> Batches | None: ...

@final
class StoredSweep:
    def __new__(cls, folder: _Path) -> StoredSweep: ...
    @property
    def folder(self) -> pathlib.Path: ...
    @property
    def reused(self) -> int: ...
    @property
    def warning(self) -> str | None: ...
    def json(self) -> str: ...
    def text(self) -> str: ...
    def table(self) -> Batches: ...
    def errors(self) -> list[str]: ...
    def result(self, index: int) -> StoredRun | None: ...

def run(
    source: Source, classes: Sequence[Described], target: tuple[_Path, bool], csv: bool, threads: int | None
) -> StoredRun: ...
def sweep(
    source: Source,
    classes: Sequence[Described],
    target: tuple[_Path | None, bool],
    csv: bool,
    place: tuple[_Path, int | None] | Pool,
    progress: Callable[[int, int], object] | None,
) -> StoredSweep: ...
def run_task(
    task: str, directory: _Path, classes: Sequence[Described], check: Callable[[], None]
) -> str | None: ...
def report(subjects: Sequence[tuple[str | None, StoredRun | StoredSweep | _Path]]) -> str: ...
def save_report(page: str, path: _Path) -> None: ...
def built_in_transports() -> list[str]: ...
def own_build(code: _Path) -> str: ...
def main(arguments: Sequence[str], code: _Path, connect: Callable[[str], object]) -> int: ...
