//! Two advisory locks. The kernel drops both when a process ends, so neither can go stale.
//!
//! `lock` is held by the one writer for its whole command. `gate` is shared by readers while they open the
//! files, and taken alone by the writer for the moment in which it swaps them.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use super::state::{OWN_DIRECTORY, own_path};
use crate::error::{AtPath, Error, Result};
use crate::model::Moment;

pub struct WriteLock(File);

impl WriteLock {
    pub fn acquire(root: &Path, purpose: &str) -> Result<Self> {
        let directory = root.join(OWN_DIRECTORY);
        fs::create_dir_all(&directory).at_path(&directory)?;
        open_for_writing(&own_path(root, "gate"))?;
        let path = own_path(root, "lock");
        let mut file = open_for_writing(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Error::new(format!("the table is being written by {}", holder(&path)))
                    .at(root.display())
                    .hint("run it again when that has finished"));
            }
            Err(TryLockError::Error(error)) => return Err(error).at_path(&path),
        }
        let name = format!("lalian {purpose} ({}, pid {}, since {} UTC)", user(), std::process::id(), Moment::now());
        // The name only improves another writer's message, so a full disk must not stop a recovery here.
        let _ = file.set_len(0).and_then(|()| file.write_all(name.as_bytes()));
        Ok(Self(file))
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        let _ = self.0.set_len(0);
        // Closing is not enough while a child that is just being started still shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// The holder writes its name just after it takes the lock.
fn holder(path: &Path) -> String {
    let read = |_| {
        let name = fs::read_to_string(path).ok().filter(|name| !name.is_empty());
        name.or_else(|| {
            std::thread::sleep(Duration::from_millis(10));
            None
        })
    };
    (0..10).find_map(read).unwrap_or_else(|| "another lalian".into())
}

/// `name@host`
pub fn user() -> String {
    let name = std::env::var("USER").or_else(|_| std::env::var("LOGNAME"));
    let name = name.unwrap_or_else(|_| format!("uid {}", rustix::process::getuid().as_raw()));
    format!("{name}@{}", rustix::system::uname().nodename().to_string_lossy())
}

fn open_for_writing(path: &Path) -> Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).open(path).at_path(path)
}

/// `None` if no lalian has ever written this table.
pub fn enter_gate(root: &Path) -> Result<Option<File>> {
    let path = own_path(root, "gate");
    match File::open(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.and_then(|gate| gate.lock_shared().map(|()| Some(gate))).at_path(&path),
    }
}

pub fn close_gate(root: &Path) -> Result<File> {
    let path = own_path(root, "gate");
    let gate = open_for_writing(&path)?;
    gate.lock().at_path(&path)?;
    Ok(gate)
}
