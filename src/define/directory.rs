//! Telling a table's directory from the others in a warehouse.

use std::fs;
use std::path::Path;

use super::Options;
use super::infer::infer;
use super::partitions::Partitioning;
use super::sample::Effort;
use crate::store::{OWN_DIRECTORY, StoredFile, is_hidden, list_data_files};

/// Whether a directory is a zipper table, and not a staging table, a partition or a warehouse.
/// It reads a little of one file at most.
pub fn looks_like_table(directory: &Path) -> bool {
    if directory.join(OWN_DIRECTORY).is_dir() {
        return true;
    }
    let is_partition = directory.file_name().is_some_and(|name| name.to_string_lossy().contains('='));
    if is_partition || holds_other_directories(directory) {
        return false;
    }
    let Ok(listed) = list_data_files(directory) else { return false };
    if let Partitioning::ActiveExpire { .. } = Partitioning::of(listed.iter().map(|file| &*file.path)) {
        return true;
    }
    let last = listed.into_iter().rfind(|file| file.stamp.size > 0);
    let file = last.and_then(|file| StoredFile::open(file.path.clone(), &directory.join(file.path)).ok());
    file.is_some_and(|file| infer(&[file], &Options::default(), None, Effort::Glance).is_ok())
}

/// Whether it has directories, and none is a partition or one that Hive's unions leave.
pub(super) fn holds_other_directories(directory: &Path) -> bool {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let is_directory = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|it| it.is_dir() || it.is_symlink() && entry.path().is_dir())
    };
    let names = entries.filter(is_directory).map(|entry| entry.file_name().to_string_lossy().into_owned());
    let names: Vec<String> = names.filter(|name| !is_hidden(name)).collect();
    !names.is_empty() && !names.iter().any(|name| is_part_of_table(name))
}

fn is_part_of_table(name: &str) -> bool {
    // A transactional table's are let through, to be refused by name. Hive pads their numbers to seven digits.
    let number = name.strip_prefix("base_").or(name.strip_prefix("delta_")).and_then(|rest| rest.get(..7));
    let is_transactional = number.is_some_and(|number| number.parse::<u32>().is_ok());
    name.contains('=') || name.parse::<u8>().is_ok() || name.starts_with("HIVE_UNION_SUBDIR") || is_transactional
}
