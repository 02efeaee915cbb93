//! A chain that borrows nothing, so that a screen can keep it from one frame to the next.

use std::cell::OnceCell;

use super::Shown;
use crate::audit::Kind;
use crate::model::{Chain, Flaw, Moment, Place, Schema};
use crate::store::Table;

/// A version without its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stint {
    pub place: Place,
    pub start: Moment,
    pub stored_start: Moment,
    pub end: Moment,
}

pub struct History {
    pub versions: Vec<Stint>,
    pub malformed: Vec<(Place, Flaw)>,
    /// `None` if the key began later.
    pub shown: Option<Shown>,
    /// Each kind once.
    pub problems: Vec<Kind>,
    /// For each column, the versions in which it differs from the one before.
    changes: OnceCell<Vec<Vec<usize>>>,
}

impl History {
    pub fn of(schema: &Schema, chain: &Chain<'_>, moment: Moment, mut problems: Vec<Kind>) -> Self {
        problems.sort_unstable();
        problems.dedup();
        let stints = chain.versions.iter().map(|version| Stint {
            place: version.row.place,
            start: version.start,
            stored_start: version.stored_start,
            end: version.end,
        });
        let malformed = chain.malformed.iter().map(|malformed| (malformed.row.place, malformed.flaw)).collect();
        Self {
            versions: stints.collect(),
            malformed,
            shown: Shown::of(schema, chain, moment),
            problems,
            changes: OnceCell::new(),
        }
    }

    /// The version since which a column has had the value that it has in `version`.
    pub fn unchanged_since(&self, table: &Table, version: usize, column: usize) -> usize {
        let changes = self.changes.get_or_init(|| {
            let mut changes = vec![Vec::new(); table.schema().columns.len()];
            for (before, pair) in self.versions.windows(2).enumerate() {
                let [old, new] = [pair[0], pair[1]].map(|stint| table.row_at(stint.place).text);
                table.schema().changed_columns(old, new).into_iter().for_each(|at| changes[at].push(before + 1));
            }
            changes
        });
        let changes = &changes[column];
        changes[..changes.partition_point(|&changed| changed <= version)].last().copied().unwrap_or(0)
    }
}
