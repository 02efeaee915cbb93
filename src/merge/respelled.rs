//! Finds stored keys that new ones only spell differently: `1` for `001`, another letter case, spaces at the edges.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use memchr::memrchr;
use rayon::prelude::*;

use crate::error::Result;
use crate::model::{FileId, Key, Moment, Place, Schema, next_line_start};
use crate::store::{Selection, Table};

/// A sorted span is halved until it is this short, or can hold no match.
const SHORT_SPAN: usize = 2 << 10;

struct Search<'a> {
    table: &'a Table,
    /// Each wanted key's position, by its plain spelling.
    wanted: HashMap<Vec<String>, usize>,
}

/// A stored row, after the position of the wanted key that has its plain spelling.
type Match<'a> = (usize, &'a [u8]);

/// The stored key and the new one, for each of `new_rows` that respells a key that is open on `date`.
pub fn find_respelled(table: &Table, date: Moment, new_rows: &[&[u8]]) -> Result<Vec<(String, String)>> {
    let schema = table.schema();
    let wanted = new_rows.iter().enumerate().map(|(index, row)| (plain_key(schema, row), index)).collect();
    let mut found = Search { table, wanted }.run(&Selection::ending_from(table, date))?;
    found.retain(|&(index, stored)| schema.key_of(new_rows[index]) != schema.key_of(stored));
    let by_new_row: BTreeMap<usize, &[u8]> = found.into_iter().collect();
    let labels = |(index, stored): Match<'_>| (schema.key_label(stored), schema.key_label(new_rows[index]));
    Ok(by_new_row.into_iter().map(labels).collect())
}

impl Table {
    /// The stored keys, open or not, that differ from these values at most in their spelling.
    pub fn keys_spelled_like(&self, values: &[String]) -> Result<BTreeSet<String>> {
        let wanted = [(values.iter().map(|value| plain(value)).collect(), 0)].into();
        let found = Search { table: self, wanted }.run(&Selection::all(self))?;
        Ok(found.into_iter().map(|(_, stored)| self.schema().key_label(stored)).collect())
    }
}

impl<'a> Search<'a> {
    fn run(&self, selection: &Selection) -> Result<Vec<Match<'a>>> {
        let (table, schema) = (self.table, self.table.schema());
        if self.wanted.is_empty() || schema.key_at.iter().all(|&at| schema.columns[at].kind.is_typed()) {
            return Ok(Vec::new());
        }
        let in_file = |&id: &FileId| {
            let mut found = Vec::new();
            self.look_in(id, table.is_sorted(id), 0..table.text(id)?.len(), &mut found).map(|()| found)
        };
        Ok(selection.files().par_iter().map(in_file).collect::<Result<Vec<_>>>()?.concat())
    }

    fn look_in(&self, id: FileId, is_sorted: bool, span: Range<usize>, found: &mut Vec<Match<'a>>) -> Result<()> {
        let (schema, text) = (self.table.schema(), self.table.text(id)?);
        let middle = next_line_start(text, span.start + span.len() / 2);
        if is_sorted && span.len() > SHORT_SPAN && middle < span.end {
            let last = memrchr(b'\n', &text[..span.end - 1]).map_or(0, |end| end + 1);
            let first_value = |offset| {
                schema.key_values(self.table.row_at(Place::new(id, offset)).text).swap_remove(0).unwrap_or_default()
            };
            if self.may_lie_between(&first_value(span.start), &first_value(last)) {
                self.look_in(id, true, span.start..middle, found)?;
                self.look_in(id, true, middle..span.end, found)?;
            }
            return Ok(());
        }
        for row in self.table.rows_in(id, span)? {
            found.extend(self.wanted.get(&plain_key(schema, row.text)).map(|&index| (index, row.text)));
        }
        Ok(())
    }

    /// Whether a wanted key can be among sorted rows whose first key column runs from `first` to `last`.
    fn may_lie_between(&self, first: &str, last: &str) -> bool {
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let mut wanted = self.wanted.keys().map(|key| &key[0]);
        if is_number(first) && is_number(last) {
            let between = Key::from_values([plain(first)])..=Key::from_values([plain(last)]);
            return wanted.any(|value| between.contains(&Key::from_values([value])));
        }
        // Integers sort by value, so those between two others need not start as both do.
        if is_number(first.trim_start_matches('-')) || first.is_empty() {
            return true;
        }
        let shared: String = first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
        let shared = plain(&shared);
        wanted.any(|value| value.trim_start_matches('0').starts_with(shared.trim_start_matches('0')))
    }
}

fn plain_key(schema: &Schema, row: &[u8]) -> Vec<String> {
    let fields = schema.split(row);
    schema.key_at.iter().map(|&at| plain(&schema.text(&fields, at).unwrap_or_default())).collect()
}

fn plain(value: &str) -> String {
    let value = value.trim();
    match value.trim_start_matches('0') {
        "" if !value.is_empty() => "0".into(),
        digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits.into(),
        _ => value.chars().flat_map(char::to_lowercase).collect(),
    }
}
