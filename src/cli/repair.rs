use std::path::PathBuf;

use super::args::{OutputArgs, TableArgs, kinds};
use super::console::Console;
use super::history::no_such_key;
use super::printer::Printer;
use super::{Exit, problems};
use crate::audit::{self, Kind, Request};
use crate::define;
use crate::error::{Error, ErrorKind, Result};
use crate::output::{Cell, Format};
use crate::store::{OWN_DIRECTORY, Table, Writer};
use crate::wording::{WRONG_KEY, counted};

/// Mend the problems that `check` finds, as a run that `undo` takes back
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian repair ods.db/orders --dry-run
  lalian repair ods.db/orders --kind duplicate-row,inherited-start
  lalian repair ods.db/orders 001 007                 only these keys
  lalian repair ods.db/orders --keep dp=active/end_date=9999-12-31/000000_0:2

Exit status: 0 no error is left, 1 some are, 2 refused or failed.")]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// Repair only these keys: for each, a value for each key column
    #[arg(value_name = "KEY", allow_negative_numbers = true)]
    values: Vec<String>,
    /// Repair only these kinds of problem [default: all but gap]
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kinds())]
    kind: Vec<Kind>,
    /// Settle an undecided problem: this row is the one that holds
    #[arg(long, value_name = "FILE:LINE")]
    keep: Vec<String>,
    /// Settle a problem by taking this row out of the table
    #[arg(long, value_name = "FILE:LINE")]
    drop: Vec<String>,
    /// Show what would be mended, with each chain before and after, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let is_key_given = args.shape.key.is_some();
    let (table, writer) = if args.table.join(OWN_DIRECTORY).is_dir() {
        args.shape.open_to_change(&args.table, (!args.dry_run).then_some("repair"), console)?
    } else {
        // The run stores the definition. The lock waits until there is something to write, and leaves no trace before.
        let opened = define::adopt(&args.table, &args.shape.options())?;
        console.tell_assumed(&opened.assumed);
        (opened.table, None)
    };
    let schema = table.schema();
    let keys = args.values.chunks(schema.key.len()).map(|values| schema.key_from(values)).collect::<Result<_>>()?;
    let places = |rows: &[String]| rows.iter().map(|row| table.place_of(row)).collect::<Result<_>>();
    let request = Request { kinds: args.kind, keys, keep: places(&args.keep)?, drop: places(&args.drop)? };
    let encoding = args.output.encoding(problems::COLUMNS.into_iter().chain(["mended"]));
    let mut printer = Printer::new(console, &encoding);
    let planned = audit::plan_repair_with(&table, &request, console.progress(), |problem, is_mended| {
        if encoding.format == Format::Table {
            return Ok(());
        }
        let mut cells = problems::cells(&table, problem, encoding.format);
        cells.push(Cell::json(is_mended.into()));
        printer.row(cells)
    });
    let repair = planned.inspect_err(|error| name_absent_keys(error, &table, &args.values, console))?;
    let (mended, left) = (&repair.mended, &repair.left);
    if !table.is_defined() && !is_key_given && repair.suggests_wrong_key() {
        return Err(Error::new(WRONG_KEY).at(table.root().display()).hint("name the key with --key"));
    }

    let outcome = match counted(mended.total(), "problem") {
        _ if repair.changes_nothing() => "nothing to mend".into(),
        problems if args.dry_run => format!("dry run: would mend {problems}"),
        problems => {
            let writer = writer.map_or_else(|| Writer::lock(&args.table, "repair"), Ok)?;
            let committed = repair.commit(&writer, &table, console.progress())?;
            let run = committed.run.id;
            console.tell_of_neighbours(&table, &[committed]);
            format!("mended {problems}, as run {run}; `{}` takes it back", console.command("undo"))
        }
    };
    if encoding.format != Format::Table {
        printer.finish()?;
    } else {
        let done = if args.dry_run { ("To mend", mended, Some(&request)) } else { ("Mended", mended, None) };
        for (title, tally, preview) in [done, ("Left", left, None)] {
            if tally.total() > 0 {
                console.write(format!("{title}:\n\n{}", problems::summary(&table, tally, preview)).as_bytes())?;
            }
        }
    }
    console.say(format!("{}: {outcome}", table.name()));
    if left.undecided > 0 {
        let moved = if args.dry_run || repair.changes_nothing() { "" } else { ", as `lalian check` now lists them" };
        let undecided = counted(left.undecided, "problem");
        console.say(format!("{undecided} undecided: choose rows with --keep FILE:LINE or --drop FILE:LINE{moved}"));
    }
    let exit = if left.errors() > 0 { Exit::Negative } else { Exit::Done };
    table.close();
    Ok(exit)
}

/// Only a plan that has failed is worth a look for each of its keys.
fn name_absent_keys(failure: &Error, table: &Table, values: &[String], console: &Console) {
    const NAMED: usize = 5;
    if failure.kind() == ErrorKind::Failed {
        let keys = values.chunks(table.schema().key.len());
        let absent = keys.filter(|key| table.history(key).is_ok_and(|chain| chain.is_empty()));
        absent.take(NAMED).for_each(|key| console.say_with_hint(&no_such_key(table, key)));
    }
}
