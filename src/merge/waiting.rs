//! The batches in a table's source that it has not merged.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::extract::{Batch, Found, find_batches};
use crate::model::Moment;
use crate::store::{Action, Run, Table};

/// Where the table's batches arrive.
pub fn source_of(table: &Table) -> Result<PathBuf> {
    let source = table.schema().source.as_ref().ok_or_else(|| {
        Error::new("the table has no source to look for batches in").at(table.root().display()).hint(
            "name an extract, as in `lalian merge TABLE FILE`, or set a source with `lalian init TABLE --source DIR`",
        )
    })?;
    let joined = table.root().join(source);
    Ok(joined.canonicalize().unwrap_or(joined))
}

/// A path as the table's own files name it: absolute, unless it is inside the table and so moves with it.
pub fn portable_path(root: &Path, path: &Path) -> PathBuf {
    let Ok(absolute) = path.canonicalize() else { return path.into() };
    let inside = root.canonicalize().ok().and_then(|root| Some(absolute.strip_prefix(root).ok()?.to_owned()));
    inside.unwrap_or(absolute)
}

/// The source's batch of one date or, if the source has no dates, all that it holds as that date's.
pub fn batch_in_source(table: &Table, date: Moment) -> Result<Found> {
    let source = [source_of(table)?];
    let mut found = find_batches(&source, None)?;
    if !found.batches.iter().any(|batch| batch.is_dated) {
        return find_batches(&source, Some(date));
    }
    found.batches.retain(|batch| batch.date == date);
    if found.batches.is_empty() {
        return Err(Error::new(format!("the source has no batch of {date}"))
            .at(source[0].display())
            .hint("put it there, or name its file"));
    }
    Ok(found)
}

/// Oldest first. Days that another tool merged are not waiting, and nor is a batch that was replaced.
pub fn waiting(table: &Table) -> Result<Found> {
    let mut found = find_batches(&[source_of(table)?], None)?;
    let is_rolled_back =
        |run: &Run| table.cancelled_by(run.id).is_some_and(|by| matches!(by.action, Action::Rollback { .. }));
    let merged: Vec<_> =
        table.runs().iter().filter(|run| !run.undone && !is_rolled_back(run)).filter_map(Run::batch).collect();
    let outside_until = table.outside_until()?;
    let is_merged = |batch: &Batch| -> Result<bool> {
        // A staging table is filled anew each day, so only the last merge can have been of what it holds now.
        let candidates = if batch.is_dated { &merged[..] } else { &merged[merged.len().saturating_sub(1)..] };
        let stamp = batch.stamp();
        let candidates = || {
            candidates
                .iter()
                .filter(|run| (!batch.is_dated || run.date == batch.date) && run.source.stamp.size == stamp.size)
        };
        if candidates().any(|run| run.source.stamp == stamp) {
            return Ok(true);
        }
        let fingerprint =
            candidates().next().map(|_| batch.open()).transpose()?.map(|files| Batch::fingerprint(&files));
        Ok(candidates().any(|run| Some(run.source.fingerprint) == fingerprint))
    };
    let mut batches = Vec::new();
    for batch in found.batches {
        if !batch.files.is_empty() && Some(batch.date) > outside_until && !is_merged(&batch)? {
            batches.push(batch);
        }
    }
    found.batches = batches;
    Ok(found)
}
