//! Holds blocks of bytes in memory up to a budget, and in a temporary file beyond it.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rustix::process::{Resource, getrlimit};

use super::Sizes;
use crate::error::{Error, Result};
use crate::format::Bytes;

const MOST_MEMORY: u64 = 3 << 30;

/// A quarter of what the process may use: the rest is for buffers, the allocator's slack and the page cache.
pub fn memory_budget() -> usize {
    let limits = [Resource::Data, Resource::As].map(|resource| getrlimit(resource).current);
    let allowed = limits.into_iter().flatten().chain(installed_memory()).min();
    allowed.map_or(MOST_MEMORY, |allowed| MOST_MEMORY.min(allowed / 4)) as usize
}

/// Half of the machine's memory. Mapped files are the kernel's, so the process's own limits do not count here.
pub fn cache_budget() -> usize {
    installed_memory().map_or(MOST_MEMORY, |installed| installed / 2) as usize
}

#[cfg(target_os = "linux")]
fn installed_memory() -> Option<u64> {
    let machine = rustix::system::sysinfo();
    let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
    let container = container.and_then(|limit| limit.trim().parse().ok()).unwrap_or(u64::MAX);
    Some(container.min(u64::from(machine.mem_unit).saturating_mul(machine.totalram as _)))
}

#[cfg(not(target_os = "linux"))]
fn installed_memory() -> Option<u64> {
    None
}

/// Clones share one budget and one file.
#[derive(Clone, Debug)]
pub struct Scratch(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    budget: usize,
    /// What is left of [`Sizes::cached`].
    cache_left: AtomicUsize,
    in_memory: AtomicUsize,
    /// It has no name, so it goes with the process however that ends.
    file: OnceLock<Result<File>>,
    file_size: AtomicU64,
}

#[derive(Debug)]
pub struct Held {
    scratch: Scratch,
    block: Block,
}

/// A share of the page cache, until it is dropped.
pub struct CacheClaim {
    scratch: Scratch,
    size: usize,
}

#[derive(Debug)]
enum Block {
    InMemory(Vec<u8>),
    InFile { offset: u64, size: usize },
    Elsewhere(Bytes, Range<usize>),
}

impl Scratch {
    pub fn new(Sizes { memory: budget, cached, .. }: Sizes) -> Self {
        Self(Arc::new(Shared {
            budget,
            cache_left: cached.into(),
            in_memory: 0.into(),
            file: OnceLock::new(),
            file_size: 0.into(),
        }))
    }

    pub fn budget(&self) -> usize {
        self.0.budget
    }

    pub fn cache_left(&self) -> usize {
        self.0.cache_left.load(Relaxed)
    }

    /// `None` unless files of this size, beside those that are claimed, can be read in any order without the disk.
    pub fn claim_cache(&self, size: usize) -> Option<CacheClaim> {
        let claimed = self.0.cache_left.try_update(Relaxed, Relaxed, |left| left.checked_sub(size));
        claimed.ok().map(|_| CacheClaim { scratch: self.clone(), size })
    }

    pub fn hold(&self, mut bytes: Vec<u8>) -> Result<Held> {
        if bytes.capacity() > bytes.len() + bytes.len() / 4 {
            bytes.shrink_to_fit();
        }
        let fits = |held: usize| Some(held + bytes.capacity()).filter(|&total| total <= self.0.budget);
        let block = if self.0.in_memory.try_update(Relaxed, Relaxed, fits).is_ok() {
            Block::InMemory(bytes)
        } else {
            let offset = self.0.file_size.fetch_add(bytes.len() as u64, Relaxed);
            self.file()?.write_all_at(&bytes, offset).map_err(temporary_file_error)?;
            Block::InFile { offset, size: bytes.len() }
        };
        Ok(Held { scratch: self.clone(), block })
    }

    /// A block that is already in some other file.
    pub fn refer_to(&self, file: Bytes, span: Range<usize>) -> Held {
        Held { scratch: self.clone(), block: Block::Elsewhere(file, span) }
    }

    fn file(&self) -> Result<&File> {
        self.0.file.get_or_init(|| tempfile::tempfile().map_err(temporary_file_error)).as_ref().map_err(Error::clone)
    }
}

fn temporary_file_error(error: std::io::Error) -> Error {
    Error::new(format!("cannot use a temporary file: {error}"))
        .at(std::env::temp_dir().display())
        .hint("set TMPDIR to a directory with room for the rows")
}

impl Held {
    pub fn size(&self) -> usize {
        match &self.block {
            Block::InMemory(bytes) => bytes.len(),
            Block::InFile { size, .. } => *size,
            Block::Elsewhere(_, span) => span.len(),
        }
    }

    /// Asks for a block that was spilled to be read from the disk, and does not wait for that.
    pub fn read_ahead(&self) {
        #[cfg(target_os = "linux")]
        if let Block::InFile { offset, size } = self.block
            && let Ok(file) = self.scratch.file()
        {
            let _ = rustix::fs::fadvise(file, offset, (size as u64).try_into().ok(), rustix::fs::Advice::WillNeed);
        }
    }

    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let Block::InMemory(bytes) = &mut self.block else { return self.load().map(Cow::into_owned) };
        self.scratch.0.in_memory.fetch_sub(bytes.capacity(), Relaxed);
        Ok(std::mem::take(bytes))
    }

    pub fn load(&self) -> Result<Cow<'_, [u8]>> {
        match &self.block {
            Block::InMemory(bytes) => Ok(Cow::Borrowed(bytes)),
            Block::Elsewhere(file, span) => file
                .get(span.clone())
                .map(Cow::Borrowed)
                .ok_or_else(|| Error::new("a staged file is cut short").hint("run it again")),
            Block::InFile { offset, size } => {
                let mut bytes = vec![0; *size];
                self.scratch.file()?.read_exact_at(&mut bytes, *offset).map_err(temporary_file_error)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Block::InMemory(bytes) = &self.block {
            self.scratch.0.in_memory.fetch_sub(bytes.capacity(), Relaxed);
        }
    }
}

impl Drop for CacheClaim {
    fn drop(&mut self) {
        self.scratch.0.cache_left.fetch_add(self.size, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_share_the_cache_and_give_it_back() {
        let scratch = Scratch::new(Sizes { cached: 10, ..Sizes::default() });
        let first = scratch.claim_cache(6);
        assert!(first.is_some() && scratch.claim_cache(5).is_none());
        drop(first);
        assert!(scratch.claim_cache(10).is_some());
    }
}
