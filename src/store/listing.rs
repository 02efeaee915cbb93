//! The data files below a directory, by Hive's rules.

use std::fs::{self, FileType, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;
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
    let stamp = |path, place: &Path| Ok(Listed { path, stamp: FileStamp::of(&fs::metadata(place).at_path(place)?) });
    let mut files = visit_data_files(root, stamp)?;
    files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// Gives `visit` each file's relative path and its place, on all cores and in no order.
pub fn visit_data_files<T: Send>(root: &Path, visit: impl Fn(String, &Path) -> Result<T> + Sync) -> Result<Vec<T>> {
    visit_below(root, "", &visit)
}

fn visit_below<T: Send>(
    directory: &Path,
    prefix: &str,
    visit: &(impl Fn(String, &Path) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    if prefix.matches('/').count() > DEEPEST {
        return Err(Error::new(format!("directories are nested over {DEEPEST} deep"))
            .at(directory.display())
            .hint("look for a link that leads in a circle"));
    }
    let visit_entry = |(name, kind): (String, FileType)| {
        let place = directory.join(&name);
        if kind.is_file() {
            Ok(vec![visit(format!("{prefix}{name}"), &place)?])
        } else if !kind.is_dir() {
            Ok(Vec::new())
        } else if is_transactional(&name) {
            Err(Error::new("this is a transactional (ACID) Hive table, whose files are not plain rows")
                .at(place.display())
                .hint("copy it to a table that is not transactional, with CREATE EXTERNAL TABLE … AS SELECT"))
        } else {
            visit_below(&place, &format!("{prefix}{name}/"), visit)
        }
    };
    let found = visible_entries(directory)?.into_par_iter().map(visit_entry).collect::<Result<Vec<_>>>()?;
    Ok(found.into_iter().flatten().collect())
}

/// A link has the type of what it leads to.
fn visible_entries(directory: &Path) -> Result<Vec<(String, FileType)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory).at_path(directory)? {
        let entry = entry.at_path(directory)?;
        let (place, name) = (entry.path(), entry.file_name());
        if is_hidden(&name.to_string_lossy()) {
            continue;
        }
        let not_text = |_| Error::new("the name is not UTF-8").at(place.display()).hint("rename it");
        let (name, kind) = (name.into_string().map_err(not_text)?, entry.file_type().at_path(&place)?);
        entries.push((name, if kind.is_symlink() { fs::metadata(&place).at_path(&place)?.file_type() } else { kind }));
    }
    Ok(entries)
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_unless_they_lead_nowhere_or_in_a_circle() {
        let directory = tempfile::tempdir().unwrap();
        let [root, elsewhere] = ["table", "elsewhere"].map(|name| directory.path().join(name));
        [&root, &elsewhere].iter().for_each(|path| fs::create_dir(path).unwrap());
        fs::write(elsewhere.join("rows"), "1\n").unwrap();
        symlink(&elsewhere, root.join("dt=1")).unwrap();
        symlink(elsewhere.join("rows"), root.join("linked")).unwrap();
        symlink("/dev/null", root.join("device")).unwrap();
        symlink("nowhere", root.join("_hidden")).unwrap();
        let listed = list_data_files(&root).unwrap().into_iter().map(|file| (file.path, file.stamp.size));
        assert_eq!(Vec::from_iter(listed), [("dt=1/rows".into(), 2), ("linked".into(), 2)]);

        symlink("nowhere", root.join("broken")).unwrap();
        assert!(list_data_files(&root).unwrap_err().is_at(&root.join("broken")));
        fs::remove_file(root.join("broken")).unwrap();
        (0..9).for_each(|name| symlink(".", root.join(name.to_string())).unwrap());
        assert!(list_data_files(&root).unwrap_err().message().contains("nested over 16 deep"));
    }
}
