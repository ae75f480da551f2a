//! The whole `tidegate` command, with one more congestion control.

mod swift;

fn main() -> std::process::ExitCode {
    tidegate::cli::main(&tidegate::Registry::default().with_algorithm::<swift::Parameters>())
}
