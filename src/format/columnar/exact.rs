//! What a line says that its values do not: which rows are older than a column, and how a value was spelled.
//!
//! It is noted in the file's metadata, where other tools ignore it. Some copy it to files with other rows,
//! so a note counts only where it changes no value.

use serde::{Deserialize, Serialize};

use super::cells::{Cells, Storage};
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

/// Makes each line that a reader spelled the one that was written.
pub struct Restorer<'a> {
    short: &'a [(usize, usize, usize)],
    spelled: &'a [(usize, usize, Vec<u8>)],
    columns: &'a [Column],
    dialect: &'a Dialect,
    row: usize,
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

    pub fn restorer<'a>(&'a self, columns: &'a [Column], dialect: &'a Dialect) -> Restorer<'a> {
        Restorer { short: &self.short, spelled: &self.spelled, columns, dialect, row: 0 }
    }
}

impl Restorer<'_> {
    /// The next row's line is the end of `out`, from `start` on.
    pub fn restore(&mut self, out: &mut Vec<u8>, start: usize) {
        let (row, dialect) = (self.row, self.dialect);
        self.row += 1;
        self.short = &self.short[self.short.iter().take_while(|(_, end, _)| *end <= row).count()..];
        let spelled;
        (spelled, self.spelled) = self.spelled.split_at(self.spelled.iter().take_while(|note| note.0 <= row).count());
        if let Some(&(_, _, width)) = self.short.first().filter(|(first, ..)| *first <= row) {
            let fields = dialect.split(&out[start..]);
            let kept = width.checked_sub(1).and_then(|last| fields.span(0, last));
            if let Some(kept) =
                kept.filter(|_| fields.iter().skip(width).all(|raw| dialect.is_null(raw))).map(<[u8]>::len)
            {
                drop(fields);
                out.truncate(start + kept);
            }
        }
        for (_, at, written) in spelled {
            let fields = dialect.split(&out[start..]);
            let found = fields.get(*at).filter(|read| self.is_same_value(*at, written, read)).zip(fields.span(0, *at));
            let span = found.map(|(read, through)| start + through.len() - read.len()..start + through.len());
            drop(fields);
            if let Some(span) = span {
                out.splice(span, written.iter().copied());
            }
        }
    }

    fn is_same_value(&self, at: usize, written: &[u8], read: &[u8]) -> bool {
        let (column, fields) = (&self.columns[at], self.dialect.split(written));
        let mut cells = Cells::new(column.clone(), Storage::of(&column.kind).unwrap_or(Storage::Text));
        fields.count() == 1
            && memchr::memchr2(b'\n', b'\r', written).is_none()
            && cells.push(self.dialect.value(&fields, 0).as_deref()).is_some()
            && cells.reads_back_as(read, true, self.dialect, &mut Vec::new())
    }
}
