//! Batches that are valid, but more likely a mistake than meant. `--force` passes these.

use super::Report;
use super::respelled::find_respelled;
use crate::error::{Error, Result};
use crate::model::{Mode, Moment};
use crate::store::{MergedBatch, Table};
use crate::wording::{counted, grouped, quoted};

pub fn refusals(table: &Table, batch: &MergedBatch, report: &Report) -> Result<Vec<Error>> {
    let mut refusals = Vec::new();
    let mut refuse = |cause: String, check: &str| {
        refusals.push(Error::new(cause).at(&batch.source.path).hint(format!("{check}; if it is right, add --force")));
    };
    if batch.date > Moment::today().plus_days(1) {
        refuse(format!("the batch's date, {}, is after tomorrow", batch.date), "check the date");
    }
    let sampled: Vec<&[u8]> = report.new_rows.iter().map(|(_, row)| &row[..]).collect();
    let respelled = find_respelled(table, batch.date, &sampled)?;
    if respelled.len() * 2 > sampled.len() {
        let (stored, new) = (quoted(respelled[0].0.as_bytes()), quoted(respelled[0].1.as_bytes()));
        let share = format!("{} of {}", respelled.len(), counted(sampled.len() as u64, "sampled new key"));
        refuse(
            format!("{share} only respell stored ones, such as {new} for {stored}"),
            "check that the export kept leading zeros, letter case and spaces",
        );
    }
    if batch.mode == Mode::Full && report.counts.deleted * 2 > report.open_before {
        let (deleted, open) = (grouped(report.counts.deleted), counted(report.open_before, "open key"));
        refuse(
            format!("this full batch would delete {deleted} of {open}"),
            "check that the extract is whole, or use `--mode incremental`",
        );
    }
    Ok(refusals)
}
