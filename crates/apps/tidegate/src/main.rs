//! The `tidegate` command.

// Threads that grow each other's buffers wait on glibc's arena locks, which costs a two-thread run 5%.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tidegate::cli::main(&tidegate::Registry::default())
}
