//! Rows as they lie in files: lines of bytes, and where each one is.

use serde::{Deserialize, Serialize};

use super::lanes::{find_any, prefetch_beyond, rfind};

/// A file's position in its table or batch.
pub type FileId = usize;

/// A file and a byte offset in its text. Places sort in file order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place(u64);

impl Place {
    const OFFSET_BITS: u32 = 40;

    pub fn new(file: FileId, offset: usize) -> Self {
        Self((file as u64) << Self::OFFSET_BITS | offset as u64)
    }

    pub fn file(self) -> FileId {
        (self.0 >> Self::OFFSET_BITS) as FileId
    }

    pub fn offset(self) -> usize {
        (self.0 & ((1 << Self::OFFSET_BITS) - 1)) as usize
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub fn to_bits(self) -> u64 {
        self.0
    }
}

/// A line without its line end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    pub text: &'a [u8],
    pub place: Place,
}

/// Each line with its offset. As in Hive, LF, CRLF and a lone CR end a line, and the last is optional.
#[inline]
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let start = next;
            let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
            let (line, with_end) = first_line(rest);
            prefetch_beyond(line);
            next += with_end;
            Some((start, line))
        },
    )
}

/// The first line, and its length with its line end.
#[inline(always)]
pub fn first_line(text: &[u8]) -> (&[u8], usize) {
    match find_any(text, *b"\n\r") {
        Some(end) if text[end] == b'\r' && text.get(end + 1) == Some(&b'\n') => (&text[..end], end + 2),
        Some(end) => (&text[..end], end + 1),
        None => (text, text.len()),
    }
}

/// Where the line at `offset` starts, in text whose lines all end with LF, as lalian's do.
#[inline(always)]
pub fn line_start(text: &[u8], offset: usize) -> usize {
    rfind(&text[..offset], b'\n').map_or(0, |end| end + 1)
}

/// Where the first line after the one at `offset` starts, or the end of the text.
#[inline]
pub fn next_line_start(text: &[u8], offset: usize) -> usize {
    text.get(offset..).map_or(text.len(), |rest| offset + first_line(rest).1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_counts_and_a_blank_line_is_a_row() {
        let found: Vec<_> = lines(b"a\r\nb\rc\n\nd").collect();
        assert_eq!(found, [(0, &b"a"[..]), (3, b"b"), (5, b"c"), (7, b""), (8, b"d")]);
        assert_eq!(next_line_start(b"a\r\nb", 0), 3);
        assert_eq!(next_line_start(b"a\r\nb", 2), 3);
    }
}
