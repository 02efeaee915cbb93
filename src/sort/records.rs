//! Keyed rows packed one after another, in memory and in the journal's files.

use crate::model::{append_short, prefetch_beyond, prefetch_room};

/// Key length (4 bytes), text length (4) and tag (8), little-endian. The key and the text follow.
pub const HEADER: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub key: &'a [u8],
    pub text: &'a [u8],
    /// Whatever the writer needs besides, most often the row's place.
    pub tag: u64,
}

#[derive(Debug, Default)]
pub struct Records(Vec<u8>);

impl Record<'_> {
    /// The bytes that it takes among [`Records`].
    #[inline]
    pub fn size(&self) -> usize {
        HEADER + self.key.len() + self.text.len()
    }

    #[inline(always)]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        let header = u128::from(self.tag) << 64 | (self.text.len() as u128) << 32 | self.key.len() as u128;
        out.extend_from_slice(&header.to_le_bytes());
        append_short(self.key, out);
        out.extend_from_slice(self.text);
    }
}

impl Records {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    #[inline(always)]
    pub fn push(&mut self, record: Record<'_>) {
        record.write(&mut self.0);
        prefetch_room(&self.0);
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

#[inline]
pub fn read_records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> + Clone {
    std::iter::from_fn(move || {
        let (header_bytes, rest) = bytes.split_first_chunk::<HEADER>()?;
        let header = u128::from_le_bytes(*header_bytes);
        let (key, rest) = rest.split_at_checked(header as u32 as usize)?;
        let (text, rest) = rest.split_at_checked((header >> 32) as u32 as usize)?;
        bytes = rest;
        prefetch_beyond(header_bytes);
        Some(Record { key, text, tag: (header >> 64) as u64 })
    })
}
