//! Keyed rows that are left in their files, packed one after another.

use std::ops::Range;

use crate::model::{FileId, Place, Row, append_short};

/// The place (8 bytes), the row's length (2) and the key's (2), little-endian. The key follows.
pub const HEADER: usize = 12;

/// Whether the row and its key are short enough for a reference.
#[inline(always)]
pub fn can_refer(key: &[u8], row: Row<'_>) -> bool {
    (key.len() | row.text.len()) <= usize::from(u16::MAX)
}

#[inline(always)]
pub fn write(key: &[u8], row: Row<'_>, out: &mut Vec<u8>) {
    let header = u128::from(row.place.to_bits()) | (row.text.len() as u128) << 64 | (key.len() as u128) << 80;
    out.extend_from_slice(&header.to_le_bytes()[..HEADER]);
    append_short(key, out);
}

/// Each row, with the span of `block` that is its key. No row's text is touched.
#[inline]
pub fn read<'a>(block: &[u8], text_of: impl Fn(FileId) -> &'a [u8]) -> impl Iterator<Item = (Row<'a>, Range<usize>)> {
    let (mut next, mut file, mut text) = (0, FileId::MAX, &[][..]);
    std::iter::from_fn(move || {
        let &[ref place @ .., a, b, c, d] = block[next..].first_chunk::<HEADER>()?;
        let place = Place::from_bits(u64::from_le_bytes(*place));
        let [length, key_length] = [[a, b], [c, d]].map(|bytes| usize::from(u16::from_le_bytes(bytes)));
        if place.file() != file {
            (file, text) = (place.file(), text_of(place.file()));
        }
        next += HEADER + key_length;
        Some((Row { text: &text[place.offset()..][..length], place }, next - key_length..next))
    })
}
