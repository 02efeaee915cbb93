use std::path::PathBuf;

use super::Exit;
use super::args::{self, OutputArgs, TableArgs};
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::merge::plan_rollback;
use crate::model::Moment;
use crate::output::Cell;

/// Take a table back to how it stood at the end of a date
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian rollback ods.db/orders 2019-02-03 --dry-run
  lalian rollback ods.db/orders 2019-02-03              later batches are waiting again")]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// The last day to keep
    #[arg(value_parser = args::date)]
    date: Moment,
    /// Show what it would do, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let (table, writer) = args.shape.open_to_change(&args.table, (!args.dry_run).then_some("rollback"), console)?;
    let plan = plan_rollback(&table, args.date, console.progress())?;
    match writer {
        _ if plan.changes_nothing() => console.say(format!("nothing happened after {}", args.date)),
        Some(writer) => {
            let committed = plan.commit(&writer, &table, console.progress())?;
            let (run, undo) = (committed.run.id, console.command("undo"));
            console.say(format!("rolled back to {}, as run {run}; `{undo}` takes it back", args.date));
            console.tell_of_neighbours(&table, &[committed]);
        }
        None => console.say("dry run, so nothing was written"),
    }
    let counts =
        [plan.keys, plan.versions_removed(), plan.versions_reopened(), plan.cancels().len() as u64].map(Cell::from);
    let encoding = args.output.encoding(["date", "keys", "removed", "reopened", "merges"]);
    Printer::print(console, &encoding, [[Cell::shown(args.date)].into_iter().chain(counts).collect()])?;
    Ok(Exit::Done)
}
