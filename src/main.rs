use std::process::ExitCode;

/// It keeps freed blocks for reuse, which spares a large merge most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    lalian::cli::run()
}
