//! A line cut at its delimiters. Every row of every command comes through here.

use std::ops::Range;

use super::Dialect;
use super::lanes::{append_start, each_mark};

/// A line needs no allocation if it has fewer fields than this, and its offsets fit 16 bits.
const NEAR: usize = 32;

/// The fields are as stored: escapes and NULL markers are still in them.
/// Moving one costs as much as making it, so the hottest loops keep one and fill it again.
#[derive(Clone)]
pub struct Fields<'a> {
    line: &'a [u8],
    count: usize,
    has_escapes: bool,
    /// Where each field starts, and then where one more would.
    near: [u16; NEAR],
    /// As `count`, or zero if `near` cannot hold them, and `far` does.
    near_count: usize,
    far: Vec<u32>,
}

impl Default for Fields<'_> {
    /// Those of an empty line.
    #[inline(always)]
    fn default() -> Self {
        let mut near = [0; NEAR];
        near[1] = 1;
        Self { line: &[], count: 1, has_escapes: false, near, near_count: 1, far: Vec::new() }
    }
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn split(&mut self, line: &'a [u8], dialect: &Dialect) {
        let mut count = 1;
        let has_escape_byte = each_mark(line, dialect.delimiter, dialect.escape, |at| {
            self.near[count % NEAR] = (at + 1) as u16;
            count += 1;
        });
        self.near[count % NEAR] = (line.len() + 1) as u16;
        (self.line, self.count, self.near_count, self.has_escapes) = (line, count, count, false);
        let is_too_large = count >= NEAR || line.len() >= usize::from(u16::MAX);
        if has_escape_byte || is_too_large {
            self.has_escapes = has_escape_byte && !escapes_only_nulls(line, dialect);
            if self.has_escapes || is_too_large {
                self.far = far_starts(line, dialect, self.has_escapes, std::mem::take(&mut self.far));
                (self.count, self.near[0], self.near_count) = (self.far.len() - 1, 0, 0);
            }
        }
    }

    /// Takes a line that was cut by other rules than Hive's. `ends` has the end of each field, of which
    /// there is at least one, and one byte divides them.
    #[inline]
    pub fn cut_at(&mut self, line: &'a [u8], ends: &[u32]) {
        self.far.clear();
        self.far.extend([0].into_iter().chain(ends.iter().map(|end| end + 1)));
        (self.line, self.count, self.near_count, self.has_escapes) = (line, ends.len(), 0, false);
    }

    /// Never zero: an empty line has one empty field.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn line(&self) -> &'a [u8] {
        self.line
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&'a [u8]> {
        self.span(index, index)
    }

    /// The fields from `first` to `last`, with the delimiters between them.
    #[inline(always)]
    pub fn span(&self, first: usize, last: usize) -> Option<&'a [u8]> {
        self.line.get(self.offsets(first, last)?)
    }

    #[inline(always)]
    fn offsets(&self, first: usize, last: usize) -> Option<Range<usize>> {
        if last < self.near_count {
            Some(usize::from(self.near[first % NEAR])..usize::from(self.near[(last + 1) % NEAR]) - 1)
        } else if last < self.count {
            Some(self.far[first] as usize..self.far[last + 1] as usize - 1)
        } else {
            None
        }
    }

    /// Appends a field as it is stored, if there is one that `is_wanted`.
    #[inline(always)]
    pub(super) fn append(&self, index: usize, is_wanted: impl FnOnce(&[u8]) -> bool, out: &mut Vec<u8>) -> bool {
        let Some(field) = self.offsets(index, index) else { return false };
        if !is_wanted(&self.line[field.clone()]) {
            return false;
        }
        // Where the line ends too soon after the field's start, its last bytes are shifted there.
        match (self.line.last_chunk::<16>(), self.line.len() - field.start) {
            (Some(last), rest @ 1..16) => {
                append_start::<16>(&(u128::from_le_bytes(*last) >> (8 * (16 - rest))).to_le_bytes(), field.len(), out);
            }
            _ => append_start::<16>(&self.line[field.start..], field.len(), out),
        }
        true
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.count).map(|index| self.get(index).unwrap_or_default())
    }

    /// Whether the dialect's escape byte occurs anywhere but in a field that is NULL.
    #[inline]
    pub fn has_escapes(&self) -> bool {
        self.has_escapes
    }
}

/// Most escapes in real tables are those of `\N`, which change neither the split nor any value.
fn escapes_only_nulls(line: &[u8], dialect: &Dialect) -> bool {
    let &[escape, letter] = dialect.null.as_bytes() else { return false };
    let is_edge = |at: usize| line.get(at).is_none_or(|&byte| byte == dialect.delimiter);
    let mut are_nulls = Some(escape) == dialect.escape && letter != dialect.delimiter;
    each_mark(line, escape, None, |at| {
        are_nulls &= is_edge(at.wrapping_sub(1)) & (line.get(at + 1) == Some(&letter)) & is_edge(at + 2);
    });
    are_nulls
}

/// The start of each field, and of one more, in the memory of `starts`.
fn far_starts(line: &[u8], dialect: &Dialect, has_escapes: bool, mut starts: Vec<u32>) -> Vec<u32> {
    starts.clear();
    starts.reserve(2 * NEAR);
    starts.push(0);
    each_mark(line, dialect.delimiter, None, |at| starts.push(at as u32 + 1));
    if has_escapes {
        // Escapes pair off, so only an odd run of them reaches the delimiter.
        let run_before = |at: usize| line[..at].iter().rev().take_while(|&&byte| Some(byte) == dialect.escape).count();
        starts.retain(|&start| start == 0 || run_before(start as usize - 1) % 2 == 0);
    }
    starts.push(line.len() as u32 + 1);
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_bytewise(line: &[u8]) -> Vec<&[u8]> {
        let mut is_escaped = false;
        let is_end = |&byte: &u8| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            is_escaped = !was_escaped && byte == b'\\';
            !was_escaped && byte == b'\t'
        };
        line.split(is_end).collect()
    }

    #[test]
    fn a_line_of_any_length_splits_as_it_does_byte_by_byte() {
        let (mut random, mut fields) = (fastrand::Rng::with_seed(7), Fields::default());
        let line = |length| {
            let parts: &[&str] = match random.u8(..4) {
                0 => &["\t", "a", "b"],
                1 => &["\t", "\\", "\\", "N"],
                2 => &["\t\\N\t", "a", "bcdefghijk"],
                _ => &["\t", "\\N", "abcdefghijklmnopqrstuvwxyz"],
            };
            std::iter::repeat_with(|| parts[random.usize(..parts.len())]).flat_map(str::bytes).take(length).collect()
        };
        let mut lines: Vec<Vec<u8>> = (0..300).chain((0..300).rev()).cycle().take(6000).map(line).collect();
        lines.extend((65_530..65_540).map(|length| [&vec![b'a'; length][..], b"\tb"].concat()));
        for line in &lines {
            fields.split(line, &Dialect::escaped_tabs());
            assert_eq!(fields.iter().collect::<Vec<_>>(), split_bytewise(line));
            assert_eq!(fields.has_escapes(), fields.iter().any(|raw| raw.contains(&b'\\') && raw != br"\N"));
            assert_eq!((fields.span(0, fields.count() - 1), fields.get(fields.count())), (Some(&line[..]), None));
        }
    }
}
