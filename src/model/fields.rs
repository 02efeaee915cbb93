//! A line cut at its delimiters. Every row of every command comes through here.

use wide::u8x16;

const LANES: usize = 16;

/// The fields are as stored: escapes and NULL markers are still in them.
pub struct Fields<'a> {
    line: &'a [u8],
    /// For a short line, a bit at the end of each field. That fits in registers, and needs no list.
    end_bits: u128,
    /// For a long line, the end of each field.
    ends: Vec<u32>,
    /// Not zero if the line has an escape. A whole word, because copying a lone byte with its padding stalls.
    escapes: usize,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn split(line: &'a [u8], delimiter: u8, escape: Option<u8>) -> Self {
        if !(LANES..u128::BITS as usize).contains(&line.len()) {
            return Self::split_any(line, delimiter, escape);
        }
        let mut end_bits = 1 << line.len();
        let escapes = scan(line, delimiter, escape, |start, found| end_bits |= u128::from(found) << start);
        let fields = Self { line, end_bits, ends: Vec::new(), escapes };
        if escapes != 0 { fields.minding_escapes(delimiter, escape) } else { fields }
    }

    fn split_any(line: &'a [u8], delimiter: u8, escape: Option<u8>) -> Self {
        if line.len() < LANES {
            return Self::split_bytewise(line, delimiter, escape);
        }
        let mut ends = Vec::with_capacity(32);
        let escapes = scan(line, delimiter, escape, |start, mut found| {
            while found != 0 {
                ends.push(start as u32 + found.trailing_zeros());
                found &= found - 1;
            }
        });
        ends.push(line.len() as u32);
        let fields = Self { line, end_bits: 0, ends, escapes };
        if escapes != 0 { fields.minding_escapes(delimiter, escape) } else { fields }
    }

    /// An escape matters to the split only right before a delimiter, which that of `\N` never is.
    fn minding_escapes(self, delimiter: u8, escape: Option<u8>) -> Self {
        let is_in_doubt = self.iter().any(|field| field.last().copied() == escape);
        if is_in_doubt { Self::split_bytewise(self.line, delimiter, escape) } else { self }
    }

    fn split_bytewise(line: &'a [u8], delimiter: u8, escape: Option<u8>) -> Self {
        let mut is_escaped = false;
        let is_end = |&(_, &byte): &(u32, &u8)| {
            let was_escaped = is_escaped;
            is_escaped = !was_escaped && Some(byte) == escape;
            !was_escaped && byte == delimiter
        };
        let ends = (0..).zip(line).filter(is_end).map(|(at, _)| at).chain([line.len() as u32]);
        Self { escapes: escape.is_some_and(|escape| line.contains(&escape)).into(), ..Self::cut_at(line, ends) }
    }

    /// A line that was cut by other rules than Hive's. Each field ends at one of `ends`, and one byte divides them.
    #[inline]
    pub fn cut_at(line: &'a [u8], ends: impl IntoIterator<Item = u32>) -> Self {
        let mut fields = Self { line, end_bits: 0, ends: Vec::new(), escapes: 0 };
        if line.len() < u128::BITS as usize {
            ends.into_iter().for_each(|end| fields.end_bits |= 1 << end);
        } else {
            fields.ends.extend(ends);
        }
        fields
    }

    /// Never zero: an empty line has one empty field.
    #[inline]
    pub fn count(&self) -> usize {
        self.end_bits.count_ones() as usize + self.ends.len()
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
        if self.end_bits == 0 {
            let end = *self.ends.get(last)? as usize;
            return self.line.get(first.checked_sub(1).map_or(0, |before| self.ends[before] as usize + 1)..end);
        }
        let without_lowest = |bits: u128, _| bits & bits.wrapping_sub(1);
        let (start, bits) = match first {
            0 => (0, self.end_bits),
            _ => {
                let bits = (1..first).fold(self.end_bits, without_lowest);
                (bits.trailing_zeros() + 1, without_lowest(bits, 0))
            }
        };
        // With no bit left, the end is past any short line.
        self.line.get(start as usize..(first..last).fold(bits, without_lowest).trailing_zeros() as usize)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &'a [u8]> {
        let (mut bits, mut ends, mut start) = (self.end_bits, self.ends.iter(), 0);
        std::iter::from_fn(move || {
            let end = if bits == 0 { *ends.next()? } else { bits.trailing_zeros() } as usize;
            bits &= bits.wrapping_sub(1);
            self.line.get(std::mem::replace(&mut start, end + 1)..end)
        })
    }

    /// Whether the dialect's escape byte occurs anywhere in the line.
    #[inline]
    pub fn has_escapes(&self) -> bool {
        self.escapes != 0
    }
}

/// Gives `visit` each block's start and a bit for each delimiter in it. Returns zero if the line has no escape.
#[inline(always)]
fn scan(line: &[u8], delimiter: u8, escape: Option<u8>, mut visit: impl FnMut(usize, u32)) -> usize {
    let (delimiter, escape) = (u8x16::splat(delimiter), u8x16::splat(escape.unwrap_or(b'\n')));
    let mut escapes = u8x16::splat(0);
    let mut delimiters_in = |block: &[u8; LANES]| {
        let block = u8x16::from_array(*block);
        escapes |= block.simd_eq(escape);
        block.simd_eq(delimiter).to_bitmask()
    };
    let (blocks, rest) = line.as_chunks::<LANES>();
    for (index, block) in blocks.iter().enumerate() {
        visit(index * LANES, delimiters_in(block));
    }
    // The last block overlaps the one before, so that no load runs past the line.
    if let Some(last) = line.last_chunk() {
        visit(line.len() - rest.len(), delimiters_in(last) >> (LANES - rest.len()));
    }
    escapes.to_bitmask() as usize
}

/// The first field, if it ends within the first block and has no escape. Keys mostly do, and then need no split.
#[inline(always)]
pub(super) fn short_first_field(line: &[u8], delimiter: u8, escape: Option<u8>) -> Option<&[u8]> {
    let block = u8x16::from_array(*line.first_chunk()?);
    let stops = block.simd_eq(u8x16::splat(delimiter)) | block.simd_eq(u8x16::splat(escape.unwrap_or(delimiter)));
    let end = stops.to_bitmask().trailing_zeros() as usize;
    (end < LANES && line[end] == delimiter).then(|| &line[..end])
}
