//! What other tools have done to a table.

use std::collections::{HashMap, HashSet};
use std::fmt;

use rayon::prelude::*;

use super::listing::partition_of;
use super::state::{FileRecord, State};
use super::{Table, list_data_files};
use crate::error::Result;
use crate::model::{FileId, Key, Moment};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideChange {
    pub kind: OutsideKind,
    /// Relative to the table.
    pub path: String,
    /// How many rows lalian had written in the file.
    pub recorded_rows: u64,
    /// Their first key, their last, and the digest of their text, if they were sorted by the table's key.
    pub recorded: Option<(Key, Key, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutsideKind {
    /// A file that lalian did not write.
    Added,
    Altered,
    Removed,
}

impl OutsideChange {
    pub fn partition(&self) -> &str {
        partition_of(&self.path)
    }
}

impl fmt::Display for OutsideChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.kind {
            OutsideKind::Added => "added",
            OutsideKind::Altered => "altered",
            OutsideKind::Removed => "removed",
        };
        write!(f, "{verb} {}", self.path)
    }
}

impl Table {
    /// How the files differ from those that lalian wrote. A partition's changes are forgotten when it is next written.
    pub fn outside_changes(&self) -> Vec<OutsideChange> {
        let mut records: HashMap<&str, &FileRecord> =
            self.state.files.iter().map(|record| (&*record.path, record)).collect();
        let signature = self.key_signature();
        let change = |kind, path: &str, record: Option<&FileRecord>| {
            let recorded_rows = record.map_or(0, |record| record.rows);
            let sorted = record.filter(|record| record.key_signature == signature);
            let recorded = sorted.map(|record| (record.first.clone(), record.last.clone(), record.digest));
            OutsideChange { kind, path: path.into(), recorded_rows, recorded }
        };
        let mut changes = Vec::new();
        for file in self.files() {
            let record = records.remove(&*file.stored.path);
            if file.is_foreign() || record.is_some() && file.record.is_none() {
                let kind = if record.is_some() { OutsideKind::Altered } else { OutsideKind::Added };
                changes.push(change(kind, &file.stored.path, record));
            }
        }
        changes.extend(records.into_iter().map(|(path, record)| change(OutsideKind::Removed, path, Some(record))));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    /// The last day on which another tool merged. What its batches said is not on record.
    pub fn outside_until(&self) -> Result<Option<Moment>> {
        if let Some(known) = self.outside_until.get() {
            return Ok(*known);
        }
        let own_days: HashSet<Moment> = self.merges_in_effect().iter().map(|(_, batch)| batch.date).collect();
        // A date in the future is a plan or a mistake, and no sign of a merge.
        let tomorrow = Moment::today().plus_days(1);
        let later = |latest: Option<Moment>, moment: Moment| match moment.date() {
            day if Some(day) > latest && day <= tomorrow && !own_days.contains(&day) => Some(day),
            _ => latest,
        };
        let latest_in = |id: FileId| -> Result<Option<Moment>> {
            if let Some(end) = self.partitions()[self.files()[id].partition].end.filter(|end| !end.is_open()) {
                return Ok(later(None, end));
            }
            let text = self.text(id)?;
            let chunks: Vec<_> = text.chunks(self.sizes().range).collect();
            let latest_in_chunk = |chunk| {
                let versions = self.rows_in(id, text.lines_of(&chunk))?.filter_map(|row| self.version(row).ok());
                Ok(versions.fold(None, |latest, version| later(later(latest, version.start), version.end)))
            };
            chunks.into_par_iter().map(latest_in_chunk).try_reduce(|| None, |a, b| Ok(a.max(b)))
        };
        let foreign = (0..self.files().len()).into_par_iter().filter(|&id| self.files()[id].is_foreign());
        let latest = foreign.map(latest_in).try_reduce(|| None, |a, b| Ok(a.max(b)))?;
        Ok(*self.outside_until.get_or_init(|| latest.max(self.state.outside_until)))
    }

    /// Spares this process the reading that another has done for [`Table::outside_until`].
    pub fn knowing_outside_until(self, until: Option<Moment>) -> Self {
        self.outside_until.get_or_init(|| until);
        self
    }

    /// Whether the table on disk is still the one that this was read from.
    pub fn is_current(&self) -> Result<bool> {
        Ok(self.first_difference()?.is_none())
    }

    /// The path of something that has changed since this was read.
    pub(super) fn first_difference(&self) -> Result<Option<String>> {
        if self.root().is_file() {
            let stamp = self.root().metadata().map(|metadata| super::FileStamp::of(&metadata)).ok();
            return Ok(self
                .files()
                .first()
                .filter(|file| Some(file.stored.stamp) != stamp)
                .map(|file| file.stored.path.clone()));
        }
        let generation = State::read(self.root())?.map_or(0, |state| state.generation);
        if generation != self.state.generation {
            return Ok(Some(super::OWN_DIRECTORY.into()));
        }
        // Until an interrupted commit is finished, the listing is not the table.
        if super::intent::Intent::unfinished(self.root(), generation)?.is_some() {
            return Ok(None);
        }
        let mut seen: HashMap<&str, _> =
            self.files().iter().map(|file| (&*file.stored.path, file.stored.stamp)).collect();
        let differing =
            list_data_files(self.root())?.into_iter().find(|file| seen.remove(&*file.path) != Some(file.stamp));
        Ok(differing.map(|file| file.path).or_else(|| seen.into_keys().min().map(Into::into)))
    }
}
