//! The one way in which a table changes: locked, atomic and durable.
//!
//! Everything new is written and synced inside `_lalian/`. One rename of the state file then makes the
//! commit take effect, and the data files are swapped after it, as the intent says.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use super::intent::{Intent, Removal};
use super::journal::Attachment;
use super::listing::partition_of;
use super::lock::{self, WriteLock, close_gate};
use super::stage::{PREFIXES, Stage};
use super::state::{FORMAT_VERSION, OWN_DIRECTORY, STATE_FILE, State, own_path};
use super::{Action, Change, Disk, OutsideChange, RealDisk, Rewrite, Run, Step, Table};
use crate::error::{AtPath, Error, Result};
use crate::model::{Layout, Moment};
use crate::progress::Progress;
use crate::sort::Held;

/// The right to write one table, until it is dropped.
pub struct Writer {
    root: PathBuf,
    disk: Arc<dyn Disk>,
    _lock: WriteLock,
}

#[derive(Clone, Debug)]
pub struct Committed {
    pub run: Run,
    /// Directories that a metastore does not know until `MSCK REPAIR TABLE`.
    pub new_partitions: Vec<String>,
}

impl Writer {
    /// Takes the table's lock, and finishes or clears away whatever an earlier writer left half done.
    /// `purpose` is the command, as a second writer is told it.
    pub fn lock(root: &Path, purpose: &str) -> Result<Self> {
        Self::lock_on(root, purpose, Arc::new(RealDisk))
    }

    /// As [`Writer::lock`], but it leaves a directory that has no definition untouched.
    pub fn lock_defined(root: &Path, purpose: &str) -> Result<Self> {
        fs::metadata(root).at_path(root)?;
        if own_path(root, STATE_FILE).exists() { Self::lock(root, purpose) } else { Err(Table::undefined(root)) }
    }

    pub fn lock_on(root: &Path, purpose: &str, disk: Arc<dyn Disk>) -> Result<Self> {
        if root.is_file() {
            return Err(Error::new("a single file can be read, but not changed")
                .at(root.display())
                .hint("name a table's directory"));
        }
        let writer = Self { _lock: WriteLock::acquire(root, purpose)?, root: root.into(), disk };
        writer.recover()?;
        Ok(writer)
    }

    /// Finishes an interrupted commit, and clears away what was staged for one that did not take effect.
    pub fn recover(&self) -> Result<()> {
        let state = State::read(&self.root)?;
        if let Some(state) = &state
            && let Some(intent) = Intent::unfinished(&self.root, state.generation)?
        {
            let _gate = close_gate(&self.root)?;
            // The writer may have died between the state's rename and its sync.
            self.disk.run(Step::Sync(&self.root.join(OWN_DIRECTORY)))?;
            intent.make_directories(&self.root, &*self.disk, &mut Vec::new())?;
            intent.finish(&self.root, state.generation, &*self.disk)?;
        }
        self.sweep(state.as_ref().map_or(&[], |state| &state.runs))
    }

    /// Removes the files in `_lalian/` that none of these runs keeps.
    fn sweep(&self, runs: &[Run]) -> Result<()> {
        let kept: HashSet<&str> = runs.iter().flat_map(Run::attachments).map(|attachment| &*attachment.name).collect();
        let directory = self.root.join(OWN_DIRECTORY);
        for entry in fs::read_dir(&directory).at_path(&directory)? {
            let name = entry.at_path(&directory)?.file_name().to_string_lossy().into_owned();
            if PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !kept.contains(&*name) {
                self.disk.run(Step::Remove(&directory.join(name)))?;
            }
        }
        Ok(())
    }

    /// Stores the definition that `table` was read by. It is not a run, and moves no data.
    pub fn define(&self, table: &Table) -> Result<()> {
        self.transact(table, &Progress::default(), |_, _| Ok(())).map(drop)
    }

