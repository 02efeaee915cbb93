//! Which rows a scan reads. Whole files are left out by their partitions and their records.

use serde::{Deserialize, Serialize};

use super::Table;
use crate::model::{FileId, Moment};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub(super) files: Vec<FileId>,
    /// Rows known to start after this are left out.
    pub(super) started_by: Moment,
}

impl Selection {
    pub fn all(table: &Table) -> Self {
        Self::of_files((0..table.files().len()).collect())
    }

    pub fn files(&self) -> &[FileId] {
        &self.files
    }

    /// Those of its files that are not known to be in key order.
    pub fn unsorted(&self, table: &Table) -> Vec<FileId> {
        let record_of = table.sorted_record();
        self.files.iter().copied().filter(|&id| record_of(id).is_none()).collect()
    }

    /// Of its [`Selection::unsorted`] files, as they are stored.
    pub fn unsorted_size(&self, table: &Table) -> usize {
        Self::of_files(self.unsorted(table)).size(table)
    }

    /// Of its files, as they are stored.
    pub fn size(&self, table: &Table) -> usize {
        self.files.iter().map(|&id| table.files()[id].stored.stamp.size as usize).sum()
    }

    pub fn of_files(files: Vec<FileId>) -> Self {
        Self { files, started_by: Moment::OPEN }
    }

    /// At least the versions that end at `moment` or later. Earlier partitions are not read.
    pub fn ending_from(table: &Table, moment: Moment) -> Self {
        let reaches =
            |&id: &FileId| table.schema().latest_end(&table.partitions()[table.files()[id].partition]) >= moment;
        Self::of_files((0..table.files().len()).filter(reaches).collect())
    }

    /// At least the versions that are valid at `moment`, or the open ones at [`Moment::OPEN`].
    pub fn valid_at(table: &Table, moment: Moment) -> Self {
        Self::between(table, moment, moment)
    }

    /// At least the versions that are valid at any moment from `first` to `last`.
    pub fn between(table: &Table, first: Moment, last: Moment) -> Self {
        let (mut files, record_of) = (Self::ending_from(table, first).files, table.sorted_record());
        files.retain(|&id| record_of(id).is_none_or(|record| record.starts.earliest <= Some(last)));
        Self { files, started_by: last }
    }
}
