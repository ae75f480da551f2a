//! The `tidegate` command.

fn main() -> std::process::ExitCode {
    tidegate::cli::main(&tidegate::Registry::default())
}
