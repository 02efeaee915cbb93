//! A table's files at one moment, before anything is known of what they mean.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::FileStamp;
use super::intent::Intent;
use super::listing::visit_data_files;
use super::lock::enter_gate;
use super::state::{State, own_path};
use crate::error::{AtPath, Result};
use crate::format::Bytes;
use crate::model::Definition;

/// The files are mapped, so a later commit takes nothing from under it. Taking one writes nothing.
pub struct Snapshot {
    pub(super) root: PathBuf,
    pub(super) state: Option<State>,
    pub(super) files: Vec<StoredFile>,
    pub(super) interrupted: bool,
}

#[derive(Clone, Debug)]
pub struct StoredFile {
    /// Relative to the table. For a table that is a single file, that file's name.
    pub path: String,
    pub stamp: FileStamp,
    pub bytes: Bytes,
}

impl Snapshot {
    /// Takes a table's directory, or a single exported file.
    pub fn take(root: &Path) -> Result<Self> {
        if fs::metadata(root).at_path(root)?.is_file() {
            let name = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let files = vec![StoredFile::open(name, root)?];
            return Ok(Self { root: root.into(), state: None, files, interrupted: false });
        }
        loop {
            let gate = enter_gate(root)?;
            let snapshot = Self::read(root);
            // With no gate to hold, the table's first writer may have come in meanwhile.
            if gate.is_some() || enter_gate(root)?.is_none() {
                return snapshot;
            }
        }
    }

    fn read(root: &Path) -> Result<Self> {
        let (state, opened) = rayon::join(|| State::read(root), || visit_data_files(root, StoredFile::open));
        let (state, mut files) = (state?, opened?);
        let intent = state.as_ref().map(|state| Intent::unfinished(root, state.generation)).transpose()?.flatten();
        if let Some(Intent { additions, removals }) = &intent {
            let places = additions.iter().map(|addition| (&addition.path, own_path(root, &addition.staged)));
            let staged: BTreeMap<_, _> = places.filter(|(_, place)| place.exists()).collect();
            let removed: HashSet<&String> = removals.iter().map(|removal| &removal.path).collect();
            files.retain(|file| !removed.contains(&file.path) && !staged.contains_key(&file.path));
            for (path, place) in staged {
                files.push(StoredFile::open(path.clone(), &place)?);
            }
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Self { root: root.into(), state, files, interrupted: intent.is_some() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The stored definition, if the table has one.
    pub fn definition(&self) -> Option<&Definition> {
        self.state.as_ref().map(|state| &state.definition)
    }

    /// In order of path.
    pub fn files(&self) -> &[StoredFile] {
        &self.files
    }
}

impl StoredFile {
    pub fn open(path: String, place: &Path) -> Result<Self> {
        let file = File::open(place).at_path(place)?;
        let stamp = FileStamp::of(&file.metadata().at_path(place)?);
        Ok(Self { path, stamp, bytes: Bytes::of_file(&file, stamp.size).at_path(place)? })
    }
}
