//! The versions around a problem, as they are stored and as a repair would leave them.

use super::Stint;
use crate::audit::{Auditor, Problem, Request};
use crate::model::{Chain, Moment, Place};
use crate::store::Table;

/// One version, in a line of its own.
pub struct Lane<'a> {
    pub stint: Stint,
    pub text: &'a [u8],
    /// Which of the problem's rows it is or comes from, counted from 1.
    pub number: Option<usize>,
}

pub struct Lanes<'a> {
    pub shown: Vec<Lane<'a>>,
    /// The versions of a long chain that are left out before those, and in all.
    pub skipped: usize,
    pub left_out: usize,
}

impl<'a> Lanes<'a> {
    /// The most versions, and the most of a problem's rows, that are shown.
    pub const MOST: usize = 12;
    /// Versions shown before the problem's first.
    const LEAD: usize = 2;

    pub fn before_and_after(table: &Table, problem: &Problem, chain: &Chain<'a>, request: &Request) -> [Self; 2] {
        let lane = |text, place: Option<Place>, start: Moment, end: Moment| Lane {
            stint: Stint { place: place.unwrap_or_default(), start, stored_start: start, end },
            text,
            number: problem.rows.iter().take(Self::MOST).position(|row| Some(*row) == place).map(|index| index + 1),
        };
        let mut stored = Vec::new();
        for version in &chain.versions {
            stored.push(lane(version.row.text, Some(version.row.place), version.stored_start, version.end));
        }
        let mut repaired = Vec::new();
        for draft in Auditor::new(table).after_repair(chain, request) {
            repaired.push(lane(draft.text, draft.origin.map(|origin| origin.row.place), draft.start, draft.end));
        }
        let first_involved = stored.iter().position(|lane| lane.number.is_some()).unwrap_or(0);
        let skipped = first_involved.saturating_sub(Self::LEAD).min(stored.len().saturating_sub(Self::MOST));
        [stored, repaired].map(|all| {
            let count = all.len();
            let shown: Vec<_> = all.into_iter().skip(skipped).take(Self::MOST).collect();
            Self { left_out: count - shown.len(), shown, skipped }
        })
    }
}

/// The column `status`, and then those that tell the problem's rows apart.
pub fn telling_columns(table: &Table, problem: &Problem, status: Option<usize>) -> Vec<usize> {
    let mut columns: Vec<usize> = status.into_iter().collect();
    for &[earlier, later] in problem.rows.array_windows().take(Lanes::MOST - 1) {
        for at in table.schema().changed_columns(table.row_at(earlier).text, table.row_at(later).text) {
            if !columns.contains(&at) {
                columns.push(at);
            }
        }
    }
    columns
}

/// The repair that mends a problem, among others. A warning is mended only when its kind is asked for.
pub fn request_for(problem: &Problem) -> Request {
    let kinds = if problem.kind.is_warning() { vec![problem.kind] } else { Vec::new() };
    Request { kinds, ..Request::default() }
}
