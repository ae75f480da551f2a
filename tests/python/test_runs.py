import doctest
import gc
import json
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy
import polars
import pyarrow
import pytest
from support import ENDLESS, ROOT, columns, command, wait_for

import tidegate


def test_python_and_the_command_give_the_same_result():
    example = ROOT / "examples/flow-list.toml"
    done = command("run", example, "-o", "out", "--csv", "--set", "transport.kind=cubic")
    assert done.returncode == 0 and "Results are in out" in done.stdout
    ours, theirs = tidegate.run(example, {"transport.kind": "cubic"}), tidegate.open_result("out")
    assert ours.summary["all"] == json.loads(Path("out/summary.json").read_text())["all"]
    for table in ("flows", "ports", "switches", "throughput"):
        assert columns(getattr(ours, table)) == columns(getattr(theirs, table))
    assert command("run", "absent.toml").returncode == 2


def test_an_imported_topology_has_its_nodes():
    nodes = tidegate.run(ROOT / "examples/imported.toml", {"traffic.0.flows": 10}).nodes
    assert (nodes["node"][0], nodes["label"][0]) == ("host-0", "h0")


def test_detours_have_a_table_if_there_are_any(keys):
    result = tidegate.run(ROOT / "examples/dibs-incast.toml", {"traffic.0.queries": 2})
    assert sum(result.detours["detours"]) == sum(result.ports["detours"]) == result.summary["detours"] > 0
    with pytest.raises(AttributeError, match="no packet was detoured"):
        _ = tidegate.run(keys).detours


def test_results_of_the_first_release_open():
    stored = ROOT / "crates/apps/tidegate/tests/stored"
    run, swept = tidegate.open_result(stored / "run"), tidegate.open_sweep(stored / "sweep")
    for table in ("flows", "jobs", "ports", "switches", "throughput"):
        assert columns(getattr(run, table)) == columns(getattr(swept.points[0].result, table))
    assert run.flows["bytes"] == [3000, 3000] and "detours" not in run.flows.columns
    assert (swept.table["detours"], swept.table["fairness"]) == ([0], [None])


def test_a_scenario_is_built_changed_and_written(keys):
    first = tidegate.Scenario(keys, seed=numpy.int64(3))
    second = first.set({"traffic.0.src": range(2), "traffic.0.load": numpy.float32(0.25)})
    assert first.to_dict() == {**keys, "seed": 3}
    assert tidegate.Scenario.parse(second.to_toml()).to_dict() == second.to_dict()
    assert set(tidegate.run(second).flows["src"]) == {0, 1}


def test_errors_name_the_key_and_the_fix(keys):
    with pytest.raises(tidegate.ScenarioError, match=r"(?s)traffic.0.laod: unknown key.*did you mean `load`"):
        tidegate.Scenario(keys).set({"traffic.0.laod": 0.5}).check()
    with pytest.raises(tidegate.ScenarioError, match="cannot read the scenario"):
        tidegate.run("absent.toml")
    with pytest.raises(tidegate.ScenarioError, match=r"duration: .* None"):
        tidegate.run(keys, {"duration": None})
    with pytest.raises(ValueError, match="threads is 0"):
        tidegate.run(keys, threads=0)
    with pytest.raises(AttributeError, match=r"set probe\.ports"):
        _ = tidegate.run(keys).port_trace
    with pytest.raises(OSError, match=r"summary\.json"):
        tidegate.open_result(".")


def test_a_result_is_replaced_only_by_force(keys):
    first = tidegate.run(keys, output="out")
    with pytest.raises(FileExistsError, match="force=True"):
        tidegate.run(keys, output="out")
    tidegate.run(keys, {"seed": 2}, output="out", force=True)
    with pytest.raises(OSError, match="another run has replaced"):
        _ = first.flows


def test_without_an_output_nothing_is_left_behind(keys, desk):
    result = tidegate.run(keys)
    folder, flows = result.folder, result.flows
    del result
    gc.collect()
    assert not folder.exists() and not list(desk.iterdir())
    assert flows["flow"] == list(range(100))


def test_polars_and_pandas_share_the_tables_memory(keys):
    flows = tidegate.run(keys, {"traffic.0.size": "1KB", "traffic.0.flows": 40_000}).flows

    def addresses(column):
        return [chunk.buffers()[1].address for chunk in column.chunks]

    ours = addresses(pyarrow.table(flows)["fct_ns"])
    assert len(ours) > 1
    assert addresses(pyarrow.chunked_array(polars.DataFrame(flows)["fct_ns"])) == ours
    assert addresses(flows.to_pandas()["fct_ns"].array.__arrow_array__()) == ours
    assert flows.to_polars()["fct_ns"].sum() == flows.to_pandas()["fct_ns"].sum() == sum(flows["fct_ns"])


