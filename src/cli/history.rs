use std::path::PathBuf;

use super::Exit;
use super::args::{OutputArgs, TableArgs};
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::query::export::{cells, column_names};

/// Print one key's versions, oldest first, with their changes marked
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian history ods.db/orders 001
  lalian history ods.db/stock eu 17 --format json     a key of two columns")]
pub struct Args {
    /// The table's directory, or an exported file
    table: PathBuf,
    /// A value for each key column
    #[arg(value_name = "KEY", required = true, allow_negative_numbers = true)]
    values: Vec<String>,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let table = args.shape.open(&args.table, console)?;
    let chain = table.history(&args.values)?;
    if chain.is_empty() {
        console.say(format!("{} has no key `{}`", table.name(), args.values.join(", ")));
        return Ok(Exit::Negative);
    }
    let rows = chain.versions.iter().map(|version| cells(&table, version, true).collect());
    Printer::print(console, &args.output.encoding(column_names(table.schema(), true)), rows)?;
    Ok(Exit::Done)
}
