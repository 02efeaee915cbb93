//! Finds stored keys that others only spell differently: `1` for `001`, another letter case, spaces at the edges.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rayon::prelude::*;

use super::state::FileRecord;
use super::{Selection, Table};
use crate::error::Result;
use crate::model::{FileId, Key, Place, Row, line_start, next_line_start};

/// A sorted span is halved until it is this short, or can hold no match.
const SHORT_SPAN: usize = 2 << 10;
/// Beyond this many ways for a span's keys to start, halving it is quicker than trying each.
const MOST_STARTS: usize = 16;
/// Follows each column of a plain key.
const SEPARATOR: char = '\0';

/// A stored row, after the position of the wanted key that it is like.
pub type Alike<'a> = (usize, Row<'a>);

struct Search<'a> {
    table: &'a Table,
    /// Each wanted key's position, by its plain spelling.
    positions: HashMap<String, usize>,
}

impl Table {
    /// The stored keys, open or not, that differ from these values at most in their spelling.
    pub fn keys_spelled_like(&self, values: &[String]) -> Result<BTreeSet<String>> {
        let found = self.rows_spelled_like(&[values.to_vec()], &Selection::all(self))?;
        Ok(found.into_iter().map(|(_, stored)| self.schema().key_label(stored.text)).collect())
    }

    /// The selection's rows whose keys differ from one of these at most in their spelling.
    pub fn rows_spelled_like(&self, keys: &[Vec<String>], selection: &Selection) -> Result<Vec<Alike<'_>>> {
        let schema = self.schema();
        if keys.is_empty() || schema.key_at.iter().all(|&at| schema.columns[at].kind.is_typed()) {
            return Ok(Vec::new());
        }
        let wanted: Vec<Vec<String>> = keys.iter().map(|key| key.iter().map(|value| plain(value)).collect()).collect();
        let joined = |key: &Vec<String>| key.iter().map(|value| format!("{value}{SEPARATOR}")).collect();
        let search = Search { table: self, positions: wanted.iter().map(joined).zip(0..).collect() };
        let wanted: Vec<&[String]> = wanted.iter().map(Vec::as_slice).collect();
        let record_of = self.sorted_record();
        let in_file = |&id: &FileId| {
            if let Some(record) = record_of(id) {
                return search.in_sorted_file(id, record, &wanted);
            }
            let text = self.text(id)?;
            let chunks: Vec<_> = text.chunks(self.sizes().range).collect();
            Ok(chunks
                .into_par_iter()
                .map(|chunk| search.row_by_row(id, text.lines_of(&chunk)))
                .collect::<Result<Vec<_>>>()?
                .concat())
        };
        Ok(selection.files().par_iter().map(in_file).collect::<Result<Vec<_>>>()?.concat())
    }
}

impl<'a> Search<'a> {
    /// Most files are ruled out by their recorded keys, and so are neither read nor unpacked.
    fn in_sorted_file(&self, id: FileId, record: &FileRecord, wanted: &[&[String]]) -> Result<Vec<Alike<'a>>> {
        let [first, last] = [&record.first, &record.last].map(|key| key.values().unwrap_or_default());
        let wanted = possible_between(&first, &last, wanted);
        if wanted.is_empty() { Ok(Vec::new()) } else { self.by_halving(id, 0..self.table.text(id)?.len(), &wanted) }
    }

    fn by_halving(&self, id: FileId, span: Range<usize>, wanted: &[&[String]]) -> Result<Vec<Alike<'a>>> {
        let text = self.table.text(id)?;
        let middle = next_line_start(text, span.start + span.len() / 2);
        if span.len() <= SHORT_SPAN || middle >= span.end {
            return self.row_by_row(id, span);
        }
        let key_at = |offset| self.table.schema().key_values(self.table.row_at(Place::new(id, offset)).text);
        let last = line_start(text, span.end - 1);
        let wanted = possible_between(&key_at(span.start), &key_at(last), wanted);
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        Ok([self.by_halving(id, span.start..middle, &wanted)?, self.by_halving(id, middle..span.end, &wanted)?]
            .concat())
    }

    fn row_by_row(&self, id: FileId, span: Range<usize>) -> Result<Vec<Alike<'a>>> {
        let (schema, mut key, mut found) = (self.table.schema(), String::new(), Vec::new());
        for row in self.table.rows_in(id, span)? {
            let fields = schema.split(row.text);
            key.clear();
            for &at in &schema.key_at {
                push_plain(&schema.text(&fields, at).unwrap_or_default(), &mut key);
                key.push(SEPARATOR);
            }
            found.extend(self.positions.get(&key).map(|&position| (position, row)));
        }
        Ok(found)
    }
}

