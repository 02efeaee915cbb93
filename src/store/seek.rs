//! Finding a key in sorted text. The file is its own index.

use memchr::{memchr, memrchr};

use crate::model::Schema;

/// Looks up keys in ascending order, in lines that lalian wrote.
pub struct Seeker<'a> {
    schema: &'a Schema,
    text: &'a [u8],
    /// The start of a line. Every key before it is smaller than any still to come.
    position: usize,
    /// How far the last key was, which is the best guess for the next.
    stride: usize,
    probed: Vec<u8>,
}

impl<'a> Seeker<'a> {
    pub fn new(schema: &'a Schema, text: &'a [u8]) -> Self {
        Self { schema, text, position: 0, stride: text.len() / 2, probed: Vec::new() }
    }

    /// The offset of the first row whose key is not below `key`.
    pub fn seek(&mut self, key: &[u8]) -> usize {
        self.advance_while(|probed| probed < key)
    }

    /// The offset of the first row whose key is above `key`.
    pub fn seek_past(&mut self, key: &[u8]) -> usize {
        self.advance_while(|probed| probed <= key)
    }

    /// The offsets of the rows with this key.
    pub fn span_of(&mut self, key: &[u8]) -> std::ops::Range<usize> {
        let start = self.seek(key);
        let stride = std::mem::take(&mut self.stride);
        let end = self.seek_past(key);
        self.stride = stride;
        start..end
    }

    /// Moves to a line that is known to be right before the next key.
    pub fn skip_to(&mut self, offset: usize) {
        (self.position, self.stride) = (offset, 0);
    }

    /// Strides on in growing steps until it has passed the key, then halves the gap.
    fn advance_while(&mut self, is_before: impl Fn(&[u8]) -> bool) -> usize {
        let (mut low, mut high, mut stride) = (self.position, self.text.len(), self.stride);
        while low < high {
            let middle = low + stride.min((high - low) / 2);
            let start = memrchr(b'\n', &self.text[low..middle]).map_or(low, |end| low + end + 1);
            let end = memchr(b'\n', &self.text[middle..high]).map_or(high, |end| middle + end);
            self.probed.clear();
            self.schema.push_key_of(&self.text[start..end], &mut self.probed);
            if is_before(&self.probed) {
                stride = stride * 2 + usize::from(low > self.position) * (end - start);
                low = (end + 1).min(high);
            } else {
                high = start;
            }
        }
        self.stride = low - self.position;
        self.position = low;
        low
    }
}
