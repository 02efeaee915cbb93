//! The key space, cut into ranges with about equally many bytes of rows.

use serde::{Deserialize, Serialize};

use crate::model::{Key, common_prefix, key_order, word_at};

pub const SAMPLES_PER_RANGE: usize = 8;
/// Each range costs every core a buffer while rows are dealt out.
const MOST_RANGES: usize = 4096;
const SLICES_PER_CUT: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranges {
    /// The first key of each range but the first.
    cuts: Vec<Key>,
    /// How many bytes all cuts start with, and the word of each that follows them.
    shared: usize,
    words: Vec<u64>,
    /// For each equal slice of the span of `words`, how many of them lie below it. It spares most of a binary search.
    slices: Vec<u16>,
    slice_bits: u32,
}

/// From `low` up to, but not including, `high`. `None` is unbounded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds<'a> {
    pub low: Option<&'a [u8]>,
    pub high: Option<&'a [u8]>,
}

impl Ranges {
    /// Takes keys sampled at equal distances in bytes.
    pub fn from_samples(mut samples: Vec<Key>) -> Self {
        samples.sort_unstable();
        let step = SAMPLES_PER_RANGE.max(samples.len().div_ceil(MOST_RANGES));
        let mut cuts: Vec<Key> = samples.into_iter().step_by(step).skip(1).collect();
        cuts.dedup();
        let shared = cuts.first().zip(cuts.last()).map_or(0, |(first, last)| common_prefix(first, last));
        let words: Vec<u64> = cuts.iter().map(|cut| word_at(cut, shared)).collect();
        let (lowest, span) = words.first().zip(words.last()).map_or((0, 0), |(first, last)| (*first, last - first));
        let slice_bits =
            (span / (SLICES_PER_CUT * words.len().max(1)) as u64).checked_ilog2().map_or(0, |bits| bits + 1);
        let below = |slice: u64| words.partition_point(|word| (word - lowest) >> slice_bits < slice) as u16;
        let slices = (0..=(span >> slice_bits) + 1).map(below).collect();
        Self { cuts, shared, words, slices, slice_bits }
    }

    /// Never zero.
    pub fn count(&self) -> usize {
        self.cuts.len() + 1
    }

    pub fn bounds(&self, range: usize) -> Bounds<'_> {
        let cut = |index: usize| self.cuts.get(index).map(|cut| &cut[..]);
        Bounds { low: range.checked_sub(1).and_then(cut), high: cut(range) }
    }

    #[inline(always)]
    pub fn range_of(&self, key: &[u8]) -> usize {
        let search = |cuts: &[Key]| cuts.partition_point(|cut| cut[..] <= *key);
        if self.cuts.first().is_none_or(|cut| common_prefix(&cut[..self.shared], key) < self.shared) {
            return search(&self.cuts);
        }
        let word = word_at(key, self.shared);
        let slice = (word.saturating_sub(self.words[0]) >> self.slice_bits).min(self.slices.len() as u64 - 2) as usize;
        let (start, end) = (usize::from(self.slices[slice]), usize::from(self.slices[slice + 1]));
        // Most slices have one cut or none, and a branch on which would be a guess.
        let below = match end - start {
            0 | 1 => start + usize::from(self.words.get(start).is_some_and(|&cut| cut < word)),
            _ => start + self.words[start..end].partition_point(|&cut| cut < word),
        };
        if self.words.get(below) != Some(&word) {
            return below;
        }
        let tied = self.words[below..].partition_point(|&cut| cut == word);
        below + search(&self.cuts[below..below + tied])
    }
}

impl Bounds<'_> {
    #[inline(always)]
    pub fn contains(&self, key: &[u8]) -> bool {
        self.overlaps(key, key)
    }

    /// Without an end that leaves out none of the keys from `first` to `last`.
    pub fn cutting(self, first: &[u8], last: &[u8]) -> Self {
        Self { low: self.low.filter(|&low| low > first), high: self.high.filter(|&high| high <= last) }
    }

    /// Whether any key from `first` to `last` is inside.
    #[inline(always)]
    pub fn overlaps(&self, first: &[u8], last: &[u8]) -> bool {
        self.low.is_none_or(|low| key_order(low, last).is_le())
            && self.high.is_none_or(|high| key_order(first, high).is_lt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sort::sorter::tests::random_keys;

    #[test]
    fn a_key_falls_in_the_range_whose_bounds_hold_it() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..60 {
            let samples = random_keys(&mut random);
            let ranges = Ranges::from_samples(samples.clone());
            for key in samples.iter().chain(&random_keys(&mut random)) {
                assert!(ranges.bounds(ranges.range_of(key)).contains(key));
            }
        }
    }
}
