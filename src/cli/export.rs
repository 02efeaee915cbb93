use std::io::IsTerminal;
use std::path::PathBuf;

use super::Exit;
use super::args::{FORMATS, TableArgs, one_of};
use super::console::Console;
use super::printer::Printer;
use crate::error::{Error, Result};
use crate::format::ParquetWriter;
use crate::model::{Moment, Spelled};
use crate::output::{Encoding, Format};
use crate::query::export::{Which, column_names, columns, export};
use crate::query::filter::Filter;

const FORMATS_AND_PARQUET: &[(&str, Format)] =
    &[FORMATS[0], FORMATS[1], FORMATS[2], FORMATS[3], ("parquet", Format::Stored)];

/// Print the open versions, those of a date, or all of them, in key order
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian export ods.db/orders > open.tsv
  lalian export ods.db/orders --as-of 2019-02-03 --format csv
  lalian export ods.db/orders --all --format parquet > orders.parquet
  lalian export ods.db/orders --where 'status:paid->cancelled'")]
pub struct Args {
    /// The table's directory, or an exported file
    table: PathBuf,
    /// The versions valid at the end of this date, or at this timestamp
    #[arg(long, value_name = "D")]
    as_of: Option<Spelled>,
    /// Every version, with its start, end and change code
    #[arg(long, conflicts_with = "as_of")]
    all: bool,
    /// Only the versions that match, as in 'status=paid amount>100 versions>=3 changed:2019-02-03'
    #[arg(long = "where", value_name = "FILTER")]
    filters: Vec<String>,
    /// How to print the rows [default: table on a terminal, else tsv]
    #[arg(long, value_parser = one_of(FORMATS_AND_PARQUET))]
    format: Option<Format>,
    /// Leave out the line of column names
    #[arg(long)]
    no_header: bool,
    #[command(flatten)]
    shape: TableArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let table = args.shape.open(&args.table, console)?;
    let which = if args.all { Which::All } else { Which::AsOf(args.as_of.map_or(Moment::OPEN, Spelled::as_of)) };
    let filter = Filter::parse(&args.filters.join(" "), table.schema())?;
    let format = args.format.unwrap_or(if std::io::stdout().is_terminal() { Format::Table } else { Format::Tsv });
    let encoding = Encoding::new(format, !args.no_header, column_names(table.schema(), args.all));
    let doubts = if format == Format::Stored {
        if std::io::stdout().is_terminal() {
            return Err(Error::new("Parquet is not text").hint("send it to a file, as in `> orders.parquet`"));
        }
        let mut writer =
            ParquetWriter::new(std::io::stdout(), &columns(table.schema(), args.all), table.sizes().memory)?;
        let doubts = export(&table, which, &filter, &encoding, console.progress(), |rows| writer.write(rows))?;
        writer.finish().map(|()| doubts)?
    } else {
        let mut printer = Printer::new(console, &encoding);
        let doubts = export(&table, which, &filter, &encoding, console.progress(), |rows| printer.encoded(rows))?;
        printer.finish().map(|()| doubts)?
    };
    console.tell_doubts(&table, &doubts);
    table.close();
    Ok(Exit::Done)
}
