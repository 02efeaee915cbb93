//! Sorts one range's rows by key, and groups them.
//!
//! Comparing keys is slow, so a few bytes of each key are packed with the row's index into one integer,
//! and the integers are sorted. Rows that tie are sorted again by their next bytes.

use std::ops::Range;

use crate::model::{Row, prefetch, word_at};

/// Fewer rows than this are sorted by comparing their keys.
const FEW: usize = 12;
/// Sorted rows lie all over memory. Asked for in one tight loop, their misses in cache and page table overlap.
const FETCHED_AT_ONCE: usize = 128;

#[derive(Default)]
pub struct Sorter<'a> {
    rows: Vec<Row<'a>>,
    keys: Vec<u8>,
    key_spans: Vec<Range<u32>>,
}

/// Rows in key order. Those of one key are in file order.
pub struct Sorted<'a> {
    rows: Vec<Row<'a>>,
    keys: Vec<u8>,
    /// Each key's span in `keys`, and the end of its rows.
    groups: Vec<(Range<u32>, u32)>,
}

pub struct Groups<'s, 'a> {
    sorted: &'s Sorted<'a>,
    groups: std::slice::Iter<'s, (Range<u32>, u32)>,
    /// The next group's first row, and the first row that is not on its way to the cache.
    start: usize,
    fetched: usize,
}

/// One key and its rows.
#[derive(Clone, Copy)]
pub struct Group<'s, 'a> {
    pub key: &'s [u8],
    pub rows: &'s [Row<'a>],
}

impl<'a> Sorter<'a> {
    pub fn with_capacity(rows: usize) -> Self {
        Self { rows: Vec::with_capacity(rows), keys: Vec::with_capacity(rows * 8), key_spans: Vec::with_capacity(rows) }
    }

    /// Adds a row whose key `write_key` appends.
    #[inline(always)]
    pub fn push(&mut self, row: Row<'a>, write_key: impl FnOnce(&mut Vec<u8>)) {
        let start = self.keys.len() as u32;
        write_key(&mut self.keys);
        self.key_spans.push(start..self.keys.len() as u32);
        self.rows.push(row);
    }

    /// Adds rows whose keys are spans of `keys`.
    #[inline]
    pub(super) fn extend(&mut self, keys: &[u8], rows: impl Iterator<Item = (Row<'a>, Range<usize>)>) {
        let base = self.keys.len();
        self.keys.extend_from_slice(keys);
        for (row, key) in rows {
            self.key_spans.push((base + key.start) as u32..(base + key.end) as u32);
            self.rows.push(row);
        }
    }

    #[inline]
    fn key(&self, index: usize) -> &[u8] {
        let span = &self.key_spans[index];
        &self.keys[span.start as usize..span.end as usize]
    }

    pub fn sort(mut self) -> Sorted<'a> {
        let count = self.rows.len();
        assert!(u32::try_from(self.keys.len()).is_ok(), "a range's keys are over 4 GiB");
        // So that a whole word can be read at any key.
        self.keys.extend([0; 8]);
        let shared = self.shared_prefix();
        let mut order: Vec<u64> = (0..count as u64).collect();
        let index_bits = (usize::BITS - count.leading_zeros()).max(1);
        let mut runs = Vec::with_capacity(count);
        self.sort_by_words(&mut order, shared, index_bits, &mut runs);

        let is_in_file_order = self.rows.is_sorted_by_key(|row| row.place);
        let mut indexes = order.iter().map(|packed| (packed & ((1 << index_bits) - 1)) as usize);
        let (mut rows, mut groups) = (Vec::with_capacity(count), Vec::with_capacity(runs.len()));
        for length in runs {
            let (start, mut key) = (rows.len(), 0..0);
            for index in indexes.by_ref().take(length as usize) {
                rows.push(self.rows[index]);
                key = self.key_spans[index].clone();
            }
            if !is_in_file_order && length > 1 {
                rows[start..].sort_unstable_by_key(|row: &Row<'_>| row.place);
            }
            groups.push((key, rows.len() as u32));
        }
        Sorted { rows, keys: self.keys, groups }
    }

    /// How many bytes all keys start with. A key that has ended counts as zeros.
    fn shared_prefix(&self) -> usize {
        let mut shared = 0;
        while self.key_spans.first().is_some_and(|first| shared < first.len()) {
            let first = self.word(0, shared);
            let differing = (1..self.rows.len()).fold(0, |bits, index| bits | self.word(index, shared) ^ first);
            shared += differing.leading_zeros() as usize / 8;
            if differing != 0 {
                break;
            }
        }
        shared
    }

    /// Sorts rows whose keys agree up to `depth`, and appends the number of rows of each key to `runs`.
    /// A key's rows stay in the order in which they were added.
    fn sort_by_words(&self, order: &mut [u64], depth: usize, index_bits: u32, runs: &mut Vec<u32>) {
        let index_of = |packed: u64| (packed & ((1 << index_bits) - 1)) as usize;
        let key_of = |packed: &u64| self.key(index_of(*packed));
        // Very long keys end the recursion too, which keeps the stack small.
        if order.len() < FEW || depth > 512 || order.iter().all(|packed| key_of(packed).len() <= depth) {
            order.sort_unstable_by_key(|packed| (key_of(packed), index_of(*packed)));
            return runs.extend(order.chunk_by(|a, b| key_of(a) == key_of(b)).map(|run| run.len() as u32));
        }
        let width = (64 - index_bits as usize) / 8;
        let word_mask = !(u64::MAX >> (8 * width));
        for packed in order.iter_mut() {
            let index = index_of(*packed);
            *packed = self.word(index, depth) & word_mask | index as u64;
        }
        order.sort_unstable();
        for tied in order.chunk_by_mut(|a, b| (a ^ b) & word_mask == 0) {
            match tied.len() {
                1 => runs.push(1),
                // No key begins another, so keys that agree to the end of one are the same key.
                length if key_of(&tied[0]).len() <= depth + width => runs.push(length as u32),
                _ => self.sort_by_words(tied, depth + width, index_bits, runs),
            }
        }
    }

    #[inline]
    fn word(&self, index: usize, depth: usize) -> u64 {
        let span = &self.key_spans[index];
        let start = (span.start as usize + depth).min(span.end as usize);
        let past_the_key = u64::MAX.unbounded_shr(8 * (span.end - start as u32).min(8));
        word_at(&self.keys, start) & !past_the_key
    }
}

impl<'a> Sorted<'a> {
    /// Every row, in order.
    pub fn rows(&self) -> &[Row<'a>] {
        &self.rows
    }