/// Those plain keys that can be among sorted rows whose keys run from `first` to `last`.
fn possible_between<'w>(first: &[Option<String>], last: &[Option<String>], keys: &[&'w [String]]) -> Vec<&'w [String]> {
    let mut keys = keys.to_vec();
    for (column, (first, last)) in first.iter().zip(last).enumerate() {
        let [low, high] = [first, last].map(|value| value.as_deref().unwrap_or_default());
        // A character that stands for bytes that are not UTF-8 is out of their order.
        if [low, high].iter().any(|value| value.contains(char::REPLACEMENT_CHARACTER)) {
            break;
        }
        let mut keep = |is_possible: &dyn Fn(&str) -> bool| {
            keys.retain(|key| key.get(column).is_some_and(|value| is_possible(value)));
        };
        // A later column is in order only where all the rows agree in this one.
        if first == last {
            let only = plain(low);
            keep(&|value| value == only);
            continue;
        }
        if is_number(low) && is_number(high) {
            let between = Key::from_values([plain(low)])..=Key::from_values([plain(high)]);
            keep(&|value| between.contains(&Key::from_values([value])));
        } else if !is_number(low.trim_start_matches('-')) {
            // Text comes after all integers.
            let starts: Vec<String> = starts_between(low, high).iter().map(|start| plain(start)).collect();
            keep(&|value| {
                starts.iter().any(|start| value.trim_start_matches('0').starts_with(start.trim_start_matches('0')))
            });
        }
        break;
    }
    keys
}

/// Whatever lies between two texts starts with one of these.
fn starts_between(low: &str, high: &str) -> Vec<String> {
    let shared: String = low.chars().zip(high.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    let next_in = |text: &str| text[shared.len()..].chars().next();
    match next_in(low).zip(next_in(high)).map(|(low, high)| low..=high) {
        Some(next) if next.size_hint().0 <= MOST_STARTS => next.map(|next| format!("{shared}{next}")).collect(),
        _ => vec![shared],
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn plain(value: &str) -> String {
    let mut plain = String::new();
    push_plain(value, &mut plain);
    plain
}

fn push_plain(value: &str, out: &mut String) {
    let value = value.trim();
    if is_number(value) {
        out.push_str(Some(value.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0"));
    } else {
        out.extend(value.chars().flat_map(char::to_lowercase));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_keeps_the_keys_that_start_as_one_of_its_own_may() {
        let is_possible = |low: &str, high: &str, key: &str| {
            !possible_between(&[Some(low.into())], &[Some(high.into())], &[&[key.into()]]).is_empty()
        };
        assert_eq!(
            ["订丂z", "订七", "订丄a", "订丅"].map(|key| is_possible("订七z", "订丄a", key)),
            [false, true, true, false]
        );
        assert_eq!(["xa", "xb", "xd", "xe"].map(|key| is_possible("XB9", "XD1", key)), [false, true, true, false]);
        assert!(is_possible("x", "xb", "x") && is_possible("x\u{fffd}", "x订", "xé") && is_possible(" a", "!", "z"));
    }

    #[test]
    fn no_span_rules_out_a_key_that_it_has() {
        let mut pieces = Vec::from(["0", "1", "9", "-", " ", "A", "b", "İ", "é", "订", "订单"].map(str::as_bytes));
        pieces.extend([&b"\xC0"[..], b"\xFF"]);
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..3000 {
            let pieces = random.choose_multiple(pieces.iter().copied(), 4);
            let mut value = || Vec::from_iter((0..random.usize(..4)).map(|_| pieces[random.usize(..4)])).concat();
            let mut keys = Vec::from_iter((0..12).map(|_| Key::from_values([value(), value()])));
            keys.sort();
            for span in Vec::from_iter(keys.iter().map(|key| key.values().unwrap())).windows(3) {
                let wanted = Vec::from_iter(span[1].iter().flatten().map(|value| plain(value)));
                assert!(!possible_between(&span[0], &span[2], &[&wanted]).is_empty(), "{span:?}");
            }
        }
    }
}
