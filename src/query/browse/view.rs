//! Which keys are listed, and in what order.

use std::sync::Arc;

use rayon::prelude::*;

use super::catalog::{Entry, Reading, places_of};
use super::order::Order;
use super::search::Fit;
use super::{Catalog, ChainId, Column, Piece, Search, Shown};
use crate::audit::Auditor;
use crate::error::Result;
use crate::model::{Chain, Moment, Place, Schema};
use crate::progress::Progress;
use crate::query::filter::{Filter, Subject};

/// Fuzzy matches beyond these are listed in key order, without a score.
const SCORED: usize = 2_000;
/// Chains in one piece of a sorted listing.
const PIECE: usize = 16 << 10;

#[derive(Clone)]
pub struct View {
    /// [`Moment::OPEN`] for now.
    pub moment: Moment,
    pub filters: Vec<Filter>,
    pub search: Option<Arc<Search>>,
    pub sort: Option<Sort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub column: Column,
    pub descending: bool,
}

type HasProblem<'f> = &'f (dyn Fn(&Chain<'_>) -> bool + Sync);

impl View {
    pub fn is_in_key_order(&self) -> bool {
        self.search.is_none() && self.sort.is_none()
    }

    /// Whether deleted keys count by their last values.
    pub fn asks_for_deleted(&self) -> bool {
        self.filters.iter().any(Filter::asks_for_deleted)
    }

    /// Hands over the listing's pieces as they are found.
    pub fn list(&self, catalog: &Catalog, progress: &Progress, sink: impl FnMut(Piece)) -> Result<()> {
        let auditor = Auditor::new(catalog.table());
        let has_problem: HasProblem<'_> = &|chain| !auditor.problems(chain).is_empty();
        match (self.sort, &self.search) {
            (Some(sort), _) => self.list_sorted(catalog, sort, has_problem, progress, sink),
            (None, Some(search)) => self.list_by_fit(catalog, search, has_problem, progress, sink),
            (None, None) => self.list_by_key(catalog, has_problem, progress, sink),
        }
    }

    /// A chain's period often settles it, with no row read.
    fn list_by_key(
        &self,
        catalog: &Catalog,
        has_problem: HasProblem<'_>,
        progress: &Progress,
        mut sink: impl FnMut(Piece),
    ) -> Result<()> {
        let (stage, reading) =
            if self.filters.is_empty() { ("reading", Reading::Few) } else { ("filtering", Reading::All) };
        catalog.pass(
            stage,
            reading,
            progress,
            Vec::new,
            |ids, entry, chain| {
                let first_day = entry.period.days().map(|(first, _)| first);
                let is_listed = match first_day {
                    Some(day) if day > self.moment => false,
                    _ if self.filters.is_empty() && first_day.is_none_or(|day| day.end_of_day() <= self.moment) => true,
                    _ => {
                        catalog.read(entry.places, chain);
                        self.admit(catalog.table().schema(), chain, has_problem).is_some()
                    }
                };
                if is_listed {
                    ids.push(entry.id);
                }
            },
            |ids| {
                sink(Piece::listed(0, ids));
                Ok(())
            },
        )
    }

    /// How the key stands, if it had begun and passes the filters. A deleted key has no values to pass them with.
    #[inline]
    fn admit(&self, schema: &Schema, chain: &Chain<'_>, has_problem: HasProblem<'_>) -> Option<Shown> {
        let shown = Shown::of(schema, chain, self.moment)?;
        let passes = |filter: &Filter| match shown.version {
            None => filter.needs_problems() && has_problem(chain),
            Some(_) if shown.is_deleted && !filter.needs_whole_chain() && !self.asks_for_deleted() => false,
            Some(version) => {
                let (shown, has_problem) = (&chain.versions[version], &|| has_problem(chain));
                filter.matches(schema, &Subject { chain, shown, moment: self.moment, has_problem })
            }
        };
        self.filters.iter().all(passes).then_some(shown)
    }

    /// The best fit among the rows that the key had by then, if the view admits it.
    #[inline]
    fn fit<'a>(
        &self,
        catalog: &'a Catalog,
        search: &Search,
        entry: &Entry<'a>,
        chain: &mut Chain<'a>,
        has_problem: HasProblem<'_>,
    ) -> Option<Fit> {
        let (table, schema) = (catalog.table(), catalog.table().schema());
        let best = entry.places.iter().filter_map(|&place| search.fit(schema, table.row_at(place).text)).min()?;
        if self.moment.is_open() && self.filters.is_empty() {
            return Some(best);
        }
        catalog.read(entry.places, chain);
        self.admit(schema, chain, has_problem)?;
        let begun = chain.versions.iter().filter(|version| version.start <= self.moment).map(|version| version.row);
        begun.chain(chain.malformed.iter().map(|bad| bad.row)).filter_map(|row| search.fit(schema, row.text)).min()
    }

    fn list_by_fit(
        &self,
        catalog: &Catalog,
        search: &Search,
        has_problem: HasProblem<'_>,
        progress: &Progress,
        mut sink: impl FnMut(Piece),
    ) -> Result<()> {
        let (table, schema) = (catalog.table(), catalog.table().schema());
        let exact = search.as_key(schema).map(|values| exact_rows(catalog, &values)).transpose()?.unwrap_or_default();
        if self.admit(schema, &catalog.chain(&exact), has_problem).is_some() {
            sink(Piece::loose(vec![exact.clone()]));
        }
        let mut unscored = SCORED;
        let score = |id: ChainId| {
            let rows = catalog.places(id).iter().rev().take(SCORED).map(|&place| table.row_at(place).text);
            std::cmp::Reverse(rows.filter_map(|row| search.score(schema, row)).max())
        };
        catalog.pass(
            "searching",
            Reading::All,
            progress,
            <[Vec<ChainId>; Fit::Fuzzy as usize + 1]>::default,
            |found, entry, chain| {
                if exact.first() != entry.places.first()
                    && let Some(fit) = self.fit(catalog, search, &entry, chain, has_problem)
                {
                    found[fit as usize].push(entry.id);
                }
            },
            |mut found| {
                let fuzzy = &mut found[Fit::Fuzzy as usize];
                let scored = unscored.min(fuzzy.len());
                fuzzy[..scored].sort_by_cached_key(|&id| score(id));
                unscored -= scored;
                (0..).zip(found).for_each(|(rank, ids)| sink(Piece::listed(rank, ids)));
                Ok(())
            },
        )
    }

    /// Ties stay in key order, and keys without a value come last, whichever way the sort runs.
    fn list_sorted(
        &self,
        catalog: &Catalog,
        sort: Sort,
        has_problem: HasProblem<'_>,
        progress: &Progress,
        mut sink: impl FnMut(Piece),
    ) -> Result<()> {
        let (table, schema) = (catalog.table(), catalog.table().schema());
        let mut ordered: Vec<(Order, ChainId)> = Vec::new();
        catalog.pass(
            "sorting",
            Reading::All,
            progress,
            <(Vec<_>, Vec<u8>)>::default,
            |(part, bytes), entry, chain| {
                let is_found = |search: &Arc<Search>| self.fit(catalog, search, &entry, chain, has_problem).is_some();
                if self.search.as_ref().is_none_or(is_found) {
                    catalog.read(entry.places, chain);
                    part.extend(self.admit(schema, chain, has_problem).map(|shown| {
                        let value = sort.column.value(table, &shown);
                        (Order::of(sort.column.kind(schema), value.as_deref(), sort.descending, bytes), entry.id)
                    }));
                }
            },
            |(part, _)| {
                ordered.extend(part);
                Ok(())
            },
        )?;
        ordered.par_sort_unstable();
        progress.check()?;
        for piece in ordered.chunks(PIECE) {
            sink(Piece::listed(0, piece.iter().map(|&(_, id)| id).collect::<Vec<_>>()));
        }
        Ok(())
    }
}

/// A key's rows: from the catalog if that has got so far, and else straight from the files.
fn exact_rows(catalog: &Catalog, values: &[&str]) -> Result<Vec<Place>> {
    let id = catalog.find(&catalog.table().schema().key_from(values)?);
    if id.is_some() || catalog.is_loaded() {
        return Ok(id.map(|id| catalog.places(id).to_vec()).unwrap_or_default());
    }
    Ok(places_of(&catalog.table().history(values)?).collect())
}
