use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use super::Exit;
use super::args::{OutputArgs, TableArgs};
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::store::{Action, Change};
use crate::wording::counted;

/// Sort and resize the files that other tools wrote, so that reads are fast
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian compact ods.db/orders --dry-run
  lalian compact ods.db/orders")]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// Say how many partitions need it, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let started = Instant::now();
    let (table, writer) = args.shape.open_to_change(&args.table, (!args.dry_run).then_some("compact"), console)?;
    let change = Change::compaction(&table);
    let partitions = counted(change.partitions().len() as u64, "partition");
    match writer {
        _ if change.partitions().len() == 0 => console.say("every file is already sorted"),
        Some(writer) => {
            let committed = writer.commit(&table, &change, Action::Compact, started, console.progress())?;
            console.say(format!("sorted {partitions}, as run {}", committed.run.id));
            console.tell_of_neighbours(&table, &[committed]);
        }
        None => console.say(format!("dry run: would sort {partitions}")),
    }
    let rewritten: HashSet<&str> = change.partitions().collect();
    let files = table.files().iter().filter(|file| rewritten.contains(&*table.partitions()[file.partition].directory));
    let (count, bytes) = files.fold((0, 0), |(count, bytes), file| (count + 1, bytes + file.stored.stamp.size));
    let sorted = [change.partitions().len() as u64, count, bytes].map(Into::into).into();
    Printer::print(console, &args.output.encoding(["partitions", "files", "bytes"]), [sorted])?;
    table.close();
    Ok(Exit::Done)
}
