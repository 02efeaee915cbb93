//! Background work. One channel carries input and results, and a slot's newest job is the only one that is heard.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use crossterm::event::Event;

use super::app::App;
use crate::error::{ErrorKind, Result};
use crate::progress::Progress;

/// Work that ends sooner shows no progress.
const QUIET: Duration = Duration::from_millis(200);

/// The first one with a job has its progress shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// A run or an export. It is never replaced, and quitting waits for it.
    Write,
    /// What a dialog is waiting for.
    Dialog,
    Load,
    List,
    Days,
    Day,
    Reload,
    Check,
    Neighbours,
    Watch,
}

pub type Update = Box<dyn FnOnce(&mut App) + Send>;

pub enum Message {
    Input(Event),
    Signal(i32),
    Update(Slot, u64, Update),
    Ended(Slot, u64),
    Panicked(Box<dyn Any + Send>),
}

pub struct Jobs {
    sender: Sender<Message>,
    running: BTreeMap<Slot, Running>,
    started: u64,
}

struct Running {
    id: u64,
    progress: Progress,
    since: Instant,
}

/// What a job has of the explorer.
pub struct Job {
    pub progress: Progress,
    slot: Slot,
    id: u64,
    sender: Sender<Message>,
}

impl Job {
    /// Has the explorer apply a result, unless a newer job has taken the slot.
    pub fn post(&self, update: impl FnOnce(&mut App) + Send + 'static) {
        let _ = self.sender.send(Message::Update(self.slot, self.id, Box::new(update)));
    }
}

impl Jobs {
    pub fn new(sender: Sender<Message>) -> Self {
        Self { sender, running: BTreeMap::new(), started: 0 }
    }

    pub fn sender(&self) -> Sender<Message> {
        self.sender.clone()
    }

    /// Replaces the slot's job. An error appears on the screen.
    pub fn start(&mut self, slot: Slot, work: impl FnOnce(&Job) -> Result<()> + Send + 'static) {
        self.abandon(slot);
        self.started += 1;
        let job = Job { progress: Progress::default(), slot, id: self.started, sender: self.sender() };
        self.running.insert(slot, Running { id: job.id, progress: job.progress.clone(), since: Instant::now() });
        thread::spawn(move || {
            // Work that nobody asked for gives way. Only on Linux is a priority one thread's, and its children's.
            if cfg!(target_os = "linux") && slot >= Slot::Check {
                let _ = rustix::process::nice(5);
            }
            match catch_unwind(AssertUnwindSafe(|| work(&job))) {
                Ok(Err(error)) if error.kind() != ErrorKind::Cancelled => job.post(move |app| app.fail(&error)),
                Ok(Err(_)) if slot == Slot::Write => job.post(|app| app.warn("stopped, and nothing was changed")),
                Ok(_) => {}
                Err(panic) => _ = job.sender.send(Message::Panicked(panic)),
            }
            let _ = job.sender.send(Message::Ended(slot, job.id));
        });
    }

    /// Asks a job to stop, and hears no more of it.
    pub fn abandon(&mut self, slot: Slot) {
        self.cancel(slot);
        self.running.remove(&slot);
    }

    /// Asks a job to stop. It may be too late, so its result still counts.
    pub fn cancel(&self, slot: Slot) {
        if let Some(running) = self.running.get(&slot) {
            running.progress.cancel();
        }
    }

    pub fn is_current(&self, slot: Slot, id: u64) -> bool {
        self.running.get(&slot).is_some_and(|running| running.id == id)
    }

    pub fn is_running(&self, slot: Slot) -> bool {
        self.running.contains_key(&slot)
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// The slot, the stage and the part done of the work that the user is waiting for.
    pub fn progress(&self) -> Option<(Slot, &'static str, f64)> {
        let mut shown = self.running.iter().filter(|(slot, job)| **slot != Slot::Watch && job.since.elapsed() >= QUIET);
        shown.next().map(|(&slot, running)| {
            let (stage, done) = running.progress.stage();
            (slot, if stage.is_empty() { "working" } else { stage }, done)
        })
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.running.values().for_each(|running| running.progress.cancel());
    }
}

/// Unmapping a large table takes longer than a frame.
pub fn discard(value: impl Send + 'static) {
    thread::spawn(move || drop(value));
}
