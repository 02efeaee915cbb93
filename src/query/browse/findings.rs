//! A check's problems, kept so that they can be looked through.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Catalog;
use crate::audit::{self, Checked, Kind, Problem, Tally};
use crate::error::Result;
use crate::model::Key;
use crate::progress::Progress;

/// Problems of one kind beyond these are counted, and not listed.
const LISTED: usize = 20_000;

pub struct Findings {
    /// The state of the table that the problems' rows are in.
    pub catalog: Arc<Catalog>,
    pub checked: Checked,
    pub tally: Tally,
    /// By kind, and then in key order.
    pub listed: Vec<Problem>,
    /// How many of each kind a repair can mend with no row chosen.
    pub mendable: BTreeMap<Kind, u64>,
}

impl Findings {
    pub fn check(catalog: Arc<Catalog>, progress: &Progress) -> Result<Self> {
        let mut tally = Tally::default();
        let mut by_kind = BTreeMap::<Kind, Vec<Problem>>::new();
        let mut mendable = BTreeMap::new();
        let checked = audit::check(catalog.table(), progress, |problem| {
            if !problem.undecided && problem.kind != Kind::ChangedOutside {
                *mendable.entry(problem.kind).or_default() += 1;
            }
            let listed = by_kind.entry(problem.kind).or_default();
            if listed.len() < LISTED {
                listed.push(problem.clone());
            }
            tally.add(problem);
            Ok(())
        })?;
        Ok(Self { catalog, checked, tally, listed: by_kind.into_values().flatten().collect(), mendable })
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.tally.by_kind().map(|(kind, ..)| kind)
    }

    /// `None` for a problem of a whole file.
    pub fn key_of(&self, problem: &Problem) -> Option<Key> {
        problem.rows.first().map(|&row| self.catalog.key_at(row))
    }

    /// Where the kind begins in [`Findings::listed`].
    pub fn first_of(&self, kind: Kind) -> usize {
        self.listed.partition_point(|problem| problem.kind < kind)
    }

    /// Where one of the key's problems is in [`Findings::listed`].
    pub fn position(&self, key: &Key) -> Option<usize> {
        let order = |problem: &Problem| (problem.kind, self.key_of(problem));
        self.kinds().find_map(|kind| self.listed.binary_search_by_key(&(kind, Some(key.clone())), order).ok())
    }
}
