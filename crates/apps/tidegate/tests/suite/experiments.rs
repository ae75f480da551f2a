//! `tidegate reproduce`.

use tidegate::reproduce::Experiment;

use crate::harness::{Desk, assert_near, repository};

#[test]
fn the_built_in_experiments_run_from_anywhere() {
    let desk = Desk::new();
    let folders = repository().join("experiments").read_dir().unwrap().count();
    assert_eq!((Experiment::all().len(), desk.run("reproduce --list").lines().count()), (folders, folders));

    let said = desk.run("reproduce dctcp ns3 --quick");
    assert!(
        said.contains("DCTCP's queue stays near its threshold") && said.contains("(quick run)"),
        "{said}"
    );
    let column = |name| desk.cells("results/reproduce-quick/claims.csv", name);
    for ((experiment, verdict), cause) in
        column("experiment").iter().zip(column("verdict")).zip(column("cause"))
    {
        assert!(verdict == "reproduced" || experiment != "dctcp", "{said}");
        assert!(verdict != "not reproduced" || !cause.is_empty(), "{said}");
    }
}

/// The other three take minutes in a debug build.
#[test]
fn the_dibs_testbed_gives_a_cause_for_each_claim_that_it_does_not_reproduce() {
    let desk = Desk::new();
    let said = desk.run("reproduce dibs-testbed --quick -o out");
    let [claims, verdicts, causes] =
        ["claim", "verdict", "cause"].map(|name| desk.cells("out/claims.csv", name));
    for ((claim, verdict), cause) in claims.iter().zip(verdicts).zip(causes) {
        assert!(verdict == "reproduced" || !(claim.contains("DIBS") || cause.is_empty()), "{said}");
    }
    assert_eq!(claims.len(), 6);
}

#[test]
fn the_figures_for_ns3_are_those_of_its_output() {
    let text = std::fs::read_to_string(repository().join("experiments/ns3/experiment.toml")).unwrap();
    for part in text.parse::<toml::Table>().unwrap()["scenario"].as_array().unwrap() {
        let output = repository().join("benches/reference/ns3").join(part["file"].as_str().unwrap());
        let mut rows = csv::Reader::from_path(output.with_extension("csv")).unwrap();
        let mut times: Vec<f64> = rows.records().map(|row| row.unwrap()[5].parse().unwrap()).collect();
        times.sort_by(f64::total_cmp);
        let percentile = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        for claim in part["claim"].as_array().unwrap() {
            let measured = match claim["metric"].as_str().unwrap() {
                "fct_p50_ns" => percentile(50),
                "fct_p99_ns" => percentile(99),
                "fct_max_ns" => percentile(100),
                _ => times.iter().sum::<f64>() / times.len() as f64,
            };
            let stated: tidegate::units::Time = claim["about"].as_str().unwrap().parse().unwrap();
            assert_near(stated.as_nanos() as f64, measured, 1e-5);
        }
    }
}

fn own(claim: &str) -> Desk {
    let desk = Desk::new();
    let scenario = r#"
        topology = { kind = "star", hosts = 2, rate = "1Gbps" }
        traffic = [{ kind = "bulk", src = 0, dst = 1, size = "1MB" }]
        sweep = { "topology.rate" = ["1Gbps", "4Gbps"], seed = [1, 2] }
    "#;
    let head =
        "title = 'T'\nsource = 'S'\nsettings = 'None.'\n[[scenario]]\nfile = 's.toml'\n[[scenario.claim]]";
    desk.write("mine/s.toml", scenario)
        .write("mine/experiment.toml", format!("{head}\nsays = '=Faster'\n{claim}"));
    desk
}

#[test]
fn a_claim_that_fails_is_a_finding() {
    let ratio =
        "metric = 'fct_mean_ns'\nat = { 'topology.rate' = '1Gbps' }\nover = { 'topology.rate' = '4Gbps' }";
    let desk = own(&format!("{ratio}\nat_least = 5\ncause = 'Four is less.'"));
    let said = desk.run("reproduce mine -o out");
    assert!(said.contains("not reproduced") && said.contains("Four is less."), "{said}");
    assert_near(desk.numbers("out/claims.csv", "mean")[0], 4.0, 0.01);
    assert_eq!(desk.cells("out/claims.csv", "claim"), ["'=Faster"]);
    assert!(
        !own(&format!("{ratio}\nat_most = 5\ncause = 'Unsaid.'")).run("reproduce mine").contains("Unsaid.")
    );
}

#[test]
fn a_claim_may_be_a_difference_and_about_one_size_class() {
    let claim =
        "metric = 'fct_mean_ns'\nat = { 'topology.rate' = '1Gbps' }\nminus = { 'topology.rate' = '4Gbps' }";
    let saving = |rest: &str| {
        let desk = own(&format!("{claim}\n{rest}\nwithin = 0.01"));
        let list = desk
            .read("mine/s.toml")
            .replace(r#""bulk", src = 0, dst = 1, size = "1MB""#, "'file', path = 'f.csv'");
        desk.write("mine/s.toml", list)
            .write("mine/f.csv", "src,dst,bytes,start_ms\n0,1,1460,0\n0,1,146000,1");
        desk.run("reproduce mine -o out");
        assert_eq!(
            desk.cells("out/claims.csv", "verdict"),
            ["reproduced"],
            "{}",
            desk.read("out/claims.csv")
        );
    };
    // A packet takes 9 us longer on each of two links, and so does each of the 99 that follow it.
    saving("sizes = 'up to 10KB'\nabout = '18us'");
    saving("sizes = '100KB to 1MB'\nabout = '909us'");
    saving("about = '463.5us'");

    let refuses = |rest: &str, part| own(&format!("{rest}\nat_most = 0")).refuses("reproduce mine", &[part]);
    refuses(&format!("{claim}\nover = {{}}"), "not both");
    refuses(&format!("{claim}\nsizes = 'small'"), "it has [\"100KB to 1MB\"]");
    refuses(&format!("{}\nsizes = 'over 10MB'", claim.replace("fct_mean_ns", "drops")), "have no drops");
}

#[test]
fn a_claim_that_does_not_fit_is_refused() {
    let at = "at = { 'topology.rate' = '1Gbps' }";
    own("metric = 'drops'\nat_most = 0").refuses("reproduce mine", &["fits 2 settings"]);
    own(&format!("metric = 'fct'\n{at}\nat_most = 0")).refuses("reproduce mine", &["no metric `fct`"]);
    own(&format!("metric = 'fct_p50_ns'\n{at}\nat_most = '1Gbps'")).refuses("reproduce mine", &["unit"]);
    own(&format!("metric = 'jct_p50_ns'\n{at}\nat_most = 1")).refuses("reproduce mine", &["no jct_p50_ns"]);
    own("metrik = 'drops'").refuses("reproduce mine", &["experiment.toml", "line 8", "metrik"]);
    Desk::new().refuses("reproduce pase", &["no experiment `pase`", "dctcp, ", "ns3"]);
    Desk::new().write("out/claims.csv", "mine").refuses("reproduce -o out", &["claims.csv"]);
}
