//! Merging a batch into a table. `docs/merging.md` has the rules.
//!
//! [`plan`] zips the sorted batch with the table, a range of keys at a time, and writes nothing.
//! The [`Plan`] is both the preview and what a commit applies.

mod backfill;
mod feed;
mod guards;
mod notes;
mod report;
mod rollback;
mod rule;
mod waiting;
mod zip;

use std::borrow::Cow;
use std::time::Instant;

use serde::{Deserialize, Serialize};

pub use guards::Evidence;
pub use report::{Effect, FieldChange, Report, Sample};
pub use rollback::{Rollback, plan_rollback};
pub use waiting::{batch_in_source, portable_path, source_of, waiting};
pub use zip::Zip;

use crate::error::{Error, Result};
use crate::extract::{Batch, Extract, ReadOptions};
use crate::model::{Column, Mode};
use crate::progress::Progress;
use crate::store::{Action, Change, Committed, MergedBatch, RunId, SourceStamp, Sources, Table, Writer};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MergeOptions {
    /// The table's own mode, if `None`.
    pub mode: Option<Mode>,
    /// The batch takes the place of all that was merged for its date.
    pub replace: bool,
    /// Passes the guards, and merges a repeat again.
    pub force: bool,
    /// Rows whose order is undecided follow file order, and are not refused.
    pub last_wins: bool,
    pub read: ReadOptions,
}

pub enum Planned {
    /// This run merged the same content, for the same date and in the same mode.
    Repeat(RunId),
    Merge(Box<Plan>),
}

/// What a merge would do.
pub struct Plan {
    pub batch: MergedBatch,
    pub report: Report,
    pub evidence: Evidence,
    /// The guards that refuse it. None, if it is forced.
    pub refusals: Vec<Error>,
    pub added_columns: Vec<Column>,
    pub change: Change,
    /// The table with the added columns.
    evolved: Option<Table>,
    planning: std::time::Duration,
}

pub fn plan(table: &Table, batch: &Batch, options: &MergeOptions, progress: &Progress) -> Result<Planned> {
    plan_with(table, batch, options, |zip| zip.run(progress))
}

/// As [`plan`], with `engine` to take the zip over all ranges.
pub fn plan_with(
    table: &Table,
    batch: &Batch,
    options: &MergeOptions,
    engine: impl FnOnce(&mut Zip<'_>) -> Result<(Change, Report)>,
) -> Result<Planned> {
    let started = Instant::now();
    let mode = options.mode.unwrap_or(table.schema().mode);
    let files = batch.open()?;
    let source = SourceStamp {
        path: portable_path(table.root(), batch.path()).display().to_string(),
        stamp: batch.stamp(),
        fingerprint: Batch::fingerprint(&files),
    };
    let mut same_day = table.merges_in_effect();
    same_day.retain(|(_, merged)| merged.date == batch.date);
    let repeated =
        same_day.iter().rfind(|(_, merged)| (merged.mode, merged.source.fingerprint) == (mode, source.fingerprint));
    // A replacement that equals one of several batches still has the others to take out.
    if let Some(&(run, _)) = repeated.filter(|_| !options.force && (!options.replace || same_day.len() == 1)) {
        return Ok(Planned::Repeat(run));
    }

    let open = |table: &Table| Extract::open(&files, table.schema(), &options.read, table.sizes().chunk());
    let (mut table, mut extract) = (Cow::Borrowed(table), open(table)?);
    let added_columns = extract.new_columns();
    if !added_columns.is_empty() {
        let mut definition = table.schema().definition().clone();
        definition.columns.extend(added_columns.iter().cloned());
        table = Cow::Owned(table.redefined(definition)?);
        extract = open(&table)?;
    }

    let mut zip = Zip::new(&table, &extract, batch.date, options)?;
    let (opened, same_batch) = (files.clone(), batch.clone());
    zip.sources = Sources::new(extract.texts(), Box::new(move || same_batch.check_unchanged(&opened)));
    let zipped = engine(&mut zip);
    // A file that changed is the likelier cause of any other refusal too.
    batch.check_unchanged(&files)?;
    let (mut change, report) = zipped?;
    (change.cancels, change.sources) = (zip.replaced().into(), std::mem::take(&mut zip.sources));
    let batch = zip.describe(source, report.counts);
    let evidence = if options.force { None } else { Some(Evidence::gather(&table, batch.date, &report)?) };
    let refusals =
        evidence.iter().flat_map(|evidence| evidence.refusals(batch.date, mode, &batch.source.path)).collect();
    drop(zip);
    let evolved = if let Cow::Owned(evolved) = table { Some(evolved) } else { None };
    Ok(Planned::Merge(Box::new(Plan {
        batch,
        report,
        evidence: evidence.unwrap_or_default(),
        refusals,
        added_columns,
        change,
        evolved,
        planning: started.elapsed(),
    })))
}

impl Plan {
    /// Applies the plan to the table that it was made for, unless a guard refuses it.
    pub fn commit(&self, writer: &Writer, table: &Table, progress: &Progress) -> Result<Committed> {
        if let Some(refusal) = self.refusals.first() {
            return Err(refusal.clone());
        }
        // The time for which a preview stood on the screen is not the run's.
        let started = Instant::now().checked_sub(self.planning).unwrap_or_else(Instant::now);
        writer.commit(
            self.evolved.as_ref().unwrap_or(table),
            &self.change,
            Action::Merge(self.batch.clone()),
            started,
            progress,
        )
    }
}
