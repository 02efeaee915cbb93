//! What each batch said of a key, where the rows alone do not show it.
//!
//! A backfill replays the later batches, so it must know them. Mostly the chain tells: a batch said the versions
//! that began on its date, and a full batch said whichever version was open after it. A note records the rest.
//! A later note on the same key and run takes the place of an earlier one.

use rayon::prelude::*;

use super::rule::{Outcome, Said, Sent};
use crate::error::Result;
use crate::format::Bytes;
use crate::model::{Mode, Schema, lines};
use crate::sort::{Bounds, Record, read_records};
use crate::store::{Run, Table};

/// An index entry for this many notes.
const STRIDE: usize = 128;

/// Its text is a letter for the saying, `+` or `-` for whether a version was open before the batch, the number of
/// versions that it opened as four bytes, and any rows as lines. An empty text withdraws an earlier note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note<'a> {
    pub saying: Saying<'a>,
    pub was_open: bool,
    pub opened: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saying<'a> {
    /// What the chain tells.
    Implied,
    /// The values of the version that was open.
    Same,
    /// Nothing, although the batch was full: the key's row was bad.
    Spared,
    Rows(&'a [u8]),
}

impl<'a> Note<'a> {
    pub fn read(text: &'a [u8]) -> Option<Self> {
        let (&[letter, open, a, b, c, d], rows) = text.split_first_chunk()?;
        let saying = match letter {
            b'=' => Saying::Same,
            b's' => Saying::Spared,
            b'r' => Saying::Rows(rows),
            _ => Saying::Implied,
        };
        Some(Self { saying, was_open: open == b'+', opened: u32::from_le_bytes([a, b, c, d]) as usize })
    }

    pub fn rows(text: &'a [u8]) -> Said<'a> {
        Said::Rows(lines(text).map(|(_, text)| Sent { text, origin: None }).collect())
    }
}

/// One batch, as far as its notes depend on it.
#[derive(Clone, Copy, Debug)]
pub struct Speaker {
    pub mode: Mode,
    /// See [`crate::store::MergedBatch::implicit`].
    pub implicit: bool,
}

impl Speaker {
    /// Writes the note that this saying needs into `out`, which stays empty if it needs none.
    /// `open` is the row that was open after the batch.
    #[inline(always)]
    pub fn write_note(
        self,
        schema: &Schema,
        said: &Said<'_>,
        outcome: &Outcome,
        open: Option<&[u8]>,
        out: &mut Vec<u8>,
    ) {
        out.clear();
        let is_full = self.mode == Mode::Full;
        let letter = match (said, open) {
            (Said::Nothing, _) if is_full => b's',
            (Said::Nothing | Said::Absent, _) => b'i',
            (Said::Rows(rows), _) if rows.len() == outcome.opened => b'i',
            (Said::Rows(rows), Some(open)) if rows.len() == 1 && !outcome.has_stale => match is_full {
                true => b'i',
                // An ignored `--order-by` column can differ, and it decides what is stale.
                false if schema.order_at.is_none() || schema.rank(rows[0].text) == schema.rank(open) => b'=',
                false => b'r',
            },
            (Said::Rows(_), _) => b'r',
        };
        if letter == b'i' && (self.implicit || !outcome.changes_rows()) {
            return;
        }
        out.extend([letter, if outcome.was_open { b'+' } else { b'-' }]);
        out.extend((outcome.opened as u32).to_le_bytes());
        if let (b'r', Said::Rows(rows)) = (letter, said) {
            for row in rows {
                out.extend_from_slice(row.text);
                out.push(b'\n');
            }
        }
    }
}

/// The notes of some runs. A record's tag is the run that it speaks of.
#[derive(Default)]
pub struct Notebook {
    /// Oldest first, each with the offset of every [`STRIDE`]th note.
    files: Vec<(Bytes, Vec<usize>)>,
}

impl Notebook {
    pub fn load(table: &Table, wanted: impl Fn(&Run) -> bool + Sync) -> Result<Self> {
        let signature = table.key_signature();
        let applies =
            |run: &&Run| !run.undone && run.batch().is_none_or(|batch| batch.key_signature == signature) && wanted(run);
        let index = |bytes: Bytes| {
            let offsets =
                read_records(&bytes).scan(0, |next, record| Some(std::mem::replace(next, *next + record.size())));
            let index = offsets.step_by(STRIDE).collect();
            (bytes, index)
        };
        let of_run = |run| Ok(table.notes(run)?.into_iter().map(index).collect());
        let files = table.runs().par_iter().filter(applies).map(of_run).collect::<Result<Vec<Vec<_>>>>()?;
        Ok(Self { files: files.into_iter().flatten().collect() })
    }

    /// The notes within `bounds`, by key and then oldest first. With `only`, just those of these sorted keys.
    pub fn within(&self, bounds: Bounds<'_>, only: Option<&[&[u8]]>) -> Vec<Record<'_>> {
        let mut found = Vec::new();
        for (bytes, index) in &self.files {
            let from = |key: &[u8]| {
                let is_before =
                    |&offset: &usize| read_records(&bytes[offset..]).next().is_some_and(|note| note.key < key);
                let start = index.get(index.partition_point(is_before).saturating_sub(1)).map_or(0, |&offset| offset);
                read_records(&bytes[start..])
            };
            match only {
                Some(keys) if keys.len() < index.len() => {
                    for &key in keys {
                        found.extend(from(key).skip_while(|note| note.key < key).take_while(|note| note.key == key));
                    }
                }
                _ => {
                    let low = bounds.low.unwrap_or_default();
                    let inside =
                        from(low).skip_while(|note| note.key < low).take_while(|note| bounds.contains(note.key));
                    found.extend(inside.filter(|note| only.is_none_or(|keys| keys.binary_search(&note.key).is_ok())));
                }
            }
        }
        found.sort_by_key(|note| note.key);
        found
    }
}
