//! `--engine spark`, for a table on a path that the executors share.
//!
//! A job has two stages. In the first, each task deals its share of the unsorted rows out to ranges, as one machine
//! would. Spark carries each range to one task of the second, which does with it what one machine would.
//! A merge is two jobs, with the guards between them: one plans the change, and one stages its files.

mod executor;
mod message;
mod submit;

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
        let uncovered = [
            (options.read.skip_bad_rows, "--skip-bad-rows"),
            (options.read.evolve, "--evolve"),
            (batch.files.iter().any(|(path, _)| !path.is_file()), "standard input or a pipe"),
        ];
        uncovered.iter().try_for_each(|&(is_asked, what)| refuse_if(is_asked, what))?;
        refuse_unless_text(table)?;
        let mut shared: Vec<SharedEdits> = Vec::new();
        let on_spark = |zip: &mut Zip<'_>| {
            let mut batch = batch.clone();
            batch.files.iter_mut().try_for_each(|(path, _)| absolute(path).map(|whole| *path = whole))?;
            let (ranges, size) = (zip.ranges(progress)?, batch.stamp().size);
            let sides = vec![
                Side { selection: Some(zip.selection()), ranges: ranges.clone() },
                Side { selection: None, ranges },
            ];
            let (work, mut report) = (Work::Zip { batch, options: options.clone(), dry_run }, Report::default());
            let mut reports = Vec::new();
            for done in self.run(Job::new(table, work, sides, 0, size)?, progress)? {
                match done {
                    Done::Zipped { unit, report } => reports.push((unit, report)),
                    Done::Shared(edits) => shared.push(edits),
                    _ => {}
                }
            }
            reports.sort_by_key(|(unit, _)| *unit);
            reports.into_iter().for_each(|(_, part)| report.extend(part));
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
        change.set_staged(
            done.into_iter().filter_map(|done| if let Done::Staged(part) = done { Some(part) } else { None }).collect(),
        );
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
        let done =
            self.run(Job::new(table, Work::Check, vec![Side { selection: Some(selection), ranges }], 0, 0)?, progress)?;
        let mut parts: Vec<_> = done
            .into_iter()
            .filter_map(|done| {
                if let Done::Checked { unit, problems, read } = done { Some((unit, problems, read)) } else { None }
            })
            .collect();
        parts.sort_by_key(|part| part.0);
        let mut checked = Checked::default();
        for (_, problems, read) in parts {
            checked += read;
            problems.into_iter().try_for_each(&mut sink)?;
        }
        audit::file_problems(table, progress)?.into_iter().try_for_each(sink).map(|()| checked)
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
