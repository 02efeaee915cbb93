//! One ordered pass over a table, a range of keys at a time.
//!
//! A sorted file gives each range a span of itself. The rows of other files are shuffled to the ranges first.

use std::ops::Range;

use rayon::prelude::*;

use super::samples::sample_keys;
use super::seek::Seeker;
use super::state::{FileRecord, sort_and_check_disjoint};
use super::windows::Windows;
use super::{Selection, SplitChain, Table};
use crate::error::Result;
use crate::model::{FileId, Key, Moment, Place, Row, Schema, append_short, lines};
use crate::parallel;
use crate::progress::Progress;
use crate::sort::{Bounds, Dealer, Part, Ranges, Shuffle, Sorted, Sorter};

/// Keys whose text is fetched together. The further ahead a guess is, the worse.
const SOUGHT_AT_ONCE: usize = 16;
/// How far the disk is asked to be ahead of the work.
const CHUNKS_AHEAD: usize = 16;
const RANGES_AHEAD: usize = 2;

pub struct Scan<'t> {
    table: &'t Table,
    started_by: Moment,
    ranges: Ranges,
    sorted: Vec<(FileId, &'t FileRecord)>,
    shuffled: Shuffle,
    windows: Windows,
}

impl<'t> Scan<'t> {
    pub fn new(table: &'t Table, selection: &Selection, progress: &Progress) -> Result<Self> {
        let ranges = Self::cut(table, selection, Vec::new(), table.sizes().chunk(), progress)?;
        Self::by_ranges(table, selection, ranges, progress)
    }

    /// A scan on this machine, by ranges that are already cut.
    pub fn by_ranges(table: &'t Table, selection: &Selection, ranges: Ranges, progress: &Progress) -> Result<Self> {
        let windows = Windows::of(table, selection.unsorted(table), &ranges)?;
        let shuffled = Self::deal_within(table, &windows, selection.started_by, &ranges, Part::WHOLE, progress)?;
        Ok(Self { windows, ..Self::of(table, selection, ranges, shuffled) })
    }

    /// The first step of a scan: ranges with a key sampled from every `chunk` bytes.
    /// They also suit other rows, of which `samples` has a key for as many bytes.
    pub fn cut(
        table: &Table,
        selection: &Selection,
        mut samples: Vec<Key>,
        chunk: usize,
        progress: &Progress,
    ) -> Result<Ranges> {
        let read = |&id: &FileId| progress.check().and_then(|()| table.text(id));
        let texts = selection.files.par_iter().map(read).collect::<Result<Vec<_>>>()?;
        samples.extend(sample_keys(table.schema(), &texts, chunk).into_iter().map(|(_, key)| key));
        Ok(Ranges::from_samples(samples))
    }

    /// As [`Scan::cut`], where sorted files will only be searched: their recorded first keys do, and none is touched.
    pub fn cut_for_lookups(
        table: &Table,
        selection: &Selection,
        mut samples: Vec<Key>,
        chunk: usize,
        progress: &Progress,
    ) -> Result<Ranges> {
        let (record_of, unsorted) = (table.sorted_record(), Selection::of_files(selection.unsorted(table)));
        for record in selection.files.iter().filter_map(|&id| record_of(id)) {
            samples.extend(std::iter::repeat_n(record.first.clone(), record.stamp.size as usize / chunk));
        }
        Self::cut(table, &unsorted, samples, chunk, progress)
    }

    /// The second step: deals out copies of the rows of the unsorted files.
    pub fn deal(
        table: &Table,
        selection: &Selection,
        ranges: &Ranges,
        part: Part,
        progress: &Progress,
    ) -> Result<Shuffle> {
        Self::deal_within(
            table,
            &Windows::closed(selection.unsorted(table)),
            selection.started_by,
            ranges,
            part,
            progress,
        )
    }

