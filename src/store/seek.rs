//! Finding a key in sorted text. The file is its own index.

use std::ops::Range;

use crate::model::{Schema, common_prefix, find_any, key_order, key_position, line_start, prefetch};

/// Probes that go by how far keys are apart. If the keys are uneven, halving takes over after these.
const GUESSES: usize = 4;

/// Looks up keys in ascending order, in lines that lalian wrote.
pub struct Seeker<'a> {
    schema: &'a Schema,
    text: &'a [u8],
    /// The start of a line. Every key before it is smaller than any still to come.
    position: usize,
    /// The line at the position, unless the position has moved since.
    here: Probe,
    probed: Probe,
    /// The last line's key, once it is needed. Each probe is a cache miss, and guessing by this saves most.
    last: Vec<u8>,
}

#[derive(Default)]
struct Probe {
    line: Range<usize>,
    key: Vec<u8>,
}

impl<'a> Seeker<'a> {
    pub fn new(schema: &'a Schema, text: &'a [u8]) -> Self {
        Self { schema, text, position: 0, here: Probe::default(), probed: Probe::default(), last: Vec::new() }
    }

    /// The offset of the first row whose key is not below `key`.
    pub fn seek(&mut self, key: &[u8]) -> usize {
        self.advance(key, |probed| key_order(probed, key).is_lt())
    }

    /// The offset of the first row whose key is above `key`.
    pub fn seek_past(&mut self, key: &[u8]) -> usize {
        self.advance(key, |probed| key_order(probed, key).is_le())
    }

    /// Gives `visit` each row with this key, and its offset.
    #[inline]
    pub fn each_row_of(&mut self, key: &[u8], mut visit: impl FnMut(usize, &'a [u8])) {
        self.seek(key);
        while self.read_here() && key_order(&self.here.key, key).is_eq() {
            let Range { start, end } = self.here.line;
            visit(start, self.text[start..end].trim_suffix(b"\n"));
            self.position = end;
        }
    }

    /// Makes `here` the line at the position. False at the end of the text.
    #[inline(always)]
    fn read_here(&mut self) -> bool {
        let size = self.text.len();
        if self.position < size && (self.here.line.start != self.position || self.here.line.is_empty()) {
            self.probe(self.position, self.position..size);
            std::mem::swap(&mut self.here, &mut self.probed);
        }
        self.position < size
    }

    /// Moves to a line that is known not to be past the next key.
    pub fn skip_to(&mut self, offset: usize) {
        self.position = offset;
    }

    /// Says that these keys are to be sought next. The text where they may lie is read in one tight loop, in which
    /// the misses overlap. A prefetch would be dropped wherever a page is not mapped yet.
    pub fn fetch(&mut self, keys: &[&[u8]]) {
        if !self.read_here() {
            return;
        }
        let shared = self.read_last();
        let Probe { line, key: here } = &self.here;
        let (low, high) = (key_position(here, shared), key_position(&self.last, shared));
        for key in keys {
            let guess = line.start + share_of(self.text.len() - line.end, [low, key_position(key, shared), high]);
            let around = &self.text[guess.saturating_sub(line.len())..self.text.len().min(guess + 2 * line.len())];
            std::hint::black_box(around.first().copied());
            prefetch(around);
        }
    }

    /// Makes `last` known, and returns how many bytes it shares with the key `here`.
    #[inline(always)]
    fn read_last(&mut self) -> usize {
        if self.last.is_empty() {
            self.probe(self.text.len() - 1, 0..self.text.len());
            self.last.clone_from(&self.probed.key);
        }
        common_prefix(&self.here.key, &self.last)
    }

    /// Reads the line at `offset`, which is within the whole lines `within`.
    #[inline(always)]
    fn probe(&mut self, offset: usize, within: Range<usize>) {
        let start = within.start + line_start(&self.text[within.start..], offset - within.start);
        let end = find_any(&self.text[offset..], *b"\n").map_or(within.end, |end| offset + end);
        self.probed.key.clear();
        self.schema.push_key_of(&self.text[start..end], &mut self.probed.key);
        self.probed.line = start..(end + 1).min(within.end);
    }

    fn advance(&mut self, key: &[u8], is_before: impl Fn(&[u8]) -> bool) -> usize {
        let size = self.text.len();
        if !self.read_here() || !is_before(&self.here.key) {
            return self.position;
        }
        let shared = self.read_last();
        let word_of = |key: &[u8]| key_position(key, shared);
        let (mut low_word, wanted, mut high_word) = (word_of(&self.here.key), word_of(key), word_of(&self.last));
        let (mut low, mut high, row) = (self.here.line.end, size, self.here.line.len());
        let (first, first_word) = (low, low_word);
        // Until the key is passed, halving goes in strides that double, because the next key is mostly near.
        let (mut probes, mut stride) = (0, 0);
        while low < high {
            let ahead = match probes {
                // After a guess that fell short, the keys just passed tell more than the far end does.
                1..GUESSES if high == size && low_word > first_word => {
                    let pace = (low - first) as f64 / (low_word - first_word) as f64;
                    ((pace * wanted.saturating_sub(low_word) as f64) as usize).min(size).saturating_sub(row / 2)
                }
                ..GUESSES => share_of(high - low + row, [low_word, wanted, high_word]).saturating_sub(row / 2),
                _ => stride.min((high - low) / 2),
            };
            self.probe((low + ahead).min(high - 1), low..high);
            let word = word_of(&self.probed.key);
            if is_before(&self.probed.key) {
                (low, low_word) = (self.probed.line.end, word);
            } else {
                (high, high_word) = (self.probed.line.start, word);
                std::mem::swap(&mut self.here, &mut self.probed);
            }
            (probes, stride) = (probes + 1, (stride * 2).clamp(row, size));
        }
        self.position = low;
        low
    }
}

/// The part of `size` that lies before the middle word, if words are spread evenly over it.
#[inline]
fn share_of(size: usize, [low, wanted, high]: [u64; 3]) -> usize {
    if wanted <= low || wanted >= high {
        return if wanted <= low { 0 } else { size };
    }
    (size as f64 * ((wanted - low) as f64 / (high - low) as f64)) as usize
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
                let (rows, mut found) = (|| lines(text.as_bytes()), Vec::new());
                seeker.each_row_of(&key, |offset, row| found.push((offset, row)));
                assert_eq!(found, Vec::from_iter(rows().filter(|(_, row)| schema.key_of(row) == key)));
                let past = rows().find(|(_, row)| schema.key_of(row) > key).map_or(text.len(), |line| line.0);
                assert_eq!([seeker.position, Seeker::new(&schema, text.as_bytes()).seek_past(&key)], [past; 2]);
            }
        }
    }
}
