use std::path::PathBuf;

use serde_json::json;

use super::Exit;
use super::args::{self, OutputArgs, TableArgs};
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::model::Moment;
use crate::output::{Cell, Format};
use crate::query::browse::{DAY_COLUMNS, day_cells};
use crate::query::days::{Day, Transition, days};

/// Print each day's counts and balance, worked out from the rows, whoever merged them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian days ods.db/orders
  lalian days ods.db/orders 2019-02-03                  with that day's status transitions
  lalian days ods.db/orders 2019-02-03 --format json    for a monitor: balanced, missing, unusual")]
pub struct Args {
    /// The table's directory, or an exported file
    table: PathBuf,
    /// Only this day
    #[arg(value_parser = args::date)]
    date: Option<Moment>,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let table = args.shape.open(&args.table, console)?;
    let (all, transitions, doubts) = days(&table, args.date, console.progress())?;
    let shown = args.date.map(|date| vec![Day::on(&all, date)]).unwrap_or(all);
    let transitions = transitions.ranked();
    match args.output.format {
        Format::Table => print_for_people(&shown, &transitions, &args.output, console)?,
        _ => print_for_programs(&shown, args.date.map(|_| &transitions[..]), &args.output, console)?,
    }
    console.tell_doubts(&table, &doubts);
    table.close();
    Ok(Exit::Done)
}

fn print_for_people(days: &[Day], steps: &[(&Transition, u64)], output: &OutputArgs, console: &Console) -> Result<()> {
    let row = |day: &Day| {
        let notes = [
            (!day.is_balanced()).then_some("does not balance"),
            day.is_missing().then_some("no merge"),
            day.is_unusual.then_some("unusual volume"),
        ];
        let notes: Vec<&str> = notes.into_iter().flatten().collect();
        let runs: Vec<String> = day.runs.iter().map(u32::to_string).collect();
        [day_cells(day), vec![runs.join(",").into(), notes.join(", ").into()]].concat()
    };
    Printer::print(console, &output.encoding(DAY_COLUMNS.into_iter().chain(["runs", "note"])), days.iter().map(row))?;
    if steps.is_empty() {
        return Ok(());
    }
    let rows = steps.iter().map(|&(Transition { from, to }, count)| {
        vec![from.as_deref().unwrap_or("(new)").into(), to.as_deref().unwrap_or("(deleted)").into(), count.into()]
    });
    console.write(b"\n")?;
    Printer::print(console, &output.encoding(["from", "to", "count"]), rows)
}

fn print_for_programs(
    days: &[Day],
    steps: Option<&[(&Transition, u64)]>,
    output: &OutputArgs,
    console: &Console,
) -> Result<()> {
    let as_json = |(step, count): &(&Transition, u64)| json!({"from": step.from, "to": step.to, "count": count});
    let transitions: Option<serde_json::Value> = steps.map(|steps| steps.iter().map(as_json).collect());
    let names = DAY_COLUMNS.into_iter().chain(["balanced", "missing", "unusual", "runs"]);
    let row = |day: &Day| {
        let rest = [json!(day.is_balanced()), json!(day.is_missing()), json!(day.is_unusual), json!(day.runs)];
        day_cells(day).into_iter().chain(rest.into_iter().chain(transitions.clone()).map(Cell::json)).collect()
    };
    Printer::print(console, &output.encoding(names.chain(steps.map(|_| "transitions"))), days.iter().map(row))
}
