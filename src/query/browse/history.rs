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

impl Stint {
    /// The first and the last moment at which one of the versions starts or ends.
    pub fn extent(versions: &[Self]) -> (Moment, Moment) {
        let moments = versions.iter().flat_map(|stint| [stint.start, stint.end]).filter(|moment| !moment.is_open());
        let epoch = Moment::from_micros(0);
        (moments.clone().min().unwrap_or(epoch), moments.max().unwrap_or(epoch))
    }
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

    /// How long the key had no version before this one, in microseconds, if it was away.
    pub fn away_before(&self, version: usize) -> Option<i64> {
        let (left, back) = (self.versions[version.checked_sub(1)?].end, self.versions[version].start);
        (left < back).then(|| back.micros() - left.micros())
    }

    /// Whether the version ends with none to follow at once.
    pub fn is_deleted_after(&self, version: usize) -> bool {
        let end = self.versions[version].end;
        !end.is_open() && self.versions.get(version + 1).is_none_or(|next| next.start > end)
    }

    pub fn row<'t>(&self, table: &'t Table, version: usize) -> &'t [u8] {
        table.row_at(self.versions[version].place).text
    }

    /// The columns in which a version differs from the one before it.
    pub fn changed_in(&self, table: &Table, version: usize) -> Vec<usize> {
        let Some(before) = version.checked_sub(1) else { return Vec::new() };
        table.schema().changed_columns(self.row(table, before), self.row(table, version))
    }

    /// The version since which a column has had the value that it has in `version`.
    pub fn unchanged_since(&self, table: &Table, version: usize, column: usize) -> usize {
        let changes = self.changes.get_or_init(|| {
            let mut changes = vec![Vec::new(); table.schema().columns.len()];
            for version in 0..self.versions.len() {
                self.changed_in(table, version).into_iter().for_each(|at| changes[at].push(version));
            }
            changes
        });
        let changes = &changes[column];
        changes[..changes.partition_point(|&changed| changed <= version)].last().copied().unwrap_or(0)
    }
}
