//! What a line says that its values do not: which rows are older than a column, and how a value was spelled.
//!
//! It is noted in the file's metadata, where other tools ignore it. Some copy it to files with other rows,
//! so a note counts only where it changes no value.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use crate::model::{Column, Dialect};

/// The key in a file's metadata.
pub const NOTE: &str = "lalian.lines";

#[derive(Default, Serialize, Deserialize)]
pub struct Exactness {
    /// The first of some rows, the row after the last, and how many fields they have.
    short: Vec<(usize, usize, usize)>,
    /// A row, a column, and its field.
    spelled: Vec<(usize, usize, Vec<u8>)>,
}

impl Exactness {
    pub fn read(note: &[u8]) -> Option<Self> {
        serde_json::from_slice(note).ok()
    }

    /// `None` where the values say it all, as they mostly do.
    pub fn note(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|_| !self.short.is_empty() || !self.spelled.is_empty())
    }

    pub fn shorten(&mut self, row: usize, width: usize) {
        match self.short.last_mut() {
            Some((_, end, same)) if (*end, *same) == (row, width) => *end += 1,
            _ => self.short.push((row, row + 1, width)),
        }
    }

    pub fn respell(&mut self, row: usize, at: usize, raw: &[u8]) {
        self.spelled.push((row, at, raw.into()));
    }

    /// Makes the line that a reader spelled for a row the one that was written. It is the end of `out`, from `start` on.
    pub fn restore(&self, row: usize, columns: &[Column], dialect: &Dialect, out: &mut Vec<u8>, start: usize) {
        let short = self.short.get(self.short.partition_point(|&(_, end, _)| end <= row));
        let width = short.filter(|&&(first, ..)| first <= row).map(|&(.., width)| width);
        if let Some(length) = width.and_then(|width| length_without_nulls(&out[start..], width, dialect)) {
            out.truncate(start + length);
        }
        let spelled = &self.spelled[self.spelled.partition_point(|note| note.0 < row)..];
        for (_, at, written) in spelled.iter().take_while(|note| note.0 == row) {
            let Some(span) = span_of_field(&out[start..], *at, dialect) else { continue };
            let span = start + span.start..start + span.end;
            if is_same_value(&columns[*at], written, &out[span.clone()], dialect) {
                out.splice(span, written.iter().copied());
            }
        }
    }
}

/// The length of a line's first `width` fields, if all others are NULL.
fn length_without_nulls(line: &[u8], width: usize, dialect: &Dialect) -> Option<usize> {
    let fields = dialect.split(line);
    let kept = fields.span(0, width.checked_sub(1)?)?;
    fields.iter().skip(width).all(|raw| dialect.is_null(raw)).then_some(kept.len())
}

fn span_of_field(line: &[u8], at: usize, dialect: &Dialect) -> Option<Range<usize>> {
    let fields = dialect.split(line);
    let end = fields.span(0, at)?.len();
    Some(end - fields.get(at)?.len()..end)
}

fn is_same_value(column: &Column, written: &[u8], read: &[u8], dialect: &Dialect) -> bool {
    let (mut cells, fields) = (Cells::new(column), dialect.split(written));
    fields.count() == 1
        && memchr::memchr2(b'\n', b'\r', written).is_none()
        && cells.push(dialect.value(&fields, 0).as_deref()).is_some()
        && cells.last_field(dialect, &mut Vec::new()) == read
}
