use std::path::PathBuf;

use super::args::{EngineArgs, ExtractArgs, OutputArgs, TableArgs, date, kinds};
use super::console::Console;
use super::printer::Printer;
use super::{Exit, against, problems};
use crate::audit::{self, Kind, Problem, Tally};
use crate::error::Result;
use crate::model::Moment;
use crate::output::Format;
use crate::spark::engine::refuse_if;
use crate::wording::{WRONG_KEY, counted};

/// Find duplicate, overlapping and damaged versions, or compare the table with an extract
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian check ods.db/orders
  lalian check ods.db/orders --kind overlap --format json
  lalian check snapshot.csv --key order_id
  lalian check ods.db/orders --against orders.csv --date 2019-02-03

Exit status: 0 clean, 1 errors or differences, 2 refused or failed.")]
pub struct Args {
    /// The table's directory, or an exported file
    table: PathBuf,
    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,
    /// Report only these kinds of problem
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kinds(), conflicts_with = "against")]
    kind: Vec<Kind>,
    /// List the keys that are missing, extra or different, by a full extract
    #[arg(long, value_name = "EXTRACT")]
    against: Option<PathBuf>,
    /// The extract's date [default: the one in its name, or else the open versions are compared]
    #[arg(long, value_name = "D", value_parser = date, requires = "against")]
    date: Option<Moment>,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    extract: ExtractArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let is_key_given = args.shape.key.is_some();
    let repair = console.command("repair") + &args.shape.as_typed();
    let spark = args.engine.spark()?;
    let table = args.shape.open(&args.table, console)?;
    if let Some(extract) = &args.against {
        refuse_if(spark.is_some(), "--against")?;
        return against::run(&table, extract, &args.extract.options(Some(extract))?, args.date, &args.output, console);
    }
    let encoding = args.output.encoding(problems::COLUMNS);
    let mut printer = Printer::new(console, &encoding);
    let mut tally = Tally::default();
    let report = |problem: Problem| {
        if args.kind.is_empty() || args.kind.contains(&problem.kind) {
            if encoding.format != Format::Table {
                printer.row(problems::cells(&table, &problem, encoding.format))?;
            }
            tally.add(problem);
        }
        Ok(())
    };
    let checked = match spark {
        Some(spark) => spark.check(&table, console.progress(), report)?,
        None => audit::check(&table, console.progress(), report)?,
    };
    match encoding.format {
        Format::Table => console.write(problems::summary(&table, &tally, None).as_bytes())?,
        _ => printer.finish()?,
    }

    let found = match tally.total() {
        0 => "no problems".into(),
        _ => format!("{} and {}", counted(tally.errors(), "error"), counted(tally.warnings(), "warning")),
    };
    let (rows, keys) = (counted(checked.rows, "row"), counted(checked.keys, "key"));
    console.say(format!("{}: {found} in {rows} of {keys}", table.name()));
    if !table.is_defined() && !is_key_given && tally.suggests_wrong_key(checked.keys) {
        console.warn(format!("{WRONG_KEY}: name it with --key"));
    } else if tally.errors() > tally.undecided && table.root().is_dir() {
        console.say(format!("`{repair} --dry-run` shows what a repair would do"));
    } else if tally.undecided > 0 && table.root().is_dir() {
        console.say(format!("choose rows with `{repair} --keep FILE:LINE` or `--drop FILE:LINE`"));
    }
    table.close();
    Ok(if tally.errors() > 0 || args.strict && tally.total() > 0 { Exit::Negative } else { Exit::Done })
}
