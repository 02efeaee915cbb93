//! Problems and their repairs. `docs/problems.md` has the rules.
//!
//! An [`Auditor`] judges one chain and touches no file. [`check`] and [`plan_repair`] take it over a table.

mod against;
mod auditor;
mod clashes;
mod exam;
mod outside;
mod problem;
mod repair;
mod seams;

pub use against::{Difference, Mismatch, compare};
pub use auditor::Auditor;
pub use problem::{Kind, Problem, Tally, key_label};
pub use repair::{Repair, Request, plan_repair, plan_repair_with};

use crate::error::Result;
use crate::progress::Progress;
use crate::sort::Sorted;
use crate::store::{Scan, Selection, Table};

/// How much a check read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checked {
    pub keys: u64,
    pub rows: u64,
}

/// Hands every problem to `sink`: those of keys in key order, and then those of files.
pub fn check(table: &Table, progress: &Progress, mut sink: impl FnMut(Problem) -> Result<()>) -> Result<Checked> {
    let (auditor, mut checked) = (Auditor::new(table), Checked::default());
    let check_range = |sorted: &Sorted<'_>| {
        let mut problems = Vec::new();
        auditor.each_suspect(sorted.groups(), |_, chain| problems.append(&mut auditor.problems(chain)));
        Ok((problems, Checked { keys: sorted.groups().len() as u64, rows: sorted.rows().len() as u64 }))
    };
    let scan = Scan::new(table, &Selection::all(table), progress)?;
    scan.each_range("checking", progress, check_range, |(problems, read)| {
        checked = Checked { keys: checked.keys + read.keys, rows: checked.rows + read.rows };
        problems.into_iter().try_for_each(&mut sink)
    })?;
    outside::problems(table, progress)?.into_iter().try_for_each(sink)?;
    Ok(checked)
}
