//! Which files a change's edits fall in. A sorted file with no edit in its range is left alone, and a partition
//! that has another tool's files is sorted whole. Undoing the run then gives sorted files with the old rows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::block::{Added, Block, Origins};
use super::patch::Content;
use super::splice::{Task, splice, stage_whole};
use super::stage::Stage;
use super::state::{FileRecord, Starts, sort_and_check_disjoint};
use super::{Change, Scan, Selection, Sharer, Table};
use crate::error::{Error, Result};
use crate::format::digest;
use crate::model::FileId;
use crate::progress::Progress;
use crate::sort::{Bounds, Ranges};

/// The work of applying a change, in pieces that need nothing from each other.
pub struct Rewrite<'a> {
    table: &'a Table,
    origins: Origins<'a>,
    tasks: Vec<Task<'a>>,
    unsorted: Vec<(&'a str, Vec<FileId>, &'a [Block])>,
}

impl Table {
    pub(super) fn files_by_partition(&self) -> BTreeMap<&str, Vec<FileId>> {
        let mut partitions = BTreeMap::<&str, Vec<FileId>>::new();
        for (id, file) in self.files().iter().enumerate() {
            partitions.entry(&self.partitions()[file.partition].directory).or_default().push(id);
        }
        partitions
    }

    /// A partition's files in key order, if each is sorted and no two share a range. Empty files do not count.
    pub(super) fn tidy_files(&self, files: &[FileId]) -> Option<Vec<(FileId, &FileRecord)>> {
        let record_of = self.sorted_record();
        let with_rows = files.iter().filter(|&&id| self.files()[id].stored.stamp.size > 0);
        let mut sorted: Vec<_> = with_rows.map(|&id| Some((id, record_of(id)?))).collect::<Option<_>>()?;
        sort_and_check_disjoint(&mut sorted).then_some(sorted)
    }
}

impl<'a> Rewrite<'a> {
    pub fn of(table: &'a Table, change: &'a Change) -> Self {
        let (mut files, mut tasks, mut unsorted) = (table.files_by_partition(), Vec::new(), Vec::new());
        for (directory, blocks) in &change.partitions {
            let files = files.remove(&**directory).unwrap_or_default();
            match table.tidy_files(&files) {
                Some(sorted) => plan_tasks(directory, &sorted, blocks, table.sizes().file, &mut tasks),
                None => unsorted.push((&**directory, files, &blocks[..])),
            }
        }
        // The longest first, so that the cores finish together.
        tasks.sort_by_cached_key(|task| Reverse(task.effort()));
        Self { table, origins: Origins { table, sources: &change.sources }, tasks, unsorted }
    }

    /// On partitions that are sorted.
    pub fn tasks(&self) -> usize {
        self.tasks.len()
    }

    pub fn unsorted_partitions(&self) -> usize {
        self.unsorted.len()
    }

    pub fn selection(&self, partition: usize) -> Selection {
        Selection::of_files(self.unsorted[partition].1.clone())
    }

    /// A range for each file that an unsorted partition becomes.
    pub fn ranges(&self, partition: usize, progress: &Progress) -> Result<Ranges> {
        let sizes = self.table.sizes();
        Scan::cut(
            self.table,
            &self.selection(partition),
            Vec::new(),
            (sizes.chunk() * sizes.file / sizes.range).max(1),
            progress,
        )
    }

    pub(super) fn run(&self, stage: &Stage<'_>, progress: &Progress) -> Result<()> {
        let (table, silent) = (self.table, progress.silent());
        let steps_of = |partition| self.selection(partition).size(table) / table.sizes().file + 1;
        let sorting_steps: usize = (0..self.unsorted.len()).map(steps_of).sum();
        progress.begin("writing", self.tasks.len() + sorting_steps);
        rayon::scope(|when_idle| {
            // Bridged, so that each core takes the next task when it is free.
            self.tasks.iter().par_bridge().try_for_each(|task| {
                self.edit(stage, task)?;
                // Those that wait for the last task give back the pages of the files that are done.
                task.file.inspect(|&(id, _)| when_idle.spawn(move |_| table.files()[id].stored.bytes.release_pages()));
                progress.step()
            })
        })?;
        (0..self.unsorted.len()).into_par_iter().try_for_each(|partition| {
            let scan = Scan::by_ranges(table, &self.selection(partition), self.ranges(partition, &silent)?, &silent)?;
            // The commit asks for these when the files may have left the page cache.
            self.unsorted[partition].1.par_iter().for_each(|&id| _ = table.files()[id].foreign_digest());
            // Bridged, so that the ranges go in order and share the pages that they need.
            (0..scan.ranges().count())
                .par_bridge()
                .try_for_each(|range| self.sort(stage, partition, &scan, range).and_then(|()| progress.step()))
        })
    }

