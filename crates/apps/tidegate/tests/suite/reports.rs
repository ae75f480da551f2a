//! `report.html` and `tidegate report`. `tests/browser` looks at them in Chromium.

use std::fs;

use tidegate::report::is_report;

use crate::harness::{Desk, assert_near, repository};

/// It has a warm-up, an endless flow, and flows that the end cuts short.
const MIXED: &str = r#"
duration = "12ms"
warmup = "2ms"
topology = { kind = "star", hosts = 8, rate = "10Gbps" }
probe = { ports = ["switch-0:host-7"], interval = "1us" }
traffic = [
    { name = "rpc", tenant = "web", kind = "poisson", size = "hadoop", load = 0.5, stop = "12ms" },
    { name = "query", kind = "incast", senders = 6, size = "20KB", per_second = 5000, queries = 60 },
    { name = "stream", kind = "bulk", src = [0], dst = [7] },
]
"#;
const SMALL: &str = "topology = { kind = 'star', hosts = 8, rate = '10Gbps' }
traffic = [{ name = 'rpc', kind = 'poisson', size = '20KB', load = 0.5, flows = 50 }]\n";

fn desk(scenario: &str, command: &str) -> Desk {
    let desk = Desk::new();
    desk.write("s.toml", scenario).run(command);
    desk
}

/// Saves a figure's data as its button would, in `NAME.csv`.
fn export(desk: &Desk, report: &str, name: &str) {
    let page = desk.read(report);
    let (_, rest) = page.split_once(&format!("data-name=\"{name}\" data-csv=\"")).expect(name);
    desk.write(&format!("{name}.csv"), rest.split('"').next().unwrap().replace("&quot;", "\""));
}

/// The cells of `column` in the rows of one group, with NaN for an empty one.
fn of_group(desk: &Desk, table: &str, group: &str, column: &str) -> Vec<f64> {
    let rows = desk.cells(table, "group").into_iter().zip(desk.cells(table, column));
    rows.filter(|(name, _)| name == group).map(|(_, cell)| cell.parse().unwrap_or(f64::NAN)).collect()
}

fn greatest(values: Vec<f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}

#[test]
fn each_point_of_a_cdf_is_the_share_of_the_tables_rows_after_the_warm_up() {
    let desk = desk(MIXED, "run s.toml -o out --csv");
    for (figure, table, group, column) in
        [("fct-cdf", "out/flows.csv", "rpc", "fct_ns"), ("jct-cdf", "out/jobs.csv", "query", "jct_ns")]
    {
        export(&desk, "out/report.html", figure);
        let [starts, times] = ["start_ns", column].map(|column| of_group(&desk, table, group, column));
        let kept: Vec<_> =
            starts.iter().zip(&times).filter(|(start, _)| **start >= 2e6).map(|row| *row.1).collect();
        let [xs, shares] =
            [column, "share_finished"].map(|column| of_group(&desk, &format!("{figure}.csv"), group, column));
        assert!(xs.len() > 20 && kept.len() < times.len() && shares[0] == 0.0);
        for (x, share) in xs.iter().zip(&shares).skip(1) {
            assert_near(
                *share,
                kept.iter().filter(|time| *time <= x).count() as f64 / kept.len() as f64,
                1e-6,
            );
        }
        assert_eq!(greatest(xs), greatest(kept));
    }
    let flows = desk.summary("out").groups[0].flows;
    let top = greatest(of_group(&desk, "fct-cdf.csv", "rpc", "share_finished"));
    assert_near(1.0 - top, flows.unfinished as f64 / flows.count as f64, 1e-3);
    let note = format!("rpc (web): {} of {} did not finish", flows.unfinished, flows.count);
    assert!(desk.read("out/report.html").contains(&note), "{note}");
    assert!(of_group(&desk, "fct-cdf.csv", "stream", "fct_ns").is_empty());
}

#[test]
fn slowdowns_throughput_traces_and_the_map_agree_with_the_result() {
    let desk = desk(MIXED, "run s.toml -o out --csv --set switch.buffer=30pkt --set switch.ecn=off");
    for figure in ["slowdown-p99", "throughput", "port-peak_queue_packets", "topology-drops"] {
        export(&desk, "out/report.html", figure);
    }
    let summary = desk.summary("out");
    let slowdowns = |group, column| of_group(&desk, "slowdown-p99.csv", group, column);
    assert_eq!(slowdowns("rpc", "flows").iter().sum::<f64>(), summary.groups[0].flows.count as f64);
    assert_near(slowdowns("query", "slowdown_p99")[0], summary.groups[1].flows.slowdown.unwrap().p99, 0.01);

    let rates = |table| greatest(of_group(&desk, table, "stream", "throughput_bps"));
    assert_near(rates("throughput.csv"), rates("out/throughput.csv"), 1e-6);

    let [thinned, all] = ["port-peak_queue_packets.csv", "out/port_trace.csv"]
        .map(|table| desk.numbers(table, "peak_queue_packets"));
    assert!(thinned.len() < all.len() / 10);
    assert_eq!(greatest(thinned), greatest(all));

    let drops = |table| desk.numbers(table, "drops").iter().sum::<f64>();
    assert!(drops("topology-drops.csv") > 0.0);
    assert_eq!(drops("topology-drops.csv"), drops("out/ports.csv"));
}

