//! A table's definition, from what is stored, what the user says, and what its files show.
//! `docs/tables.md` has the rules.

mod change;
mod columns;
mod conventions;
mod ddl;
mod directory;
mod fresh;
mod infer;
mod names;
mod options;
mod partitions;
mod recipe;
mod sample;
mod stamps;

use std::path::Path;

pub use ddl::Ddl;
pub use directory::looks_like_table;
pub use names::is_bookkeeping;
pub use options::{LayoutKind, Options};
pub use recipe::recipe_fits;

use self::directory::holds_other_directories;
use self::infer::{Inferred, infer};
use self::sample::Effort;
use crate::error::{Error, Result};
use crate::model::Moment;
use crate::store::{OWN_DIRECTORY, Snapshot, Table};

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
    let opened = open_snapshot(Snapshot::take(root)?, options, ddl.as_ref(), effort)?;
    // The DDL of a source has fewer columns than the table, and says nothing of the table's files.
    let has_all_columns = |ddl: &Ddl| ddl.columns.len() >= opened.table.schema().columns.len();
    if let Some(ddl) = ddl.filter(|ddl| effort == Effort::Thorough && has_all_columns(ddl)) {
        ddl.check_writable()?;
    }
    Ok(opened)
}

fn open_snapshot(snapshot: Snapshot, options: &Options, ddl: Option<&Ddl>, effort: Effort) -> Result<Opened> {
    if let Some(stored) = snapshot.definition().cloned() {
        let table = Table::new(snapshot, stored)?;
        let mut definition = change::reshaped(&table, options, ddl)?;
        definition.key = options.key.clone().unwrap_or(definition.key);
        options.apply_to(&mut definition);
        let table = if definition == *table.schema().definition() { table } else { table.redefined(definition)? };
        return Ok(Opened { table, assumed: Vec::new() });
    }
    match infer(snapshot.files(), options, ddl, effort)? {
        Inferred::Table(mut definition, assumed) => {
            options.apply_to(&mut definition);
            Ok(Opened { table: Table::new(snapshot, *definition)?, assumed })
        }
        Inferred::Copies(newest) if effort == Effort::Thorough => {
            Err(Error::new("each day's partition is a whole copy of the table, so lalian can only read it")
                .hint(format!("copy the files of {newest} to a directory of their own, and adopt that")))
        }
        Inferred::Copies(newest) => {
            let mut opened = open_with(&snapshot.root().join(&newest), options, effort)?;
            let sentence = format!("each day's partition is a whole copy of the table, so only {newest} is read");
            opened.assumed.insert(0, sentence);
            Ok(opened)
        }
    }
}
