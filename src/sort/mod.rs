//! Putting rows in key order, however many there are.
//!
//! The key space is cut into [`Ranges`] small enough for a core's cache. A [`Shuffle`] deals rows out to
//! them, and each range is then sorted on its own, in parallel with the others.

mod dealer;
mod ranges;
mod records;
mod references;
mod scratch;
mod shuffle;
mod sorter;

pub use dealer::Dealer;
pub use ranges::{Bounds, Ranges};
pub use records::{Record, Records, read_records};
pub use scratch::{CacheClaim, Held, Scratch};
pub use shuffle::{Loaded, Shuffle};
pub use sorter::{FETCHED_AT_ONCE, Group, Groups, Sorted, Sorter};

/// Copies of rows are held in blocks of at most this size.
const BLOCK_SIZE: usize = 64 << 10;
/// References to rows, and edits, are held in blocks of one size, so that one that is freed can serve as the next.
pub const SMALL_BLOCK: usize = BLOCK_SIZE / 4;

/// One of several equal shares of some work.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub index: usize,
    pub of: usize,
}

impl Part {
    pub const WHOLE: Self = Self { index: 0, of: 1 };

    pub fn keep<T>(self, items: &mut Vec<T>) {
        let [start, end] = [self.index, self.index + 1].map(|index| items.len() * index / self.of);
        items.truncate(end);
        items.drain(..start);
    }
}

/// The sizes that work is cut to, in bytes. Tests shrink them to reach every seam with a few rows.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// What a data file is cut to. A rewrite divides one of twice this, and ends one at three times.
    pub file: usize,
    /// The rows of one range.
    pub range: usize,
    /// Rows held in memory, beyond which they go to a temporary file.
    pub memory: usize,
    /// Files that the page cache can hold at once. Their rows are sorted where they lie, and others as copies.
    pub cached: usize,
}

impl Sizes {
    /// A key is sampled from each chunk of this size.
    pub fn chunk(self) -> usize {
        (self.range / ranges::SAMPLES_PER_RANGE).max(1)
    }
}

impl Default for Sizes {
    fn default() -> Self {
        Self { file: 8 << 20, range: 2 << 20, memory: scratch::memory_budget(), cached: scratch::cache_budget() }
    }
}
