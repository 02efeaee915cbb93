//! Runs: what each one was, and the files that it keeps.

use std::collections::HashSet;
use std::fs::File;

use serde::{Deserialize, Serialize};

use super::state::{as_hex, damaged, own_path};
use super::{FileStamp, SetAside, Table};
use crate::error::{Error, Result};
use crate::format::{Bytes, digest};
use crate::model::{Column, Mode, Moment};
use crate::sort::read_records;

/// Counted from 1, and never used twice.
pub type RunId = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub action: Action,
    /// In UTC.
    pub at: Moment,
    pub user: String,
    pub millis: u64,
    pub rows_added: u64,
    pub rows_removed: u64,
    pub undone: bool,
    /// The merges that this run replaced or rolled back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cancels: Vec<RunId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added_columns: Vec<Column>,
    /// What another tool had done to the files that this run rewrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outside_changes: Vec<String>,
    pub(super) outside_until_before: Option<Moment>,
    /// The patches that undo the run or, once it is undone, those that redo it. `None` once it cannot be redone.
    pub(super) patches: Option<Vec<Attachment>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) notes: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) set_aside: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Merge(MergedBatch),
    Repair { problems: u64 },
    Rollback { date: Moment },
    Compact,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergedBatch {
    pub date: Moment,
    pub mode: Mode,
    pub source: SourceStamp,
    pub counts: Counts,
    /// Versions that no note gives to another run are its own: that day's, or in a change feed, all.
    pub implicit: bool,
    /// It was full, but rows that could not be read kept it from deleting any key.
    pub spared_all: bool,
    /// It came after later batches, so its notes may speak of them too.
    pub late: bool,
    #[serde(with = "as_hex")]
    pub key_signature: u64,
}

/// Which files a batch came from, and what was in them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceStamp {
    pub path: String,
    /// Of all its files: their total size, and the latest change.
    #[serde(flatten)]
    pub stamp: FileStamp,
    #[serde(with = "as_hex")]
    pub fingerprint: u64,
}

/// `read` and `skipped` count rows, the others keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub read: u64,
    pub new: u64,
    pub changed: u64,
    pub unchanged: u64,
    pub deleted: u64,
    pub stale: u64,
    pub skipped: u64,
}

/// A run's file in `_lalian/`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    #[serde(with = "as_hex")]
    pub digest: u64,
}

impl Run {
    pub fn batch(&self) -> Option<&MergedBatch> {
        match &self.action {
            Action::Merge(batch) => Some(batch),
            _ => None,
        }
    }

    pub(super) fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.patches.iter().flatten().chain(&self.notes).chain(&self.set_aside)
    }
}

impl Action {
    /// A merge's date, or the one that a rollback went back to.
    pub fn date(&self) -> Option<Moment> {
        match self {
            Self::Merge(MergedBatch { date, .. }) | Self::Rollback { date } => Some(*date),
            _ => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Merge(_) => "merge",
            Self::Repair { .. } => "repair",
            Self::Rollback { .. } => "rollback",
            Self::Compact => "compact",
        }
    }
}

/// Such as `merge of 2019-02-03`.
impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Merge(batch) => write!(f, "merge of {}", batch.date),
            Self::Rollback { date } => write!(f, "rollback to {date}"),
            other => f.write_str(other.name()),
        }
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.new += other.new;
        self.changed += other.changed;
        self.unchanged += other.unchanged;
        self.deleted += other.deleted;
        self.stale += other.stale;
        self.skipped += other.skipped;
    }
}

impl Table {
    /// Oldest first, undone ones included.
    pub fn runs(&self) -> &[Run] {
        &self.state.runs
    }

    pub fn run(&self, id: RunId) -> Result<&Run> {
        let found = self.runs().iter().find(|run| run.id == id);
        found.ok_or_else(|| Error::new(format!("there is no run {id}")).hint("`lalian log` lists the table's runs"))
    }

    pub fn next_run_id(&self) -> RunId {
        self.runs().last().map_or(1, |run| run.id + 1)
    }

    /// The run that replaced or rolled back this one.
    pub fn cancelled_by(&self, id: RunId) -> Option<&Run> {
        self.runs().iter().find(|run| !run.undone && run.cancels.contains(&id))
    }

    /// The merges that the rows reflect, by date and then in order of arrival.
    pub fn merges_in_effect(&self) -> Vec<(RunId, &MergedBatch)> {
        let done = || self.runs().iter().filter(|run| !run.undone);
        let cancelled: HashSet<RunId> = done().flat_map(|run| run.cancels.iter().copied()).collect();
        let mut merges: Vec<_> =
            done().filter(|run| !cancelled.contains(&run.id)).filter_map(|run| Some((run.id, run.batch()?))).collect();
        merges.sort_by_key(|&(id, batch)| (batch.date, id));
        merges
    }

    /// The records that the run added with [`super::Edits::notes`]. Those of each file are in key order.
    pub fn notes(&self, run: &Run) -> Result<Vec<Bytes>> {
        self.read_attachments(&run.notes)
    }

    /// The rows that the run kept out of the table: stale ones, and bad ones that it was told to skip.
    pub fn set_aside(&self, run: &Run) -> Result<Vec<SetAside>> {
        let files = self.read_attachments(&run.set_aside)?;
        Ok(files.iter().flat_map(|file| read_records(file)).map(SetAside::from_record).collect())
    }

    pub(super) fn read_attachments(&self, attachments: &[Attachment]) -> Result<Vec<Bytes>> {
        attachments.iter().map(|attachment| self.read_attachment(attachment)).collect()
    }

    fn read_attachment(&self, attachment: &Attachment) -> Result<Bytes> {
        let path = own_path(self.root(), &attachment.name);
        let read = File::open(&path).and_then(|file| Bytes::of_file(&file, file.metadata()?.len()));
        match read.map_err(|cause| damaged(&path, cause))? {
            bytes if digest(&bytes) == attachment.digest => Ok(bytes),
            _ => Err(damaged(&path, "it is not what the run wrote")),
        }
    }
}
