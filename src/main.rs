use std::process::ExitCode;

fn main() -> ExitCode {
    lalian::cli::run()
}
