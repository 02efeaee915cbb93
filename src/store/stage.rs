//! A commit's new files, written where no reader sees them yet.

use std::borrow::Cow;
use std::fs::File;
use std::hash::Hasher;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::intent::Addition;
use super::journal::Attachment;
use super::patch::{Content, Patch};
use super::state::{FileRecord, own_path};
use super::{Disk, FileStamp, Step, Table};
use crate::error::{AtPath, Error, Result};
use crate::model::FileId;
use crate::progress::Progress;
use crate::sort::Held;

/// The start of every name that a commit stages or keeps. One that the state does not name is litter.
pub const PREFIXES: [&str; 3] = ["stage-", "commit-", "run-"];

pub struct Stage<'a> {
    pub table: &'a Table,
    pub disk: &'a (dyn Disk + 'static),
    pub generation: u64,
    /// Tells this process's names from those of others that stage the same commit.
    tag: String,
    pub key_signature: u64,
    mode: Option<u32>,
    next_name: AtomicUsize,
    staged: Mutex<Staged>,
}

/// A file in `_lalian/`, which its first bytes make.
pub struct StagedFile<'a> {
    stage: &'a Stage<'a>,
    path: PathBuf,
    open: OnceLock<File>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Staged {
    pub additions: Vec<(Addition, FileRecord)>,
    pub removals: Vec<FileId>,
    /// With their scripts, until there are enough for a file.
    #[serde(skip)]
    patches: Vec<(Patch, Vec<u8>)>,
    #[serde(skip)]
    script_bytes: usize,
    #[serde(skip)]
    patch_files: Vec<Attachment>,
    /// Everything that must be synced before the commit takes effect.
    #[serde(skip)]
    pub written: Vec<PathBuf>,
}

impl<'a> Stage<'a> {
    pub fn new(table: &'a Table, disk: &'a (dyn Disk + 'static), tag: String) -> Self {
        let (generation, key_signature, mode) = (table.state.generation + 1, table.key_signature(), file_mode(table));
        Self { table, disk, generation, tag, key_signature, mode, next_name: 0.into(), staged: Mutex::default() }
    }

    pub fn staged(&self) -> MutexGuard<'_, Staged> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn next_name(&self) -> String {
        format!("stage-{}{}-{}", self.generation, self.tag, self.next_name.fetch_add(1, Relaxed))
    }

    /// Makes all that was written durable.
    pub fn sync(&self, progress: &Progress) -> Result<()> {
        let written = std::mem::take(&mut self.staged().written);
        progress.begin("syncing", written.len());
        written.par_iter().try_for_each(|path| self.disk.run(Step::Sync(path)).and_then(|()| progress.step()))
    }

    /// A large run's patches are written as they come, by whichever core fills a file.
    pub fn add_patch(&self, directory: &str, from: Vec<Content>, to: Vec<Content>, mut script: Vec<u8>) -> Result<()> {
        // Only much spare room is worth a copy.
        script.shrink_to(4 * script.len());
        let mut staged = self.staged();
        // Spare room counts against a limit on memory too.
        staged.script_bytes += script.capacity();
        staged.patches.push((Patch { directory: directory.into(), from, to, script_size: script.len() }, script));
        if staged.script_bytes < self.table.sizes().file / 2 {
            return Ok(());
        }
        staged.script_bytes = 0;
        let patches = std::mem::take(&mut staged.patches);
        drop(staged);
        self.write_patches(&format!("-{}.patch", self.next_name.fetch_add(1, Relaxed)), patches)
    }

    /// Writes the last of the patches that were added, and returns all their files.
    pub fn attach_patches(&self) -> Result<Vec<Attachment>> {
        let patches = std::mem::take(&mut self.staged().patches);
        self.write_patches(".patch", patches)?;
        Ok(std::mem::take(&mut self.staged().patch_files))
    }

    fn write_patches(&self, ending: &str, patches: Vec<(Patch, Vec<u8>)>) -> Result<()> {
        let (patches, scripts): (Vec<Patch>, Vec<Vec<u8>>) = patches.into_iter().unzip();
        let mut index = serde_json::to_vec(&patches).map_err(Error::new)?;
        index.push(b'\n');
        let file = self.attach(ending, std::iter::once(index).chain(scripts).map(|part| Ok(Cow::Owned(part))))?;
        self.staged().patch_files.push(file);
        Ok(())
    }

    /// `None` if there are no blocks.
    pub fn attach_blocks<'b>(
        &self,
        kind: &str,
        blocks: impl IntoIterator<Item = &'b Held>,
    ) -> Result<Option<Attachment>> {
        let mut blocks = blocks.into_iter().peekable();
        blocks.peek().is_some().then(|| self.attach(&format!(".{kind}"), blocks.map(Held::load))).transpose()
    }

    fn attach<'b>(&self, ending: &str, parts: impl Iterator<Item = Result<Cow<'b, [u8]>>>) -> Result<Attachment> {
        let (name, mut hasher) = (format!("run-{}{}{ending}", self.generation, self.tag), XxHash3_64::new());
        self.write(&name, parts.inspect(|part| part.iter().for_each(|part| hasher.write(part))))?;
        Ok(Attachment { name, digest: hasher.finish() })
    }

    /// Writes a file in `_lalian/`.
    pub fn write<'b>(&self, name: &str, parts: impl IntoIterator<Item = Result<Cow<'b, [u8]>>>) -> Result<PathBuf> {
        let file = self.file(name);
        parts.into_iter().try_for_each(|part| file.append(&part?))?;
        Ok(file.path)
    }

    pub fn file(&self, name: &str) -> StagedFile<'_> {
        StagedFile { stage: self, path: own_path(self.table.root(), name), open: OnceLock::new() }
    }
}

impl StagedFile<'_> {
    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        let Self { stage, path, open } = self;
        if open.get().is_none() {
            stage.staged().written.push(path.clone());
        }
        stage.disk.run(Step::Append { path, bytes, mode: stage.mode, open })
    }

    /// Taken once it is closed, because a network file system may only then give it its time.
    pub fn close(self) -> Result<FileStamp> {
        drop(self.open);
        Ok(FileStamp::of(&self.path.metadata().at_path(&self.path)?))
    }
}

/// New files, the journal's included, can be read by those who can read the table's rows now, and by no one else.
fn file_mode(table: &Table) -> Option<u32> {
    let file = table.files().first()?;
    let mode_of = |relative: &Path| table.root().join(relative).metadata().ok().map(|metadata| metadata.mode());
    let path = Path::new(&file.stored.path);
    let mut mode = mode_of(path)? & 0o666 | 0o600;
    for directory in path.ancestors().skip(1).filter(|directory| !directory.as_os_str().is_empty()) {
        let entering = mode_of(directory)? & 0o011;
        mode &= 0o600 | (entering * 6);
    }
    Some(mode)
}
