//! The command line.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{Args, Parser, Subcommand};
use tidegate_packet::Threads;

use crate::progress::Progress;
use crate::{Error, Format, Options, Registry, Scenario, Target};

const BAD_INPUT: u8 = 2;

/// Decide how a datacenter network is shared, and test it in seconds.
#[derive(Parser)]
#[command(name = "tidegate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate a scenario, print a summary and write the result files.
    Run(Run),
}

#[derive(Args)]
struct Run {
    /// The scenario file.
    #[arg(value_name = "SCENARIO.toml")]
    scenario: PathBuf,
    /// The folder for the result [default: a new one under results/].
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Change a key of the scenario, as in --set traffic.0.load=0.9.
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Threads to use; results are the same for any number [default: as many as pay].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// Write the tables as CSV instead of Parquet.
    #[arg(long)]
    csv: bool,
    /// Replace an earlier result in the folder.
    #[arg(long)]
    force: bool,
}

/// Runs the command in the process's arguments, with the mechanisms in `registry`.
///
/// The status is 0 for success, 2 for bad input or usage, and 1 for anything else, a partial run included.
pub fn main(registry: &Registry) -> ExitCode {
    match Cli::parse().command {
        Command::Run(arguments) => run(arguments, registry),
    }
}

fn run(arguments: Run, registry: &Registry) -> ExitCode {
    let scenario = match Scenario::load(&arguments.scenario, &arguments.set, registry) {
        Ok(scenario) => scenario,
        Err(error) => {
            eprintln!(
                "{}",
                error.render(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
            );
            return ExitCode::from(BAD_INPUT);
        }
    };
    let name = arguments.scenario.file_stem().unwrap_or("run".as_ref());
    let options = Options {
        target: match arguments.output {
            Some(path) => Target::Given { path, force: arguments.force },
            None => Target::New(Path::new("results").join(name)),
        },
        format: if arguments.csv { Format::Csv } else { Format::Parquet },
        threads: arguments
            .threads
            .and_then(|count| NonZeroUsize::new(count.into()))
            .map_or(Threads::Auto, Threads::Exactly),
    };

    let (interrupted, mut progress) = (catch_interrupts(), Progress::new(&scenario.simulation));
    let result = crate::run(&scenario, &options, move |status| {
        progress.update(status);
        if interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    match result {
        Ok(finished) => {
            // The result is on disk, so a closed pipe loses nothing.
            let _ =
                writeln!(io::stdout(), "{}\nResults are in {}", finished.summary, finished.folder.display());
            if finished.summary.partial { ExitCode::FAILURE } else { ExitCode::SUCCESS }
        }
        Err(error) => {
            eprintln!("error: {error}");
            if matches!(error, Error::Folder(_)) { ExitCode::from(BAD_INPUT) } else { ExitCode::FAILURE }
        }
    }
}

/// A flag that Ctrl-C or a request to terminate sets.
fn catch_interrupts() -> &'static AtomicBool {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    // This fails only in a program that has set its own handler, which then stays in charge.
    let _ = ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed));
    &INTERRUPTED
}