def test_names_that_look_like_formulas_read_back_from_csv(keys):
    for tenant in ("=1+1", "'=1+1", "'quoted"):
        result = tidegate.run(keys, {"traffic.0.tenant": tenant, "traffic.0.name": "7"}, csv=True)
        assert (result.flows["tenant"][0], result.flows["group"][0]) == (tenant, "7")


def test_other_threads_run_beside_the_engine(desk):
    """The run's staging folder exists only while the engine is at work."""
    run = threading.Thread(
        target=tidegate.run, args=(ENDLESS, {"duration": "100ms"}), kwargs={"output": "out"}
    )
    run.start()
    seen = False
    while run.is_alive():
        seen |= any(desk.glob("out/.unfinished-*"))
    assert seen


@pytest.mark.parametrize(
    ("call", "started", "left"),
    [
        ("run(keys, output='out')", "out/.unfinished-*", "out/summary.json"),
        ("sweep(keys, {'seed': [1, 2, 3]}, output='out')", "out/points/.unf*/*", "out/sweep.parquet"),
    ],
)
def test_ctrl_c_raises_and_keeps_what_there_is(desk, call, started, left):
    script = f"import tidegate; keys = {ENDLESS}; tidegate.{call}"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as child:
        try:
            wait_for(lambda: any(desk.glob(started)))
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
    assert (desk / left).exists()


def test_a_sweep_gives_a_table_and_each_points_result(keys):
    cases = {"dctcp": {}, "cubic": {"transport.kind": "cubic"}}
    swept = tidegate.sweep(keys, {"traffic.0.load": numpy.array([0.3, 0.6]), "seed": range(2)}, cases=cases)
    assert swept.table.columns[:4] == ["case", "traffic.0.load", "seed", "group"]
    last = swept.points[-1]
    assert last.values == {"case": "cubic", "traffic.0.load": 0.6, "seed": 1}
    alone = tidegate.run(keys, {"transport.kind": "cubic", "traffic.0.load": 0.6, "seed": 1})
    assert columns(last.result.flows) == columns(alone.flows)
    assert swept.table["fct_mean_ns"][-1] == alone.summary["all"]["time_ns"]["mean"]

    more = tidegate.sweep(keys, {"traffic.0.load": [0.3, 0.6, 0.9], "seed": range(2)}, cases=cases)
    assert (more.folder, more.reused) == (swept.folder, 8)
    assert columns(tidegate.open_sweep(more.folder).table) == columns(more.table)


def test_axes_win_over_earlier_changes(keys):
    scenario = pickle.loads(pickle.dumps(tidegate.Scenario(keys))).set({"seed": 9, "transport.kind": "udp"})
    swept = tidegate.sweep(scenario, {"seed": range(2)}, cases={"a": {"transport.kind": "cubic"}})
    assert swept.table["seed"] == [0, 1]
    assert "cubic" in tidegate.report(swept.folder).html


def test_a_failed_point_warns(keys):
    with pytest.warns(RuntimeWarning, match=r"1 of the points failed(?s:.*)out of range"):
        swept = tidegate.sweep(keys, {"topology.hosts": [1, 4]})
    assert [(point.status, point.result is None) for point in swept.points] == [
        ("failed", True),
        ("done", False),
    ]


def test_a_comparison_is_saved_but_over_no_other_file(keys):
    first, second = (tidegate.run(keys, {"transport.kind": kind}) for kind in ("dctcp", "cubic"))
    page = tidegate.report(before=first, after=second)
    assert all(word in page.html for word in ("before", "after", "transport.kind"))
    page.save("page.html")
    tidegate.report(first).save("page.html")
    assert Path("page.html").read_text() == (first.folder / "report.html").read_text()
    Path("mine.html").write_text("precious")
    with pytest.raises(FileExistsError):
        page.save("mine.html")


def test_the_packages_own_example():
    assert doctest.testmod(tidegate) == (0, 3)


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_examples_run(script):
    done = subprocess.run(
        [sys.executable, "-W", "error", script], capture_output=True, text=True, timeout=600
    )
    assert (done.returncode, done.stderr) == (0, "")
