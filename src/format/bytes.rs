//! A file's bytes, mapped into memory.

use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::{Advice, Mmap, MmapOptions, UncheckedAdvice};
use rayon::prelude::*;
use twox_hash::XxHash3_64;

/// Below this, reading is cheaper than mapping.
pub const SMALL: u64 = 64 << 10;

/// Shared and immutable. They hold no file descriptor, and outlive the file's removal.
#[derive(Clone, Debug)]
pub struct Bytes(Arc<Storage>);

#[derive(Debug)]
enum Storage {
    Owned(Vec<u8>),
    Mapped(Mmap),
}

impl Bytes {
    /// A whole regular file of `size` bytes, positioned at its start.
    pub fn of_file(mut file: &File, size: u64) -> io::Result<Self> {
        if size <= SMALL {
            let mut bytes = Vec::with_capacity(size as usize + 1);
            file.read_to_end(&mut bytes)?;
            return Ok(bytes.into());
        }
        // SAFETY: a mapping is sound while nobody changes the file. lalian, Hive and Spark all replace data
        // files and never edit them. If some other program does, a plan or a commit notices and refuses.
        #[allow(unsafe_code)]
        let map = unsafe { MmapOptions::new().len(usize::try_from(size).map_err(io::Error::other)?).map(file)? };
        // Only a hint. It spares Linux the promotion of every page that was read, which is most of the cost of unmapping.
        let _ = map.advise(Advice::Sequential);
        Ok(Self(Arc::new(Storage::Mapped(map))))
    }

    /// Asks for a span to be read from the disk, and does not wait for that.
    pub fn read_ahead(&self, span: Range<usize>) {
        // Linux cuts a request to what the disk reads ahead, which is often no more than this.
        const PIECE: usize = 128 << 10;
        let Storage::Mapped(map) = &*self.0 else { return };
        let end = span.end.min(map.len());
        for start in (span.start..end).step_by(PIECE) {
            let _ = map.advise_range(Advice::WillNeed, start, PIECE.min(end - start));
        }
    }

    /// Takes a mapping's pages out of the process on all cores, which unmapping can only do on one.
    pub fn release_pages(&self) {
        const PIECE: usize = 16 << 20;
        let Storage::Mapped(map) = &*self.0 else { return };
        (0..map.len().div_ceil(PIECE)).into_par_iter().map(|piece| piece * PIECE).for_each(|start| {
            // SAFETY: the mapping is read-only and of a file, so a page that is read again has the same bytes.
            #[allow(unsafe_code)]
            let _ =
                unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, PIECE.min(map.len() - start)) };
        });
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(Storage::Owned(bytes)))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &*self.0 {
            Storage::Owned(bytes) => bytes,
            Storage::Mapped(map) => map,
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Tells one content from another. It guards against accidents, not against forgery.
pub fn digest(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}