    /// Applies a change that was planned against `table`, as a new run that began at `started`.
    pub fn commit(
        &self,
        table: &Table,
        change: &Change,
        action: Action,
        started: Instant,
        progress: &Progress,
    ) -> Result<Committed> {
        check_partitions(table, change)?;
        let rewritten: HashSet<&str> = change.partitions().collect();
        let mut outside_changes = table.outside_changes();
        // Files that were there before the first run are the table as it was adopted, and no news.
        let adopted = table.runs().first().map_or(i64::MAX, |first| first.at.micros().saturating_mul(1000));
        let old: HashSet<&str> = table
            .files()
            .iter()
            .filter(|file| file.stored.stamp.modified < adopted)
            .map(|file| &*file.stored.path)
            .collect();
        let own: HashSet<&str> = table.state.files.iter().map(|record| partition_of(&record.path)).collect();
        outside_changes.retain(|change| {
            rewritten.contains(change.partition()) && (own.contains(change.partition()) || !old.contains(&*change.path))
        });
        let (run, new_partitions) = self.transact(table, progress, |stage, state| {
            let patches = match &change.staged {
                Some(parts) => parts.iter().flat_map(|part| stage.adopt(part)).collect(),
                None => {
                    change.sources.check_unchanged()?;
                    let rewritten = Rewrite::of(table, change).run(stage, progress);
                    // A file that changed is the likelier cause of any other refusal too.
                    change.sources.check_unchanged().and(rewritten)?;
                    stage.attach_patches()?
                }
            };
            let attach = |kind, blocks: &[Held], shared: &[Attachment]| {
                Ok::<_, Error>(shared.iter().cloned().chain(stage.attach_blocks(kind, blocks)?).collect())
            };
            let (id, stored_columns) = (table.next_run_id(), table.state.definition.columns.len());
            let outside_until = table.outside_until()?;
            state.outside_until = action.outside_until_after(outside_until);
            let run = Run {
                id,
                action,
                at: Moment::now(),
                user: lock::user(),
                rows_added: change.rows_added,
                rows_removed: change.rows_removed,
                undone: false,
                cancels: change.cancels.clone(),
                added_columns: table.schema().columns.iter().skip(stored_columns).cloned().collect(),
                outside_changes: outside_changes.iter().map(OutsideChange::to_string).collect(),
                outside_until_before: outside_until,
                patches: Some(patches),
                notes: attach("notes", &change.notes, &change.shared_notes)?,
                set_aside: attach("aside", &change.set_aside, &change.shared_set_aside)?,
                millis: started.elapsed().as_millis() as u64,
            };
            // A new run ends the chance to redo.
            for undone in state.runs.iter_mut().filter(|run| run.undone) {
                (undone.patches, undone.notes) = (None, Vec::new());
            }
            state.runs.push(run.clone());
            Ok(run)
        })?;
        Ok(Committed { run, new_partitions })
    }

