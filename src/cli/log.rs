use std::path::PathBuf;

use serde_json::json;

use super::Exit;
use super::args::OutputArgs;
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::output::{Cell, Encoding, Format};
use crate::store::{Counts, Run, RunId, SetAside, Table};

const COLUMNS: [&str; 19] = [
    "run",
    "action",
    "date",
    "mode",
    "read",
    "new",
    "changed",
    "unchanged",
    "deleted",
    "stale",
    "status",
    "when",
    "seconds",
    "skipped",
    "rows_added",
    "rows_removed",
    "who",
    "source",
    "fingerprint",
];
/// The columns that fit a terminal.
const BRIEF: usize = 12;

/// List a table's runs, or show one with the rows that it set aside
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian log ods.db/orders
  lalian log ods.db/orders 12
  lalian log ods.db/orders --format json")]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// A run's number
    run: Option<RunId>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let table = Table::open(&args.table)?;
    match args.run {
        Some(id) => show_one(&table, table.run(id)?, &args.output, console)?,
        None if table.runs().is_empty() => console.say("the table has no runs yet"),
        None => print_runs(&table, table.runs(), &args.output, console)?,
    }
    Ok(Exit::Done)
}

pub fn print_runs(table: &Table, runs: &[Run], output: &OutputArgs, console: &Console) -> Result<()> {
    let shown = if output.format == Format::Table { BRIEF } else { COLUMNS.len() };
    let rows = runs.iter().map(|run| cells(table, run, output.format).into_iter().take(shown).collect());
    Printer::print(console, &output.encoding(COLUMNS.into_iter().take(shown)), rows)
}

fn cells<'a>(table: &Table, run: &'a Run, format: Format) -> Vec<Cell<'a>> {
    let batch = run.batch();
    let status = match table.cancelled_by(run.id) {
        _ if run.undone => "undone".into(),
        Some(by) if by.batch().is_some() => format!("replaced by {}", by.id),
        Some(by) => format!("rolled back by {}", by.id),
        None => "in effect".into(),
    };
    let count = |pick: fn(&Counts) -> u64| batch.map(|batch| pick(&batch.counts)).into();
    let mut cells = vec![
        u64::from(run.id).into(),
        run.action.name().into(),
        run.action.date().map(Cell::shown).into(),
        batch.map(|batch| Cell::shown(batch.mode)).into(),
        count(|counts| counts.read),
        count(|counts| counts.new),
        count(|counts| counts.changed),
        count(|counts| counts.unchanged),
        count(|counts| counts.deleted),
        count(|counts| counts.stale),
        status.into(),
        format!("{} UTC", run.at).into(),
        Cell::Json(json!(run.millis as f64 / 1000.0)),
        count(|counts| counts.skipped),
        run.rows_added.into(),
        run.rows_removed.into(),
        (&*run.user).into(),
        batch.map(|batch| &*batch.source.path).into(),
        batch.map(|batch| format!("{:016x}", batch.source.fingerprint)).into(),
    ];
    // For people, what does not apply is left blank.
    cells
        .iter_mut()
        .filter(|cell| format == Format::Table && matches!(cell, Cell::Text(None)))
        .for_each(|cell| *cell = "".into());
    cells
}

fn show_one(table: &Table, run: &Run, output: &OutputArgs, console: &Console) -> Result<()> {
    let (set_aside, mut cells) = (table.set_aside(run)?, cells(table, run, output.format));
    let added_columns: Vec<&str> = run.added_columns.iter().map(|column| &*column.name).collect();
    if output.format != Format::Table {
        let as_json = |aside: &SetAside| json!({"file": aside.file, "line": aside.line, "reason": aside.reason, "row": String::from_utf8_lossy(&aside.row)});
        cells.extend(
            [json!(added_columns), json!(run.outside_changes), set_aside.iter().map(as_json).collect()].map(Cell::Json),
        );
        let names = COLUMNS.into_iter().chain(["added_columns", "outside_changes", "set_aside"]);
        return Printer::print(console, &output.encoding(names), [cells]);
    }
    let as_text =
        |cell| if let Cell::Number(number) = cell { crate::wording::grouped(number as u64).into() } else { cell };
    let fields = COLUMNS.into_iter().zip(cells.into_iter().map(as_text));
    let fields = fields.filter(|(_, cell)| !matches!(cell, Cell::Text(Some(text)) if text.is_empty()));
    let columns = added_columns.into_iter().map(|name| ("added column", name.into()));
    let outside = run.outside_changes.iter().map(|change| ("another tool", (&**change).into()));
    let rows = fields.chain(columns).chain(outside).map(|(name, cell)| vec![name.into(), cell]);
    Printer::print(console, &Encoding::new(Format::Table, false, ["field", "value"]), rows)?;
    if set_aside.is_empty() {
        return Ok(());
    }
    console.write(b"\n")?;
    let rows = set_aside.into_iter().map(|aside| {
        vec![format!("{}:{}", aside.file, aside.line).into(), aside.reason.into(), Cell::Text(Some(aside.row.into()))]
    });
    Printer::print(console, &output.encoding(["set aside", "why", "row"]), rows)
}
