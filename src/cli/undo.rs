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
    let mut run = reversal.run.clone();
    let verb = match (writer, direction) {
        (None, _) => format!("dry run: would {}", direction.name()),
        (Some(writer), _) => {
            let mut committed = writer.reverse(&table, &reversal, console.progress())?;
            run = committed.run.clone();
            committed.run.outside_changes.clear();
            console.tell_of_neighbours(&table, &[committed]);
            if direction == Direction::Undo { "undid".into() } else { "redid".into() }
        }
    };
    console.say(format!("{verb} run {}, the {}", run.id, run.action));
    print_runs(&table, &[run], &args.output, console)?;
    table.close();
    Ok(Exit::Done)
}
