//! A planned change to a table: rows to remove and rows to add. Planning one writes nothing in the table.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::block::{Block, BlockWriter, Kept};
use super::journal::Attachment;
use super::{RunId, Sources, StagedPart, Table};
use crate::error::Result;
use crate::model::{Draft, Moment, Place, Stamps, Version};
use crate::sort::{Held, Record, Records};

#[derive(Default)]
pub struct Change {
    /// Each partition's edits in key order. One with none is still rewritten, if it is not sorted.
    pub(super) partitions: BTreeMap<String, Vec<Block>>,
    pub(super) notes: Vec<Held>,
    pub(super) set_aside: Vec<Held>,
    /// What other machines have already written of it.
    pub(super) shared_notes: Vec<Attachment>,
    pub(super) shared_set_aside: Vec<Attachment>,
    pub(super) staged: Option<Vec<StagedPart>>,
    pub sources: Sources,
    pub rows_added: u64,
    pub rows_removed: u64,
    /// The merges that are no longer in effect after this change.
    pub cancels: Vec<RunId>,
}

/// The edits of one range of keys. They must be made in key order.
pub struct Edits<'t> {
    table: &'t Table,
    sources: Option<&'t Sources>,
    directories: Vec<(String, BlockWriter)>,
    by_partition: BTreeMap<usize, usize>,
    by_end: BTreeMap<Moment, usize>,
    /// The entry of `by_end` that was used last.
    last_end: Option<(Moment, usize)>,
    rows_added: u64,
    rows_removed: u64,
    /// What a later backfill needs to know and the rows do not show. The store only keeps these.
    pub notes: Records,
    set_aside: Records,
}

/// [`Edits`] that are finished, and no longer all in memory.
pub struct Sealed(Change);

/// A row of a batch that did not go into the table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetAside {
    pub file: String,
    pub line: u64,
    pub reason: String,
    pub row: Vec<u8>,
}

impl<'t> Edits<'t> {
    pub fn new(table: &'t Table) -> Self {
        Self::leaving_rows_in(None, table)
    }

    /// With sources, rows are left in them and in the table's files. The change must be given the same ones.
    pub fn leaving_rows_in(sources: Option<&'t Sources>, table: &'t Table) -> Self {
        let (directories, by_partition, by_end, last_end, rows_added, rows_removed, notes, set_aside) =
            Default::default();
        Self { table, sources, directories, by_partition, by_end, last_end, rows_added, rows_removed, notes, set_aside }
    }

    /// Removes the row at this place.
    pub fn remove(&mut self, key: &[u8], place: Place) {
        let directory = || self.table.partition_at(place).directory.clone();
        let partition = self.table.files()[place.file()].partition;
        let slot = *self.by_partition.entry(partition).or_insert_with(|| slot_for(&mut self.directories, directory()));
        self.directories[slot].1.remove(key, place);
        self.rows_removed += 1;
    }

    /// Adds a row to the partition for `end`, after the key's other rows there.
    #[inline(always)]
    fn add(&mut self, key: &[u8], row: &[u8], stored_at: Option<Place>, end: Moment, stamps: Stamps) {
        let slot = match self.last_end {
            Some((last, slot)) if last == end => slot,
            _ => self.slot_for_end(end),
        };
        let kept = match (self.sources, stored_at) {
            (None, _) => Kept::Copied,
            (Some(_), Some(place)) => Kept::InTable(place),
            (Some(sources), None) => sources.place_of(row).map_or(Kept::Copied, Kept::InSources),
        };
        self.directories[slot].1.add(key, row, kept, stamps);
        self.rows_added += 1;
    }

    fn slot_for_end(&mut self, end: Moment) -> usize {
        let directory = || self.table.schema().directory_for(end);
        let slot = *self.by_end.entry(end).or_insert_with(|| slot_for(&mut self.directories, directory()));
        self.last_end.insert((end, slot)).1
    }

