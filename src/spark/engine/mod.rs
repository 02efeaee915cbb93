//! `--engine spark`, for a table on a path that the executors share.
//!
//! A job has two stages. In the first, each task deals its share of the unsorted rows out to ranges, as one machine
//! would. Spark carries each range to one task of the second, which does with it what one machine would.
//! A merge is two jobs, with the guards between them: one plans the change, and one stages its files.

mod executor;
mod message;
mod submit;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use executor::{deal, work};

use self::message::{Done, Job, Side, Work};
use crate::audit::{self, Checked, Problem};
use crate::error::{AtPath, Error, Result};
use crate::extract::Batch;
use crate::merge::{self, MergeOptions, Planned, Report, Zip};
use crate::model::FileFormat;
use crate::progress::Progress;
use crate::store::{Change, Rewrite, Scan, Selection, SharedEdits, Table};

pub struct Spark {
    /// `key=value` settings on top of the user's own configuration.
    pub conf: Vec<String>,
}

impl Spark {
    /// Plans a merge and, unless it is a dry run or a guard refuses it, stages its files. The caller holds the lock.
    pub fn plan(
        &self,
        table: &Table,
        batch: &Batch,
        options: &MergeOptions,
        dry_run: bool,
        progress: &Progress,
    ) -> Result<Planned> {
        refuse_if(options.read.skip_bad_rows, "--skip-bad-rows")?;
        refuse_if(options.read.evolve, "--evolve")?;
        refuse_if(batch.files.iter().any(|(path, _)| !path.is_file()), "standard input or a pipe")?;
        refuse_unless_text(table)?;
        let mut shared: Vec<SharedEdits> = Vec::new();
        let on_spark = |zip: &mut Zip<'_>| {
            let mut batch = batch.clone();
            for (path, _) in &mut batch.files {
                *path = absolute(path)?;
            }
            let (ranges, size) = (zip.ranges(progress)?, batch.stamp().size);
            let sides = vec![
                Side { selection: Some(zip.selection()), ranges: ranges.clone() },
                Side { selection: None, ranges },
            ];
            let work = Work::Zip { batch, options: options.clone(), dry_run };
            let mut reports = BTreeMap::new();
            for done in self.run(Job::new(table, work, sides, 0, size)?, progress)? {
                match done {
                    Done::Zipped { unit, report } => _ = reports.insert(unit, report),
                    Done::Shared(edits) => shared.push(edits),
                    _ => {}
                }
            }
            let mut report = Report::default();
            reports.into_values().for_each(|part| report.extend(part));
            Ok((Change::of_shared(table, &shared)?, report))
        };
        let mut planned = merge::plan_with(table, batch, options, on_spark)?;
        if let Planned::Merge(plan) = &mut planned
            && !dry_run
            && plan.refusals.is_empty()
        {
            self.stage(table, &mut plan.change, shared, progress)?;
        }
        Ok(planned)
    }

    fn stage(&self, table: &Table, change: &mut Change, edits: Vec<SharedEdits>, progress: &Progress) -> Result<()> {
        let rewrite = Rewrite::of(table, change);
        let side =
            |index| Ok(Side { selection: Some(rewrite.selection(index)), ranges: rewrite.ranges(index, progress)? });
        let sides = (0..rewrite.unsorted_partitions()).map(side).collect::<Result<_>>()?;
        let job = Job::new(table, Work::Rewrite { edits }, sides, rewrite.tasks(), 0)?;
        let done = if job.units == 0 { Vec::new() } else { self.run(job, progress)? };
        let staged = done.into_iter().filter_map(|done| match done {
            Done::Staged(part) => Some(part),
            _ => None,
        });
        change.set_staged(staged.collect());
        Ok(())
    }

    /// As [`audit::check`]. The problems come back through Spark's driver, so nothing is written.
    pub fn check(
        &self,
        table: &Table,
        progress: &Progress,
        mut sink: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Checked> {
        refuse_unless_text(table)?;
        let selection = Selection::all(table);
        let ranges = Scan::cut(table, &selection, Vec::new(), table.sizes().chunk(), progress)?;
        let job = Job::new(table, Work::Check, vec![Side { selection: Some(selection), ranges }], 0, 0)?;
        let mut parts = BTreeMap::new();
        for done in self.run(job, progress)? {
            if let Done::Checked { unit, problems, read } = done {
                parts.insert(unit, (problems, read));
            }
        }
        let mut checked = Checked::default();
        for (problems, read) in parts.into_values() {
            checked += read;
            problems.into_iter().try_for_each(&mut sink)?;
        }
        audit::file_problems(table, progress)?.into_iter().try_for_each(sink)?;
        Ok(checked)
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    path.canonicalize().at_path(path)
}

fn refuse_unless_text(table: &Table) -> Result<()> {
    refuse_if(table.schema().format != FileFormat::Text, "ORC, Parquet or exported tables")
}

/// Refuses, by name, something that the engine does not cover.
pub fn refuse_if(is_asked: bool, what: &str) -> Result<()> {
    match is_asked {
        true => Err(Error::new(format!("the Spark engine does not cover {what}"))
            .hint("leave out `--engine spark`, or see `lalian sql TABLE merge`")),
        false => Ok(()),
    }
}
