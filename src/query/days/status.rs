//! The column that says what state a key is in, and how keys moved between its values.

use std::collections::{HashMap, HashSet};

use super::KeyDay;
use crate::model::{Fields, Schema, Version};
use crate::store::Table;

const NAMES: [&str; 5] = ["status", "state", "stage", "状态", "phase"];
const SAMPLED_FILES: usize = 4;
const SAMPLED_ROWS: usize = 500;
const MOST_STATUSES: usize = 12;

/// The lifecycle's column, else one with a name such as `status`, else the first with only a few values.
pub fn status_column(table: &Table) -> Option<usize> {
    let schema = table.schema();
    let may_be_status = |at: &usize| !schema.key_at.contains(at) && !schema.columns[*at].kind.is_time();
    let candidates: Vec<usize> = schema.compared.iter().copied().filter(may_be_status).collect();
    let named = |word: &&str| candidates.iter().copied().find(|&at| ends_with_word(schema.name(at), word));
    schema.lifecycle_at.or_else(|| NAMES.iter().find_map(named)).or_else(|| by_values(table, &candidates))
}

/// Chinese has nothing between its words.
fn ends_with_word(name: &str, word: &str) -> bool {
    let name = name.to_lowercase();
    name.strip_suffix(word).is_some_and(|rest| rest.is_empty() || rest.ends_with(['_', ' ']) || !word.is_ascii())
}

/// A column that has only one value comes last.
fn by_values(table: &Table, candidates: &[usize]) -> Option<usize> {
    let (schema, files) = (table.schema(), table.files().len());
    let first_rows = |id| Some(table.rows_in(id, 0..table.text(id).ok()?.len()).ok()?.take(SAMPLED_ROWS));
    let sampled = (0..files).step_by(files.div_ceil(SAMPLED_FILES).max(1)).filter_map(first_rows);
    let rows: Vec<Fields<'_>> = sampled.flatten().map(|row| schema.split(row.text)).collect();
    let counted = candidates.iter().filter_map(|&at| Some((at, count_statuses(schema, &rows, at)?)));
    counted.min_by_key(|&(_, count)| count == 1).map(|(at, _)| at)
}

/// How many values a column has, if they are a few words and most rows have one.
fn count_statuses(schema: &Schema, rows: &[Fields<'_>], at: usize) -> Option<usize> {
    let values: Vec<_> = rows.iter().filter_map(|fields| schema.text(fields, at)).filter(|it| !it.is_empty()).collect();
    let distinct: HashSet<_> = values.iter().collect();
    // Dates and amounts are few in a small table too, but they are no states.
    let are_words = distinct.iter().all(|value| !value.starts_with(|c: char| c.is_ascii_digit()));
    (are_words && distinct.len() <= MOST_STATUSES && values.len() * 2 > rows.len()).then_some(distinct.len())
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
        let status = |version: &Version<'_>| -> String {
            schema.text(&schema.split(version.row.text), at).unwrap_or("NULL".into()).into_owned()
        };
        let mut from = day.before.map(status);
        let deleted = day.after.is_none().then_some(None);
        for to in day.began.iter().map(status).map(Some).chain(deleted) {
            *self.0.entry(Transition { from, to: to.clone() }).or_default() += 1;
            from = to;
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
