//! Deals unsorted rows out to their ranges.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::{BLOCK_SIZE, Held, Ranges, Record, Records, Scratch, Sorter, read_records};
use crate::error::{Error, Result};
use crate::model::{Place, Row};
use crate::progress::Progress;

/// Each range's rows, in no order.
pub struct Shuffle {
    buckets: Vec<Mutex<Bucket>>,
}

#[derive(Default)]
struct Bucket {
    blocks: Vec<Held>,
    rows: usize,
}

/// One core's end of a shuffle.
pub struct Dealer<'a> {
    ranges: &'a Ranges,
    scratch: &'a Scratch,
    block_size: usize,
    open: Vec<(Records, Bucket)>,
}

/// A range's rows, in memory.
pub struct Loaded {
    blocks: Vec<Vec<u8>>,
    pub rows: usize,
}

impl Shuffle {
    /// Calls `read` for each of `chunks` pieces of input, on all cores. Of several errors, the earliest chunk's wins.
    pub fn new(
        ranges: &Ranges,
        scratch: &Scratch,
        chunks: usize,
        progress: &Progress,
        read: impl Fn(usize, &mut Dealer<'_>) -> Result<()> + Sync,
    ) -> Result<Self> {
        let workers = rayon::current_num_threads().min(chunks);
        let block_size = (scratch.budget() / 4 / (workers * ranges.count()).max(1)).clamp(4 << 10, BLOCK_SIZE);
        let next = AtomicUsize::new(0);
        let deal = |_| -> Result<Vec<Bucket>, (usize, Error)> {
            let open = (0..ranges.count()).map(|_| Default::default()).collect();
            let mut dealer = Dealer { ranges, scratch, block_size, open };
            while let Some(chunk) = Some(next.fetch_add(1, Relaxed)).filter(|&chunk| chunk < chunks) {
                read(chunk, &mut dealer).and_then(|()| progress.step()).map_err(|error| {
                    next.store(chunks, Relaxed);
                    (chunk, error)
                })?;
            }
            dealer.finish().map_err(|error| (chunks, error))
        };
        let mut dealt: Vec<_> = (0..workers).into_par_iter().map(deal).collect();
        dealt.sort_by_key(|result| result.as_ref().map_or_else(|(chunk, _)| *chunk, |_| usize::MAX));

        let mut buckets: Vec<Bucket> = (0..ranges.count()).map(|_| Bucket::default()).collect();
        for hand in dealt {
            for (bucket, part) in buckets.iter_mut().zip(hand.map_err(|(_, error)| error)?) {
                bucket.blocks.extend(part.blocks);
                bucket.rows += part.rows;
            }
        }
        Ok(Self { buckets: buckets.into_iter().map(Mutex::new).collect() })
    }

    /// For rows that were dealt elsewhere.
    pub fn empty(ranges: &Ranges) -> Self {
        Self { buckets: (0..ranges.count()).map(|_| Mutex::default()).collect() }
    }

    /// Takes one of the blocks that [`Loaded::into_blocks`] gave.
    pub fn add(&self, range: usize, block: Vec<u8>, scratch: &Scratch) -> Result<()> {
        let mut bucket = self.buckets[range].lock().unwrap_or_else(PoisonError::into_inner);
        bucket.rows += read_records(&block).count();
        bucket.blocks.push(scratch.hold(block)?);
        Ok(())
    }

    pub fn has_rows(&self, range: usize) -> bool {
        self.buckets[range].lock().unwrap_or_else(PoisonError::into_inner).rows > 0
    }

    /// A range's rows can be loaded once. Their memory then serves whatever is made of them.
    pub fn load(&self, range: usize) -> Result<Loaded> {
        let Bucket { blocks, rows } =
            std::mem::take(&mut *self.buckets[range].lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Loaded { blocks: blocks.into_iter().map(Held::into_bytes).collect::<Result<_>>()?, rows })
    }
}

impl Dealer<'_> {
    #[inline(always)]
    pub fn deal(&mut self, key: &[u8], row: Row<'_>) -> Result<()> {
        let record = Record { key, text: row.text, tag: row.place.to_bits() };
        let (records, bucket) = &mut self.open[self.ranges.range_of(key)];
        if records.size() + record.size() > self.block_size {
            let full = std::mem::replace(records, Records::with_capacity(self.block_size));
            bucket.blocks.push(self.scratch.hold(full.into_bytes())?);
        }
        records.push(record);
        bucket.rows += 1;
        Ok(())
    }

    fn finish(self) -> Result<Vec<Bucket>> {
        let close = |(records, mut bucket): (Records, Bucket)| {
            bucket.blocks.push(self.scratch.hold(records.into_bytes())?);
            Ok(bucket)
        };
        self.open.into_iter().map(close).collect()
    }
}

impl Loaded {
    pub fn into_blocks(self) -> Vec<Vec<u8>> {
        self.blocks
    }

    pub fn add_to<'a>(&'a self, sorter: &mut Sorter<'a>) {
        for block in &self.blocks {
            for record in read_records(block) {
                let row = Row { text: record.text, place: Place::from_bits(record.tag) };
                sorter.push(row, |key| key.extend_from_slice(record.key));
            }
        }
    }
}
