//! The column that says what state a key is in, and how keys moved between its values.

use std::collections::{HashMap, HashSet};

use super::KeyDay;
use crate::model::{Schema, Version};
use crate::store::Table;

const NAMES: [&str; 5] = ["status", "state", "stage", "状态", "phase"];
const SAMPLED_FILES: usize = 4;
const SAMPLED_ROWS: usize = 500;
const MOST_STATUSES: usize = 12;

/// The lifecycle's column, else one with a name such as `status`, else the first with only a few values.
pub fn status_column(table: &Table) -> Option<usize> {
    let schema = table.schema();
    let candidates = || {
        schema.compared.iter().copied().filter(|at| !schema.key_at.contains(at) && !schema.columns[*at].kind.is_time())
    };
    let is_named = |name: &str, &at: &usize| {
        schema
            .name(at)
            .to_lowercase()
            .rsplit(['_', ' '])
            .next()
            .is_some_and(|last| last == name || !name.is_ascii() && last.ends_with(name))
    };
    let by_values = || {
        let files = (0..table.files().len()).step_by(table.files().len().div_ceil(SAMPLED_FILES).max(1));
        let rows =
            files.filter_map(|id| Some(table.rows_in(id, 0..table.text(id).ok()?.len()).ok()?.take(SAMPLED_ROWS)));
        let rows: Vec<_> = rows.flatten().map(|row| schema.split(row.text)).collect();
        let values = |at: usize| {
            rows.iter()
                .filter_map(|fields| schema.text(fields, at))
                .filter(|value| !value.is_empty())
                .collect::<HashSet<_>>()
        };
        // Dates and amounts are few in a small table too, but they are no states.
        let are_words = |at: &usize| {
            let values = values(*at);
            (1..=MOST_STATUSES).contains(&values.len())
                && values.iter().all(|value| !value.starts_with(|c: char| c.is_ascii_digit()))
        };
        candidates().filter(are_words).min_by_key(|&at| values(at).len() == 1)
    };
    schema
        .lifecycle_at
        .or_else(|| NAMES.iter().find_map(|name| candidates().find(|at| is_named(name, at))))
        .or_else(by_values)
}

/// From one status to the next. `None` is no version: before a new key, or after a deleted one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Transition {
    pub from: Option<String>,
    pub to: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Transitions(HashMap<Transition, u64>);

impl Transitions {
    /// Counts every step that the key took on that day, in the column at `at`.
    pub fn add(&mut self, schema: &Schema, at: usize, day: &KeyDay<'_, '_>) {
        let status = |version: &Version<'_>| {
            Some(schema.text(&schema.split(version.row.text), at).unwrap_or("NULL".into()).into_owned())
        };
        let mut from = day.before.and_then(status);
        for to in day.began.iter().map(status).chain(day.after.is_none().then_some(None)) {
            *self.0.entry(Transition { from: std::mem::replace(&mut from, to.clone()), to }).or_default() += 1;
        }
    }

    pub fn extend(&mut self, other: Self) {
        other.0.into_iter().for_each(|(transition, count)| *self.0.entry(transition).or_default() += count);
    }

    /// The most common first.
    pub fn ranked(&self) -> Vec<(&Transition, u64)> {
        let mut ranked: Vec<_> = self.0.iter().map(|(transition, &count)| (transition, count)).collect();
        ranked.sort_by_key(|&(transition, count)| (std::cmp::Reverse(count), transition));
        ranked
    }
}
