//! Undo and redo. Each applies a run's patch, and keeps the opposite patch in its place.

use std::collections::HashSet;

use rayon::prelude::*;

use super::new_file::NewFile;
use super::patch::{Content, Instruction, Patch, Script, instructions, read_patches};
use super::stage::Stage;
use super::state::{damaged, own_path};
use super::{Committed, Run, Table, Writer};
use crate::error::{Error, Result};
use crate::format::Bytes;
use crate::model::{FileId, Schema};
use crate::progress::Progress;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

/// An undo or a redo that the table's files allow. Planning one writes nothing.
pub struct Reversal {
    pub run: Run,
    pub direction: Direction,
    patches: Vec<Bytes>,
}

/// A patch, its script, and the files that it reads.
type Sourced<'a> = (Patch, &'a [u8], Vec<FileId>);

impl Direction {
    pub fn name(self) -> &'static str {
        if self == Self::Undo { "undo" } else { "redo" }
    }
}

impl Reversal {
    /// Undo takes the newest run that stands. Redo takes the one that was undone last.
    pub fn plan(table: &Table, direction: Direction) -> Result<Self> {
        let mut patched = table.runs().iter().filter_map(|run| Some((run, run.patches.as_ref()?)));
        let found = match direction {
            Direction::Undo => patched.rfind(|(run, _)| !run.undone),
            Direction::Redo => patched.find(|(run, _)| run.undone),
        };
        let (run, attachments) = found.ok_or_else(|| {
            Error::new(format!("there is no run to {}", direction.name()))
                .hint("`lalian log` lists the runs. An undone run can be redone until a new one is made")
        })?;
        let reversal = Self { run: run.clone(), direction, patches: table.read_attachments(attachments)? };
        reversal.sources(table)?;
        Ok(reversal)
    }

    /// Each patch with its script and its source files, if no other tool has touched their partitions.
    fn sources(&self, table: &Table) -> Result<Vec<Sourced<'_>>> {
        let patches = self.patches.iter().map(|file| read_patches(file)).collect::<Option<Vec<_>>>();
        let patches = patches.ok_or_else(|| damaged(&own_path(table.root(), ""), "a patch is unreadable"))?.concat();
        let refusal = |what: String| {
            let (verb, Run { id, action, .. }) = (self.direction.name(), &self.run);
            Error::new(format!("cannot {verb} run {id} ({action}): since then, another tool has {what}"))
                .at(table.root().display())
                .hint("its rows would be lost. Put the files back as they were, or go back to a date with `lalian rollback`")
        };
        let touched: HashSet<&str> = patches.iter().map(|(patch, _)| &*patch.directory).collect();
        if let Some(change) = table.outside_changes().into_iter().find(|change| touched.contains(change.partition())) {
            return Err(refusal(change.to_string()));
        }
        let files = table.files_by_partition();
        let with_sources = |(patch, script): (Patch, _)| {
            let find = |content: &Content| {
                let holds = |&id: &FileId| {
                    table.files()[id].record.as_ref().is_some_and(|record| record.digest == content.digest)
                };
                files.get(&*patch.directory)?.iter().copied().find(holds)
            };
            let sources = patch.from.iter().map(find).collect::<Option<_>>();
            let sources = sources.ok_or_else(|| refusal(format!("changed the rows in {}/", patch.directory)))?;
            Ok((patch, script, sources))
        };
        patches.into_iter().map(with_sources).collect()
    }
}

impl Writer {
    pub fn reverse(&self, table: &Table, reversal: &Reversal, progress: &Progress) -> Result<Committed> {
        let (Reversal { run, direction, .. }, undoing) = (reversal, reversal.direction == Direction::Undo);
        let mut narrow = table.schema().definition().clone();
        narrow.columns.retain(|column| !run.added_columns.iter().any(|added| added.name == column.name));
        let mut wide = narrow.clone();
        wide.columns.extend(run.added_columns.iter().cloned());
        // Files are read as they were written: with the run's columns after it, and without them before it.
        let next = if run.added_columns.is_empty() {
            None
        } else {
            let definition = if undoing { narrow } else { wide };
            Schema::new(definition.clone())
                .map_err(|error| error.hint("take the column out of the table's options with `lalian init` first"))?;
            Some(table.redefined(definition)?)
        };
        let patches = reversal.sources(table)?;
        progress.begin(if *direction == Direction::Undo { "undoing" } else { "redoing" }, patches.len());
        let (run, new_partitions) = self.transact(next.as_ref().unwrap_or(table), progress, |stage, state| {
            patches.iter().par_bridge().try_for_each(|(patch, script, sources)| {
                apply(stage, table, patch, script, sources).and_then(|()| progress.step())
            })?;
            state.outside_until = match undoing {
                true => state.outside_until.max(run.outside_until_before),
                false => run.action.outside_until_after(state.outside_until),
            };
            let reversed = Run { undone: undoing, patches: Some(stage.attach_patches()?), ..run.clone() };
            state.runs.iter_mut().filter(|stored| stored.id == run.id).for_each(|stored| *stored = reversed.clone());
            Ok(reversed)
        })?;
        Ok(Committed { run, new_partitions })
    }
}

fn apply(stage: &Stage<'_>, table: &Table, patch: &Patch, script: &[u8], sources: &[FileId]) -> Result<()> {
    let mismatch =
        || damaged(&own_path(table.root(), ""), format!("a patch does not fit the files in {}/", patch.directory));
    let mut unread = sources.iter().rev().map(|&id| Ok(&table.text(id)?[..])).collect::<Result<Vec<&[u8]>>>()?;
    let (mut wanted, mut text, mut opposite) = (patch.to.iter().peekable(), Vec::new(), Script::default());
    for instruction in instructions(script) {
        let mut remaining = match instruction {
            Instruction::Keep(length) | Instruction::Skip(length) => length,
            Instruction::Insert(rows) => {
                text.extend_from_slice(rows);
                opposite.push(Instruction::Skip(rows.len()));
                0
            }
        };
        while remaining > 0 {
            let source = unread.pop().ok_or_else(mismatch)?;
            let (span, rest) = source.split_at(remaining.min(source.len()));
            unread.extend(Some(rest).filter(|rest| !rest.is_empty()));
            remaining -= span.len();
            if let Instruction::Keep(_) = instruction {
                text.extend_from_slice(span);
                opposite.push(Instruction::Keep(span.len()));
            } else {
                opposite.push(Instruction::Insert(span));
            }
        }
        while let Some(content) = wanted.next_if(|content| content.size <= text.len()) {
            if NewFile::start(stage, &text[..content.size])?.finish(&patch.directory, content.starts)? != *content {
                return Err(mismatch());
            }
            text.drain(..content.size);
        }
    }
    if wanted.next().is_some() || !text.is_empty() || !unread.is_empty() {
        return Err(mismatch());
    }
    stage.staged().removals.extend(sources);
    stage.add_patch(&patch.directory, patch.to.clone(), patch.from.clone(), opposite.finish())
}
