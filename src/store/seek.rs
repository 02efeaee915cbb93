//! Finding a key in sorted text. The file is its own index.

use std::ops::Range;

use memchr::{memchr, memrchr};

use crate::model::Schema;
use crate::sort::{common_prefix, word_at};

/// Probes that go by how far keys are apart. If the keys are uneven, halving takes over after these.
const GUESSES: usize = 4;

/// Looks up keys in ascending order, in lines that lalian wrote.
pub struct Seeker<'a> {
    schema: &'a Schema,
    text: &'a [u8],
    /// The start of a line. Every key before it is smaller than any still to come.
    position: usize,
    /// The key of a row near the position, and of the last row. Each probe is a cache miss, and these save most.
    near: Vec<u8>,
    last: Vec<u8>,
    probed: Vec<u8>,
}

impl<'a> Seeker<'a> {
    pub fn new(schema: &'a Schema, text: &'a [u8]) -> Self {
        Self { schema, text, position: 0, near: Vec::new(), last: Vec::new(), probed: Vec::new() }
    }

    /// The offset of the first row whose key is not below `key`.
    pub fn seek(&mut self, key: &[u8]) -> usize {
        self.advance(key, |probed| probed < key)
    }

    /// The offset of the first row whose key is above `key`.
    pub fn seek_past(&mut self, key: &[u8]) -> usize {
        self.advance(key, |probed| probed <= key)
    }

    /// The offsets of the rows with this key.
    pub fn span_of(&mut self, key: &[u8]) -> Range<usize> {
        self.seek(key)..self.seek_past(key)
    }

    /// Moves to a line that is known not to be past the next key.
    pub fn skip_to(&mut self, offset: usize) {
        self.position = offset;
    }

    /// Reads the key of the line at `offset`, which is within the whole lines `within`, and returns that line's span.
    #[inline]
    fn probe(&mut self, offset: usize, within: Range<usize>) -> Range<usize> {
        let start = memrchr(b'\n', &self.text[within.start..offset]).map_or(within.start, |end| within.start + end + 1);
        let end = memchr(b'\n', &self.text[offset..within.end]).map_or(within.end, |end| offset + end);
        self.probed.clear();
        self.schema.push_key_of(&self.text[start..end], &mut self.probed);
        start..(end + 1).min(within.end)
    }

    fn advance(&mut self, key: &[u8], is_before: impl Fn(&[u8]) -> bool) -> usize {
        let size = self.text.len();
        if self.position == size {
            return size;
        }
        let first = self.probe(self.position, self.position..size);
        if !is_before(&self.probed) {
            return self.position;
        }
        std::mem::swap(&mut self.near, &mut self.probed);
        if self.last.is_empty() {
            self.probe(size - 1, 0..size);
            self.last.clone_from(&self.probed);
        }
        let shared = common_prefix(&self.near, &self.last);
        let (mut low_word, wanted, mut high_word) =
            (word_at(&self.near, shared), word_at(key, shared), word_at(&self.last, shared));
        let (mut low, mut high, row) = (first.end, size, first.len());
        // Until the key is passed, halving goes in strides that double, because the next key is mostly near.
        let (mut probes, mut stride) = (0, 0);
        while low < high {
            let share = wanted.saturating_sub(low_word) as f64 / high_word.saturating_sub(low_word).max(1) as f64;
            let ahead = match probes {
                ..GUESSES => (((high - low + row) as f64 * share) as usize).saturating_sub(row / 2).min(high - low - 1),
                _ => stride.min((high - low) / 2),
            };
            let line = self.probe(low + ahead, low..high);
            if is_before(&self.probed) {
                (low, low_word) = (line.end, word_at(&self.probed, shared));
            } else {
                (high, high_word) = (line.start, word_at(&self.probed, shared));
            }
            (probes, stride) = (probes + 1, (stride * 2).clamp(row, size));
        }
        self.position = low;
        low
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Column, Definition, Key, Layout, lines};

    #[test]
    fn it_finds_what_a_scan_finds_however_uneven_the_keys() {
        let schema = Schema::new(Definition::new(vec![Column::text("id")], vec!["id".into()], Layout::Flat)).unwrap();
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let (bits, prefix) = (random.u32(1..40), ["", "x", "a-long-common-prefix-"][random.usize(..3)]);
            let mut ids = |count| {
                let mut ids: Vec<_> =
                    (0..count).map(|_| format!("{prefix}{}", random.u64(..1 << bits) >> random.u32(..bits))).collect();
                ids.sort_by_key(|id| Key::from_values([id]));
                ids
            };
            let text: String = ids(150).iter().map(|id| format!("{id}\t{}\n", "-".repeat(id.len() * 7 % 30))).collect();
            let (mut seeker, mut wanted) = (Seeker::new(&schema, text.as_bytes()), ids(20));
            wanted.dedup();
            for key in wanted.iter().map(|id| Key::from_values([id])) {
                let first = |test: &dyn Fn(Key) -> bool| {
                    lines(text.as_bytes()).find(|(_, row)| test(schema.key_of(row))).map_or(text.len(), |line| line.0)
                };
                assert_eq!(seeker.span_of(&key), first(&|found| found >= key)..first(&|found| found > key));
            }
        }
    }
}
