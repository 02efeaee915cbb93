//! Looking at several bytes at a time. Rows and fields are short, so these beat a call to memchr or to a parser.

use branches::{prefetch_read_data, prefetch_write_data};
use wide::u8x16;

const LANES: usize = 16;
/// The bytes whose marks make one word.
const WINDOW: usize = u64::BITS as usize;

#[inline(always)]
fn matches<const N: usize>(block: &[u8; LANES], wanted: [u8; N]) -> u8x16 {
    let block = u8x16::from_array(*block);
    wanted.into_iter().fold(u8x16::splat(0), |found, byte| found | block.simd_eq(u8x16::splat(byte)))
}

/// Asks the processor to bring a row into its cache, and does not wait for that.
#[inline(always)]
pub fn prefetch(row: &[u8]) {
    prefetch_at(row.as_ptr(), row.len());
}

/// Any address will do, because a prefetch never faults.
#[inline(always)]
fn prefetch_at(start: *const u8, length: usize) {
    const CACHE_LINE: usize = 64;
    let fetch = |offset: usize| prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
    [0, length / 2, length].into_iter().for_each(fetch);
    if length > 2 * CACHE_LINE {
        (CACHE_LINE..length.min(16 * CACHE_LINE)).step_by(CACHE_LINE).for_each(fetch);
    }
}

/// For text that is read from start to end. The processor's own lookahead stops at the end of each page.
#[inline(always)]
pub fn prefetch_beyond(line: &[u8]) {
    const AHEAD: usize = 2048;
    prefetch_at(line.as_ptr().wrapping_add(AHEAD), line.len());
}

/// For a buffer that grows by little, among much other work. Writes finish in order, so one miss holds up all.
/// Its lines are asked for as this core's own, since another may have read them last.
#[inline(always)]
pub fn prefetch_room(written: &[u8]) {
    const AHEAD: usize = 512;
    prefetch_write_data::<u8, 0>(written.as_ptr_range().end.wrapping_add(AHEAD));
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
pub fn contains<const N: usize>(text: &[u8], wanted: [u8; N]) -> bool {
    let Some(last) = text.last_chunk() else {
        // Two words that may overlap cover any length from eight on.
        return match text.first_chunk::<8>().zip(text.last_chunk::<8>()) {
            Some((first, last)) => {
                let both = u128::from(u64::from_le_bytes(*first)) << 64 | u128::from(u64::from_le_bytes(*last));
                matches(&both.to_le_bytes(), wanted).to_bitmask() != 0
            }
            None => text.iter().any(|byte| wanted.contains(byte)),
        };
    };
    let blocks = text.as_chunks().0.iter();
    blocks.fold(matches(last, wanted), |found, block| found | matches(block, wanted)).to_bitmask() != 0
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

/// Gives `visit` the position of each `mark`. Returns whether the line has `other`.
#[inline(always)]
pub fn each_mark(line: &[u8], mark: u8, other: Option<u8>, mut visit: impl FnMut(usize)) -> bool {
    let Some(last) = line.last_chunk::<LANES>() else {
        (0..line.len()).filter(|&at| line[at] == mark).for_each(visit);
        return line.iter().any(|&byte| Some(byte) == other);
    };
    let (other, mut start, mut others) = (other.unwrap_or(b'\n'), 0, u8x16::splat(0));
    let mut take = |(mut bits, found): (u64, u8x16)| {
        while bits != 0 {
            visit(start + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
        (start, others) = (start + WINDOW, others | found);
    };
    let mut rest = line;
    while let Some((window, after @ [_, ..])) = rest.split_first_chunk::<WINDOW>() {
        take(marks_in(window, mark, other));
        rest = after;
    }
    // Near the line's end, what is read overlaps what came before, so that nothing is read beyond it.
    take(if rest.len() >= 2 * LANES {
        marks_in_halves::<{ 2 * LANES }>(rest, mark, other)
    } else if rest.len() >= LANES {
        marks_in_halves::<LANES>(rest, mark, other)
    } else {
        let (bits, found) = marks_in(last, mark, other);
        (bits >> (LANES - rest.len()), found)
    });
    others.to_bitmask() != 0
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

/// Appends the first `length` bytes. Up to `N` of them are copied as `N`, which takes no call.
#[inline(always)]
pub fn append_start<const N: usize>(bytes: &[u8], length: usize, out: &mut Vec<u8>) {
    match bytes.first_chunk::<N>().filter(|_| length <= N) {
        Some(short) => {
            let end = out.len() + length;
            out.extend_from_slice(short);
            out.truncate(end);
        }
        None => out.extend_from_slice(&bytes[..length]),
    }
}

/// For bytes that mostly fit a word, as keys do. Those take no call.
#[inline(always)]
pub fn append_short(bytes: &[u8], out: &mut Vec<u8>) {
    match bytes.len() {
        ..=8 => append_start::<8>(&word_at(bytes, 0).to_be_bytes(), bytes.len(), out),
        _ => out.extend_from_slice(bytes),
    }
}

/// For bytes that mostly fit two words, as fields do. `memcmp` would read beyond them, where the cache has nothing.
#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match a.len() {
            ..=8 => word_at(a, 0) == word_at(b, 0),
            9..=16 => (a.first_chunk::<8>(), a.last_chunk::<8>()) == (b.first_chunk(), b.last_chunk()),
            _ => a == b,
        }
}

/// Eight ASCII digits as four numbers of two digits each.
#[inline(always)]
pub fn digit_pairs(ascii: [u8; 8]) -> Option<[u8; 4]> {
    let pairs = spread_pairs(u64::from_le_bytes(ascii))?.to_le_bytes();
    Some([pairs[0], pairs[2], pairs[4], pairs[6]])
}

/// Eight ASCII digits, of which the first is the lowest byte, as a number.
#[inline(always)]
pub fn eight_digits(ascii: u64) -> Option<u64> {
    let fours = (spread_pairs(ascii)? & 0x00FF_00FF_00FF_00FF).wrapping_mul(100 << 16 | 1) >> 16;
    Some((fours & 0x0000_FFFF_0000_FFFF).wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// Every second byte is the number that two digits make.
#[inline(always)]
fn spread_pairs(ascii: u64) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let digits = ascii ^ (EACH * b'0' as u64);
    let are_digits = (digits | digits.wrapping_add(EACH * 6)) & (EACH * 0xF0) == 0;
    are_digits.then(|| digits.wrapping_mul(10).wrapping_add(digits >> 8))
}

/// The eight bytes at `start` as a number that orders as they do. Missing bytes are zero.
#[inline(always)]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_anywhere_in_text_of_any_length() {
        for length in 0..50 {
            let with_one_at = |at| Vec::from_iter((0..length).map(|it| u8::from(it == at)));
            assert!((0..=length).all(|at| contains(&with_one_at(at), [2, 1]) == (at < length)));
        }
    }

    #[test]
    fn bytes_differ_wherever_one_does_or_their_lengths_do() {
        for length in 0..40 {
            let zeros = vec![0; length];
            assert!(same_bytes(&zeros, &zeros.clone()) && !same_bytes(&zeros, &vec![0; length + 1]));
            assert!(
                (0..length).all(|at| !same_bytes(&zeros, &Vec::from_iter((0..length).map(|it| u8::from(it == at)))))
            );
        }
    }
}
