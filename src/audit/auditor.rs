//! What a table's definition and journal say about a chain, and whether it is plainly sound.

use std::collections::HashMap;

use super::exam::Exam;
use super::{Problem, Request};
use crate::define::is_bookkeeping;
use crate::model::{Chain, Draft, Ends, Fields, Layout, Mode, Moment, Schema, Version, partition_pair};
use crate::store::{RunId, Table};

pub struct Auditor<'t> {
    pub(super) table: &'t Table,
    pub(super) schema: &'t Schema,
    /// The columns in which two versions must agree for one of them to be spare.
    pub(super) values: Vec<usize>,
    days: HashMap<Moment, Day>,
    /// A change feed deletes at its rows' own times, whatever the dates of its batches.
    deletes_at_any_time: bool,
    /// For each partition, whether its two directories contradict each other.
    contradictory: Vec<bool>,
}

/// What the merges of one date can have done.
#[derive(Clone, Copy, Default)]
struct Day {
    deletes: bool,
    /// Deleted a key, and brought it back.
    returns: bool,
    only_run: Option<RunId>,
}

impl<'t> Auditor<'t> {
    pub fn new(table: &'t Table) -> Self {
        let (schema, mut days) = (table.schema(), HashMap::<Moment, Day>::new());
        let has_markers = schema.deleted_at.is_some();
        for (run, batch) in table.merges_in_effect() {
            let before = days.get(&batch.date).copied();
            let returns = has_markers || before.is_some_and(|day| day.deletes);
            let only_run = (before.is_none() && schema.valid_from_at.is_none()).then_some(run);
            days.insert(batch.date, Day { deletes: returns || batch.mode == Mode::Full, returns, only_run });
        }
        let contradicts = |directory: &str, end: Moment| {
            let Layout::ActiveExpire { active, expire, .. } = &schema.layout else { return false };
            let state = directory.split('/').next().and_then(partition_pair).and_then(|(_, value)| value);
            state.is_some_and(|state| state.eq_ignore_ascii_case(if end.is_open() { expire } else { active }))
        };
        let partitions = table.partitions().iter();
        let is_value = |at: &usize| schema.compared.contains(at) || !is_bookkeeping(schema.name(*at));
        Self {
            table,
            schema,
            values: schema.data.iter().copied().filter(is_value).collect(),
            deletes_at_any_time: has_markers && schema.valid_from_at.is_some() && !days.is_empty(),
            days,
            contradictory: partitions.map(|it| it.end.is_some_and(|end| contradicts(&it.directory, end))).collect(),
        }
    }

    /// The problems of a whole chain, warnings included.
    pub fn problems(&self, chain: &Chain<'_>) -> Vec<Problem> {
        if self.is_plainly_sound(chain) { Vec::new() } else { self.examine(chain) }
    }

    pub(super) fn examine(&self, chain: &Chain<'_>) -> Vec<Problem> {
        Exam::of(self, chain, &Request::default()).problems()
    }

    /// False for every chain with a problem, and for a few without.
    pub(super) fn is_plainly_sound(&self, chain: &Chain<'_>) -> bool {
        let has_sound_row = |version: &Version<'_>| {
            is_utf8(version.row.text) && self.schema.code_verifies(&self.schema.split(version.row.text)) != Some(false)
        };
        let are_equal = |a: &Version<'_>, b: &Version<'_>| {
            self.are_equal(&self.schema.split(a.row.text), &self.schema.split(b.row.text))
        };
        self.is_plainly_linked(chain, are_equal) && chain.versions.iter().all(has_sound_row)
    }

    /// The versions that the chain would have after a repair, oldest first.
    pub fn after_repair<'a>(&self, chain: &Chain<'a>, request: &Request) -> Vec<Draft<'a>> {
        self.mend(chain, request).drafts
    }

    /// As [`Auditor::is_plainly_sound`], but for each row's code and encoding.
    #[inline]
    pub(super) fn is_plainly_linked<'a>(
        &self,
        chain: &Chain<'a>,
        are_equal: impl Fn(&Version<'a>, &Version<'a>) -> bool,
    ) -> bool {
        let stands = |version: &Version<'_>| {
            version.start == version.stored_start && version.start <= version.end && !self.is_misplaced(version)
        };
        let follows = |earlier: &Version<'a>, later: &Version<'a>| match earlier.end == later.start {
            true => !are_equal(earlier, later) || self.may_have_returned(later.start),
            false => earlier.end < later.start && self.may_have_deleted(earlier.end),
        };
        let mut before = None;
        let is_next = |version| stands(version) && before.replace(version).is_none_or(|it| follows(it, version));
        chain.malformed.is_empty() && chain.versions.iter().all(is_next)
    }

    #[inline]
    pub(super) fn are_equal(&self, a: &Fields<'_>, b: &Fields<'_>) -> bool {
        self.schema.same_in_all(a, b, &self.values)
    }

    fn day(&self, moment: Moment) -> Day {
        self.days.get(&moment.date()).copied().unwrap_or_default()
    }

    pub(super) fn may_have_deleted(&self, moment: Moment) -> bool {
        self.deletes_at_any_time || self.day(moment).deletes
    }

    pub(super) fn may_have_returned(&self, moment: Moment) -> bool {
        self.deletes_at_any_time || self.day(moment).returns
    }

    pub(super) fn run_that_wrote(&self, version: &Version<'_>) -> Option<RunId> {
        self.day(version.start).only_run.filter(|_| !self.table.files()[version.row.place.file()].is_foreign())
    }

    #[inline]
    pub(super) fn is_misplaced(&self, version: &Version<'_>) -> bool {
        let (place, ends) = (version.row.place, self.schema.ends);
        match self.schema.layout {
            Layout::Flat => false,
            Layout::ActiveExpire { .. } => self.contradictory[self.table.files()[place.file()].partition],
            Layout::ByEnd { .. } => {
                let day = ends.written(version.end).date().plus_days(i64::from(ends == Ends::Inclusive));
                self.table.partition_at(place).end != Some(day)
            }
        }
    }
}

#[inline]
pub(super) fn is_utf8(text: &[u8]) -> bool {
    text.is_ascii() || simdutf8::basic::from_utf8(text).is_ok()
}