    #[inline]
    pub fn groups(&self) -> Groups<'_, 'a> {
        Groups { sorted: self, groups: self.groups.iter(), start: 0, fetched: 0 }
    }
}

impl<'s, 'a> Iterator for Groups<'s, 'a> {
    type Item = Group<'s, 'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (Sorted { rows, keys, .. }, (key, end)) = (self.sorted, self.groups.next()?);
        let start = std::mem::replace(&mut self.start, *end as usize);
        if start >= self.fetched {
            self.fetched = rows.len().min(start + FETCHED_AT_ONCE);
            fetch(&rows[start..self.fetched]);
        }
        Some(Group { key: &keys[key.start as usize..key.end as usize], rows: &rows[start..*end as usize] })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.groups.size_hint()
    }
}

impl ExactSizeIterator for Groups<'_, '_> {}

#[inline(never)]
fn fetch(rows: &[Row<'_>]) {
    rows.iter().for_each(|row| prefetch(row.text));
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::model::{Key, Place};

    pub fn random_keys(random: &mut fastrand::Rng) -> Vec<Key> {
        let prefix = "x".repeat(random.usize(..20));
        let field = |random: &mut fastrand::Rng| match random.u8(..3) {
            0 => random.i32(-300..70_000).to_string(),
            _ => prefix.clone() + &std::iter::repeat_with(|| random.char('\0'..='\x02')).take(12).collect::<String>(),
        };
        let pool: Vec<Key> =
            (0..200).map(|_| Key::from_values([prefix.clone(), field(random), field(random)])).collect();
        (0..random.usize(..600)).map(|_| pool[random.usize(..200)].clone()).collect()
    }

    #[test]
    fn it_agrees_with_a_plain_stable_sort() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..60 {
            let keys = random_keys(&mut random);
            let mut sorter = Sorter::default();
            for (index, key) in keys.iter().enumerate() {
                sorter.push(Row { text: b"", place: Place::new(0, index) }, |out| out.extend_from_slice(key));
            }
            let sorted = sorter.sort();
            let mut expected: Vec<usize> = (0..keys.len()).collect();
            expected.sort_by_key(|&index| &keys[index]);
            let found: Vec<Vec<usize>> =
                sorted.groups().map(|group| group.rows.iter().map(|row| row.place.offset()).collect()).collect();
            assert_eq!(found, expected.chunk_by(|&a, &b| keys[a] == keys[b]).collect::<Vec<_>>());
        }
    }
}
