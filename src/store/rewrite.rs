//! Applies a change's edits to the files that they fall in. Spans between edits are copied whole,
//! and a sorted file with no edit in its range is left alone.

use std::collections::{BTreeMap, HashMap};

use memchr::memrchr;
use rayon::prelude::*;

use super::block::{Block, Edit, edits};
use super::patch::{Content, Instruction, Script};
use super::seek::Seeker;
use super::stage::Stage;
use super::state::FileRecord;
use super::{Change, Scan, Selection, Table};
use crate::error::Result;
use crate::format::digest;
use crate::model::{FileId, Place, Stamper, Stamps, next_line_start};
use crate::progress::Progress;
use crate::sort::Bounds;

/// Some edits, and the sorted file that they go into, if any.
struct Task<'a> {
    directory: &'a str,
    file: Option<(FileId, &'a FileRecord)>,
    blocks: &'a [Block],
    bounds: Bounds<'a>,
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
        sorted.sort_by_key(|(_, record)| &record.first);
        sorted.windows(2).all(|pair| pair[0].1.last < pair[1].1.first).then_some(sorted)
    }
}

pub fn rewrite(stage: &Stage<'_>, change: &Change, progress: &Progress) -> Result<()> {
    let (table, files) = (stage.table, stage.table.files_by_partition());
    let (mut tasks, mut untidy) = (Vec::new(), Vec::new());
    for (directory, blocks) in &change.partitions {
        let files = files.get(&**directory).map_or(&[][..], Vec::as_slice);
        match table.tidy_files(files) {
            Some(sorted) => plan_tasks(directory, &sorted, blocks, table.sizes().file, &mut tasks),
            None => untidy.push((directory, files, blocks)),
        }
    }
    let size_of =
        |files: &[FileId]| files.iter().map(|&id| table.files()[id].stored.stamp.size as usize).sum::<usize>();
    let untidy_steps: usize = untidy.iter().map(|(_, files, _)| size_of(files) / table.sizes().file + 1).sum();
    progress.begin("writing", tasks.len() + untidy_steps);

    // Bridged, so that each core takes the next task when it is free and keeps one buffer throughout.
    tasks.iter().par_bridge().try_for_each_init(Vec::new, |buffer, task| {
        let base = task.file.map(|(id, record)| table.text(id).map(|text| (&text[..], record.digest))).transpose()?;
        if splice(stage, task, base.unwrap_or_default(), Place::offset, buffer)? {
            stage.staged().removals.extend(task.file.map(|(id, _)| id));
        }
        progress.step()
    })?;
    untidy
        .par_iter()
        .try_for_each(|(directory, files, blocks)| sort_and_splice(stage, directory, files, blocks, progress))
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
        let size_beyond: usize = blocks[inside..].iter().map(|block| block.records.size()).sum();
        let (inside, beyond) =
            blocks.split_at(if file.is_some() && size_beyond < file_size { blocks.len() } else { inside });
        if !inside.is_empty() {
            tasks.push(Task { directory, file, blocks: inside, bounds });
        }
        let mut size = 0;
        let fills_a_file = |block: &Block| {
            size += block.records.size();
            size >= file_size && std::mem::take(&mut size) > 0
        };
        tasks.extend(beyond.split_inclusive(fills_a_file).map(|blocks| Task { directory, file: None, blocks, bounds }));
    }
}

fn blocks_within<'a>(blocks: &'a [Block], bounds: Bounds<'_>) -> &'a [Block] {
    let blocks = &blocks[blocks.partition_point(|block| bounds.low.is_some_and(|low| *block.last < *low))..];
    &blocks[..blocks.partition_point(|block| bounds.overlaps(&block.first, &block.last))]
}

/// Replaces all of a partition's files with sorted ones. Undoing the run then gives sorted files with the old rows.
fn sort_and_splice(
    stage: &Stage<'_>,
    directory: &str,
    files: &[FileId],
    blocks: &[Block],
    progress: &Progress,
) -> Result<()> {
    let table = stage.table;
    let chunk = (table.sizes().chunk() * table.sizes().file / table.sizes().range).max(1);
    let scan = Scan::with_samples(table, &Selection::of_files(files.to_vec()), Vec::new(), chunk, &progress.silent())?;
    (0..scan.ranges().count()).into_par_iter().try_for_each(|range| {
        let bounds = scan.ranges().bounds(range);
        let task = Task { directory, file: None, blocks: blocks_within(blocks, bounds), bounds };
        let mut moved = HashMap::new();
        for block in task.blocks {
            moved.extend(edits(&block.records.load()?).filter_map(|(_, edit)| Some((edit.removed()?, 0))));
        }
        let text = scan.read(range, None, |sorted| {
            let mut text = Vec::with_capacity(sorted.rows().iter().map(|row| row.text.len() + 1).sum());
            for row in sorted.rows() {
                moved.get_mut(&row.place).into_iter().for_each(|offset| *offset = text.len());
                text.extend_from_slice(row.text);
                text.push(b'\n');
            }
            Ok(text)
        })?;
        let mut buffer = Vec::new();
        let edited = !task.blocks.is_empty()
            && splice(stage, &task, (&text, digest(&text)), |place| moved[&place], &mut buffer)?;
        if !edited {
            let mut output = Output::new(stage, directory, &mut buffer);
            output.push(&text)?;
            output.finish()?;
        }
        progress.step()
    })?;
    stage.staged().removals.extend(files);
    Ok(())
}

