//! One run, from a scenario to a folder of results.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use tidegate_packet::{Captured, FlowSample, Observation, Observer, PortSample, Status, Threads, Tuning};
use tidegate_report::{self as report, Subject};
use tidegate_results::{About, Folder, FolderError, Format, Recorder, Summary, Target};
use tidegate_scenario::Scenario;
use tidegate_traffic::{FlowRecord, JobRecord};

const SAVED_SCENARIO: &str = "scenario.toml";

/// How to run a scenario. None of it changes the results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where the result goes.
    pub target: Target,
    /// The format of its tables.
    pub format: Format,
    /// How many threads to use.
    pub threads: Threads,
}

impl Options {
    /// Parquet tables, and as many threads as pay.
    pub fn new(target: Target) -> Self {
        Self { target, format: Format::default(), threads: Threads::default() }
    }
}

/// A run whose result is on disk.
#[derive(Clone, Debug)]
pub struct Finished {
    /// The same as its `summary.json`.
    pub summary: Summary,
    /// Where it is.
    pub folder: PathBuf,
}

/// Why a run has no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It never started, because the result could not go where it was asked to.
    #[error(transparent)]
    Folder(#[from] FolderError),
    /// A file could not be written or read along the way.
    #[error("the run failed: {0}")]
    Io(#[from] io::Error),
}

/// Runs `scenario` and writes its result. `on_progress` is called every few milliseconds; if it breaks, the
/// run ends there and the result is marked as partial.
pub fn run(
    scenario: &Scenario,
    options: &Options,
    on_progress: impl FnMut(Status) -> ControlFlow<()>,
) -> Result<Finished, Error> {
    let inputs = scenario.inputs.iter().map(|input| &input.path).chain(&scenario.path).cloned();
    let (Target::New(path) | Target::Given { path, .. }) = &options.target;
    let mut names = file_names(scenario, options.format);
    if let Target::Given { force, .. } = options.target {
        if report::would_overwrite(&path.join(report::FILE)) {
            return Err(FolderError::Foreign(path.join(report::FILE)).into());
        }
        // A result does not list a report that `tidegate report` gave it later.
        names.retain(|name| !force || name != report::FILE);
    }
    let folder = Folder::prepare(&options.target, names, inputs.collect())?;
    let name = &Subject::name_of(path);
    let job = Job { name, format: options.format, threads: options.threads, fingerprint: None };
    let summary = write(scenario, folder.staging(), &job, on_progress)?;
    Ok(Finished { folder: folder.commit(&summary)?, summary })
}

/// How to write a result.
pub(crate) struct Job<'a> {
    /// The title of its report.
    pub name: &'a str,
    pub format: Format,
    pub threads: Threads,
    pub fingerprint: Option<&'a str>,
}

/// The files that a result may have. Its summary is the last.
fn file_names(scenario: &Scenario, format: Format) -> Vec<String> {
    let copies = scenario.inputs.iter().map(|input| input.saved_as.clone());
    let own = [SAVED_SCENARIO, report::FILE, Summary::FILE].map(String::from);
    Recorder::file_names(format).into_iter().chain(copies).chain(own).collect()
}

/// Runs `scenario` and writes its result into `directory`, which is empty.
pub(crate) fn write(
    scenario: &Scenario,
    directory: &Path,
    job: &Job<'_>,
    on_progress: impl FnMut(Status) -> ControlFlow<()>,
) -> io::Result<Summary> {
    save_scenario(scenario, directory)?;
    let recorder = Recorder::create(&scenario.simulation, directory, job.format)?;
    let mut observer = Recording { recorder, on_progress };
    let began = Instant::now();
    let tuning = Tuning { threads: job.threads, ..Tuning::default() };
    let outcome = tidegate_packet::run(&scenario.simulation, &tuning, &mut observer)?;

    let about = About { base_rtt: scenario.base_rtt, wall: began.elapsed(), notes: &scenario.notes };
    let mut summary = observer.recorder.finish(&outcome, &about)?;
    summary.fingerprint = job.fingerprint.map(String::from);
    summary.files = file_names(scenario, job.format);
    summary
        .files
        .retain(|name| name == Summary::FILE || name == report::FILE || directory.join(name).exists());
    let subject =
        Subject::Run { name: job.name.into(), folder: directory.into(), summary: Box::new(summary.clone()) };
    if let Err(warning) = report::write_beside(subject, directory) {
        summary.files.retain(|name| name != report::FILE);
        summary.warnings.push(warning);
    }
    fs::write(directory.join(Summary::FILE), serde_json::to_string_pretty(&summary)? + "\n")?;
    Ok(summary)
}

/// With copies of its inputs, so that it reruns whatever becomes of the originals.
fn save_scenario(scenario: &Scenario, directory: &Path) -> io::Result<()> {
    for input in &scenario.inputs {
        let copy = directory.join(&input.saved_as);
        fs::create_dir_all(copy.parent().unwrap_or(directory))?;
        fs::copy(&input.path, copy)?;
    }
    fs::write(directory.join(SAVED_SCENARIO), &scenario.resolved)
}

struct Recording<'a, F> {
    recorder: Recorder<'a>,
    on_progress: F,
}

impl<F: FnMut(Status) -> ControlFlow<()>> Observer for Recording<'_, F> {
    fn on_flow(&mut self, record: &FlowRecord) -> io::Result<()> {
        self.recorder.add_flow(record)
    }

    fn on_job(&mut self, record: &JobRecord) -> io::Result<()> {
        self.recorder.add_job(record)
    }

    fn on_port_sample(&mut self, sample: &PortSample) -> io::Result<()> {
        self.recorder.add_port_sample(sample)
    }

    fn on_observation(&mut self, observation: &Observation) -> io::Result<()> {
        self.recorder.add_observation(observation)
    }

    fn on_flow_sample(&mut self, sample: &FlowSample) -> io::Result<()> {
        self.recorder.add_flow_sample(sample)
    }

    fn on_packet(&mut self, packet: &Captured) -> io::Result<()> {
        self.recorder.add_packet(packet)
    }

    fn on_progress(&mut self, status: Status) -> ControlFlow<()> {
        (self.on_progress)(status)
    }
}
