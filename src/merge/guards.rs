//! Batches that are valid, but more likely a mistake than meant. `--force` passes these.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Report;
use crate::error::{Error, Result};
use crate::model::{Mode, Moment, Row};
use crate::store::{Selection, Table};
use crate::wording::{counted, grouped, quoted};

/// What the guards judge a batch by. That of a batch's parts adds up to the batch's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    open_before: u64,
    deleted: u64,
    new: u64,
    /// Estimated from a sample of the new keys.
    respelled: u64,
    /// A stored key, and the new one that respells it.
    example: Option<(String, String)>,
}

impl Evidence {
    pub(super) fn gather(table: &Table, date: Moment, report: &Report) -> Result<Self> {
        let sampled: Vec<&[u8]> = report.new_rows.iter().map(|(_, row)| &row[..]).collect();
        let found = find_respelled(table, date, &sampled)?;
        let (new, deleted, open_before) = (report.counts.new, report.counts.deleted, report.open_before);
        let respelled = new * found.len() as u64 / sampled.len().max(1) as u64;
        Ok(Self { open_before, deleted, new, respelled, example: found.into_iter().next() })
    }

    pub fn extend(&mut self, other: Self) {
        self.open_before += other.open_before;
        self.deleted += other.deleted;
        self.new += other.new;
        self.respelled += other.respelled;
        self.example = self.example.take().or(other.example);
    }

    pub fn refusals(&self, date: Moment, mode: Mode, source: &str) -> Vec<Error> {
        let mut refusals = Vec::new();
        let mut refuse = |cause: String, check: &str| {
            refusals.push(Error::new(cause).at(source).hint(format!("{check}; if it is right, add --force")));
        };
        if date > Moment::today().plus_days(1) {
            refuse(format!("the batch's date, {date}, is after tomorrow"), "check the date");
        }
        if let Some((stored, new)) = self.example.as_ref().filter(|_| self.respelled * 2 > self.new) {
            let (stored, new) = (quoted(stored.as_bytes()), quoted(new.as_bytes()));
            let share = format!("about {} of {}", grouped(self.respelled), counted(self.new, "new key"));
            refuse(
                format!("{share} only respell stored ones, such as {new} for {stored}"),
                "check that the export kept leading zeros, letter case and spaces",
            );
        }
        if mode == Mode::Full && self.deleted * 2 > self.open_before {
            let (deleted, open) = (grouped(self.deleted), counted(self.open_before, "open key"));
            refuse(
                format!("this full batch would delete {deleted} of {open}"),
                "check that the extract is whole, or use `--mode incremental`",
            );
        }
        refusals
    }
}

/// The stored key and the new one, for each of `new_rows` that respells a key that is open on `date`.
fn find_respelled(table: &Table, date: Moment, new_rows: &[&[u8]]) -> Result<Vec<(String, String)>> {
    let schema = table.schema();
    let key_of = |row: &&[u8]| schema.key_values(row).into_iter().map(Option::unwrap_or_default).collect();
    let keys: Vec<Vec<String>> = new_rows.iter().map(key_of).collect();
    let mut alike = table.rows_spelled_like(&keys, &Selection::ending_from(table, date))?;
    alike.retain(|&(index, stored)| {
        let has_ended = table.version(stored).is_ok_and(|version| version.end < date);
        !has_ended && schema.key_of(new_rows[index]) != schema.key_of(stored.text)
    });
    let labels = |(index, stored): (usize, Row<'_>)| (schema.key_label(stored.text), schema.key_label(new_rows[index]));
    Ok(BTreeMap::from_iter(alike).into_iter().map(labels).collect())
}