    /// Does task number `unit`, and that range of each unsorted partition's scan, as far as there are such.
    pub fn unit(&self, Sharer(stage): &Sharer<'_>, scans: &[Scan<'_>], unit: usize) -> Result<()> {
        self.tasks.get(unit).map_or(Ok(()), |task| self.edit(stage, task))?;
        let mut with_range = scans.iter().enumerate().filter(|(_, scan)| unit < scan.ranges().count());
        with_range.try_for_each(|(partition, scan)| self.sort(stage, partition, scan, unit))
    }

    fn edit(&self, stage: &Stage<'_>, task: &Task<'_>) -> Result<()> {
        let with_content = |(id, record): (FileId, &FileRecord)| {
            let text = &self.table.text(id)?[..];
            Ok::<_, Error>((text, Content { digest: record.digest, size: text.len(), starts: record.starts }))
        };
        if splice(stage, task, self.origins, task.file.map(with_content).transpose()?, |place| Some(place.offset()))? {
            stage.staged().removals.extend(task.file.map(|(id, _)| id));
        }
        Ok(())
    }

    fn sort(&self, stage: &Stage<'_>, partition: usize, scan: &Scan<'_>, range: usize) -> Result<()> {
        let ((directory, files, blocks), bounds) = (&self.unsorted[partition], scan.ranges().bounds(range));
        let task = Task { directory, file: None, blocks: blocks_within(blocks, bounds), bounds };
        let mut moved = HashMap::new();
        for block in task.blocks {
            let entries = block.entries.load()?;
            let edits = self.origins.edits(block, &entries, bounds)?;
            moved.extend(edits.iter().filter_map(|edit| Some((edit.removed()?, 0))));
        }
        let (mut text, mut starts) = (Vec::new(), Starts::NONE);
        scan.read(range, None, |sorted| {
            text.reserve(sorted.rows().iter().map(|row| row.text.len() + 1).sum());
            for row in sorted.groups().flat_map(|group| group.rows) {
                moved.get_mut(&row.place).into_iter().for_each(|offset| *offset = text.len());
                starts = starts.with(self.table.schema().start_of(row.text));
                text.extend_from_slice(row.text);
                text.push(b'\n');
            }
            Ok(())
        })?;
        let base =
            || (!text.is_empty()).then(|| (&text[..], Content { digest: digest(&text), size: text.len(), starts }));
        if task.blocks.is_empty() || !splice(stage, &task, self.origins, base(), |place| moved.get(&place).copied())? {
            stage_whole(stage, directory, &text, starts)?;
        }
        stage.staged().removals.extend(files.iter().filter(|_| range == 0));
        Ok(())
    }
}

/// An edit goes to the last file that starts at or before its key. Many rows beyond a file's end get files of their own.
fn plan_tasks<'a>(
    directory: &'a str,
    files: &[(FileId, &'a FileRecord)],
    blocks: &'a [Block],
    file_size: usize,
    tasks: &mut Vec<Task<'a>>,
) {
    for index in 0..files.len().max(1) {
        let (file, first_of) =
            (files.get(index).copied(), |index: usize| files.get(index).map(|file| &file.1.first[..]));
        let bounds = Bounds { low: first_of(index).filter(|_| index > 0), high: first_of(index + 1) };
        let blocks = blocks_within(blocks, bounds);
        let inside = file.map_or(0, |(_, record)| blocks.partition_point(|block| block.first <= record.last));
        let size_beyond = Added::by(&blocks[inside..]).size;
        let (inside, beyond) =
            blocks.split_at(if file.is_some() && size_beyond < file_size { blocks.len() } else { inside });
        if !inside.is_empty() {
            tasks.push(Task { directory, file, blocks: inside, bounds });
        }
        let mut size = 0;
        let fills_a_file = |block: &Block| {
            size += block.added.size;
            size >= file_size && std::mem::take(&mut size) > 0
        };
        tasks.extend(beyond.split_inclusive(fills_a_file).map(|blocks| Task { directory, file: None, blocks, bounds }));
    }
}

fn blocks_within<'a>(blocks: &'a [Block], bounds: Bounds<'_>) -> &'a [Block] {
    let blocks = &blocks[blocks.partition_point(|block| bounds.low.is_some_and(|low| *block.last < *low))..];
    &blocks[..blocks.partition_point(|block| bounds.overlaps(&block.first, &block.last))]
}
