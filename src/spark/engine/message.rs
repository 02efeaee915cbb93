//! What the submitter and the executors tell each other. None of it is in the SQL, so none of it needs quoting.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::absolute;
use crate::audit::{Checked, Problem};
use crate::error::{Error, Result};
use crate::extract::Batch;
use crate::format::digest;
use crate::merge::{MergeOptions, Report};
use crate::model::{Definition, Moment};
use crate::sort::Ranges;
use crate::store::{Selection, SharedEdits, Snapshot, StagedPart, Table};

/// Shipped to every executor with the program.
pub const JOB_FILE: &str = "lalian-job.json";
/// Starts each line of results, among whatever else `spark-sql` prints.
pub const MARK: &str = "lalian:";
/// The unsorted bytes that one task deals out, as in Spark's own file scans.
const PART_SIZE: u64 = 128 << 20;

#[derive(Serialize, Deserialize)]
pub struct Job {
    root: PathBuf,
    definition: Definition,
    /// Of the table's listing, so that all agree on what each file's number means.
    listing: u64,
    outside_until: Option<Moment>,
    pub work: Work,
    pub sides: Vec<Side>,
    /// The tasks of the first stage.
    pub parts: usize,
    /// The pieces of work in the second: each is one range of every side.
    pub units: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// The sides are the table and the batch.
    Zip {
        batch: Batch,
        options: MergeOptions,
        dry_run: bool,
    },
    /// The sides are the partitions that have to be sorted. Each unit is also one task on a sorted partition.
    Rewrite {
        edits: Vec<SharedEdits>,
    },
    Check,
}

/// Some rows to deal out, and the ranges to deal them to.
#[derive(Serialize, Deserialize)]
pub struct Side {
    /// `None` for the batch.
    pub selection: Option<Selection>,
    pub ranges: Ranges,
}

#[derive(Serialize, Deserialize)]
pub enum Done {
    Zipped {
        unit: usize,
        report: Report,
    },
    Checked {
        unit: usize,
        problems: Vec<Problem>,
        read: Checked,
    },
    Shared(SharedEdits),
    Staged(StagedPart),
    /// How many units a task did.
    Finished(usize),
    /// Of several, the one with the lowest stage and number is the one that a single machine would have met.
    Failed {
        order: (u8, usize),
        error: Error,
    },
}

impl Job {
    pub fn new(table: &Table, work: Work, sides: Vec<Side>, least_units: usize, batch_size: u64) -> Result<Self> {
        let selected = sides.iter().flat_map(|side| &side.selection);
        let unsorted: u64 = selected.map(|selection| selection.unsorted_size(table) as u64).sum();
        Ok(Self {
            root: absolute(table.root())?,
            definition: table.schema().definition().clone(),
            listing: listing(table),
            outside_until: if matches!(work, Work::Zip { .. }) { table.outside_until()? } else { None },
            parts: (unsorted + batch_size).div_ceil(PART_SIZE).max(2) as usize,
            units: sides.iter().map(|side| side.ranges.count()).fold(least_units, usize::max),
            work,
            sides,
        })
    }

    pub fn open_table(&self) -> Result<Table> {
        let unshared = |error: Error| {
            error.hint("with `--engine spark`, every executor must see the table and the extract at the same path")
        };
        let table = Table::new(Snapshot::take(&self.root).map_err(unshared)?, self.definition.clone())?;
        match listing(&table) == self.listing {
            true => Ok(table.knowing_outside_until(self.outside_until)),
            false => Err(unshared(
                Error::new("an executor sees other files in the table than the submitter did").at(self.root.display()),
            )),
        }
    }
}

fn listing(table: &Table) -> u64 {
    let files: String =
        table.files().iter().map(|file| format!("{} {}\n", file.stored.path, file.stored.stamp.size)).collect();
    digest(files.as_bytes())
}

/// As hex, which no pipe, character set or line format changes.
pub fn encode(message: &impl Serialize) -> Result<String> {
    serde_json::to_vec(message).map(const_hex::encode).map_err(Error::new)
}

pub fn decode<T: DeserializeOwned>(text: &[u8]) -> Result<T> {
    let unreadable = |cause: String| Error::new(format!("a message from an executor is unreadable: {cause}"));
    let json = const_hex::decode(text).map_err(|cause| unreadable(cause.to_string()))?;
    serde_json::from_slice(&json).map_err(|cause| unreadable(cause.to_string()))
}