    fn deal_within(
        table: &Table,
        windows: &Windows,
        started_by: Moment,
        ranges: &Ranges,
        part: Part,
        progress: &Progress,
    ) -> Result<Shuffle> {
        let mut chunks = Vec::new();
        for window in &windows.files {
            chunks.extend(table.text(window.file)?.chunks(table.sizes().chunk()).map(|chunk| (window, chunk)));
        }
        part.keep(&mut chunks);
        let deal = |index: usize, dealer: &mut Dealer<'_>| {
            if let Some((window, later)) = chunks.get(index + CHUNKS_AHEAD) {
                table.text(window.file)?.read_ahead(later.span());
            }
            let (schema, mut key, (window, chunk)) = (table.schema(), Vec::new(), &chunks[index]);
            let left_in_file = window.bounds(ranges);
            for row in table.rows_in(window.file, table.text(window.file)?.lines_of(chunk))? {
                if has_started(schema, row.text, started_by) {
                    key.clear();
                    schema.push_key_of(row.text, &mut key);
                    match left_in_file.is_some_and(|bounds| bounds.contains(&key)) {
                        true => dealer.deal(&key, row)?,
                        false => dealer.deal_copy(&key, row)?,
                    }
                }
            }
            Ok(())
        };
        if !chunks.is_empty() {
            progress.begin("sorting", chunks.len());
        }
        Shuffle::new(ranges, table.scratch(), windows.size, chunks.len(), progress, deal)
    }

    /// The scan that those two steps make.
    pub fn of(table: &'t Table, selection: &Selection, ranges: Ranges, shuffled: Shuffle) -> Self {
        let record_of = table.sorted_record();
        let sorted = selection.files.iter().filter_map(|&id| Some((id, record_of(id)?))).collect();
        Self { table, started_by: selection.started_by, ranges, sorted, shuffled, windows: Windows::default() }
    }

    pub fn shuffle(&self) -> &Shuffle {
        &self.shuffled
    }

    pub fn ranges(&self) -> &Ranges {
        &self.ranges
    }

    /// Runs `work` on every range's rows in parallel, and hands its results to `sink` in key order.
    pub fn each_range<T: Send>(
        &self,
        stage: &'static str,
        progress: &Progress,
        work: impl Fn(&Sorted<'_>) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        progress.begin(stage, self.ranges.count());
        parallel::in_order(
            self.ranges.count(),
            |range| self.read(range, None, &work),
            |done| progress.step().and_then(|()| sink(done)),
        )
    }

    /// Folds each range's chains into a `T` in parallel, and hands those to `sink` in key order.
    pub fn each_chain<T: Send>(
        &self,
        stage: &'static str,
        progress: &Progress,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &[u8], &SplitChain<'_>) -> Result<()> + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let fold = |sorted: &Sorted<'_>| {
            let (mut folded, mut chain) = (start(), SplitChain::default());
            for group in sorted.groups() {
                chain.read(self.table, group.rows);
                visit(&mut folded, group.key, &chain)?;
            }
            Ok(folded)
        };
        self.each_range(stage, progress, fold, sink)
    }

    /// A range's rows, if it has any and they need no sorting: all are in sorted files that follow each other.
    pub fn in_order(&self, range: usize) -> Result<Option<impl Iterator<Item = Row<'t>>>> {
        let (table, bounds) = (self.table, self.ranges.bounds(range));
        let mut files: Vec<_> =
            self.sorted.iter().filter(|(_, record)| bounds.overlaps(&record.first, &record.last)).copied().collect();
        if files.is_empty()
            || !sort_and_check_disjoint(&mut files)
            || !self.started_by.is_open()
            || self.shuffled.has_rows(range)
        {
            return Ok(None);
        }
        let rows_of = |(id, record): (FileId, &FileRecord)| {
            let text = table.text(id)?;
            table.rows_in(id, span_within(bounds, record, &mut Seeker::new(table.schema(), text), text.len()))
        };
        Ok(Some(files.into_iter().map(rows_of).collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }

    /// Sorts one range's rows for `work`, once. With `only`, which is in key order, rows of other keys may be left out.
    pub fn read<T>(
        &self,
        range: usize,
        only: Option<&[&[u8]]>,
        work: impl FnOnce(&Sorted<'_>) -> Result<T>,
    ) -> Result<T> {
        let (table, schema, bounds) = (self.table, self.table.schema(), self.ranges.bounds(range));
        let files = || self.sorted.iter().filter(|(_, record)| bounds.overlaps(&record.first, &record.last));
        let (mut spans, mut expected) = (Vec::new(), only.map_or(0, <[_]>::len));
        for &(id, record) in files().filter(|_| only.is_none()) {
            let text = table.text(id)?;
            let span = span_within(bounds, record, &mut Seeker::new(schema, text), text.len());
            text.read_ahead(span.end..span.end + RANGES_AHEAD * span.len());
            expected += span.len() * record.rows as usize / text.len().max(1) * 9 / 8;
            spans.push((id, span, self.started_by_in(record)));
        }
        self.windows.read_ahead(table, range);
        let shuffled = self.shuffled.load(range)?;
        let mut sorter = shuffled.sorter(expected, |id| table.text(id).map_or(&[], |text| text));
        for (id, span, started_by) in spans {
            for row in table.rows_in(id, span)? {
                if has_started(schema, row.text, started_by) {
                    sorter.push(row, |key| schema.push_key_of(row.text, key));
                }
            }
        }
        if let Some(keys) = only {
            files().try_for_each(|&(id, record)| self.look_up(id, record, keys, &mut sorter))?;
        }
        work(&sorter.sort())
    }

    /// Adds a sorted file's rows of these keys.
    fn look_up<'a>(&'a self, id: FileId, record: &FileRecord, keys: &[&[u8]], sorter: &mut Sorter<'a>) -> Result<()> {
        let (schema, started_by) = (self.table.schema(), self.started_by_in(record));
        let keys = &keys[keys.partition_point(|key| **key < *record.first)..];
        let keys = &keys[..keys.partition_point(|key| **key <= *record.last)];
        let mut seeker = Seeker::new(schema, self.table.text(id)?);
        for keys in keys.chunks(SOUGHT_AT_ONCE) {
            seeker.fetch(keys);
            for key in keys {
                seeker.each_row_of(key, |offset, text| {
                    if has_started(schema, text, started_by) {
                        sorter.push(Row { text, place: Place::new(id, offset) }, |out| append_short(key, out));
                    }
                });
            }
        }
        Ok(())
    }

    /// [`Moment::OPEN`] where no row of the file needs the test.
    fn started_by_in(&self, record: &FileRecord) -> Moment {
        if record.starts.latest <= self.started_by { Moment::OPEN } else { self.started_by }
    }
}

impl Table {
    /// The rows in a span of whole lines, in file order.
    #[inline]
    pub fn rows_in(&self, id: FileId, span: Range<usize>) -> Result<impl Iterator<Item = Row<'_>>> {
        let start = span.start;
        Ok(lines(&self.text(id)?[span]).map(move |(offset, text)| Row { text, place: Place::new(id, start + offset) }))
    }
}

#[inline(always)]
fn has_started(schema: &Schema, row: &[u8], moment: Moment) -> bool {
    moment.is_open() || schema.start_of(row).is_none_or(|start| start <= moment)
}

fn span_within(bounds: Bounds<'_>, record: &FileRecord, seeker: &mut Seeker<'_>, size: usize) -> Range<usize> {
    let Bounds { low, high } = bounds.cutting(&record.first, &record.last);
    low.map_or(0, |low| seeker.seek(low))..high.map_or(size, |high| seeker.seek(high))
}
