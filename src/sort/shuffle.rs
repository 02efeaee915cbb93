//! Deals unsorted rows out to their ranges: as references into their files where it can, and otherwise as copies.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::dealer::Pile;
use super::scratch::CacheClaim;
use super::{BLOCK_SIZE, Dealer, Held, Ranges, Scratch, Sorter, read_records, references};
use crate::error::{Error, Result};
use crate::model::{FileId, Place, Row};
use crate::progress::Progress;

/// In bytes. Ranges are cut between keys, so only a huge key comes near it.
const LARGEST_RANGE: usize = 2 << 30;

/// Each range's rows, in no order.
pub struct Shuffle {
    buckets: Vec<Mutex<Bucket>>,
    /// For the files that rows were left in.
    _cache: Option<CacheClaim>,
}

#[derive(Default)]
struct Bucket {
    references: Pile,
    copies: Pile,
}

/// A range's rows, in memory.
pub struct Loaded {
    references: Vec<Vec<u8>>,
    copies: Vec<Vec<u8>>,
    pub rows: usize,
}

impl Shuffle {
    /// Calls `read` for each of the `chunks`, on all cores. Rows are left in their files if `size` bytes can be cached.
    /// Of several errors, the earliest chunk's wins.
    pub fn new(
        ranges: &Ranges,
        scratch: &Scratch,
        size: usize,
        chunks: usize,
        progress: &Progress,
        read: impl Fn(usize, &mut Dealer<'_>) -> Result<()> + Sync,
    ) -> Result<Self> {
        let workers = rayon::current_num_threads().min(chunks);
        let block_size = (scratch.budget() / 4 / (workers * ranges.count()).max(1)).clamp(4 << 10, BLOCK_SIZE);
        let (next, cache) = (AtomicUsize::new(0), scratch.claim_cache(size));
        let deal = |_| -> Result<Vec<(Pile, Pile)>, (usize, Error)> {
            let mut dealer = Dealer::new(ranges, scratch, block_size, cache.is_some());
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
            for (bucket, (references, copies)) in buckets.iter_mut().zip(hand.map_err(|(_, error)| error)?) {
                bucket.references.extend(references);
                bucket.copies.extend(copies);
            }
        }
        Ok(Self { buckets: buckets.into_iter().map(Mutex::new).collect(), _cache: cache })
    }

    /// For rows that were dealt elsewhere.
    pub fn empty(ranges: &Ranges) -> Self {
        Self { buckets: (0..ranges.count()).map(|_| Mutex::default()).collect(), _cache: None }
    }

    /// Takes one of the blocks that [`Loaded::into_copies`] gave.
    pub fn add(&self, range: usize, block: Vec<u8>, scratch: &Scratch) -> Result<()> {
        let copies = &mut self.bucket(range).copies;
        copies.rows += read_records(&block).count();
        copies.hold(block, scratch)
    }

    fn bucket(&self, range: usize) -> MutexGuard<'_, Bucket> {
        self.buckets[range].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_rows(&self, range: usize) -> bool {
        self.bucket(range).rows() > 0
    }

    /// A range's rows can be loaded once. Their memory then serves whatever is made of them.
    pub fn load(&self, range: usize) -> Result<Loaded> {
        let later = range + 2 * rayon::current_num_threads();
        if later < self.buckets.len() {
            let Bucket { references, copies } = &*self.bucket(later);
            references.blocks.iter().chain(&copies.blocks).for_each(Held::read_ahead);
        }
        let bucket = std::mem::take(&mut *self.bucket(range));
        if bucket.references.size() + bucket.copies.size() > LARGEST_RANGE {
            return Err(Error::new("the rows of one key take over 2 GiB to sort, which is the limit")
                .hint("check that the key tells the rows apart; --key names another"));
        }
        Ok(Loaded { rows: bucket.rows(), references: bucket.references.load()?, copies: bucket.copies.load()? })
    }
}

impl Bucket {
    fn rows(&self) -> usize {
        self.references.rows + self.copies.rows
    }
}

impl Loaded {
    /// Blocks that need no file. They are all the rows of a shuffle whose input was too large to cache.
    pub fn into_copies(self) -> Vec<Vec<u8>> {
        assert!(self.references.is_empty(), "some rows were left in their files");
        self.copies
    }

    /// A sorter that has these rows, and room for `more`. `text_of` gives the text of a file that rows were dealt from.
    #[inline]
    pub fn sorter<'a>(&'a self, more: usize, text_of: impl Fn(FileId) -> &'a [u8]) -> Sorter<'a> {
        const SHORT_KEY: usize = 8;
        let referring: usize = self.references.iter().map(Vec::len).sum();
        let mut sorter =
            Sorter::with_capacity(self.rows + more, referring.max(self.rows * SHORT_KEY) + more * SHORT_KEY);
        for block in &self.references {
            sorter.extend(block, references::read(block, &text_of));
        }
        for record in self.copies.iter().flat_map(|block| read_records(block)) {
            let row = Row { text: record.text, place: Place::from_bits(record.tag) };
            sorter.push(row, |key| key.extend_from_slice(record.key));
        }
        sorter
    }
}
