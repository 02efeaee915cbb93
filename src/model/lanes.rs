//! Looking at several bytes at a time. Rows and fields are short, so these beat a call to memchr or to a parser.

use branches::prefetch_read_data;
use wide::u8x16;

pub const LANES: usize = 16;
/// The bytes that [`marks`] covers.
pub const WINDOW: usize = u64::BITS as usize;

#[inline(always)]
fn matches<const N: usize>(block: &[u8; LANES], wanted: [u8; N]) -> u8x16 {
    let block = u8x16::from_array(*block);
    wanted.into_iter().fold(u8x16::splat(0), |found, byte| found | block.simd_eq(u8x16::splat(byte)))
}

/// Asks the processor to bring a row into its cache, and does not wait for that.
#[inline(always)]
pub fn prefetch(row: &[u8]) {
    const CACHE_LINE: usize = 64;
    let fetch = |offset: usize| prefetch_read_data::<u8, 0>(row.as_ptr().wrapping_add(offset));
    [0, row.len() / 2, row.len()].into_iter().for_each(fetch);
    if row.len() > 2 * CACHE_LINE {
        (CACHE_LINE..row.len().min(16 * CACHE_LINE)).step_by(CACHE_LINE).for_each(fetch);
    }
}

/// For text that is read from start to end. The processor's own lookahead stops at the end of each page.
#[inline(always)]
pub fn prefetch_beyond(line: &[u8], text: &[u8]) {
    const AHEAD: usize = 2048;
    prefetch(text.get(AHEAD..AHEAD + line.len()).unwrap_or(line));
}

/// The position of the first byte that is one of `wanted`.
#[inline(always)]
pub fn find_any<const N: usize>(text: &[u8], wanted: [u8; N]) -> Option<usize> {
    let (pairs, rest) = text.as_chunks::<{ 2 * LANES }>();
    for (index, pair) in pairs.iter().enumerate() {
        let blocks = pair.as_chunks().0;
        let found = matches(&blocks[0], wanted).to_bitmask() | matches(&blocks[1], wanted).to_bitmask() << LANES;
        if found != 0 {
            return Some(index * 2 * LANES + found.trailing_zeros() as usize);
        }
    }
    Some(text.len() - rest.len() + rest.iter().position(|byte| wanted.contains(byte))?)
}

#[inline(always)]
pub fn contains(text: &[u8], wanted: u8) -> bool {
    let Some(last) = text.last_chunk() else { return text.contains(&wanted) };
    let blocks = text.as_chunks().0.iter();
    blocks.fold(matches(last, [wanted]), |found, block| found | matches(block, [wanted])).to_bitmask() != 0
}

/// The position of the last byte that is `wanted`.
#[inline(always)]
pub fn rfind(text: &[u8], wanted: u8) -> Option<usize> {
    let (rest, blocks) = text.as_rchunks::<LANES>();
    for (index, block) in blocks.iter().enumerate().rev() {
        if let Some(last) = matches(block, [wanted]).to_bitmask().checked_ilog2() {
            return Some(rest.len() + index * LANES + last as usize);
        }
    }
    rest.iter().rposition(|&byte| byte == wanted)
}

/// A bit for each `mark` in the window that begins at `start`, and whether `other` occurs in or just before it.
/// `line` has at least [`LANES`] bytes, and goes on beyond `start`.
#[inline(always)]
pub fn marks(line: &[u8], start: usize, mark: u8, other: u8) -> (u64, bool) {
    // Near the line's end, what is read overlaps what came before, so that nothing is read beyond it.
    let (bits, others) = if let Some(window) = line[..line.len().min(start + WINDOW)].last_chunk::<WINDOW>() {
        let (bits, others) = marks_in(window, mark, other);
        (bits >> (start + WINDOW).saturating_sub(line.len()), others)
    } else if line.len() >= 2 * LANES {
        marks_in_halves::<{ 2 * LANES }>(line, mark, other)
    } else {
        marks_in_halves::<LANES>(line, mark, other)
    };
    (bits, others.to_bitmask() != 0)
}

/// For a line of `N` to twice as many bytes.
#[inline(always)]
fn marks_in_halves<const N: usize>(line: &[u8], mark: u8, other: u8) -> (u64, u8x16) {
    let (first, last) = (marks_in(&line[..N], mark, other), marks_in(&line[line.len() - N..], mark, other));
    (first.0 | last.0 << (line.len() - N), first.1 | last.1)
}

#[inline(always)]
fn marks_in(blocks: &[u8], mark: u8, other: u8) -> (u64, u8x16) {
    let (mut bits, mut others) = (0, u8x16::splat(0));
    for (index, block) in blocks.as_chunks().0.iter().enumerate() {
        bits |= u64::from(matches(block, [mark]).to_bitmask()) << (index * LANES);
        others |= matches(block, [other]);
    }
    (bits, others)
}

/// Eight ASCII digits as four numbers of two digits each.
#[inline(always)]
pub fn digit_pairs(ascii: [u8; 8]) -> Option<[u8; 4]> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(ascii) ^ (EACH * b'0' as u64);
    let pairs = (digits.wrapping_mul(10).wrapping_add(digits >> 8)).to_le_bytes();
    ((digits | digits.wrapping_add(EACH * 6)) & (EACH * 0xF0) == 0).then_some([pairs[0], pairs[2], pairs[4], pairs[6]])
}

/// The eight bytes at `start` as a number that orders as they do. Missing bytes are zero.
#[inline]
pub fn word_at(bytes: &[u8], start: usize) -> u64 {
    let rest = bytes.get(start..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u64::from_be_bytes(*word),
        // Two reads that may overlap cover any length from four to seven.
        None => match rest.first_chunk().zip(rest.last_chunk()) {
            Some((first, last)) => {
                u64::from(u32::from_be_bytes(*first)) << 32
                    | u64::from(u32::from_be_bytes(*last)) << (64 - 8 * rest.len())
            }
            None => rest.iter().enumerate().fold(0, |word, (at, &byte)| word | u64::from(byte) << (56 - 8 * at)),
        },
    }
}

#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0).take_while(|(a, b)| a == b).count() * 8;
    words + a[words..].iter().zip(&b[words..]).take_while(|(a, b)| a == b).count()
}
