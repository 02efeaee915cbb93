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
mod screening;
mod seams;

pub use against::{Difference, Mismatch, compare};
pub use auditor::Auditor;
pub use outside::problems as file_problems;
pub use problem::{Kind, Problem, Tally};
pub use repair::{Repair, Request, plan_repair, plan_repair_with};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::progress::Progress;
use crate::sort::Sorted;
use crate::store::{Scan, Selection, Table};

/// How much a check read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub keys: u64,
    pub rows: u64,
}

impl std::ops::AddAssign for Checked {
    fn add_assign(&mut self, other: Self) {
        (self.keys, self.rows) = (self.keys + other.keys, self.rows + other.rows);
    }
}

/// Hands every problem to `sink`: those of keys in key order, and then those of files.
pub fn check(table: &Table, progress: &Progress, mut sink: impl FnMut(Problem) -> Result<()>) -> Result<Checked> {
    let (auditor, mut checked) = (Auditor::new(table), Checked::default());
    let scan = Scan::new(table, &Selection::all(table), progress)?;
    let check_range = |sorted: &Sorted<'_>| Ok(auditor.check_range(sorted));
    scan.each_range("checking", progress, check_range, |(problems, read)| {
        checked += read;
        problems.into_iter().try_for_each(&mut sink)
    })?;
    file_problems(table, progress)?.into_iter().try_for_each(sink)?;
    Ok(checked)
}

impl Auditor<'_> {
    pub fn check_range(&self, sorted: &Sorted<'_>) -> (Vec<Problem>, Checked) {
        let mut problems = Vec::new();
        self.each_suspect(sorted.groups(), |chain| problems.append(&mut self.examine(chain)));
        (problems, Checked { keys: sorted.groups().len() as u64, rows: sorted.rows().len() as u64 })
    }
}
