//! A change that other machines plan and stage, through files in the table's own `_lalian/`.
//!
//! Each attempt at a task writes under its own names, so a retry does no harm: only the files that the commit
//! is told of are kept.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::block::{Added, Block};
use super::journal::Attachment;
use super::stage::{Stage, Staged};
use super::state::own_path;
use super::{Change, RealDisk, StoredFile, Table};
use crate::error::Result;
use crate::model::Key;
use crate::progress::Progress;
use crate::sort::Held;

/// Where one process left the edits of its ranges.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedEdits {
    file: String,
    blocks: Vec<SharedBlock>,
    notes: Option<Attachment>,
    set_aside: Option<Attachment>,
    rows_added: u64,
    rows_removed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SharedBlock {
    directory: String,
    first: Key,
    last: Key,
    /// `None` where it only removes, because no start can be spelled for that.
    added: Option<Added>,
    span: std::ops::Range<usize>,
}

/// What one process staged of a change.
#[derive(Serialize, Deserialize)]
pub struct StagedPart {
    files: Staged,
    patches: Vec<Attachment>,
}

/// Stages files beside those of other processes.
pub struct Sharer<'t>(pub(super) Stage<'t>);

impl<'t> Sharer<'t> {
    pub fn new(table: &'t Table) -> Self {
        Self(Stage::new(table, &RealDisk, format!("-{:016x}", fastrand::u64(..))))
    }

    /// Takes a change for each range, in key order. Other processes' ranges may lie between them.
    pub fn share(self, ranges: &[Change]) -> Result<SharedEdits> {
        let (stage, mut blocks, mut parts, mut size) = (&self.0, Vec::new(), Vec::new(), 0);
        for (directory, edits) in ranges.iter().flat_map(|change| &change.partitions) {
            let (Some(first), Some(last), start) = (edits.first(), edits.last(), size) else { continue };
            size += edits.iter().map(|block| block.entries.size()).sum::<usize>();
            parts.extend(edits.iter().map(|block| &block.entries));
            blocks.push(SharedBlock {
                directory: directory.clone(),
                first: first.first.clone(),
                last: last.last.clone(),
                added: Some(Added::by(edits)).filter(|added| added.size > 0),
                span: start..size,
            });
        }
        let file = stage.next_name();
        stage.write(&file, parts.into_iter().map(Held::load).chain([Ok(Cow::default())]))?;
        let notes = stage.attach_blocks("notes", ranges.iter().flat_map(|change| &change.notes))?;
        let set_aside = stage.attach_blocks("aside", ranges.iter().flat_map(|change| &change.set_aside))?;
        stage.sync(&Progress::default())?;
        let [rows_added, rows_removed] =
            ranges.iter().fold([0, 0], |sums, change| [sums[0] + change.rows_added, sums[1] + change.rows_removed]);
        Ok(SharedEdits { file, blocks, notes, set_aside, rows_added, rows_removed })
    }

    pub fn finish(self) -> Result<StagedPart> {
        let patches = self.0.attach_patches()?;
        self.0.sync(&Progress::default())?;
        Ok(StagedPart { files: std::mem::take(&mut self.0.staged()), patches })
    }
}

impl Stage<'_> {
    /// Takes another process's files as its own, and returns their patches.
    pub fn adopt(&self, part: &StagedPart) -> Vec<Attachment> {
        let mut staged = self.staged();
        staged.additions.extend(part.files.additions.iter().cloned());
        staged.removals.extend(&part.files.removals);
        part.patches.clone()
    }
}

impl Change {
    /// The edits stay in their files until a rewrite needs them.
    pub fn of_shared(table: &Table, parts: &[SharedEdits]) -> Result<Self> {
        let (mut change, mut partitions) = (Self::default(), BTreeMap::<String, Vec<Block>>::new());
        for part in parts {
            let bytes = StoredFile::open(part.file.clone(), &own_path(table.root(), &part.file))?.bytes;
            for SharedBlock { directory, first, last, added, span } in part.blocks.iter().cloned() {
                let added = added.unwrap_or(Added::NONE);
                let entries = table.scratch().refer_to(bytes.clone(), span);
                partitions.entry(directory).or_default().push(Block { first, last, added, entries });
            }
            change.shared_notes.extend(part.notes.clone());
            change.shared_set_aside.extend(part.set_aside.clone());
            change.rows_added += part.rows_added;
            change.rows_removed += part.rows_removed;
        }
        partitions.values_mut().for_each(|blocks| blocks.sort_by(|a, b| a.first.cmp(&b.first)));
        Ok(Self { partitions, ..change })
    }

    /// Tells the commit that all the change's files are already written.
    pub fn set_staged(&mut self, parts: Vec<StagedPart>) {
        self.staged = Some(parts);
    }
}
