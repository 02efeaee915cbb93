//! Finding the tables in a warehouse.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use crate::define::looks_like_table;
use crate::error::{Error, Result};
use crate::store::{OWN_DIRECTORY, Table, is_hidden};

/// Enough for `user/hive/warehouse/ods.db/orders`.
const DEPTH: usize = 5;
/// So that a start in a home directory ends soon.
const DIRECTORIES: usize = 20_000;

/// The tables at or below a path, in order of their paths.
pub fn find_tables(path: &Path) -> Vec<PathBuf> {
    let (mut tables, mut level, mut budget) = (Vec::new(), vec![path.to_owned()], DIRECTORIES);
    for _ in 0..=DEPTH {
        level.truncate(budget);
        budget -= level.len();
        let (found, others): (Vec<_>, Vec<_>) = level.into_iter().partition(|path| looks_like_table(path));
        tables.extend(found);
        level = others.iter().flat_map(|directory| subdirectories(directory)).collect();
    }
    tables.sort();
    tables
}

/// Without partitions, which belong to a table that is no zipper table.
fn subdirectories(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let is_plain = |name: &str| !is_hidden(name) && !name.contains('=');
    let plain = entries.filter(|entry| is_plain(&entry.file_name().to_string_lossy()));
    plain.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}

/// By how many runs lalian has made in each, as far as its own files tell.
pub fn most_used_first(tables: &[PathBuf]) -> Vec<PathBuf> {
    let mut tables = tables.to_vec();
    tables.sort_by_cached_key(|table| Reverse(fs::read_dir(table.join(OWN_DIRECTORY)).map_or(0, Iterator::count)));
    tables
}

/// What to call each table: its name in Hive or, where several have that name, its path below what they all share.
pub fn names_of(tables: &[PathBuf]) -> Vec<String> {
    let names: Vec<String> = tables.iter().map(|table| Table::name_of(table)).collect();
    let holds_all = |directory: &&Path| tables.iter().all(|table| table.starts_with(directory));
    let shared = tables.first().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(Path::new(""));
    let distinct = |(name, table): (&String, &PathBuf)| match names.iter().filter(|other| *other == name).count() {
        1 => name.clone(),
        _ => table.strip_prefix(shared).unwrap_or(table).display().to_string(),
    };
    names.iter().zip(tables).map(distinct).collect()
}

/// Refuses a change to a table that was opened at `path`, but is read from only a part of it.
pub fn ensure_read_whole(table: &Table, path: &Path) -> Result<()> {
    if table.root() == path {
        return Ok(());
    }
    Err(Error::new("only one partition of this directory is read as the table, so it cannot be changed")
        .at(path.display())
        .hint(format!("name that partition: {}", table.root().display())))
}
