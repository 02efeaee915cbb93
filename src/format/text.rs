//! A file's content as lines, and the line number of any place in it.

use std::ops::{Deref, Range};
use std::sync::OnceLock;

use memchr::memchr_iter;

use super::Bytes;
use crate::model::{find_any, next_line_start};

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
/// Lines are counted once for each block, so a million line numbers cost little more than one.
const BLOCK: usize = 4 << 10;

#[derive(Clone, Debug)]
pub struct Text {
    bytes: Bytes,
    start: usize,
    lines_before_block: OnceLock<Vec<u64>>,
    /// Where the lines were made from a file's rows: each line that is not on the file's next line, and that line.
    moved_lines: Vec<(u64, u64)>,
}

/// A part of a text, which may start and end inside a line.
pub struct Chunk(Range<usize>);

impl Text {
    pub fn new(bytes: Bytes) -> Self {
        let start = if bytes.starts_with(BOM) { BOM.len() } else { 0 };
        Self { start, ..Self::of_rows(bytes, Vec::new()) }
    }

    /// Lines that were made from a file's rows, so a BOM at their start is part of a value.
    pub(super) fn of_rows(bytes: Bytes, moved_lines: Vec<(u64, u64)>) -> Self {
        Self { bytes, start: 0, lines_before_block: OnceLock::new(), moved_lines }
    }

    /// The line in the original file, or the row in an ORC or Parquet file. Counted from 1.
    pub fn line_at(&self, offset: usize) -> u64 {
        let before = self.lines_before_block.get_or_init(|| {
            let blocks =
                (0..self.len()).step_by(BLOCK).map(|start| self.line_ends(start..self.len().min(start + BLOCK)));
            let mut counts = vec![0];
            blocks.for_each(|ends| counts.push(counts[counts.len() - 1] + ends));
            counts
        });
        let line = before[offset / BLOCK] + self.line_ends(offset / BLOCK * BLOCK..offset) + 1;
        let moved = &self.moved_lines[..self.moved_lines.partition_point(|&(from, _)| from <= line)];
        moved.last().map_or(line, |(from, to)| line - from + to)
    }

    fn line_ends(&self, span: Range<usize>) -> u64 {
        let block = &self[span.clone()];
        let lone_returns = memchr_iter(b'\r', block).filter(|at| self.get(span.start + at + 1) != Some(&b'\n'));
        (memchr_iter(b'\n', block).count() + lone_returns.count()) as u64
    }

    /// See [`Bytes::read_ahead`].
    pub fn read_ahead(&self, span: Range<usize>) {
        self.bytes.read_ahead(span);
    }

    /// See [`Bytes::release_pages`].
    pub fn release_pages(&self) {
        self.bytes.release_pages();
    }

    /// Cuts the text into parts of about `size` bytes, for parallel work. It reads none of it.
    pub fn chunks(&self, size: usize) -> impl Iterator<Item = Chunk> {
        (0..self.len()).step_by(size).map(move |start| Chunk(start..self.len().min(start + size)))
    }

    /// The whole lines that follow the chunk's line ends, and in the first chunk the first line too.
    pub fn lines_of(&self, Chunk(span): &Chunk) -> Range<usize> {
        // Only the chunk where a long line starts looks for its end.
        match span.start {
            0 => 0..next_line_start(self, span.end),
            _ if find_any(&self[span.clone()], *b"\n\r").is_none() => 0..0,
            start => next_line_start(self, start)..next_line_start(self, span.end),
        }
    }
}

impl Chunk {
    pub fn span(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::lines;

    #[test]
    fn line_numbers_agree_with_the_lines() {
        let mut random = fastrand::Rng::with_seed(2);
        let text = Text::new((0..5 * BLOCK).map(|_| b"ab\r\n"[random.usize(..4)]).collect::<Vec<u8>>().into());
        for (number, (offset, _)) in (1..).zip(lines(&text)) {
            assert_eq!(text.line_at(offset), number);
        }
        for size in [1, 2, 3, 7, 100] {
            let chunked = text.chunks(size).flat_map(|chunk| lines(&text[text.lines_of(&chunk)]));
            assert!(chunked.map(|(_, line)| line).eq(lines(&text).map(|(_, line)| line)), "{size}");
        }
    }
}