#[test]
fn the_figures_of_detours_count_every_one_and_stay_small() {
    let scenario = fs::read_to_string(repository().join("examples/dibs-incast.toml")).unwrap();
    let desk = desk(&scenario, "run s.toml -o one --set traffic.0.queries=1");
    desk.run("run s.toml -o many --set topology.k=16 --set traffic.0.queries=100");
    desk.run("run s.toml -o none --set traffic.0.queries=1 --set switch.overflow=drop");
    let total = |report: &str, figure: &str| {
        export(&desk, report, figure);
        desk.numbers(&format!("{figure}.csv"), "detours").iter().sum::<f64>() as u64
    };
    let [one, many] = ["one", "many"].map(|run| desk.summary(run).detours);
    for figure in ["topology-detours", "detours", "detours-by-switch"] {
        assert_eq!([total("one/report.html", figure), total("many/report.html", figure)], [one, many]);
    }
    assert!(one > 0 && desk.read("many/report.html").len() < 600_000);
    assert!(!desk.read("none/report.html").contains("Detours"));

    desk.run("report one many none");
    let compared = ["detours", "detours-by-switch-one", "detours-by-switch-many"];
    assert_eq!(compared.map(|figure| total("comparison.html", figure)), [one + many, one, many]);
}

#[test]
fn many_flows_groups_and_hosts_make_a_small_report_that_leaves_none_out() {
    let group = "[[traffic]]\nkind = 'poisson'\nsize = '1KB'\nhost_load = 0.001\nflows = 1000\n\
                 src = '0-15'\ndst = '0-15'\n";
    let groups = group.repeat(100);
    let scenario = format!("topology = {{ kind = 'fat-tree', k = 24, rate = '10Gbps' }}\n{groups}");
    let desk = desk(&scenario, "run s.toml -o out");
    let page = desk.read("out/report.html");
    assert!(page.len() < 1_000_000 && page.contains("93 smaller groups"), "{}", page.len());
    export(&desk, "out/report.html", "slowdown-p50");
    export(&desk, "out/report.html", "topology-utilization");
    assert_eq!(desk.numbers("slowdown-p50.csv", "flows").iter().sum::<f64>(), 100_000.0);
    assert_eq!(desk.numbers("topology-utilization.csv", "ports").iter().sum::<f64>(), 6.0 * 3_456.0);
}

#[test]
fn a_sweep_plots_means_and_intervals_and_lists_what_failed() {
    let grid = "[sweep]\nseed = [1, 2, 3]\n'topology.rate' = ['1Gbps', '10Gbps']\n\
                [sweep.case]\nok = {}\nbad = { topology.hosts = 1 }";
    let desk = Desk::new();
    let scenario = desk.write("s.toml", format!("{SMALL}{grid}")).path("s.toml");
    assert_eq!(desk.try_run(&format!("sweep {} -o out --csv", scenario.display())).code, 1);
    export(&desk, "out/report.html", "fct_mean_ns-rpc");
    let plotted = |column| desk.numbers("fct_mean_ns-rpc.csv", column);
    assert_eq!(plotted("topology.rate_bps"), [1e9, 1e10]);
    for (index, seeds) in of_group(&desk, "out/sweep.csv", "rpc", "fct_mean_ns").chunks(3).enumerate() {
        let mean = seeds.iter().sum::<f64>() / 3.0;
        let variance = seeds.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 2.0;
        assert_near(plotted("fct_mean_ns")[index], mean, 1e-6);
        assert_near(plotted("ci95_high")[index] - mean, 4.3027 * (variance / 3.0).sqrt(), 1e-3);
    }
    let page = desk.read("out/report.html");
    assert!(page.contains("case = bad, topology.rate = 10Gbps, seed = 3") && page.contains("s.toml:"));
    assert!(!page.contains(scenario.parent().unwrap().to_str().unwrap()));
    assert!(is_report(&desk.path("out/points/case=ok,rate=1Gbps,seed=1/report.html")));
}

#[test]
fn a_comparison_says_what_differs_and_overwrites_only_what_it_may() {
    let desk = desk(SMALL, "run s.toml -o a/out");
    desk.run("run s.toml -o b/out --csv --set traffic.rpc.load=0.9");
    assert!(desk.run("report a/out b/out").contains("comparison.html"));
    let page = desk.read("comparison.html");
    assert!(page.contains("a/out vs b/out") && page.contains("1 key with different values"));
    assert!(page.contains("traffic.rpc.load"));
    desk.run("report b/out a/out");

    desk.write("notes.html", "<!DOCTYPE html>mine");
    desk.refuses("report a/out -o notes.html --force", &["not a Tidegate report"]);
    let own = desk.read("a/out/report.html");
    desk.refuses("report a/out b/out -o a/out/report.html", &["own report", "--force"]);
    desk.refuses("report b/out -o a/out/report.html", &["own report"]);
    desk.run("report a/out b/out -o a/out/report.html --force");
    assert_ne!(desk.read("a/out/report.html"), own);
    desk.run("report a/out");
    assert_eq!(desk.read("a/out/report.html"), own);
}

