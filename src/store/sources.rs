//! The files that a change's new rows came from. A row that lies in one is read from there when it is written.

use std::ops::Range;

use crate::error::Result;
use crate::format::Text;
use crate::model::{FileId, Place};
use crate::sort::{CacheClaim, Scratch};

/// The page cache must hold the files, and beside them what is written, or it may give their pages away.
const CACHE_NEEDED: usize = 3;

type Check = Box<dyn Fn() -> Result<()> + Send + Sync>;

#[derive(Default)]
pub struct Sources {
    texts: Vec<Text>,
    /// Where each text is in memory, in that order.
    addresses: Vec<(Range<usize>, FileId)>,
    check_unchanged: Option<Check>,
    cache: Option<CacheClaim>,
}

impl Sources {
    /// `check_unchanged` refuses if anything has written to the files since they were opened.
    pub fn new(texts: Vec<Text>, check_unchanged: Check) -> Self {
        let address_of = |text: &Text| text.as_ptr().addr()..text.as_ptr().addr() + text.len();
        let mut addresses: Vec<_> =
            texts.iter().map(address_of).zip(0..).filter(|(span, _)| !span.is_empty()).collect();
        addresses.sort_by_key(|(span, _)| span.start);
        Self { texts, addresses, check_unchanged: Some(check_unchanged), cache: None }
    }

    /// Lets rows be left in these files and in the `stored` bytes that the change reads, if there is room for that.
    pub fn claim_cache(&mut self, stored: usize, scratch: &Scratch) {
        let size = self.texts.iter().map(|text| text.len()).sum::<usize>() + stored;
        self.cache = scratch.claim_cache(size * CACHE_NEEDED);
    }

    pub fn can_keep_rows(&self) -> bool {
        self.cache.is_some()
    }

    /// `None` for a row that is a copy.
    #[inline(always)]
    pub(super) fn place_of(&self, row: &[u8]) -> Option<Place> {
        let address = row.as_ptr().addr();
        let (span, file) = self.addresses.get(self.addresses.partition_point(|(span, _)| span.end <= address))?;
        span.contains(&address).then(|| Place::new(*file, address - span.start))
    }

    #[inline(always)]
    pub(super) fn text(&self, file: FileId) -> &Text {
        &self.texts[file]
    }

    pub(super) fn check_unchanged(&self) -> Result<()> {
        self.check_unchanged.as_ref().map_or(Ok(()), |check| check())
    }
}

impl Drop for Sources {
    fn drop(&mut self) {
        self.texts.iter().for_each(Text::release_pages);
    }
}
