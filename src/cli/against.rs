//! `check --against`: the table beside a full extract.

use std::path::Path;

use super::Exit;
use super::args::OutputArgs;
use super::console::Console;
use super::printer::Printer;
use super::problems::{COLUMNS, entry, first_cells, section};
use crate::audit::{self, Difference, Mismatch};
use crate::error::{Error, Result};
use crate::extract::{Batch, ReadOptions, find_batches};
use crate::model::Moment;
use crate::output::Format;
use crate::store::{Location, Table};
use crate::wording::{counted, grouped};

/// Of each kind, for people.
const EXAMPLES: usize = 10;

pub fn run(
    table: &Table,
    extract: &Path,
    options: &ReadOptions,
    date: Option<Moment>,
    output: &OutputArgs,
    console: &Console,
) -> Result<Exit> {
    let batch = batch_of(extract, date)?;
    let date = date.or(batch.is_dated.then_some(batch.date));
    let moment = date.map_or(Moment::OPEN, Moment::end_of_day);
    let encoding = output.encoding(COLUMNS.into_iter().take(4));
    let mut printer = Printer::new(console, &encoding);
    let mut found = Mismatch::ALL.map(|kind| (kind, 0, Vec::new()));
    let agreeing = audit::compare(table, &batch, options, moment, console.progress(), |difference| {
        let Difference { kind, key, rows, cause } = difference;
        let (_, count, entries) = &mut found[kind as usize];
        *count += 1;
        if encoding.format != Format::Table {
            printer.row(first_cells(kind.name(), &key, rows.into_iter(), None, &cause, encoding.format))?;
        } else if entries.len() < EXAMPLES {
            entries.push(entry(&key, &cause, rows.iter().map(Location::to_string).collect(), Vec::new()));
        }
        Ok(())
    })?;

    let counts = found.each_ref().map(|(kind, count, _)| format!("{} {}", grouped(*count), kind.name())).join(", ");
    let differing = found.into_iter().filter(|(_, count, _)| *count > 0);
    let summary: String =
        differing.map(|(kind, count, entries)| section(kind.name(), kind.meaning(), count, entries)).collect();
    match encoding.format {
        Format::Table => console.write(summary.as_bytes())?,
        _ => printer.finish()?,
    }
    let when = date.map_or("now".into(), |date| format!("on {date}"));
    console.say(format!("{} {when}: {} the same, {counts}", table.name(), counted(agreeing, "key")));
    Ok(if summary.is_empty() { Exit::Done } else { Exit::Negative })
}

/// Of a directory of dated extracts, the one of that date.
fn batch_of(extract: &Path, date: Option<Moment>) -> Result<Batch> {
    let mut batches = find_batches(&[extract.into()], None)?.batches;
    if batches.len() > 1 {
        batches.retain(|batch| Some(batch.date) == date);
    }
    batches.pop().ok_or_else(|| {
        let cause = match date {
            Some(date) => format!("it has no extract of {date}"),
            None => "it has extracts of several dates".into(),
        };
        Error::new(cause).at(extract.display()).hint("name one extract, or choose one with --date")
    })
}