    /// Turns a key's `stored` versions into `drafts`, touching only the rows that differ.
    #[inline]
    pub fn replace_versions(&mut self, key: &[u8], stored: &[Version<'_>], drafts: &[Draft<'_>]) {
        let mut kept = SmallVec::<[Place; 8]>::new();
        // Versions with one start and end are told apart by file order, so after one is added, the rest must be too.
        for same_span in drafts.chunk_by(|a, b| (a.start, a.end) == (b.start, b.end)) {
            let (mut last_kept, mut adding) = (None, false);
            for &Draft { text, start, end, origin } in same_span {
                let in_place =
                    origin.filter(|old| (old.start, old.end) == (start, end) && Some(old.row.place) > last_kept);
                if let Some(old) = in_place.filter(|_| !adding) {
                    kept.push(old.row.place);
                    last_kept = Some(old.row.place);
                    continue;
                }
                adding = true;
                let new_start = origin.is_none_or(|old| old.start != start).then_some(start);
                let new_end = origin.is_none_or(|old| old.end != end).then_some(end);
                let stamps = Stamps { start: new_start, end: new_end, recode: origin.is_none() };
                self.add(key, text, origin.map(|old| old.row.place), end, stamps);
            }
        }
        kept.sort_unstable();
        for version in stored.iter().filter(|version| kept.binary_search(&version.row.place).is_err()) {
            self.remove(key, version.row.place);
        }
    }

    pub fn set_aside(&mut self, row: &SetAside) {
        let label = format!("{}\0{}", row.file, row.reason);
        self.set_aside.push(Record { key: label.as_bytes(), text: &row.row, tag: row.line });
    }

    pub fn seal(self) -> Result<Sealed> {
        let scratch = self.table.scratch();
        let hold = |records: Records| {
            (records.size() > 0).then(|| scratch.hold(records.into_bytes())).into_iter().collect::<Result<Vec<_>>>()
        };
        let mut change = Change {
            notes: hold(self.notes)?,
            set_aside: hold(self.set_aside)?,
            rows_added: self.rows_added,
            rows_removed: self.rows_removed,
            ..Change::default()
        };
        for (directory, blocks) in self.directories {
            change.partitions.insert(directory, blocks.finish(scratch)?);
        }
        Ok(Sealed(change))
    }
}

fn slot_for(directories: &mut Vec<(String, BlockWriter)>, directory: String) -> usize {
    directories.iter().position(|(known, _)| *known == directory).unwrap_or_else(|| {
        directories.push((directory, BlockWriter::default()));
        directories.len() - 1
    })
}

impl Change {
    /// Sorts and resizes every partition that has another tool's files, and changes no row.
    pub fn compaction(table: &Table) -> Self {
        let untidy = table.files_by_partition().into_iter().filter(|(_, files)| table.tidy_files(files).is_none());
        Self { partitions: untidy.map(|(directory, _)| (directory.into(), Vec::new())).collect(), ..Self::default() }
    }

    /// Takes the next range's edits.
    pub fn extend(&mut self, Sealed(next): Sealed) {
        for (directory, blocks) in next.partitions {
            self.partitions.entry(directory).or_default().extend(blocks);
        }
        self.notes.extend(next.notes);
        self.set_aside.extend(next.set_aside);
        self.rows_added += next.rows_added;
        self.rows_removed += next.rows_removed;
    }

    /// The directories that the change rewrites files in.
    pub fn partitions(&self) -> impl ExactSizeIterator<Item = &str> {
        self.partitions.keys().map(String::as_str)
    }
}

impl From<Sealed> for Change {
    fn from(sealed: Sealed) -> Self {
        sealed.0
    }
}

impl SetAside {
    pub(super) fn from_record(record: Record<'_>) -> Self {
        let label = String::from_utf8_lossy(record.key);
        let (file, reason) = label.split_once('\0').unwrap_or((&label, ""));
        Self { file: file.into(), line: record.tag, reason: reason.into(), row: record.text.to_vec() }
    }
}
