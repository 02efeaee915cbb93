//! The data files below a directory, by Hive's rules.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Error, Result};

/// Far deeper than partitions go. It stops a link that leads in a circle.
const DEEPEST: usize = 16;

/// While this stays the same, a file is taken to be unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Relative to the listed directory, with `/` between its parts.
    pub path: String,
    pub stamp: FileStamp,
}

impl FileStamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec());
        Self { size: metadata.len(), modified }
    }
}

/// Hive skips these names. Every other name is data.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

/// In order of path.
pub fn list_data_files(root: &Path) -> Result<Vec<Listed>> {
    let mut files = Vec::new();
    list_into(root, "", &mut files)?;
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn list_into(directory: &Path, prefix: &str, files: &mut Vec<Listed>) -> Result<()> {
    if prefix.matches('/').count() > DEEPEST {
        return Err(Error::new(format!("directories are nested over {DEEPEST} deep"))
            .at(directory.display())
            .hint("look for a link that leads in a circle"));
    }
    for entry in fs::read_dir(directory).at_path(directory)? {
        let entry = entry.at_path(directory)?;
        let (path, name) = (entry.path(), entry.file_name());
        if is_hidden(&name.to_string_lossy()) {
            continue;
        }
        let name =
            name.to_str().ok_or_else(|| Error::new("the name is not UTF-8").at(path.display()).hint("rename it"))?;
        let is_directory = entry.file_type().at_path(&path)?.is_dir();
        match (!is_directory).then(|| fs::metadata(&path)).transpose().at_path(&path)? {
            Some(file) if file.is_file() => {
                files.push(Listed { path: format!("{prefix}{name}"), stamp: FileStamp::of(&file) })
            }
            Some(other) if !other.is_dir() => {}
            _ if is_transactional(name) => {
                return Err(Error::new("this is a transactional (ACID) Hive table, whose files are not plain rows")
                    .at(path.display())
                    .hint("copy it to a table that is not transactional, with CREATE EXTERNAL TABLE … AS SELECT"));
            }
            _ => list_into(&path, &format!("{prefix}{name}/"), files)?,
        }
    }
    Ok(())
}

fn is_transactional(directory: &str) -> bool {
    let numbered = |prefix| {
        directory.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_date = |rest: &str| crate::model::Moment::parse(rest.as_bytes()).is_some();
    ["base_", "delta_", "delete_delta_"].into_iter().any(numbered)
        && !directory.split_once('_').is_some_and(|parts| is_date(parts.1))
}

/// The partition that a file belongs to: its leading `key=value` directories.
pub fn partition_of(path: &str) -> &str {
    let directories = path.rsplit_once('/').map_or("", |(directories, _)| directories);
    let length: usize = directories.split('/').take_while(|name| name.contains('=')).map(|name| name.len() + 1).sum();
    &path[..length.saturating_sub(1)]
}
