//! Makes edits in sorted text. Spans between them are copied whole, and the result is cut into files.

use memchr::memrchr;

use super::block::{Block, Edit, edits};
use super::patch::{Content, Instruction, Script};
use super::seek::Seeker;
use super::stage::Stage;
use super::state::{FileRecord, Starts};
use crate::error::Result;
use crate::model::{FileId, Place, Stamper, Stamps, next_line_start};
use crate::sort::Bounds;

/// Some edits, and the sorted file that they go into, if any.
pub struct Task<'a> {
    pub directory: &'a str,
    pub file: Option<(FileId, &'a FileRecord)>,
    pub blocks: &'a [Block],
    pub bounds: Bounds<'a>,
}

/// Stages sorted lines as they are.
pub fn stage_whole(
    stage: &Stage<'_>,
    directory: &str,
    text: &[u8],
    starts: Starts,
    buffer: &mut Vec<u8>,
) -> Result<()> {
    let mut output = Output::new(stage, directory, starts, buffer);
    output.push(text)?;
    output.finish().map(drop)
}

/// Stages `base` with the task's edits made, and the patch that takes them back. False if it had no edits.
pub fn splice(
    stage: &Stage<'_>,
    task: &Task<'_>,
    base: Option<(&[u8], Content)>,
    offset_of: impl Fn(Place) -> usize,
    buffer: &mut Vec<u8>,
) -> Result<bool> {
    let (base, before) = base.map_or((&[][..], None), |(text, content)| (text, Some(content)));
    let starts = before.map_or(Starts::NONE, |content| content.starts);
    let (schema, output) = (stage.table.schema(), Output::new(stage, task.directory, starts, buffer));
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
        let (after, undo) = (splicer.output.finish()?, splicer.undo.finish());
        stage.add_patch(task.directory, after, before.into_iter().collect(), undo)?;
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
        self.output.starts =
            self.output.starts.with(stamps.start.or_else(|| self.output.stage.table.schema().start_of(row)));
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
    /// Of all rows so far, which is close enough for any one file.
    starts: Starts,
    cut_at: usize,
    files: Vec<Content>,
}

impl<'a> Output<'a> {
    fn new(stage: &'a Stage<'a>, directory: &'a str, starts: Starts, buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        Self { stage, directory, buffer, starts, cut_at: 2 * stage.table.sizes().file, files: Vec::new() }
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
        self.files.push(self.stage.add_file(self.directory, &self.buffer[..end], self.starts)?);
        self.buffer.drain(..end);
        self.cut_at = 2 * file_size;
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Content>> {
        if !self.buffer.is_empty() {
            self.files.push(self.stage.add_file(self.directory, self.buffer, self.starts)?);
        }
        Ok(self.files)
    }
}
