//! The file swaps of one commit. It is written before the commit takes effect and removed when they are all
//! done, so whoever finds it after a crash can finish them, or read the table as if they were finished.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::listing::partition_of;
use super::state::{OWN_DIRECTORY, damaged, own_path};
use super::{Disk, Step};
use crate::error::{AtPath, Result};
use crate::format::{Bytes, digest};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Intent {
    pub additions: Vec<Addition>,
    pub removals: Vec<Removal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addition {
    /// Its name in `_lalian/`.
    pub staged: String,
    pub path: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Removal {
    pub path: String,
    /// Of another tool's file. Hive reuses its names, so after a crash the name alone does not identify it.
    pub digest: Option<String>,
}

impl Intent {
    pub fn file_name(generation: u64) -> String {
        format!("commit-{generation}.json")
    }

    /// What is left to do of the commit that made this generation.
    pub fn unfinished(root: &Path, generation: u64) -> Result<Option<Self>> {
        let path = own_path(root, &Self::file_name(generation));
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            result => result.at_path(&path)?,
        };
        let mut intent: Self = serde_json::from_slice(&bytes).map_err(|cause| damaged(&path, cause))?;
        intent.check_names(root)?;
        intent.removals.retain(|removal| {
            let read =
                || File::open(root.join(&removal.path)).and_then(|file| Bytes::of_file(&file, file.metadata()?.len()));
            removal.digest.as_ref().is_none_or(|wanted| read().is_ok_and(|bytes| Removal::digest_of(&bytes) == *wanted))
        });
        Ok(Some(intent))
    }

    /// The names come from files that anyone who can write the table could have edited.
    pub fn check_names(&self, root: &Path) -> Result<()> {
        let names = self.additions.iter().flat_map(|addition| [&addition.staged, &addition.path]);
        let leaves = |name: &&String| name.split('/').any(|part| matches!(part, "" | ".."));
        match names.chain(self.removals.iter().map(|removal| &removal.path)).find(leaves) {
            Some(name) => Err(damaged(&root.join(OWN_DIRECTORY), format!("`{name}` is not inside the table"))),
            None => Ok(()),
        }
    }

    /// Makes the directories that the new files need, and adds them to `made`, outermost first.
    /// They are synced, because a file that is moved into a lost directory is lost with it.
    pub fn make_directories(&self, root: &Path, disk: &(dyn Disk + 'static), made: &mut Vec<PathBuf>) -> Result<()> {
        for directory in directories_above(root, self.additions.iter().map(|addition| &*addition.path)) {
            if !directory.is_dir() {
                disk.run(Step::MakeDirectory(&directory))?;
                made.push(directory);
            }
        }
        sync_all(disk, directories_above(root, self.additions.iter().map(|addition| partition_of(&addition.path))))
    }

    /// Does every swap that is not done yet. New files are durable in place before any old one goes.
    pub fn finish(&self, root: &Path, generation: u64, disk: &(dyn Disk + 'static)) -> Result<()> {
        for Addition { staged, path } in &self.additions {
            let (from, to) = (own_path(root, staged), root.join(path));
            if from.exists() {
                remove_if_there(disk, &checksum_of(&to))?;
                disk.run(Step::Rename { from: &from, to: &to })?;
            }
        }
        sync_all(disk, self.additions.iter().map(|addition| root.join(partition_of(&addition.path))).collect())?;

        for Removal { path, .. } in &self.removals {
            let file = root.join(path);
            remove_if_there(disk, &checksum_of(&file))?;
            remove_if_there(disk, &file)?;
            // A subdirectory in a partition breaks Hive's reads. An empty partition is harmless, and a missing one is not.
            let partition = root.join(partition_of(path));
            for directory in file.ancestors().skip(1).take_while(|directory| *directory != partition) {
                if fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_none()) {
                    disk.run(Step::RemoveDirectory(directory))?;
                }
            }
        }
        sync_all(disk, directories_above(root, self.removals.iter().map(|removal| &*removal.path)))?;
        disk.run(Step::Remove(&own_path(root, &Self::file_name(generation))))?;
        disk.run(Step::Sync(&root.join(OWN_DIRECTORY)))
    }
}

impl Removal {
    pub fn digest_of(bytes: &[u8]) -> String {
        format!("{:016x}", digest(bytes))
    }
}

/// Every directory from the table's own down to each file's. A parent sorts before its children.
fn directories_above<'a>(root: &Path, files: impl Iterator<Item = &'a str>) -> BTreeSet<PathBuf> {
    let relative: BTreeSet<&Path> = files.flat_map(|file| Path::new(file).ancestors().skip(1)).collect();
    relative.into_iter().map(|directory| root.join(directory)).collect()
}

fn sync_all(disk: &(dyn Disk + 'static), directories: BTreeSet<PathBuf>) -> Result<()> {
    directories.iter().filter(|directory| directory.is_dir()).try_for_each(|directory| disk.run(Step::Sync(directory)))
}

/// Hadoop's checksum of a file. If it outlives the file's content, Hive and Spark fail on it.
fn checksum_of(file: &Path) -> PathBuf {
    file.with_file_name(format!(".{}.crc", file.file_name().unwrap_or_default().to_string_lossy()))
}

fn remove_if_there(disk: &(dyn Disk + 'static), path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() { disk.run(Step::Remove(path)) } else { Ok(()) }
}
