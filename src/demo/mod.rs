//! The demo warehouse. Its extracts come from a fixed seed, and its sound tables from the real merge.

mod damaged;
mod orders;
mod users;

use std::fs;
use std::path::Path;

use crate::error::{AtPath, Error, Result};
use crate::extract::find_batches;
use crate::merge::{self, MergeOptions, Planned};
use crate::model::{Definition, Mode};
use crate::progress::Progress;
use crate::store::{Snapshot, Table, Writer};

/// Marks a directory as a demo. It is empty until the demo is whole.
const MARKER: &str = "_demo";

/// Builds the demo in a new or empty directory, and leaves one that is already there as it is.
pub fn build(warehouse: &Path) -> Result<()> {
    let marker = warehouse.join(MARKER);
    match fs::read(&marker) {
        Ok(content) if !content.is_empty() => return Ok(()),
        Err(_) if fs::read_dir(warehouse).is_ok_and(|mut entries| entries.next().is_some()) => {
            return Err(Error::new("the directory has other files in it")
                .at(warehouse.display())
                .hint("name a new or empty one"));
        }
        _ => write(&marker, "")?,
    }
    let (orders, others) =
        rayon::join(|| orders::build(warehouse), || users::build(warehouse).and(damaged::build(warehouse)));
    orders.and(others)?;
    write(&marker, "`lalian demo` built this warehouse. It is safe to delete.\n")
}

fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text)).at_path(path)
}

fn create(root: &Path, definition: Definition) -> Result<Writer> {
    let writer = Writer::lock(root, "demo")?;
    writer.define(&Table::new(Snapshot::take(root)?, definition)?)?;
    Ok(writer)
}

fn merge(writer: &Writer, root: &Path, source: &Path, mode: Mode) -> Result<()> {
    let (options, progress) = (MergeOptions { mode: Some(mode), ..MergeOptions::default() }, Progress::default());
    for batch in find_batches(&[source.into()], None)?.batches {
        let table = Table::open(root)?;
        if let Planned::Merge(plan) = merge::plan(&table, &batch, &options, &progress)? {
            plan.commit(writer, &table, &progress)?;
        }
    }
    Ok(())
}
