//! Sorts one range's rows by key, and groups them.
//!
//! Comparing keys is slow, so a few bytes of each key are packed with the row's index into one integer,
//! and the integers are sorted. Rows that tie are sorted again by their next bytes.

use std::ops::Range;

use crate::model::{Row, prefetch};

/// Fewer rows than this are sorted by comparing their keys.
const FEW: usize = 12;
/// From this many on, a radix sort is worth its tables.
const MANY: usize = 256;
/// Sorted rows lie all over memory. Asked for in one tight loop, their misses in cache and page table overlap.
pub const FETCHED_AT_ONCE: usize = 128;
/// Keys lie in the order in which they were added, so each is asked for this many groups before it is read.
const KEYS_AHEAD: usize = 8;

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
    pub(super) fn with_capacity(rows: usize, key_bytes: usize) -> Self {
        let (keys, key_spans) = (Vec::with_capacity(key_bytes + 8), Vec::with_capacity(rows));
        Self { rows: Vec::with_capacity(rows), keys, key_spans }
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
    fn key(&self, span: Range<u32>) -> &[u8] {
        &self.keys[span.start as usize..span.end as usize]
    }

    pub fn sort(mut self) -> Sorted<'a> {
        let count = self.rows.len();
        assert!(u32::try_from(self.keys.len()).is_ok(), "a range's keys are over 4 GiB");
        // So that a whole word can be read at any key.
        self.keys.extend([0; 8]);
        let index_mask = u64::MAX >> (count as u64 | 1).leading_zeros();
        let (mut order, mut groups) = (Vec::from_iter(0..count as u64), Vec::with_capacity(count));
        self.sort_by_words(&mut order, 0, index_mask, &mut groups);

        let mut rows: Vec<_> = order.iter().map(|packed| self.rows[(packed & index_mask) as usize]).collect();
        if groups.len() < count && !self.rows.is_sorted_by_key(|row| row.place) {
            let mut start = 0;
            for &(_, end) in &groups {
                rows[std::mem::replace(&mut start, end as usize)..end as usize].sort_unstable_by_key(|row| row.place);
            }
        }
        Sorted { rows, keys: self.keys, groups }
    }

    /// Sorts rows whose keys agree up to `depth`, and appends their groups.
    /// A key's rows stay in the order in which they were added.
    fn sort_by_words(&self, order: &mut [u64], depth: usize, index_mask: u64, groups: &mut Vec<(Range<u32>, u32)>) {
        let span_of = |packed: u64| self.key_spans[(packed & index_mask) as usize].clone();
        let mut end = groups.last().map_or(0, |group| group.1);
        // Very long keys end the recursion too, which keeps the stack small.
        if order.len() < FEW || depth > 512 {
            let key_of = |packed: &u64| self.key(span_of(*packed));
            order.sort_unstable_by_key(|packed| (key_of(packed), packed & index_mask));
            for group in order.chunk_by(|a, b| key_of(a) == key_of(b)) {
                end += group.len() as u32;
                groups.push((span_of(group[0]), end));
            }
            return;
        }
        let width = index_mask.leading_zeros() as usize / 8;
        let depth = self.pack(order, depth, index_mask, width);
        let word_of = |packed: &u64| packed >> (64 - 8 * width);
        if order.len() < MANY {
            order.sort_unstable();
        } else if !order.is_sorted() {
            radsort::sort_by_key(order, word_of);
        }
        for tied in order.chunk_by_mut(|a, b| word_of(a) == word_of(b)) {
            let key = span_of(tied[0]);
            end += tied.len() as u32;
            // No key begins another, so keys that agree to the end of one are the same key.
            if tied.len() == 1 || key.len() <= depth + width {
                groups.push((key, end));
            } else {
                self.sort_by_words(tied, depth + width, index_mask, groups);
            }
        }
    }

    /// Puts beside each index its key's bytes from `depth` or, where all keys agree in some, from further on.
    /// Returns where they are from.
    fn pack(&self, order: &mut [u64], mut depth: usize, index_mask: u64, width: usize) -> usize {
        let (word_mask, first) = (!(u64::MAX >> (8 * width)), &self.key_spans[(order[0] & index_mask) as usize]);
        loop {
            let (first_word, mut differing) = (self.word(first, depth), 0);
            for packed in order.iter_mut() {
                let word = self.word(&self.key_spans[(*packed & index_mask) as usize], depth);
                (*packed, differing) = (word & word_mask | *packed & index_mask, differing | word ^ first_word);
            }
            match differing.leading_zeros() as usize / 8 {
                shared @ 1.. if first.len() > depth + width => depth += shared,
                _ => return depth,
            }
        }
    }

    /// A key that has ended counts as zeros.
    #[inline(always)]
    fn word(&self, key: &Range<u32>, depth: usize) -> u64 {
        const KEPT: [u64; 9] = [0, !0 << 56, !0 << 48, !0 << 40, !0 << 32, !0 << 24, !0 << 16, !0 << 8, !0];
        let start = (key.start as usize + depth).min(key.end as usize);
        let word = self.keys[start..].first_chunk().map_or(0, |word| u64::from_be_bytes(*word));
        word & KEPT[(key.end as usize - start).min(8)]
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

    /// For a reader that seldom looks at a row's text, which is then not brought to the cache.
    #[inline]
    pub fn groups_unfetched(&self) -> Groups<'_, 'a> {
        Groups { fetched: usize::MAX, ..self.groups() }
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
        if let Some((later, _)) = self.groups.as_slice().get(KEYS_AHEAD) {
            prefetch(keys.get(later.start as usize..later.start as usize).unwrap_or_default());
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
        (0..random.usize(..1200)).map(|_| pool[random.usize(..200)].clone()).collect()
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
