//! Every change that a commit makes to the disk, as a value, so that tests can fail or reorder each one.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::OnceLock;

use crate::error::{AtPath, Result};

#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// Makes the file if it is not there, with these permissions if any are given.
    Append {
        path: &'a Path,
        bytes: &'a [u8],
        mode: Option<u32>,
        /// Keeps the file open from one step to the next.
        open: &'a OnceLock<File>,
    },
    /// Makes a file's bytes, or a directory's names, survive a power cut.
    Sync(&'a Path),
    Rename {
        from: &'a Path,
        to: &'a Path,
    },
    Remove(&'a Path),
    MakeDirectory(&'a Path),
    RemoveDirectory(&'a Path),
}

pub trait Disk: Send + Sync {
    fn perform(&self, step: Step<'_>) -> io::Result<()>;
}

pub struct RealDisk;

impl Disk for RealDisk {
    fn perform(&self, step: Step<'_>) -> io::Result<()> {
        match step {
            Step::Append { path, bytes, mode, open } => {
                let mut file = match open.get() {
                    Some(file) => file,
                    None => open_to_append(path, mode).map(|file| open.get_or_init(|| file))?,
                };
                file.write_all(bytes)
            }
            Step::Sync(path) => File::open(path)?.sync_all(),
            Step::Rename { from, to } => fs::rename(from, to),
            Step::Remove(path) => fs::remove_file(path),
            Step::MakeDirectory(path) => fs::create_dir(path),
            Step::RemoveDirectory(path) => fs::remove_dir(path),
        }
    }
}

fn open_to_append(path: &Path, mode: Option<u32>) -> io::Result<File> {
    let file = OpenOptions::new().append(true).create(true).mode(mode.unwrap_or(0o666)).open(path)?;
    if let Some(mode) = mode {
        // The umask may have taken rights that the table's readers need. Some mounts have no modes.
        let _ = file.set_permissions(Permissions::from_mode(mode));
    }
    Ok(file)
}

impl dyn Disk {
    pub(super) fn run(&self, step: Step<'_>) -> Result<()> {
        let (Step::Append { path, .. }
        | Step::Sync(path)
        | Step::Rename { to: path, .. }
        | Step::Remove(path)
        | Step::MakeDirectory(path)
        | Step::RemoveDirectory(path)) = step;
        self.perform(step).at_path(path)
    }
}
