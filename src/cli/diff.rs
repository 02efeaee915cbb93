use std::path::PathBuf;

use super::Exit;
use super::args::{OutputArgs, TableArgs};
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::model::Spelled;
use crate::query::diff::{column_names, diff};

/// Print the keys that are new, changed or deleted between the ends of two dates
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian diff ods.db/orders 2019-02-02 2019-02-03
  lalian diff ods.db/orders 2019-02-01 2019-02-28 --format json     an object a key")]
pub struct Args {
    /// The table's directory, or an exported file
    table: PathBuf,
    /// A date or a timestamp
    from: Spelled,
    /// A date or a timestamp
    to: Spelled,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let table = args.shape.open(&args.table, console)?;
    let encoding = args.output.encoding(column_names(table.schema(), args.output.format));
    let mut printer = Printer::new(console, &encoding);
    let doubts = diff(&table, [args.from, args.to].map(Spelled::as_of), &encoding, console.progress(), |rows| {
        printer.encoded(rows)
    })?;
    printer.finish()?;
    console.tell_doubts(&table, &doubts);
    table.close();
    Ok(Exit::Done)
}
