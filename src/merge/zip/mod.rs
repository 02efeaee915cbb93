//! Zips a batch with a table. Both are cut into the same ranges, and each range is sorted and walked on its own core.

mod key;
mod refusal;
mod resent;

use self::key::KeyMerger;
use super::backfill::Later;
use super::feed::Feed;
use super::notes::{Notebook, Speaker};
use super::{MergeOptions, Report};
use crate::error::{Error, Result};
use crate::extract::{Dealt, Extract, Skipped, SkippedKey};
use crate::model::{Key, Mode, Moment, Row, key_order};
use crate::parallel;
use crate::progress::Progress;
use crate::sort::{Group, Groups, Ranges, Record, Shuffle, Sorted};
use crate::store::{Change, Counts, Edits, MergedBatch, RunId, Scan, Sealed, Selection, SourceStamp, Sources, Table};

pub struct Zip<'a> {
    table: &'a Table,
    extract: &'a Extract,
    options: &'a MergeOptions,
    date: Moment,
    end_of_day: Moment,
    speaker: Speaker,
    replaced: Vec<RunId>,
    later: Later,
    feed: Option<Feed>,
    notebook: Notebook,
    /// The keys of bad rows, in order. A full batch does not delete them.
    spared: Vec<Key>,
    spared_all: bool,
    /// The batch's files, if the change is to be applied by this process.
    pub(super) sources: Sources,
}

/// Everything that the table, the batch and the journal have on one key.
pub struct Meeting<'s, 'a> {
    pub key: &'s [u8],
    pub stored: &'s [Row<'a>],
    pub sent: &'s [Row<'a>],
    pub notes: &'s [Record<'a>],
    pub is_spared: bool,
}

impl<'a> Zip<'a> {
    pub fn new(table: &'a Table, extract: &'a Extract, date: Moment, options: &'a MergeOptions) -> Result<Self> {
        let (schema, merges) = (table.schema(), table.merges_in_effect());
        let mode = options.mode.unwrap_or(schema.mode);
        let same_day: Vec<RunId> =
            merges.iter().filter(|(_, merged)| merged.date == date).map(|&(run, _)| run).collect();
        let is_first_of_day = options.replace || same_day.is_empty() && table.outside_until()? < Some(date);
        let replaced = if options.replace { same_day } else { Vec::new() };
        let feed = schema.valid_from_at.map(|_| Feed::new(table, &replaced, Moment::OPEN).with_batch(date));
        if feed.is_some() && mode == Mode::Full {
            return Err(Error::new("a change feed has no full batches: a key's absence has no time of its own").hint(
                "merge with `--mode incremental`, and mark deletes with `lalian init --deleted-when COLUMN=VALUE`",
            ));
        }
        let implicit = feed.as_ref().map_or(is_first_of_day, Feed::is_first_load);
        let later = Later::than(table, if feed.is_some() { Moment::OPEN } else { date })?;
        let notebook = Notebook::load(table, |run| {
            feed.is_some() || !later.is_empty() && run.batch().is_some_and(|merged| merged.late || merged.date > date)
        })?;
        let (speaker, (spared, spared_all, sources)) = (Speaker { mode, implicit }, Default::default());
        Ok(Self {
            table,
            extract,
            options,
            date,
            end_of_day: date.end_of_day(),
            speaker,
            replaced,
            later,
            feed,
            notebook,
            spared,
            spared_all,
            sources,
        })
    }

    /// The stored rows that the batch can affect.
    pub fn selection(&self) -> Selection {
        Selection::ending_from(self.table, if self.feed.is_some() { Moment::EARLIEST } else { self.date })
    }

    pub fn ranges(&self, progress: &Progress) -> Result<Ranges> {
        let (table, samples, chunk) =
            (self.table, self.extract.samples(self.table.schema()), self.table.sizes().chunk());
        match self.reaches_every_key() {
            true => Scan::cut(table, &self.selection(), samples, chunk, progress),
            false => Scan::cut_for_lookups(table, &self.selection(), samples, chunk, progress),
        }
    }

    /// Zips every range on this machine.
    pub(super) fn run(&mut self, progress: &Progress) -> Result<(Change, Report)> {
        let (table, selection, ranges) = (self.table, self.selection(), self.ranges(progress)?);
        let Dealt { rows: sent, skipped } = self.extract.deal(table.schema(), &ranges, table.scratch(), progress)?;
        let scan = Scan::by_ranges(table, &selection, ranges, progress)?;
        self.sources.claim_cache(selection.size(table), table.scratch());
        let (mut change, mut report) = self.skip(skipped)?;
        progress.begin("comparing", scan.ranges().count());
        let add = |(edits, found)| {
            change.extend(edits);
            report.extend(found);
            progress.step()
        };
        parallel::in_order(scan.ranges().count(), |range| self.range(&scan, &sent, range), add)?;
        Ok((change, report))
    }

    /// Sets the bad rows aside, and spares their keys.
    fn skip(&mut self, skipped: Vec<Skipped>) -> Result<(Change, Report)> {
        let (mut edits, mut report) = (Edits::new(self.table), Report::default());
        (report.counts.read, report.counts.skipped) = (skipped.len() as u64, skipped.len() as u64);
        for Skipped { row, key } in skipped {
            edits.set_aside(&row);
            match key {
                _ if self.speaker.mode != Mode::Full => {}
                SkippedKey::Known(key) => self.spared.push(key),
                SkippedKey::Unreadable => self.spared_all = true,
                SkippedKey::Missing => {}
            }
        }
        self.spared.sort_unstable();
        self.spared.dedup();
        Ok((edits.seal()?.into(), report))
    }

