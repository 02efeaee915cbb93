//! Batches that the user wants merged, and the refusals that they have waived.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::extract::{Batch, ReadOptions};
use crate::merge::{self, MergeOptions, Planned};
use crate::progress::Progress;
use crate::store::{Committed, Table, Writer};
use crate::wording::shell_path;

/// A flag of `lalian merge` that lets a refused batch go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiver {
    Force,
    Evolve,
    SkipBadRows,
    LastWins,
}

#[derive(Clone)]
pub struct Attempt {
    /// Oldest first. The first is the one that is previewed.
    pub batches: Vec<Batch>,
    /// `None` for the table's own.
    source: Option<PathBuf>,
    pub waivers: Vec<Waiver>,
}

impl Waiver {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Force => "--force",
            Self::Evolve => "--evolve",
            Self::SkipBadRows => "--skip-bad-rows",
            Self::LastWins => "--on-conflict last",
        }
    }
}

impl Attempt {
    pub fn new(batches: Vec<Batch>, source: Option<PathBuf>) -> Self {
        Self { batches, source, waivers: Vec::new() }
    }

    /// The waiver that a refusal's hint names, unless it is given already.
    pub fn waiver_for(&self, refusal: &Error) -> Option<Waiver> {
        let hint = refusal.next_step()?;
        let all = [Waiver::Force, Waiver::Evolve, Waiver::SkipBadRows, Waiver::LastWins];
        all.into_iter().find(|waiver| hint.contains(waiver.flag()) && !self.has(*waiver))
    }

    pub fn has(&self, waiver: Waiver) -> bool {
        self.waivers.contains(&waiver)
    }

    /// The guards are always asked, so that a preview can say which ones [`Waiver::Force`] passes.
    pub fn plan_first(&self, table: &Table, progress: &Progress) -> Result<Planned> {
        let (evolve, skip_bad_rows) = (self.has(Waiver::Evolve), self.has(Waiver::SkipBadRows));
        let read = ReadOptions { evolve, skip_bad_rows, ..ReadOptions::default() };
        let options = MergeOptions { last_wins: self.has(Waiver::LastWins), read, ..MergeOptions::default() };
        merge::plan(table, &self.batches[0], &options, progress)
    }

    /// Merges the first batch with no preview, so no guard is passed. `None` if it is a repeat.
    pub fn merge_first(&self, root: &Path, writer: &Writer, progress: &Progress) -> Result<Option<Committed>> {
        let table = Table::open(root)?;
        match self.plan_first(&table, progress)? {
            Planned::Merge(plan) => plan.commit(writer, &table, progress).map(Some),
            Planned::Repeat(_) => Ok(None),
        }
    }

    /// Goes on to the next batch, and returns whether there is one. Its guards are its own to waive.
    pub fn advance(&mut self) -> bool {
        self.batches.remove(0);
        self.waivers.retain(|waiver| *waiver != Waiver::Force);
        !self.batches.is_empty()
    }

    /// The command that merges the first batch in the same way.
    pub fn command(&self, root: &Path) -> String {
        let mut words = vec!["lalian merge".into(), shell_path(root)];
        words.extend(self.source.as_deref().map(shell_path));
        words.push(format!("--date {}", self.batches[0].date));
        words.extend(self.waivers.iter().map(|waiver| waiver.flag().into()));
        words.join(" ")
    }
}