/// Stages `base` with the task's edits made, and the patch that takes them back. False if it had no edits.
fn splice(
    stage: &Stage<'_>,
    task: &Task<'_>,
    (base, digest): (&[u8], u64),
    offset_of: impl Fn(Place) -> usize,
    buffer: &mut Vec<u8>,
) -> Result<bool> {
    let (schema, output) = (stage.table.schema(), Output::new(stage, task.directory, buffer));
    let mut splicer = Splicer { base, copied: 0, output, stamper: Stamper::new(schema), undo: Script::default() };
    let (mut seeker, mut edited, mut removed) = (Seeker::new(schema, base), false, Vec::new());
    for block in task.blocks {
        let records = block.records.load()?;
        let is_inside = task.bounds.contains(&block.first) && task.bounds.contains(&block.last);
        let edits: Vec<_> = edits(&records).filter(|(key, _)| is_inside || task.bounds.contains(key)).collect();
        // Past the base's end, there is no place to look for.
        let is_appending = splicer.copied == base.len();
        for edits in edits.chunk_by(|a, b| is_appending || a.0 == b.0) {
            removed.clear();
            removed.extend(edits.iter().filter_map(|(_, edit)| edit.removed()).map(&offset_of));
            removed.sort_unstable();
            for &offset in &removed {
                splicer.remove_row(offset)?;
                seeker.skip_to(splicer.copied);
            }
            if removed.len() < edits.len() {
                splicer.copy_to(seeker.seek_past(edits[0].0))?;
            }
            for (_, edit) in edits {
                if let Edit::Add(row, stamps) = *edit {
                    splicer.add_row(row, stamps)?;
                }
            }
        }
        edited |= !edits.is_empty();
    }
    if edited {
        splicer.copy_to(base.len())?;
        let before = (!base.is_empty()).then_some(Content { digest, size: base.len() });
        stage.add_patch(
            task.directory,
            splicer.output.finish()?,
            before.into_iter().collect(),
            splicer.undo.finish(),
        )?;
    }
    Ok(edited)
}

struct Splicer<'a> {
    base: &'a [u8],
    /// How much of the base has been dealt with.
    copied: usize,
    output: Output<'a>,
    stamper: Stamper<'a>,
    undo: Script,
}

impl Splicer<'_> {
    #[inline]
    fn copy_to(&mut self, offset: usize) -> Result<()> {
        let span = &self.base[std::mem::replace(&mut self.copied, offset)..offset];
        self.undo.push(Instruction::Keep(span.len()));
        self.output.push(span)
    }

    fn remove_row(&mut self, offset: usize) -> Result<()> {
        self.copy_to(offset)?;
        self.copied = next_line_start(self.base, offset);
        self.undo.push(Instruction::Insert(&self.base[offset..self.copied]));
        Ok(())
    }

    #[inline]
    fn add_row(&mut self, row: &[u8], stamps: Stamps) -> Result<()> {
        let start = self.output.buffer.len();
        self.stamper.stamp(row, stamps, self.output.buffer);
        self.undo.push(Instruction::Skip(self.output.buffer.len() - start + 1));
        self.output.push(b"\n")
    }
}

/// Cuts sorted lines into files of bounded size, never inside a key.
struct Output<'a> {
    stage: &'a Stage<'a>,
    directory: &'a str,
    buffer: &'a mut Vec<u8>,
    cut_at: usize,
    files: Vec<Content>,
}

impl<'a> Output<'a> {
    fn new(stage: &'a Stage<'a>, directory: &'a str, buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        Self { stage, directory, buffer, cut_at: 2 * stage.table.sizes().file, files: Vec::new() }
    }

    /// Takes whole lines.
    #[inline]
    fn push(&mut self, lines: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(lines);
        while self.buffer.len() >= self.cut_at {
            self.cut()?;
        }
        Ok(())
    }

    fn cut(&mut self) -> Result<()> {
        let (schema, file_size) = (self.stage.table.schema(), self.stage.table.sizes().file);
        let start = memrchr(b'\n', &self.buffer[..file_size]).map_or(0, |end| end + 1);
        let key = schema.key_of(&self.buffer[start..next_line_start(self.buffer, start) - 1]);
        let end = Seeker::new(schema, self.buffer).seek_past(&key);
        // The last key may have more rows to come.
        if end == self.buffer.len() {
            self.cut_at = 2 * end;
            return Ok(());
        }
        self.files.push(self.stage.add_file(self.directory, &self.buffer[..end])?);
        self.buffer.drain(..end);
        self.cut_at = 2 * file_size;
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Content>> {
        if !self.buffer.is_empty() {
            self.files.push(self.stage.add_file(self.directory, self.buffer)?);
        }
        Ok(self.files)
    }
}
