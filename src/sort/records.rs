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

    #[inline]
    pub fn push(&mut self, record: Record<'_>) {
        self.push_with(record.key, record.tag, |text| text.extend_from_slice(record.text));
    }

    /// Adds a record whose text `write` appends.
    #[inline]
    pub fn push_with(&mut self, key: &[u8], tag: u64, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.0.len();
        self.0.extend_from_slice(&(u128::from(tag) << 64 | key.len() as u128).to_le_bytes());
        self.0.extend_from_slice(key);
        write(&mut self.0);
        let text_length = (self.0.len() - start - HEADER - key.len()) as u32;
        self.0[start + 4..start + 8].copy_from_slice(&text_length.to_le_bytes());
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
