"""What runs and sweeps leave behind."""

from __future__ import annotations

import json
import os
import pathlib
from functools import cached_property
from typing import Any, Literal, NamedTuple

from . import _native
from ._native import StoredRun, StoredSweep
from ._report import Report
from ._scenario import StrPath
from ._table import Table


class Result:
    """One run. `print` shows its summary, and a notebook its report. Tables are read on first use."""

    def __init__(self, stored: StoredRun, scratch: object = None) -> None:
        # A temporary folder lasts for as long as it is referred to.
        self._stored, self._scratch = stored, scratch
        self._tables: dict[str, Table] = {}

    @property
    def folder(self) -> pathlib.Path:
        """Where its files are."""
        return self._stored.folder

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Its `summary.json`."""
        summary: dict[str, Any] = json.loads(self._stored.json())
        return summary

    @property
    def flows(self) -> Table:
        """A row for each flow that started."""
        return self._table("flows")

    @property
    def jobs(self) -> Table:
        """A row for each query."""
        return self._table("jobs", "it had no queries")

    @property
    def ports(self) -> Table:
        """A row for each direction of each link."""
        return self._table("ports")

    @property
    def switches(self) -> Table:
        """A row for each switch."""
        return self._table("switches")

    @property
    def nodes(self) -> Table:
        """What an imported topology's file calls each node."""
        return self._table("nodes", "its topology has no names of its own")

    @property
    def throughput(self) -> Table:
        """Each group's throughput over time."""
        return self._table("throughput", "an earlier release made it")

    @property
    def shares(self) -> Table:
        """Each tenant's throughput over time, beside its ideal share."""
        return self._table("shares", "its scenario has no [sharing] or [[tenant]]")

    @property
    def detours(self) -> Table:
        """Each switch's detours over time."""
        return self._table("detours", "no packet was detoured")

    @property
    def observations(self) -> Table:
        """What each observer of MPTCP inferred over time, beside what happened."""
        return self._table("observations", "its scenario has no [[observer]]")

    @property
    def port_trace(self) -> Table:
        """The samples of the ports in `probe.ports`."""
        return self._table("port_trace", "set probe.ports")

    @property
    def flow_trace(self) -> Table:
        """The samples of the flows in `probe.flows`."""
        return self._table("flow_trace", "set probe.flows")

    def _table(self, name: str, why: str = "its summary does not list one") -> Table:
        if name not in self._tables:
            batches = self._stored.table(name)
            if batches is None:
                raise AttributeError(f"this result has no {name} table: {why}")
            self._tables[name] = Table(batches)
        return self._tables[name]

    def _repr_html_(self) -> str:
        return report(self)._repr_html_()

    def __repr__(self) -> str:
        return self._stored.text()


class Point(NamedTuple):
    """One run of a sweep."""

    values: dict[str, Any]
    """Its value of each swept key, and its `case`."""
    status: Literal["done", "failed", "pending"]
    result: Result | None
    """Its result, if it is done."""
    error: str | None
    """Why it failed."""


class Sweep:
    """Many runs. `print` shows the means over seeds, and a notebook the report."""

    def __init__(self, stored: StoredSweep) -> None:
        self._stored = stored

    @property
    def folder(self) -> pathlib.Path:
        """Where its files are."""
        return self._stored.folder

    @property
    def reused(self) -> int:
        """How many points were up to date when it ran, and so were not run again."""
        return self._stored.reused

    @cached_property
    def table(self) -> Table:
        """A row for each traffic group of each point, and one for each point that has no result."""
        return Table(self._stored.table())

    @cached_property
    def points(self) -> list[Point]:
        """Every point, in the table's order."""
        manifest = json.loads(self._stored.json())

        def point(index: int, entry: dict[str, Any]) -> Point:
            values = {
                axis["key"]: axis["values"][at]
                for axis, at in zip(manifest["axes"], entry["at"], strict=True)
            }
            stored = self._stored.result(index)
            return Point(values, entry["status"], stored and Result(stored), entry["error"])

        return [point(index, entry) for index, entry in enumerate(manifest["points"])]

    def _repr_html_(self) -> str:
        return report(self)._repr_html_()

    def __repr__(self) -> str:
        return self._stored.text()


def report(*subjects: Result | Sweep | StrPath, **named: Result | Sweep | StrPath) -> Report:
    """The report of a result, a sweep or a folder, or a comparison of several. Keywords name them."""
    every = [*((None, subject) for subject in subjects), *named.items()]
    stored = [(name, it._stored if isinstance(it, Result | Sweep) else it) for name, it in every]
    return Report(_native.report(stored))


def open_result(folder: StrPath) -> Result:
    """The run in `folder`, whether Python or the command made it."""
    return Result(StoredRun(os.path.abspath(folder)))


def open_sweep(folder: StrPath) -> Sweep:
    """The sweep in `folder`, whether Python or the command made it."""
    return Sweep(StoredSweep(os.path.abspath(folder)))
