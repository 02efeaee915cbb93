use std::path::PathBuf;

use serde_json::json;

use super::Exit;
use super::args::{self, OutputArgs, TableArgs};
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::model::Moment;
use crate::output::{Cell, Format};
use crate::query::days::{Day, Transition, days};

const FIGURES: [&str; 6] = ["date", "open_before", "new", "changed", "deleted", "open_after"];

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
    let (table, output) = (args.shape.open(&args.table, console)?, args.output);
    let (all, transitions, doubts) = days(&table, args.date, console.progress())?;
    let (shown, transitions) = (args.date.map(|date| vec![Day::on(&all, date)]).unwrap_or(all), transitions.ranked());
    if output.format == Format::Table {
        Printer::print(
            console,
            &output.encoding(FIGURES.into_iter().chain(["runs", "note"])),
            shown.iter().map(for_people),
        )?;
        if !transitions.is_empty() {
            let row = |&(Transition { from, to }, count): &(&Transition, u64)| {
                vec![
                    Cell::shown(from.as_deref().unwrap_or("(new)")),
                    Cell::shown(to.as_deref().unwrap_or("(deleted)")),
                    count.into(),
                ]
            };
            console.write(b"\n")?;
            Printer::print(console, &output.encoding(["from", "to", "count"]), transitions.iter().map(row))?;
        }
    } else {
        let as_json =
            |&(Transition { from, to }, count): &(&Transition, u64)| json!({"from": from, "to": to, "count": count});
        let transitions = args.date.map(|_| transitions.iter().map(as_json).collect::<serde_json::Value>());
        let names = FIGURES
            .into_iter()
            .chain(["balanced", "missing", "unusual", "runs"])
            .chain(args.date.map(|_| "transitions"));
        let row = |day: &Day| {
            let rest = [json!(day.is_balanced()), json!(day.is_missing()), json!(day.is_unusual), json!(day.runs)];
            figures(day).chain(rest.into_iter().chain(transitions.clone()).map(Cell::Json)).collect()
        };
        Printer::print(console, &output.encoding(names), shown.iter().map(row))?;
    }
    doubts.sentences(&table).iter().for_each(|doubt| console.warn(doubt));
    Ok(Exit::Done)
}

fn figures(day: &Day) -> impl Iterator<Item = Cell<'static>> {
    [Cell::shown(day.date)]
        .into_iter()
        .chain([day.open_before, day.new, day.changed, day.deleted, day.open_after].map(Cell::from))
}

fn for_people(day: &Day) -> Vec<Cell<'static>> {
    let notes =
        [(!day.is_balanced(), "does not balance"), (day.is_missing(), "no merge"), (day.is_unusual, "unusual volume")];
    let notes: Vec<&str> = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
    let runs: Vec<String> = day.runs.iter().map(u32::to_string).collect();
    figures(day).chain([runs.join(","), notes.join(", ")].map(Cell::from)).collect()
}
