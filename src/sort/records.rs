//! Keyed rows packed one after another, in memory and in the journal's files.

/// Key length (4 bytes), text length (4) and tag (8), little-endian.
const HEADER: usize = 16;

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
}

impl Records {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    #[inline(always)]
    pub fn push(&mut self, Record { key, text, tag }: Record<'_>) {
        self.0.reserve(HEADER + key.len() + text.len());
        let header = u128::from(tag) << 64 | (text.len() as u128) << 32 | key.len() as u128;
        self.0.extend_from_slice(&header.to_le_bytes());
        self.0.extend_from_slice(key);
        self.0.extend_from_slice(text);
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
        let (header, rest) = bytes.split_first_chunk::<HEADER>()?;
        let header = u128::from_le_bytes(*header);
        let (key, rest) = rest.split_at_checked(header as u32 as usize)?;
        let (text, rest) = rest.split_at_checked((header >> 32) as u32 as usize)?;
        bytes = rest;
        Some(Record { key, text, tag: (header >> 64) as u64 })
    })
}
