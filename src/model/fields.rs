//! A line cut at its delimiters. Every row of every command comes through here.

use super::lanes::{LANES, WINDOW, marks};

/// A line needs no allocation if it has fewer fields than this, and its offsets fit a byte.
const NEAR: usize = 16;

/// The fields are as stored: escapes and NULL markers are still in them.
/// Moving one costs as much as making it, so the hottest loops keep one and fill it again.
#[derive(Clone)]
pub struct Fields<'a> {
    line: &'a [u8],
    count: usize,
    has_escapes: bool,
    /// Where each field starts, and then where one more would: last first, because they are shifted in.
    near: [u8; NEAR],
    /// The same in their own order, if `near` cannot hold them.
    far: Vec<u32>,
}

impl Default for Fields<'_> {
    /// Those of an empty line.
    #[inline(always)]
    fn default() -> Self {
        Self { line: &[], count: 1, has_escapes: false, near: 1_u128.to_le_bytes(), far: Vec::new() }
    }
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(super) fn split(&mut self, line: &'a [u8], delimiter: u8, escape: Option<u8>) {
        self.line = line;
        self.far.clear();
        if line.len() < usize::from(u8::MAX) {
            let (mut near, mut count) = (0, 1);
            self.has_escapes = each_delimiter(line, delimiter, escape, |at| {
                (near, count) = (near << 8 | (at + 1) as u128, count + 1);
            });
            (self.near, self.count) = ((near << 8 | (line.len() + 1) as u128).to_le_bytes(), count);
            if count < NEAR && !(self.has_escapes && escapes_delimiter(line, delimiter, escape)) {
                return;
            }
        }
        (self.far, self.has_escapes) = far_starts(line, delimiter, escape, std::mem::take(&mut self.far));
        self.count = self.far.len() - 1;
    }

    /// Takes a line that was cut by other rules than Hive's. Each field ends at one of `ends`, and one byte divides them.
    #[inline]
    pub fn cut_at(&mut self, line: &'a [u8], ends: &[u32]) {
        self.far.clear();
        self.far.extend([0].into_iter().chain(ends.iter().map(|end| end + 1)));
        (self.line, self.count, self.has_escapes) = (line, ends.len(), false);
    }

    /// Never zero: an empty line has one empty field.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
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
        if last >= self.count {
            return None;
        }
        let start_of = |index: usize| match self.far.is_empty() {
            true => usize::from(self.near[(self.count - index) % NEAR]),
            false => self.far[index] as usize,
        };
        self.line.get(start_of(first)..start_of(last + 1) - 1)
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.count).map(|index| self.get(index).unwrap_or_default())
    }

    /// Whether the dialect's escape byte occurs anywhere in the line.
    #[inline]
    pub fn has_escapes(&self) -> bool {
        self.has_escapes
    }
}

/// Gives `visit` the position of each delimiter, escaped or not. Returns whether the line has an escape.
#[inline(always)]
fn each_delimiter(line: &[u8], delimiter: u8, escape: Option<u8>, mut visit: impl FnMut(usize)) -> bool {
    if line.len() < LANES {
        (0..line.len()).filter(|&at| line[at] == delimiter).for_each(visit);
        return line.iter().any(|&byte| Some(byte) == escape);
    }
    let (mut start, mut has_escapes) = (0, false);
    while start < line.len() {
        let (mut bits, has_escape) = marks(line, start, delimiter, escape.unwrap_or(b'\n'));
        while bits != 0 {
            visit(start + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
        (start, has_escapes) = (start + WINDOW, has_escapes | has_escape);
    }
    has_escapes
}

/// An escape matters to the split only right before a delimiter, which that of `\N` never is.
fn escapes_delimiter(line: &[u8], delimiter: u8, escape: Option<u8>) -> bool {
    let (escape, next) = (escape.unwrap_or(b'\n'), line.get(1..).unwrap_or_default());
    line.iter().zip(next).fold(false, |found, (&byte, &next)| found | (byte == escape) & (next == delimiter))
}

/// The start of each field, and of one more, in the memory of `starts`. Also whether the line has an escape.
fn far_starts(line: &[u8], delimiter: u8, escape: Option<u8>, mut starts: Vec<u32>) -> (Vec<u32>, bool) {
    starts.reserve(4 * NEAR);
    starts.push(0);
    let has_escapes = each_delimiter(line, delimiter, escape, |at| {
        // Escapes pair off, so only an odd run of them reaches the delimiter.
        if line[..at].iter().rev().take_while(|&&byte| Some(byte) == escape).count() % 2 == 0 {
            starts.push(at as u32 + 1);
        }
    });
    starts.push(line.len() as u32 + 1);
    (starts, has_escapes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_bytewise(line: &[u8]) -> Vec<&[u8]> {
        let mut is_escaped = false;
        let is_end = |&byte: &u8| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            is_escaped = !was_escaped && byte == b'\\';
            !was_escaped && byte == b'\t'
        };
        line.split(is_end).collect()
    }

    #[test]
    fn a_line_of_any_length_splits_as_it_does_byte_by_byte() {
        let (mut random, mut fields) = (fastrand::Rng::with_seed(7), Fields::default());
        let line = |length| {
            let letters = [&b"\tab"[..], b"\t\\\\a", b"\t\\abcdefghijklmnopqrstuvwxyz"][random.usize(..3)];
            (0..length).map(|_| letters[random.usize(..letters.len())]).collect()
        };
        let mut lines: Vec<Vec<u8>> = (0..300).chain((0..300).rev()).cycle().take(6000).map(line).collect();
        lines.extend((250..260).map(|length| [&vec![b'a'; length][..], b"\tb"].concat()));
        for line in &lines {
            fields.split(line, b'\t', Some(b'\\'));
            assert_eq!(fields.iter().collect::<Vec<_>>(), split_bytewise(line));
            assert_eq!(fields.has_escapes(), line.contains(&b'\\'));
            assert_eq!((fields.span(0, fields.count() - 1), fields.get(fields.count())), (Some(&line[..]), None));
        }
    }
}
