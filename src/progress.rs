//! How far long work has come, and the way to stop it. The engine reports here and never prints.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};

/// Clones share one state: the worker advances it, and the face reads or cancels it.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    counters: Arc<Counters>,
    cancelled: Arc<AtomicBool>,
}

#[derive(Debug, Default)]
struct Counters {
    stage: Mutex<&'static str>,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// The stage that runs to its end even when it is cancelled.
    pub const COMMITTING: &'static str = "committing";

    /// Starts a stage of `total` steps.
    pub fn begin(&self, stage: &'static str, total: usize) {
        *self.counters.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
        self.counters.done.store(0, Relaxed);
        self.counters.total.store(total as u64, Relaxed);
    }

    /// Counts one step, and fails once the work is cancelled.
    pub fn step(&self) -> Result<()> {
        self.counters.done.fetch_add(1, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// For work inside a step: it is cancelled with this, but its stages are not shown.
    pub fn silent(&self) -> Self {
        Self { counters: Arc::default(), cancelled: self.cancel_flag() }
    }

    /// The flag that [`Progress::cancel`] sets, for a signal handler.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.cancelled)
    }

    /// The current stage, and the part of it that is done, from 0 to 1.
    pub fn stage(&self) -> (&'static str, f64) {
        let stage = *self.counters.stage.lock().unwrap_or_else(PoisonError::into_inner);
        let (done, total) = (self.counters.done.load(Relaxed), self.counters.total.load(Relaxed));
        (stage, (done as f64 / total.max(1) as f64).min(1.0))
    }
}
