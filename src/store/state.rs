//! `_lalian/table.json`: the definition, what is known of the files, and the journal's index.
//! Replacing this file is the moment at which a commit takes effect.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{FileStamp, Run};
use crate::error::{AtPath, Error, Result};
use crate::model::{Definition, FileId, Key, Moment};

pub const OWN_DIRECTORY: &str = "_lalian";
pub const STATE_FILE: &str = "table.json";
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub format: u32,
    /// Counts commits.
    pub generation: u64,
    pub definition: Definition,
    /// The last day that another tool is known to have merged.
    pub outside_until: Option<Moment>,
    pub files: Vec<FileRecord>,
    pub runs: Vec<Run>,
}

/// A file that lalian wrote. Its rows are in key order, and no key continues in another file of its partition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRecord {
    pub path: String,
    #[serde(flatten)]
    pub stamp: FileStamp,
    #[serde(with = "as_hex")]
    pub digest: u64,
    pub rows: u64,
    pub first: Key,
    pub last: Key,
    pub starts: Starts,
    /// Which key and dialect the order is of: [`super::Table::key_signature`].
    #[serde(with = "as_hex")]
    pub key_signature: u64,
}

/// No row of a file starts before `earliest` or after `latest`. A row whose start is no date counts as any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Starts {
    pub earliest: Option<Moment>,
    pub latest: Moment,
}

impl Starts {
    pub const NONE: Self = Self { earliest: Some(Moment::OPEN), latest: Moment::EARLIEST };

    #[inline]
    pub fn with(self, start: Option<Moment>) -> Self {
        self.join(Self { earliest: start, latest: start.unwrap_or(Moment::OPEN) })
    }

    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self { earliest: self.earliest.min(other.earliest), latest: self.latest.max(other.latest) }
    }
}

/// Sorts files by their first keys, and says whether each ends before the next begins.
pub fn sort_and_check_disjoint(files: &mut [(FileId, &FileRecord)]) -> bool {
    files.sort_by_key(|(_, record)| &record.first);
    files.array_windows().all(|[(_, earlier), (_, later)]| earlier.last < later.first)
}

pub fn own_path(root: &Path, name: &str) -> PathBuf {
    root.join(OWN_DIRECTORY).join(name)
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("lalian's own file is damaged: {cause}")).at(path.display()).hint(
        "the data files are unharmed. Restore `_lalian` from a backup, or move it away and adopt the table again with `lalian init`",
    )
}

impl State {
    pub fn new(definition: Definition) -> Self {
        Self { format: FORMAT_VERSION, generation: 0, definition, outside_until: None, files: vec![], runs: vec![] }
    }

    /// `None` for a table that has no definition.
    pub fn read(root: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = own_path(root, STATE_FILE);
        let bytes = match fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            result => result.at_path(&path)?,
        };
        let state = serde_json::from_slice::<Self>(&bytes);
        let format = state
            .as_ref()
            .map(|state| state.format)
            .or_else(|_| serde_json::from_slice(&bytes).map(|v: Versioned| v.format));
        match format {
            Ok(format) if format > FORMAT_VERSION => Err(Error::new(format!(
                "a newer lalian wrote this in format {format}; this one reads up to {FORMAT_VERSION}"
            ))
            .at(path.display())
            .hint("upgrade lalian")),
            _ => state.map(Some).map_err(|cause| damaged(&path, cause)),
        }
    }
}

/// 64-bit numbers as hex text, because many JSON readers round them.
pub mod as_hex {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{number:016x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map_err(D::Error::custom)
    }
}