#[test]
fn a_result_from_before_reports_gets_one_and_can_still_be_replaced() {
    let desk = desk(SMALL, "run s.toml -o out");
    let mut summary = desk.summary("out");
    for file in summary.files.extract_if(.., |file| file == "report.html" || file == "throughput.parquet") {
        fs::remove_file(desk.path("out").join(file)).unwrap();
    }
    desk.write("out/summary.json", serde_json::to_string(&summary).unwrap()).run("report out");
    let page = desk.read("out/report.html");
    assert!(page.contains("Flow completion time") && !page.contains("Throughput over time"));
    desk.run("run s.toml -o out --force");
    assert!(desk.read("out/report.html").contains("Throughput over time"));
}

/// `tests/stored` has a run in CSV and a sweep in Parquet, both made by release 0.1.0.
#[test]
fn results_of_the_first_release_open_and_compare_with_new_ones() {
    let (desk, stored) = (Desk::new(), repository().join("crates/apps/tidegate/tests/stored"));
    std::os::unix::fs::symlink(stored, desk.path("old")).unwrap();
    desk.run("run old/run/scenario.toml -o new");
    desk.run("sweep old/run/scenario.toml -o swept --set sweep.seed=[1]");
    for (subjects, figure) in [
        ("old/run", "topology-utilization"),
        ("old/sweep/points/seed=1", "topology-utilization"),
        ("old/run new", "jct-cdf"),
        ("old/sweep swept", "fct-cdf"),
    ] {
        desk.run(&format!("report {subjects} -o page.html"));
        let page = desk.read("page.html");
        assert!(page.contains(figure) && !page.contains("Detours"), "{subjects}");
    }

    desk.run("run old/run/scenario.toml -o cut --csv");
    let ports = desk.read("cut/ports.csv").replace(",marks,", ",");
    desk.write("cut/ports.csv", ports).refuses("report cut", &["cannot read", "ports.csv"]);
}

#[test]
fn a_damaged_or_foreign_folder_is_refused_by_name() {
    let desk = desk(SMALL, "run s.toml -o out");
    desk.refuses("report nowhere", &["nowhere is not a folder"]);
    desk.write("other/notes.txt", "").refuses("report out other", &["other has no summary.json"]);
    for file in ["flows.parquet", "ports.parquet", "scenario.toml", "summary.json"] {
        desk.write(&format!("out/{file}"), "[broken").refuses("report out", &["cannot read", file]);
        fs::remove_dir_all(desk.path("out")).unwrap();
        desk.run("run s.toml -o out");
    }
}

#[test]
fn a_sweep_keeps_its_table_when_its_report_fails_and_spares_a_page_that_is_not_ours() {
    let desk = desk(&format!("{SMALL}sweep.seed = [1, 2]"), "sweep s.toml -o out");
    desk.write("out/points/seed=1/flows.parquet", "damaged");
    assert!(
        desk.run("sweep s.toml -o out").contains("There is no report (cannot read out/points/seed=1/flows")
    );
    assert!(desk.path("out/sweep.parquet").exists() && !desk.path("out/report.html").exists());
    desk.write("out/report.html", "mine").refuses("sweep s.toml -o out", &["report.html"]);
    desk.run("run s.toml -o one");
    desk.write("one/report.html", "mine").refuses("run s.toml -o one --force", &["report.html"]);
}

#[test]
fn flows_that_gave_up_raise_the_slowdown() {
    let down = "event = [{ at = '0s', link = ['host-0', 'switch-0'], state = 'down' }]";
    let desk = desk(&format!("{SMALL}{down}"), "run s.toml -o out");
    export(&desk, "out/report.html", "slowdown-p99");
    let plotted = greatest(desk.numbers("slowdown-p99.csv", "slowdown_p99"));
    assert_near(plotted, desk.summary("out").all.slowdown.unwrap().p99, 0.02);
}

#[test]
fn inputs_are_compared_by_their_contents_and_nodes_keep_their_names() {
    let desk = Desk::new();
    let links = "h0 leaf-1\nh1 leaf-2\nleaf-1 top\nleaf-2 top 1Gbps";
    let scenario = "topology = { kind = 'file', path = 'links.txt', rate = '10Gbps' }
        traffic = [{ kind = 'bulk', src = 0, dst = 1, size = '1MB' }]";
    assert!(
        desk.write("s.toml", scenario)
            .write("links.txt", links)
            .run("run s.toml -o a")
            .contains("leaf-1 is leaf-0")
    );
    assert!(desk.read("a/report.html").contains("top to leaf-2"));
    desk.run("run a/scenario.toml -o again");
    desk.run("report a again");
    assert!(desk.read("comparison.html").contains("the same settings and inputs"));
    desk.write("links.txt", links.replace("top", "root")).run("run s.toml -o b");
    desk.run("report a b");
    assert!(desk.read("comparison.html").contains("links.txt (checksum"));
}
