use std::path::PathBuf;

use super::Exit;
use super::args::OutputArgs;
use super::console::Console;
use super::log::print_runs;
use crate::error::Result;
use crate::store::{Direction, Reversal, Table, Writer};

#[derive(clap::Args)]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// Show the run, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, direction: Direction, console: &Console) -> Result<Exit> {
    let writer = (!args.dry_run).then(|| Writer::lock_defined(&args.table, direction.name())).transpose()?;
    let table = Table::open(&args.table)?;
    let reversal = Reversal::plan(&table, direction)?;
    let (verb, run) = match writer {
        None => (format!("dry run: would {}", direction.name()), reversal.run.clone()),
        Some(writer) => {
            let mut committed = writer.reverse(&table, &reversal, console.progress())?;
            let run = committed.run.clone();
            // They were told of when the run was made.
            committed.run.outside_changes.clear();
            console.tell_of_neighbours(&table, &[committed]);
            (if direction == Direction::Undo { "undid" } else { "redid" }.into(), run)
        }
    };
    console.say(format!("{verb} run {}, the {}", run.id, run.action));
    print_runs(&table, &[run], &args.output, console)?;
    table.close();
    Ok(Exit::Done)
}
