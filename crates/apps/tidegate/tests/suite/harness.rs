//! Running scenarios in memory, through the library, and through the binary.

use std::cell::Cell;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tidegate::fabric::port::PortUse;
use tidegate::packet::{Captured, FlowSample, Observer, Outcome, PortSample, Status, Tuning};
use tidegate::traffic::{FlowRecord, JobRecord};
use tidegate::{Options, Registry, Scenario, Summary, Target};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..")
}

pub fn scenario(text: &str, overrides: &[&str]) -> Scenario {
    let overrides: Vec<_> = overrides.iter().map(|set| set.to_string()).collect();
    Scenario::parse(text, &overrides, &Registry::default()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

#[derive(Debug, Default, PartialEq)]
pub struct Records {
    pub flows: Vec<FlowRecord>,
    pub jobs: Vec<JobRecord>,
    pub ports: Vec<PortSample>,
    pub windows: Vec<FlowSample>,
    pub packets: Vec<Captured>,
}

thread_local! {
    /// How many flows had ended at the last report of progress, and how many reports have said the same.
    static STALE: Cell<(u64, u32)> = const { Cell::new((0, 0)) };
}

impl Observer for Records {
    fn on_flow(&mut self, record: &FlowRecord) -> io::Result<()> {
        self.flows.push(*record);
        Ok(())
    }

    fn on_job(&mut self, record: &JobRecord) -> io::Result<()> {
        self.jobs.push(*record);
        Ok(())
    }

    fn on_port_sample(&mut self, sample: &PortSample) -> io::Result<()> {
        self.ports.push(*sample);
        Ok(())
    }

    fn on_flow_sample(&mut self, sample: &FlowSample) -> io::Result<()> {
        self.windows.push(*sample);
        Ok(())
    }

    fn on_packet(&mut self, packet: &Captured) -> io::Result<()> {
        self.packets.push(*packet);
        Ok(())
    }

    fn on_progress(&mut self, status: Status) -> ControlFlow<()> {
        let (ended, stale) = STALE.get();
        STALE.set((status.flows_ended, if status.flows_ended == ended { stale + 1 } else { 0 }));
        assert!(stale < 100, "no flow has ended in 20 million events, up to {}", status.now);
        ControlFlow::Continue(())
    }
}

/// The records in the order in which they came.
pub fn simulate(scenario: &Scenario, tuning: &Tuning) -> (Records, Outcome) {
    let mut records = Records::default();
    STALE.take();
    let outcome = tidegate::packet::run(&scenario.simulation, tuning, &mut records).unwrap();
    (records, outcome)
}

/// A run in memory.
pub struct Run {
    pub scenario: Scenario,
    /// By number.
    pub flows: Vec<FlowRecord>,
    pub jobs: Vec<JobRecord>,
    pub outcome: Outcome,
}

impl Run {
    pub fn of(scenario: Scenario) -> Self {
        let (Records { mut flows, jobs, .. }, outcome) = simulate(&scenario, &Tuning::default());
        flows.sort_by_key(|record| record.flow.id);
        Self { scenario, flows, jobs, outcome }
    }

    pub fn port(&self, from: &str, to: &str) -> PortUse {
        let topology = self.scenario.simulation.network.topology();
        let port = topology
            .ports(topology.find(from).unwrap())
            .find(|&port| topology.name(topology.peer(port).node) == to);
        self.outcome.ports[port.unwrap() as usize]
    }
}

pub fn run(text: &str, overrides: &[&str]) -> Run {
    Run::of(scenario(text, overrides))
}

pub fn summary(text: &str, overrides: &[&str]) -> Summary {
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new(Target::New(folder.path().join("out")));
    tidegate::run(&scenario(text, overrides), &options, |_| ControlFlow::Continue(())).unwrap().summary
}

/// A folder in which to run the binary.
pub struct Desk(TempDir);

pub struct Exit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A column of a CSV table.
    pub fn numbers(&self, name: &str, column: &str) -> Vec<f64> {
        self.cells(name, column).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    pub fn cells(&self, name: &str, column: &str) -> Vec<String> {
        let mut table = csv::Reader::from_path(self.path(name)).unwrap();
        let column = table.headers().unwrap().iter().position(|name| name == column).unwrap();
        table.records().map(|row| row.unwrap()[column].into()).collect()
    }

    pub fn summary(&self, folder: &str) -> Summary {
        serde_json::from_str(&self.read(&format!("{folder}/summary.json"))).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tidegate"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    pub fn try_run(&self, arguments: &str) -> Exit {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Exit { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let exit = self.try_run(arguments);
        assert_eq!(exit.code, 0, "{}", exit.stderr);
        exit.stdout
    }

    /// Expects status 2, and a message with all of `parts`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        let exit = self.try_run(arguments);
        assert!(
            exit.code == 2 && parts.iter().all(|part| exit.stderr.contains(part)),
            "wanted {parts:?}, got:\n{}",
            exit.stderr
        );
    }
}

/// Whether a program that a test needs is installed. In CI it must be.
pub fn is_available(program: &str) -> bool {
    let is_there = Command::new(program).arg("--version").output().is_ok();
    if !is_there {
        assert!(std::env::var_os("CI").is_none(), "{program} is missing");
        eprintln!("skipped: {program} is missing");
    }
    is_there
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}