    /// Lets `prepare` stage files and edit the next state, then commits both. Also returns the new partitions.
    pub(super) fn transact<T>(
        &self,
        table: &Table,
        progress: &Progress,
        prepare: impl FnOnce(&Stage<'_>, &mut State) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        let stage = Stage::new(table, &*self.disk, String::new());
        let definition = table.schema().definition().clone();
        let mut state =
            State { format: FORMAT_VERSION, generation: stage.generation, definition, ..table.state.clone() };
        let (own, mut made) = (self.root.join(OWN_DIRECTORY), Vec::new());
        let take_effect = || {
            // Checked first too: staging on top of a newer commit would reuse the names of its files.
            refuse_if_changed(table)?;
            let prepared = prepare(&stage, &mut state)?;
            let intent = record_files(&stage, &mut state);
            intent.check_names(&self.root)?;
            let as_json = |json: serde_json::Result<Vec<u8>>| [json.map(Cow::Owned).map_err(Error::new)];
            stage.write(&Intent::file_name(state.generation), as_json(serde_json::to_vec(&intent)))?;
            let next_state =
                stage.write(&format!("stage-{}.json", state.generation), as_json(serde_json::to_vec_pretty(&state)))?;
            stage.sync(progress)?;
            // Made now, so that a full disk refuses the commit and does not strand it.
            intent.make_directories(&self.root, &*self.disk, &mut made)?;
            self.sync_names(table.is_defined())?;
            let gate = close_gate(&self.root)?;
            refuse_if_changed(table)?;
            progress.begin(Progress::COMMITTING, 1);
            progress.check()?;
            self.disk.run(Step::Rename { from: &next_state, to: &own_path(&self.root, STATE_FILE) })?;
            Ok((prepared, intent, gate))
        };
        let (prepared, intent, _gate) = take_effect().inspect_err(|_: &Error| {
            // What cannot be cleared now is harmless, and the next writer clears it.
            let _ = self.recover();
            let _ = made.iter().rev().try_for_each(|directory| self.disk.run(Step::RemoveDirectory(directory)));
        })?;
        let finished =
            self.disk.run(Step::Sync(&own)).and_then(|()| intent.finish(&self.root, state.generation, &*self.disk));
        finished.map_err(|cause| {
            Error::new(format!("the change is committed, but its files are not all in place: {cause}")).hint(
                "lalian reads the table whole. Mend the cause and run the command again, before other tools read it",
            )
        })?;
        let _ = self.sweep(&state.runs);
        let partitions: HashSet<&str> = intent.additions.iter().map(|addition| partition_of(&addition.path)).collect();
        let relative = made.iter().filter_map(|directory| directory.strip_prefix(&self.root).ok()?.to_str());
        Ok((prepared, relative.filter(|directory| partitions.contains(directory)).map(Into::into).collect()))
    }

    /// Makes the staged names durable and, in a table's first commit, the directories that they are in.
    fn sync_names(&self, was_defined: bool) -> Result<()> {
        let own = self.root.join(OWN_DIRECTORY);
        let directories = [own, self.root.clone(), self.root.join("..")];
        directories
            .iter()
            .take(if was_defined { 1 } else { 3 })
            .try_for_each(|directory| self.disk.run(Step::Sync(directory)))
    }
}

impl Action {
    /// A rollback takes other tools' later merges away too.
    pub(super) fn outside_until_after(&self, before: Option<Moment>) -> Option<Moment> {
        match self {
            Self::Rollback { date } => before.map(|until| until.min(*date)),
            _ => before,
        }
    }
}

/// Brings the state's file records up to what was staged, and returns the swaps that make them true.
fn record_files(stage: &Stage<'_>, state: &mut State) -> Intent {
    let (files, mut staged) = (stage.table.files(), stage.staged());
    let (additions, added): (Vec<_>, Vec<_>) = std::mem::take(&mut staged.additions).into_iter().unzip();
    let added_paths: HashSet<&str> = added.iter().map(|record| &*record.path).collect();
    let removed: HashSet<&str> = staged.removals.iter().map(|&id| &*files[id].stored.path).collect();
    let rewritten: HashSet<&str> = added_paths.iter().chain(&removed).map(|path| partition_of(path)).collect();
    let removals =
        staged.removals.par_iter().map(|&id| &files[id]).filter(|file| !added_paths.contains(&*file.stored.path));
    let removals =
        removals.map(|file| Removal { path: file.stored.path.clone(), digest: file.foreign_digest().cloned() });
    let intent = Intent { additions, removals: removals.collect() };

    // A record that no longer holds stays as evidence of the loss, until its partition is written again.
    let holding = files.iter().filter_map(|file| file.record.as_ref());
    let held: HashSet<&str> = holding.clone().map(|record| &*record.path).collect();
    state.files.retain(|record| !held.contains(&*record.path) && !rewritten.contains(partition_of(&record.path)));
    state.files.extend(holding.filter(|record| !removed.contains(&*record.path)).cloned());
    state.files.extend(added.iter().cloned());
    state.files.sort_by(|a, b| (partition_of(&a.path), &a.first).cmp(&(partition_of(&b.path), &b.first)));
    intent
}

fn refuse_if_changed(table: &Table) -> Result<()> {
    match table.first_difference()? {
        Some(path) => Err(Error::new("this changed while the run was being prepared, so nothing was written")
            .at(table.root().join(path).display())
            .hint("run it again when the other job has finished")),
        None => Ok(()),
    }
}

/// Refuses a change that would leave directories that Hive cannot read, or an unusable number of them.
fn check_partitions(table: &Table, change: &Change) -> Result<()> {
    const MOST_NEW: usize = 20_000;
    let schema = table.schema();
    let partitioned = table.partitions().iter().find(|partition| !partition.directory.is_empty());
    if let Some(partition) = partitioned.filter(|_| schema.layout == Layout::Flat && change.rows_added > 0) {
        return Err(Error::new("the table is partitioned by something other than its end, so lalian can only read it")
            .at(table.root().join(&partition.directory).display())
            .hint("open one partition as the table, or copy the rows to a table with one of lalian's layouts"));
    }
    if change.partitions().len() > table.partitions().len() + MOST_NEW {
        return Err(Error::new(format!("the run would make over {MOST_NEW} partitions, one for each end"))
            .hint("keep versions that end at a time of day in a table with `--layout flat` or `--layout by-end`"));
    }
    Ok(())
}
