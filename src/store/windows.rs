//! Which rows of unsorted files can be sorted where they lie, when the page cache cannot hold all the files at once.
//!
//! A day's partition mostly has the keys of a few days, so a scan needs its pages only while it passes those: the
//! file's window. Rows outside it, and those of a file that there is no room for, are sorted as copies.

use std::cmp::Reverse;
use std::ops::Range;

use super::Table;
use super::samples::sample_keys;
use crate::error::Result;
use crate::model::FileId;
use crate::sort::{Bounds, Ranges};

/// A file is asked for from the disk this many ranges before its window.
const RANGES_AHEAD: usize = 8;

#[derive(Default)]
pub struct Windows {
    /// Those that the scan needs first come last, because the page cache then still has them.
    pub files: Vec<Window>,
    /// The most that the files of any one range take.
    pub size: usize,
    are_all_cached: bool,
}

pub struct Window {
    pub file: FileId,
    /// Empty where all rows are copied.
    ranges: Range<usize>,
}

impl Windows {
    /// Every row is copied.
    pub fn closed(files: Vec<FileId>) -> Self {
        Self { files: files.into_iter().map(|file| Window { file, ranges: 0..0 }).collect(), ..Self::default() }
    }

    pub fn of(table: &Table, files: Vec<FileId>, ranges: &Ranges) -> Result<Self> {
        let texts = files.iter().map(|&id| table.text(id)).collect::<Result<Vec<_>>>()?;
        let (size, room) = (texts.iter().map(|text| text.len()).sum(), table.scratch().cache_left());
        if size <= room {
            let files = files.into_iter().map(|file| Window { file, ranges: 0..ranges.count() }).collect();
            return Ok(Self { files, size, are_all_cached: true });
        }
        let mut files = Self::closed(files).files;
        for (position, key) in sample_keys(table.schema(), &texts, table.sizes().chunk()) {
            let (range, window) = (ranges.range_of(&key), &mut files[position].ranges);
            let start = if window.end == 0 { range } else { window.start.min(range) };
            *window = start..window.end.max(range + 1);
        }
        // A short window takes the least room from the others.
        files.sort_by_key(|window| window.ranges.len());
        let mut loads = vec![0; ranges.count()];
        for Window { file, ranges } in &mut files {
            let (size, loads) = (table.text(*file)?.len(), &mut loads[ranges.clone()]);
            if loads.iter().all(|load| load + size <= room) {
                loads.iter_mut().for_each(|load| *load += size);
            } else {
                *ranges = 0..0;
            }
        }
        files.sort_by_key(|window| (!window.ranges.is_empty(), Reverse(window.ranges.start), window.ranges.end));
        Ok(Self { files, size: loads.into_iter().max().unwrap_or(0), are_all_cached: false })
    }

    /// Asks the disk for the files that a scan at this range is about to need.
    pub fn read_ahead(&self, table: &Table, range: usize) {
        let is_due =
            |window: &&Window| !window.ranges.is_empty() && window.ranges.start.saturating_sub(RANGES_AHEAD) == range;
        for window in self.files.iter().filter(|_| !self.are_all_cached).filter(is_due) {
            table.text(window.file).iter().for_each(|text| text.read_ahead(0..text.len()));
        }
    }
}

impl Window {
    /// The keys whose rows are left in the file.
    pub fn bounds<'r>(&self, ranges: &'r Ranges) -> Option<Bounds<'r>> {
        let last = self.ranges.clone().next_back()?;
        Some(Bounds { low: ranges.bounds(self.ranges.start).low, high: ranges.bounds(last).high })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Column, Definition, Layout};
    use crate::progress::Progress;
    use crate::sort::Sizes;
    use crate::store::{Scan, Selection, Snapshot};

    #[test]
    fn files_of_a_few_keys_are_left_in_place_as_far_as_the_cache_holds_them() {
        let (directory, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(12));
        let mut all_keys = Vec::new();
        // Twenty that overlap their neighbours and have one far key each, and then one with keys from everywhere.
        for file in 0..=20 {
            let span = if file < 20 { 1000 + file * 100..1200 + file * 100 } else { 1000..3100 };
            let mut keys = Vec::from_iter(span.chain([9000]));
            random.shuffle(&mut keys);
            let text: String = keys.iter().map(|key| format!("{key}\n")).collect();
            std::fs::write(directory.path().join(format!("{file:02}")), text).unwrap();
            all_keys.extend(keys.iter().map(u32::to_string));
        }
        let definition = Definition::new(vec![Column::text("id")], vec!["id".into()], Layout::Flat);
        let table = Table::new(Snapshot::take(directory.path()).unwrap(), definition).unwrap();
        let table = table.with_sizes(Sizes { range: 400, cached: 9000, ..Sizes::default() });
        let (selection, progress) = (Selection::all(&table), Progress::default());

        let ranges = Scan::cut(&table, &selection, Vec::new(), table.sizes().chunk(), &progress).unwrap();
        let windows = Windows::of(&table, selection.files().into(), &ranges).unwrap();
        let copied = windows.files.iter().filter(|window| window.bounds(&ranges).is_none());
        assert_eq!(Vec::from_iter(copied.map(|window| window.file)), [20]);
        assert!((2000..=9000).contains(&windows.size), "{}", windows.size);

        let (scan, mut found) = (Scan::new(&table, &selection, &progress).unwrap(), Vec::new());
        for range in 0..ranges.count() {
            let texts =
                scan.read(range, None, |sorted| Ok(Vec::from_iter(sorted.rows().iter().map(|row| row.text.to_vec()))));
            found.extend(texts.unwrap().into_iter().map(|text| String::from_utf8(text).unwrap()));
        }
        all_keys.sort();
        assert_eq!(found, all_keys);
    }
}
