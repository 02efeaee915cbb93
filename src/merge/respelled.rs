//! Finds stored keys that new ones only spell differently: `1` for `001`, another letter case, spaces at the edges.

use std::collections::{BTreeMap, HashMap};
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
    /// Each new row's position, by its key's plain spelling.
    wanted: HashMap<Vec<String>, usize>,
    new_rows: &'a [&'a [u8]],
}

/// The stored key and the new one, for each of `new_rows` that respells a key that is open on `date`.
pub fn find_respelled(table: &Table, date: Moment, new_rows: &[&[u8]]) -> Result<Vec<(String, String)>> {
    let schema = table.schema();
    if new_rows.is_empty() || schema.key_at.iter().all(|&at| schema.columns[at].kind.is_typed()) {
        return Ok(Vec::new());
    }
    let wanted = new_rows.iter().enumerate().map(|(index, row)| (plain_key(schema, row), index)).collect();
    let search = Search { table, wanted, new_rows };
    let in_file = |&id: &FileId| {
        let mut found = Vec::new();
        search.look_in(id, table.is_sorted(id), 0..table.text(id)?.len(), &mut found).map(|()| found)
    };
    let found = Selection::ending_from(table, date).files().par_iter().map(in_file).collect::<Result<Vec<_>>>()?;
    let by_new_row: BTreeMap<usize, String> = found.into_iter().flatten().collect();
    Ok(by_new_row.into_iter().map(|(index, stored)| (stored, schema.key_label(new_rows[index]))).collect())
}

impl Search<'_> {
    fn look_in(&self, id: FileId, is_sorted: bool, span: Range<usize>, found: &mut Vec<(usize, String)>) -> Result<()> {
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
            let index = self.wanted.get(&plain_key(schema, row.text)).copied();
            let respells = |&index: &usize| schema.key_of(self.new_rows[index]) != schema.key_of(row.text);
            found.extend(index.filter(respells).map(|index| (index, schema.key_label(row.text))));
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
