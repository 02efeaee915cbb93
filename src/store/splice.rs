//! Makes edits in sorted text. Spans between them are copied whole, and the result is cut into files.

use super::block::{Added, Block, Edit, Origins};
use super::cutter::Cutter;
use super::patch::{Content, Instruction, Script};
use super::seek::Seeker;
use super::stage::Stage;
use super::state::{FileRecord, Starts};
use crate::error::{Error, Result};
use crate::model::{FileId, Place, Stamps, next_line_start, prefetch, prefetch_beyond};
use crate::sort::{Bounds, FETCHED_AT_ONCE};

/// Some edits, and the sorted file that they go into, if any.
pub struct Task<'a> {
    pub directory: &'a str,
    pub file: Option<(FileId, &'a FileRecord)>,
    pub blocks: &'a [Block],
    pub bounds: Bounds<'a>,
}

impl Task<'_> {
    /// Roughly how long it takes, in bytes that are only copied.
    pub fn effort(&self) -> usize {
        self.file.map_or(0, |(_, record)| record.stamp.size as usize) + 3 * self.weight()
    }

    /// Of the edits, and of the rows that they add.
    fn weight(&self) -> usize {
        self.blocks.iter().map(|block| block.entries.size() + block.added.size).sum()
    }
}

/// Stages sorted lines as they are.
pub fn stage_whole(stage: &Stage<'_>, directory: &str, text: &[u8], starts: Starts) -> Result<()> {
    let buffer = &mut Vec::new();
    let mut output = Cutter::new(stage, directory, starts, text.len(), buffer);
    output.copy(text)?;
    output.finish().map(drop)
}

/// Stages `base` with the task's edits made, and the patch that takes them back. False if it had no edits.
pub fn splice(
    stage: &Stage<'_>,
    task: &Task<'_>,
    origins: Origins<'_>,
    base: Option<(&[u8], Content)>,
    offset_of: impl Fn(Place) -> Option<usize>,
) -> Result<bool> {
    let (base, before) = base.map_or((&[][..], None), |(text, content)| (text, Some(content)));
    let added = Added::by(task.blocks);
    let starts = before.map_or(Starts::NONE, |content| content.starts).join(added.starts);
    // Not their sum, because most edits replace a row.
    let expected = base.len().max(added.size);
    let buffer = &mut Vec::new();
    let (schema, output) = (stage.table.schema(), Cutter::new(stage, task.directory, starts, expected, buffer));
    // A row that is taken out is mostly replaced.
    let undo = Script::with_capacity(base.len().min(task.weight()));
    let mut splicer = Splicer { base, copied: 0, output, undo };
    let (mut seeker, mut edited, mut key) = (Seeker::new(schema, base), false, Vec::new());
    for block in task.blocks {
        let entries = block.entries.load()?;
        let edits = origins.edits(block, &entries, task.bounds)?;
        for edits in edits.chunks(FETCHED_AT_ONCE) {
            edits.iter().filter_map(Edit::added).for_each(prefetch);
            for edit in edits {
                match *edit {
                    Edit::Remove(place, _) => {
                        splicer.remove_row(offset_of(place).ok_or_else(keys_changed)?)?;
                        seeker.skip_to(splicer.copied);
                    }
                    Edit::Add(row, stamps) => {
                        // Past the base's end, there is no place to look for.
                        if splicer.copied < base.len() {
                            key.clear();
                            schema.push_key_of(row, &mut key);
                            splicer.copy_to(seeker.seek_past(&key))?;
                        }
                        splicer.add_row(row, stamps.unpack())?;
                    }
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

/// The key of a row to add is read from its file, which another program may be writing.
fn keys_changed() -> Error {
    Error::new("a file changed while its rows were being written").hint("run it again")
}

struct Splicer<'a> {
    base: &'a [u8],
    /// How much of the base has been dealt with.
    copied: usize,
    output: Cutter<'a>,
    undo: Script,
}

impl Splicer<'_> {
    #[inline]
    fn copy_to(&mut self, offset: usize) -> Result<()> {
        let span = self.base.get(std::mem::replace(&mut self.copied, offset)..offset).ok_or_else(keys_changed)?;
        prefetch_beyond(span);
        self.undo.push(Instruction::Keep(span.len()));
        self.output.copy(span)
    }

    fn remove_row(&mut self, offset: usize) -> Result<()> {
        self.copy_to(offset)?;
        self.copied = next_line_start(self.base, offset);
        self.undo.push(Instruction::Insert(&self.base[offset..self.copied]));
        Ok(())
    }

    #[inline(always)]
    fn add_row(&mut self, row: &[u8], stamps: Stamps) -> Result<()> {
        let size = self.output.add(row, stamps)?;
        self.undo.push(Instruction::Skip(size));
        Ok(())
    }
}
