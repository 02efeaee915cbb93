//! A planned change to a table: rows to remove and rows to add. Planning one writes nothing in the table.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::block::{Added, Block, BlockWriter, Kept, Origins};
use super::journal::Attachment;
use super::state::Starts;
use super::{RunId, Sources, StagedPart, Table};
use crate::error::Result;
use crate::model::{Draft, Moment, Place, Row, Stamps, Version};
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
    /// How many keys have had their turn.
    keys: u64,
    /// Kept for its memory.
    key: Vec<u8>,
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
        let (directories, by_partition, by_end, last_end, keys, key, rows_added, rows_removed, notes, set_aside) =
            Default::default();
        Self {
            table,
            sources,
            directories,
            by_partition,
            by_end,
            last_end,
            keys,
            key,
            rows_added,
            rows_removed,
            notes,
            set_aside,
        }
    }

    fn remove(&mut self, Row { text, place }: Row<'_>) {
        let directory = || self.table.partition_at(place).directory.clone();
        let partition = self.table.files()[place.file()].partition;
        let slot = *self.by_partition.entry(partition).or_insert_with(|| slot_for(&mut self.directories, directory()));
        self.key.clear();
        self.table.schema().push_key_of(text, &mut self.key);
        self.directories[slot].1.remove(self.keys, place, &self.key);
        self.rows_removed += 1;
    }

    /// Adds a row to the partition for its end, after the key's other rows there.
    #[inline(always)]
    fn add(&mut self, &Draft { text, start, end, ref origin }: &Draft<'_>) {
        let slot = match self.last_end {
            Some((last, slot)) if last == end => slot,
            _ => self.slot_for_end(end),
        };
        let kept = match (self.sources, origin) {
            (None, _) => Kept::Copied,
            (Some(_), Some(old)) => Kept::InTable(old.row.place),
            (Some(sources), None) => sources.place_of(text).map_or(Kept::Copied, Kept::InSources),
        };
        let kept_start = origin.as_ref().filter(|old| old.start == start).map(|old| old.stored_start);
        let new_end = origin.as_ref().is_none_or(|old| old.end != end).then_some(end);
        let stamps = Stamps { start: kept_start.is_none().then_some(start), end: new_end, recode: origin.is_none() };
        let size = text.len() + if origin.is_none() { self.table.schema().least_stamps_size() } else { 0 };
        let starts = Starts::NONE.with(kept_start.or(Some(start)));
        self.directories[slot].1.add(self.keys, text, kept, stamps, Added { size, starts });
        self.rows_added += 1;
    }

    fn slot_for_end(&mut self, end: Moment) -> usize {
        let directory = || self.table.schema().directory_for(end);
        let slot = *self.by_end.entry(end).or_insert_with(|| slot_for(&mut self.directories, directory()));
        self.last_end.insert((end, slot)).1
    }

    /// Turns the next key's `stored` versions into `drafts`, touching only the rows that differ.
    #[inline(always)]
    pub fn replace_versions(&mut self, stored: &[Version<'_>], drafts: &[Draft<'_>]) {
        self.replace_rows(stored.iter().map(|version| version.row), drafts);
    }

    /// As [`Edits::replace_versions`], where some of the stored rows may be no versions.
    #[inline(always)]
    pub fn replace_rows<'r>(&mut self, stored: impl Iterator<Item = Row<'r>>, drafts: &[Draft<'_>]) {
        self.keys += 1;
        let (mut stored, spans) = (stored.peekable(), || drafts.chunk_by(|a, b| (a.start, a.end) == (b.start, b.end)));
        if stored.peek().is_some() {
            let (mut kept, mut removed) = (SmallVec::<Place, 4>::new(), SmallVec::<Row<'_>, 4>::new());
            spans().flat_map(places_kept).for_each(|place| kept.push(place));
            kept.sort_unstable();
            stored.filter(|row| kept.binary_search(&row.place).is_err()).for_each(|row| removed.push(row));
            removed.sort_unstable_by_key(|row| row.place);
            removed.iter().for_each(|&row| self.remove(row));
        }
        for same_span in spans() {
            for draft in &same_span[places_kept(same_span).count()..] {
                self.add(draft);
            }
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
        let origins = Origins { table: self.table, sources: self.sources.unwrap_or(&change.sources) };
        for (directory, blocks) in self.directories {
            change.partitions.insert(directory, blocks.finish(origins)?);
        }
        Ok(Sealed(change))
    }
}

/// Where the first of these drafts, which have one start and end, are already stored as they should be.
/// Such versions are told apart by file order, so after one is added, the rest must be too.
#[inline(always)]
fn places_kept(same_span: &[Draft<'_>]) -> impl Iterator<Item = Place> {
    same_span.iter().scan(None, |last_kept, draft| {
        let old = draft.origin.as_ref().filter(|old| (old.start, old.end) == (draft.start, draft.end))?;
        (last_kept.replace(old.row.place) < Some(old.row.place)).then_some(old.row.place)
    })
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
