//! A table's definition, from what is stored, what the user says, and what its files show.
//! `docs/tables.md` has the rules.

mod change;
mod columns;
mod conventions;
mod ddl;
mod fresh;
mod infer;
mod names;
mod partitions;
mod recipe;
mod sample;
mod stamps;

use std::fs;
use std::path::{Path, PathBuf};

pub use ddl::Ddl;
pub use names::is_bookkeeping;

use self::infer::{Inferred, infer};
use self::partitions::Partitioning;
use self::sample::{Effort, Sample};
use crate::error::{Error, Result};
use crate::model::{Column, Definition, DeleteMarker, Ends, Fields, Layout, Lifecycle, Mode, Moment};
use crate::store::{OWN_DIRECTORY, Snapshot, StoredFile, Table, is_hidden, list_data_files};

/// What the user says of a table. Whatever is `None` stays as it is stored, or is worked out.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub key: Option<Vec<String>>,
    /// The data columns.
    pub columns: Option<Vec<Column>>,
    pub ddl: Option<PathBuf>,
    pub hash: Option<Vec<String>>,
    pub order_by: Option<String>,
    pub lifecycle: Option<Lifecycle>,
    pub ignore: Option<Vec<String>>,
    pub layout: Option<LayoutKind>,
    pub ends: Option<Ends>,
    pub mode: Option<Mode>,
    /// As the definition stores it.
    pub source: Option<PathBuf>,
    pub start: Option<String>,
    pub end: Option<String>,
    /// `Some(None)` is NULL.
    pub open: Option<Option<String>>,
    pub valid_from: Option<String>,
    pub deleted_when: Option<DeleteMarker>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayoutKind {
    ActiveExpire,
    Flat,
    ByEnd,
}

pub struct Opened {
    pub table: Table,
    /// What was worked out from the files, a sentence each.
    pub assumed: Vec<String>,
}

/// Reads a table by its stored definition, or by the one that a sample of its rows shows, with `options` on top.
/// Nothing is written. Where each day's partition is a whole copy of the table, the newest is opened as the table.
pub fn open(root: &Path, options: &Options) -> Result<Opened> {
    open_with(root, options, Effort::Quick).map_err(|error| error.or_at(root.display()))
}

/// As [`open`], for a definition that is to be stored: it looks much harder.
pub fn adopt(root: &Path, options: &Options) -> Result<Opened> {
    open_with(root, options, Effort::Thorough).map_err(|error| error.or_at(root.display()))
}

fn open_with(root: &Path, options: &Options, effort: Effort) -> Result<Opened> {
    let ddl = options.ddl.as_ref().map(|path| Ddl::read(path, root)).transpose()?;
    if let Some(Some(marker)) = &options.open
        && Moment::parse(marker.as_bytes()).is_some_and(|day| day <= Moment::today())
    {
        return Err(Error::new(format!("the open marker {marker} is a day that a version could end on"))
            .hint("use one such as 9999-12-31"));
    }
    if !root.join(OWN_DIRECTORY).exists() && holds_other_directories(root) {
        return Err(Error::new("this directory holds other directories, and is not a table")
            .hint("name one table's directory, or explore them all with `lalian DIR`"));
    }
    let snapshot = Snapshot::take(root)?;
    if let Some(stored) = snapshot.definition().cloned() {
        let table = Table::new(snapshot, stored)?;
        let mut definition = change::reshaped(&table, options, ddl.as_ref())?;
        definition.key = options.key.clone().unwrap_or(definition.key);
        options.apply_to(&mut definition);
        let table = if definition == *table.schema().definition() { table } else { table.redefined(definition)? };
        return Ok(Opened { table, assumed: Vec::new() });
    }
    match infer(snapshot.files(), options, ddl.as_ref(), effort)? {
        Inferred::Table(mut definition, assumed) => {
            options.apply_to(&mut definition);
            Ok(Opened { table: Table::new(snapshot, *definition)?, assumed })
        }
        Inferred::Copies(newest) if effort == Effort::Thorough => {
            Err(Error::new("each day's partition is a whole copy of the table, so lalian can only read it")
                .hint(format!("copy the files of {newest} to a directory of their own, and adopt that")))
        }
        Inferred::Copies(newest) => {
            let mut opened = open_with(&root.join(&newest), options, effort)?;
            let sentence = format!("each day's partition is a whole copy of the table, so only {newest} is read");
            opened.assumed.insert(0, sentence);
            Ok(opened)
        }
    }
}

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
fn holds_other_directories(directory: &Path) -> bool {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let is_directory = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|it| it.is_dir() || it.is_symlink() && entry.path().is_dir())
    };
    let names = entries.filter(is_directory).map(|entry| entry.file_name().to_string_lossy().into_owned());
    let names: Vec<String> = names.filter(|name| !is_hidden(name)).collect();
    // A transactional table's are let through, to be refused by name.
    let is_own = |name: &String| {
        name.contains('=')
            || name.parse::<u8>().is_ok()
            || ["HIVE_UNION_SUBDIR", "base_0", "delta_0"].iter().any(|prefix| name.starts_with(prefix))
    };
    !names.is_empty() && !names.iter().any(is_own)
}

/// Whether the table's recipe gives over half of a sample of its stored codes. `None` if there is nothing to tell by.
pub fn recipe_fits(table: &Table) -> Result<Option<bool>> {
    let schema = table.schema();
    let Some(recipe) = schema.code_at.and(schema.hashed.as_ref()) else { return Ok(None) };
    let files: Vec<StoredFile> = table.files().iter().map(|file| file.stored.clone()).collect();
    let sample = Sample::take(&files, Effort::Quick)?;
    let rows: Vec<Fields<'_>> = sample.lines().map(|(_, line)| schema.split(line)).collect();
    Ok((!rows.is_empty()).then(|| recipe::fits(schema, &rows.iter().collect::<Vec<_>>(), recipe)))
}

/// Of items that are as common, the one that came first.
fn most_common<T: PartialEq>(items: impl Iterator<Item = T>) -> Option<T> {
    /// The things that are counted have a few values, unless they are rubbish.
    const KINDS: usize = 64;
    let mut seen: Vec<(T, usize)> = Vec::new();
    for item in items {
        match seen.iter().position(|(known, _)| *known == item) {
            Some(at) => seen[at].1 += 1,
            None if seen.len() < KINDS => seen.push((item, 1)),
            None => {}
        }
    }
    seen.into_iter().rev().max_by_key(|(_, count)| *count).map(|(item, _)| item)
}

impl LayoutKind {
    fn of(layout: &Layout) -> Self {
        match layout {
            Layout::ActiveExpire { .. } => Self::ActiveExpire,
            Layout::Flat => Self::Flat,
            Layout::ByEnd { .. } => Self::ByEnd,
        }
    }
}

impl Options {
    /// Sets all but the key and the columns, which depend on what the files hold.
    fn apply_to(&self, definition: &mut Definition) {
        fn set<T>(field: &mut T, given: Option<impl Into<T>>) {
            if let Some(given) = given {
                *field = given.into();
            }
        }
        let given = self.clone();
        set(&mut definition.hash, given.hash);
        set(&mut definition.order_by, given.order_by);
        set(&mut definition.lifecycle, given.lifecycle);
        set(&mut definition.ignore, given.ignore);
        set(&mut definition.ends, given.ends);
        set(&mut definition.mode, given.mode);
        set(&mut definition.source, given.source);
        set(&mut definition.open, given.open);
        set(&mut definition.valid_from, given.valid_from);
        set(&mut definition.deleted_when, given.deleted_when);
    }
}
