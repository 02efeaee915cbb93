use std::path::PathBuf;

use serde_json::json;

use super::Exit;
use super::args::OutputArgs;
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::output::{Cell, Encoding, Format};
use crate::store::{Counts, Run, RunId, SetAside, Table};
use crate::wording::grouped;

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
        Some(id) if args.output.format == Format::Table => describe_run(&table, table.run(id)?, &args.output, console)?,
        Some(id) => print_whole_run(&table, table.run(id)?, &args.output, console)?,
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
        Cell::json(json!(run.millis as f64 / 1000.0)),
        count(|counts| counts.skipped),
        run.rows_added.into(),
        run.rows_removed.into(),
        (&*run.user).into(),
        batch.map(|batch| &*batch.source.path).into(),
        batch.map(|batch| format!("{:016x}", batch.source.fingerprint)).into(),
    ];
    // For people, what does not apply is left blank.
    for cell in &mut cells {
        if format == Format::Table && matches!(cell, Cell::Text(None)) {
            *cell = "".into();
        }
    }
    cells
}

fn print_whole_run(table: &Table, run: &Run, output: &OutputArgs, console: &Console) -> Result<()> {
    let as_json = |SetAside { file, line, reason, row, .. }: &SetAside| {
        let row = String::from_utf8_lossy(row);
        json!({"file": file, "line": line, "reason": reason, "row": row})
    };
    let added_columns = run.added_columns.iter().map(|column| &*column.name).collect();
    let set_aside = table.set_aside(run)?.iter().map(as_json).collect();
    let mut cells = cells(table, run, output.format);
    cells.extend([added_columns, json!(run.outside_changes), set_aside].map(Cell::json));
    let names = COLUMNS.into_iter().chain(["added_columns", "outside_changes", "set_aside"]);
    Printer::print(console, &output.encoding(names), [cells])
}

/// A line for each fact that applies, and then the rows that were set aside.
fn describe_run(table: &Table, run: &Run, output: &OutputArgs, console: &Console) -> Result<()> {
    let set_aside = table.set_aside(run)?;
    let mut facts = Vec::new();
    for (name, cell) in COLUMNS.into_iter().zip(cells(table, run, Format::Table)) {
        match cell {
            Cell::Text(Some(text)) if text.is_empty() => {}
            // As text, so that it lines up with the rest.
            Cell::Number(number) => facts.push(vec![name.into(), grouped(number as u64).into()]),
            cell => facts.push(vec![name.into(), cell]),
        }
    }
    facts.extend(run.added_columns.iter().map(|column| vec!["added column".into(), (&*column.name).into()]));
    facts.extend(run.outside_changes.iter().map(|change| vec!["another tool".into(), (&**change).into()]));
    Printer::print(console, &Encoding::new(Format::Table, false, ["field", "value"]), facts)?;
    if set_aside.is_empty() {
        return Ok(());
    }
    console.write(b"\n")?;
    let rows = set_aside.into_iter().map(|aside| {
        vec![format!("{}:{}", aside.file, aside.line).into(), aside.reason.into(), Cell::Text(Some(aside.row.into()))]
    });
    Printer::print(console, &output.encoding(["set aside", "why", "row"]), rows)
}