    pub(super) fn replaced(&self) -> &[RunId] {
        &self.replaced
    }

    pub(super) fn describe(&self, source: SourceStamp, counts: Counts) -> MergedBatch {
        let Self { date, spared_all, speaker: Speaker { mode, implicit }, .. } = *self;
        let (late, key_signature) = (!self.later.is_empty(), self.table.key_signature());
        MergedBatch { date, mode, source, counts, implicit, spared_all, late, key_signature }
    }

    /// Whether a stored key can change although the batch has no row for it.
    fn reaches_every_key(&self) -> bool {
        self.speaker.mode == Mode::Full || self.options.replace
    }

    /// Whether a row that is sent again is unchanged, with nothing to note and nothing else to have a say.
    fn trusts_equal_bytes(&self) -> bool {
        let is_plain = !self.options.replace && self.later.is_empty() && self.table.schema().deleted_at.is_none();
        self.speaker.mode == Mode::Full && is_plain
    }

    /// Whether the rule looks into a new key's row, for a delete marker or the time of its change.
    fn reads_every_row(&self) -> bool {
        self.feed.is_some() || self.table.schema().deleted_at.is_some()
    }

    /// Zips one range of the batch's rows with that of the table's.
    pub fn range(&self, scan: &Scan<'_>, sent: &Shuffle, range: usize) -> Result<(Sealed, Report)> {
        let loaded = sent.load(range)?;
        if loaded.rows == 0 && !self.reaches_every_key() {
            return Ok((Edits::new(self.table).seal()?, Report::default()));
        }
        let batch = self.extract.sort(&loaded);
        let keys: Option<Vec<&[u8]>> =
            (!self.reaches_every_key()).then(|| batch.groups_unfetched().map(|group| group.key).collect());
        let bounds = scan.ranges().bounds(range);
        let notes = self.notebook.within(bounds, keys.as_deref());
        let spared = &self.spared[self.spared.partition_point(|key| bounds.low.is_some_and(|low| **key < *low))..];
        let spared = &spared[..spared.partition_point(|key| bounds.contains(key))];
        let zip = |stored: &Sorted<'_>, sent: &Sorted<'_>, resent: u64| {
            let mut merger = KeyMerger::new(self);
            // With no stored row to compare them with, the batch's rows are first read when they are written.
            let is_unread = stored.rows().is_empty() && self.sources.can_keep_rows() && !self.reads_every_row();
            let sent = if is_unread { sent.groups_unfetched() } else { sent.groups() };
            meet(stored.groups(), sent, &notes, spared, |meeting| {
                match meeting.sent.is_empty() && !self.reaches_every_key() {
                    true => Ok(()),
                    false => merger.merge(&meeting),
                }
            })?;
            merger.finish(loaded.rows, resent)
        };
        if self.trusts_equal_bytes()
            && spared.is_empty()
            && let Some(in_order) = scan.in_order(range)?
        {
            let (stored, sent, resent) = resent::sift(self.table, in_order, &batch);
            return zip(&stored, &sent, resent);
        }
        scan.read(range, keys.as_deref(), |stored| zip(stored, &batch, 0))
    }
}

/// Walks four lists that are in key order, and calls `visit` for each key that any of them has.
#[inline]
pub fn meet<'s, 'a>(
    mut stored_groups: Groups<'s, 'a>,
    mut sent_groups: Groups<'s, 'a>,
    mut notes: &'s [Record<'a>],
    mut spared: &'s [Key],
    mut visit: impl FnMut(Meeting<'s, 'a>) -> Result<()>,
) -> Result<()> {
    let (mut stored, mut sent) = (stored_groups.next(), sent_groups.next());
    loop {
        let mut order = match (stored, sent) {
            (Some(stored), Some(sent)) => Some(key_order(stored.key, sent.key)),
            (Some(_), None) => Some(std::cmp::Ordering::Less),
            (None, sent) => sent.map(|_| std::cmp::Ordering::Greater),
        };
        let with_rows = order.and_then(|order| if order.is_le() { stored } else { sent }).map(|group| group.key);
        let without =
            [notes.first().map(|note| note.key), spared.first().map(|key| &key[..])].into_iter().flatten().min();
        let key = match (with_rows, without) {
            (Some(key), other) if other.is_none_or(|other| key <= other) => key,
            (_, Some(key)) => {
                order = None;
                key
            }
            _ => return Ok(()),
        };
        let rows_of = |group: Option<Group<'s, 'a>>| group.map_or(&[][..], |group| group.rows);
        let mut meeting = Meeting { key, stored: &[], sent: &[], notes: &[], is_spared: false };
        if order.is_some_and(|order| order.is_le()) {
            meeting.stored = rows_of(std::mem::replace(&mut stored, stored_groups.next()));
        }
        if order.is_some_and(|order| order.is_ge()) {
            meeting.sent = rows_of(std::mem::replace(&mut sent, sent_groups.next()));
        }
        if without.is_some() {
            (meeting.notes, notes) = notes.split_at(notes.iter().take_while(|note| note.key == key).count());
            meeting.is_spared = spared.first().is_some_and(|first| **first == *key);
            spared = &spared[usize::from(meeting.is_spared)..];
        }
        visit(meeting)?;
    }
}
