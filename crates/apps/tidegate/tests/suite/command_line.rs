//! `tidegate run`: its files, and what it does to those that are there.

use std::fs;
use std::time::Duration;

use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::harness::{Desk, repository};

const SMALL: &str = "topology = { kind = 'star', hosts = 4, rate = '10Gbps' }
traffic = [{ kind = 'file', path = 'flows.csv' }, { name = 'q', kind = 'incast', senders = 3, size = '5KB' }]";
const LIST: &str = "src,dst,bytes,start_ns\n0,1,20000,0\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("in/scenario.toml", SMALL).write("in/flows.csv", LIST);
    desk
}

#[test]
fn a_run_writes_its_files_into_a_new_folder_each_time() {
    let desk = desk();
    assert!(desk.run("run in/scenario.toml").contains("Results are in results/scenario\n"));
    assert!(desk.run("run in/scenario.toml").contains("Results are in results/scenario-2\n"));
    let summary = desk.summary("results/scenario");
    assert_eq!((summary.version, summary.flows, summary.partial), (1, 4, false));
    for (table, rows) in [("flows", 4), ("jobs", 1), ("ports", 8), ("switches", 1)] {
        let file = fs::File::open(desk.path(&format!("results/scenario/{table}.parquet"))).unwrap();
        let reader = SerializedFileReader::new(file).unwrap();
        let metadata = reader.metadata().file_metadata();
        assert_eq!(metadata.num_rows(), rows);
        assert!(metadata.key_value_metadata().unwrap().iter().any(|entry| entry.key == "tidegate.version"));
    }
    assert_eq!(fs::read_dir(desk.path("results/scenario")).unwrap().count(), summary.files.len());
}

#[test]
fn the_saved_scenario_reruns_after_its_inputs_are_gone() {
    let desk = desk();
    desk.run("run in/scenario.toml -o first --csv --set traffic.q.size=9KB --set transport.kind=cubic");
    fs::remove_dir_all(desk.path("in")).unwrap();
    fs::rename(desk.path("first"), desk.path("moved")).unwrap();
    desk.run("run moved/scenario.toml -o second --csv");
    for table in ["flows", "jobs", "ports"] {
        assert_eq!(desk.read(&format!("moved/{table}.csv")), desk.read(&format!("second/{table}.csv")));
    }
}

#[test]
fn an_earlier_result_is_replaced_only_with_force_and_then_whole() {
    let desk = desk();
    desk.write("out/notes.txt", "mine").run("run in/scenario.toml -o out");
    desk.refuses("run in/scenario.toml -o out", &["earlier result", "--force"]);
    desk.refuses("run in/scenario.toml -o out --force --set seed=x", &["seed"]);
    assert!(desk.path("out/jobs.parquet").exists());
    desk.run("run in/scenario.toml -o out --force --csv");
    assert!(desk.path("out/jobs.csv").exists() && !desk.path("out/jobs.parquet").exists());
    assert_eq!(desk.read("out/notes.txt"), "mine");
}

#[test]
fn inputs_and_other_peoples_files_are_never_overwritten() {
    let desk = desk();
    desk.refuses("run in/scenario.toml -o in --force", &["scenario.toml, which this run reads"]);
    desk.write("in/other.toml", SMALL)
        .refuses("run in/other.toml -o in/../in --force --csv", &["flows.csv, which this run reads"]);
    desk.refuses("run in/other.toml -o in --force", &["scenario.toml, which is not part of a result"]);
    desk.run("run in/scenario.toml -o out");
    desk.refuses("run out/scenario.toml -o out --force", &["which this run reads"]);
    desk.refuses("run in/scenario.toml -o in/flows.csv", &["cannot write"]);
    assert_eq!((desk.read("in/scenario.toml"), desk.read("in/flows.csv")), (SMALL.into(), LIST.into()));
}

#[test]
fn names_stay_text_in_csv() {
    let desk = desk();
    desk.run("run in/scenario.toml -o out --csv --set traffic.q.tenant=@a,b --set traffic.q.name==1+1");
    assert!(desk.read("out/flows.csv").contains(",'=1+1,\"'@a,b\","));
    assert_eq!(desk.summary("out").groups[1].name, "=1+1");
}

#[test]
fn files_are_identical_for_any_number_of_threads() {
    let desk = Desk::new();
    desk.write("a.toml", "topology = { kind = 'fat-tree', k = 12, rate = '100Gbps' }\ntraffic = [{ kind = 'permutation', size = '300KB' }]");
    let files = ["", " --threads 1", " --threads 2", " --threads 3"].map(|threads| {
        desk.run(&format!("run a.toml -o out --force{threads}"));
        ["flows", "ports", "switches"]
            .map(|table| fs::read(desk.path(&format!("out/{table}.parquet"))).unwrap())
    });
    assert_eq!(desk.summary("out").threads, 3);
    assert!(files.iter().all(|tables| *tables == files[0]));
}

#[cfg(unix)]
#[test]
fn an_interrupt_keeps_what_has_finished_and_spares_an_earlier_result() {
    let desk = desk();
    desk.run("run in/scenario.toml -o out --csv");
    let earlier = desk.read("out/flows.csv");
    desk.write(
        "in/long.toml",
        format!("duration = '1h'\n{}", SMALL.replace("}]", "}, { kind = 'permutation' }]")),
    );
    let child = desk
        .command("run in/long.toml -o out --csv --force")
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    // The handler is set before the folder for unfinished files is made.
    let has_begun = || {
        fs::read_dir(desk.path("out"))
            .unwrap()
            .any(|entry| entry.unwrap().file_name().to_string_lossy().starts_with('.'))
    };
    (0..3_000).take_while(|_| !has_begun()).for_each(|_| std::thread::sleep(Duration::from_millis(10)));
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();

    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("Partial result"));
    assert!(desk.summary("out-2").partial && !desk.summary("out").partial);
    let partial = desk.read("out-2/flows.csv");
    assert_eq!((partial.matches("finished").count(), partial.matches("open").count()), (4, 4));
    assert_eq!(desk.read("out/flows.csv"), earlier);
}

#[test]
fn every_example_runs_to_its_end() {
    let (desk, mut count) = (Desk::new(), 0);
    for entry in fs::read_dir(repository().join("examples")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "toml") {
            assert!(
                desk.command("run -o out --force").arg(&path).output().unwrap().status.success(),
                "{path:?}"
            );
            assert_eq!(desk.summary("out").unfinished, 0, "{path:?}");
            count += 1;
        }
    }
    assert!(count >= 5);
}

#[test]
fn force_spares_what_no_earlier_result_lists() {
    let desk = desk();
    desk.write("theirs/summary.json", r#"{ "files": ["thesis.tex", "summary.json"] }"#)
        .write("theirs/thesis.tex", "mine");
    desk.refuses("run in/scenario.toml -o theirs --force", &["summary.json, which is not part of a result"]);
    desk.run("run in/scenario.toml -o out");
    desk.write("out/flows.csv", "mine")
        .refuses("run in/scenario.toml -o out --force --csv", &["flows.csv, which is not part"]);
    desk.write("blocked/inputs", "mine")
        .refuses("run in/scenario.toml -o blocked", &["inputs, which is not part"]);
}
