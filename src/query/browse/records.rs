//! What a screen lists, as rows to copy or to export.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Catalog, Column, Listing, Shown, Stint};
use crate::audit::{self, Problem};
use crate::error::Result;
use crate::model::{Chain, Moment};
use crate::output::{Cell, Encoder, Encoding, Format};
use crate::progress::Progress;
use crate::query::days::Day;
use crate::query::export::{cells, column_names};
use crate::store::Table;

pub const DAY_COLUMNS: [&str; 6] = ["date", "open_before", "new", "changed", "deleted", "open_after"];

pub enum Records {
    /// The version that each key shows at `moment`. Its end tells a deleted key from an open one.
    Keys {
        listing: Listing,
        moment: Moment,
        hidden: HashSet<Column>,
    },
    Days(Vec<Day>),
    /// The table is checked again, because a screen lists only so many.
    Problems(Arc<Catalog>),
}

impl Records {
    /// Hands `sink` the header and then the rows, and returns how many those were.
    pub fn write(&self, format: Format, progress: &Progress, mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<u64> {
        match self {
            Self::Keys { listing, moment, hidden } => write_keys(listing, *moment, hidden, format, progress, sink),
            Self::Days(days) => {
                sink(&encode(&Encoding::new(format, true, DAY_COLUMNS), days.iter().map(day_cells)))?;
                Ok(days.len() as u64)
            }
            Self::Problems(catalog) => write_problems(catalog.table(), format, progress, sink),
        }
    }
}

fn write_keys(
    listing: &Listing,
    moment: Moment,
    hidden: &HashSet<Column>,
    format: Format,
    progress: &Progress,
    mut sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<u64> {
    let table = listing.catalog().table();
    let schema = table.schema();
    let is_hidden: Vec<bool> = schema.data.iter().map(|&at| hidden.contains(&Column::Data(at))).collect();
    let encoding = Encoding::new(format, true, without(&is_hidden, column_names(schema, true)));
    let visit = |(encoder, count): &mut (Encoder<'_>, u64), chain: &Chain<'_>| {
        if let Some(version) = Shown::of(schema, chain, moment).and_then(|shown| shown.version) {
            encoder.row(without(&is_hidden, cells(table, &chain.versions[version], true)));
            *count += 1;
        }
    };
    sink(&encoding.head())?;
    let mut rows = 0;
    let take = |(encoder, count): (Encoder<'_>, u64)| {
        rows += count;
        sink(&encoder.finish())
    };
    listing.each_chain("exporting", progress, || (encoding.encoder(), 0), visit, take)?;
    Ok(rows)
}

fn without<T>(is_hidden: &[bool], items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    items.into_iter().enumerate().filter(|(index, _)| is_hidden.get(*index) != Some(&true)).map(|(_, item)| item)
}

fn write_problems(
    table: &Table,
    format: Format,
    progress: &Progress,
    mut sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<u64> {
    let encoding = Encoding::new(format, true, ["kind", "key", "rows", "cause", "repair"]);
    sink(&encoding.head())?;
    let mut count = 0;
    audit::check(table, progress, |problem| {
        let rows = locations(table, &problem).join(" ");
        let texts = [problem.kind.to_string(), problem.key_label(), rows, problem.cause, problem.repair];
        let mut encoder = encoding.encoder();
        encoder.row(texts.map(Cell::from));
        count += 1;
        sink(&encoder.finish())
    })?;
    Ok(count)
}

/// A day as a row with [`DAY_COLUMNS`].
pub fn day_cells(day: &Day) -> Vec<Cell<'static>> {
    let figures = [day.open_before, day.new, day.changed, day.deleted, day.open_after];
    [Cell::shown(day.date)].into_iter().chain(figures.map(Cell::from)).collect()
}

/// Each of a problem's rows as `file:line`, or else its file.
pub fn locations(table: &Table, problem: &Problem) -> Vec<String> {
    problem.rows.iter().map(|&row| table.locate(row).to_string()).chain(problem.file.clone()).collect()
}

pub fn days_as_csv(days: &[Day]) -> String {
    as_csv(DAY_COLUMNS, days.iter().map(day_cells))
}

pub fn versions_as_csv(table: &Table, stints: &[Stint]) -> String {
    let versions = stints.iter().filter_map(|stint| table.version(table.row_at(stint.place)).ok());
    as_csv(column_names(table.schema(), true), versions.map(|version| cells(table, &version, true).collect()))
}

fn as_csv<'c>(names: impl IntoIterator<Item = impl Into<String>>, rows: impl Iterator<Item = Vec<Cell<'c>>>) -> String {
    String::from_utf8_lossy_owned(encode(&Encoding::new(Format::Csv, true, names), rows))
}

fn encode<'c>(encoding: &Encoding, rows: impl Iterator<Item = Vec<Cell<'c>>>) -> Vec<u8> {
    let mut encoder = encoding.encoder();
    rows.for_each(|row| encoder.row(row));
    [encoding.head(), encoder.finish()].concat()
}
