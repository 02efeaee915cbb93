//! One core's end of a shuffle.

use std::ops::Range;

use super::{BLOCK_SIZE, Held, Ranges, Record, SMALL_BLOCK, Scratch, records, references};
use crate::error::Result;
use crate::model::{Row, append_start};

/// Rows wait until they fill this many bytes. Scattered in one tight loop, their cache misses overlap.
const WAITING: usize = 8 << 10;
/// Most entries are no longer than this.
const SHORT: usize = 32;

pub struct Dealer<'a> {
    refers: bool,
    references: Piles<'a>,
    copies: Piles<'a>,
}

/// Packed entries of one kind, in a pile for each range.
struct Piles<'a> {
    ranges: &'a Ranges,
    scratch: &'a Scratch,
    block_size: usize,
    waiting: Vec<u8>,
    /// Each waiting entry's key, and its end.
    entries: Vec<(Range<usize>, usize)>,
    open: Vec<Vec<u8>>,
    piles: Vec<Pile>,
}

#[derive(Default)]
pub struct Pile {
    pub blocks: Vec<Held>,
    pub rows: usize,
}

impl<'a> Dealer<'a> {
    pub(super) fn new(ranges: &'a Ranges, scratch: &'a Scratch, block_size: usize, refers: bool) -> Self {
        // References are small, and so are their blocks, of which every range leaves one partly empty.
        let [references, copies] =
            [block_size / (BLOCK_SIZE / SMALL_BLOCK), block_size].map(|size| Piles::new(ranges, scratch, size));
        Self { refers, references, copies }
    }

    /// Takes a row whose text lies in its file, at its place.
    #[inline(always)]
    pub fn deal(&mut self, key: &[u8], row: Row<'_>) -> Result<()> {
        if !self.refers || !references::can_refer(key, row) {
            return self.deal_copy(key, row);
        }
        self.references.push(references::HEADER..references::HEADER + key.len(), |out| references::write(key, row, out))
    }

    /// Takes any row.
    #[inline]
    pub fn deal_copy(&mut self, key: &[u8], row: Row<'_>) -> Result<()> {
        let record = Record { key, text: row.text, tag: row.place.to_bits() };
        self.copies.push(records::HEADER..records::HEADER + key.len(), |out| record.write(out))
    }

    /// Each range's references, and its copies.
    pub(super) fn finish(self) -> Result<Vec<(Pile, Pile)>> {
        Ok(self.references.finish()?.into_iter().zip(self.copies.finish()?).collect())
    }
}

impl<'a> Piles<'a> {
    fn new(ranges: &'a Ranges, scratch: &'a Scratch, block_size: usize) -> Self {
        let (open, piles) = (0..ranges.count()).map(|_| <(Vec<u8>, Pile)>::default()).unzip();
        Self { ranges, scratch, block_size, waiting: Vec::new(), entries: Vec::new(), open, piles }
    }

    /// Takes the entry that `write` appends, of which `key` is a span.
    #[inline(always)]
    fn push(&mut self, key: Range<usize>, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.waiting.len();
        write(&mut self.waiting);
        self.entries.push((start + key.start..start + key.end, self.waiting.len()));
        if self.waiting.len() < WAITING { Ok(()) } else { self.scatter() }
    }

    fn scatter(&mut self) -> Result<()> {
        self.waiting.extend([0; SHORT]);
        let mut start = 0;
        for (key, end) in self.entries.drain(..) {
            let (range, size) = (self.ranges.range_of(&self.waiting[key]), end - start);
            let (block, pile) = (&mut self.open[range], &mut self.piles[range]);
            if block.capacity() - block.len() < size.max(SHORT) {
                pile.hold(std::mem::replace(block, Vec::with_capacity(self.block_size)), self.scratch)?;
            }
            append_start::<SHORT>(&self.waiting[start..], size, block);
            pile.rows += 1;
            start = end;
        }
        self.waiting.clear();
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Pile>> {
        self.scatter()?;
        self.piles.iter_mut().zip(self.open).try_for_each(|(pile, block)| pile.hold(block, self.scratch))?;
        Ok(self.piles)
    }
}

impl Pile {
    pub fn hold(&mut self, block: Vec<u8>, scratch: &Scratch) -> Result<()> {
        if !block.is_empty() {
            self.blocks.push(scratch.hold(block)?);
        }
        Ok(())
    }

    pub fn extend(&mut self, other: Self) {
        self.blocks.extend(other.blocks);
        self.rows += other.rows;
    }

    pub fn size(&self) -> usize {
        self.blocks.iter().map(Held::size).sum()
    }

    pub fn load(self) -> Result<Vec<Vec<u8>>> {
        self.blocks.into_iter().map(Held::into_bytes).collect()
    }
}
