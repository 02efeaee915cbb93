use std::io::{self, BufWriter};

use super::Exit;
use crate::error::Result;
use crate::spark::engine;

/// A task of `--engine spark`, which Spark runs
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    #[arg(value_parser = ["deal", "work"])]
    stage: String,
}

pub fn run(args: Args) -> Result<Exit> {
    // Spark runs a task on each core. This fails only if the pool is already in use.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).build_global();
    let (input, out) = (io::stdin().lock(), BufWriter::new(io::stdout().lock()));
    if args.stage == "deal" { engine::deal(input, out) } else { engine::work(input, out) }.map(|()| Exit::Done)
}
