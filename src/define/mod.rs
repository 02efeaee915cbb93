//! A table's definition, from what is stored, what the user says, and what its files show.

mod names;

use std::path::{Path, PathBuf};

pub use names::is_bookkeeping;

use crate::error::{Error, Result};
use crate::model::{
    Column, ColumnType, DateStyle, Definition, DeleteMarker, Dialect, Ends, Layout, Lifecycle, Mode, Moment,
};
use crate::store::{Snapshot, Table};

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

/// Reads a table by its stored definition with `options` on top. Nothing is written.
pub fn open(root: &Path, options: &Options) -> Result<Opened> {
    let snapshot = Snapshot::take(root)?;
    let mut definition = match snapshot.definition() {
        Some(stored) => stored.clone(),
        None => new_definition(&snapshot, options).map_err(|error| error.or_at(root.display()))?,
    };
    options.apply_to(&mut definition);
    Ok(Opened { table: Table::new(snapshot, definition)?, assumed: Vec::new() })
}

fn new_definition(snapshot: &Snapshot, options: &Options) -> Result<Definition> {
    let (Some(columns), Some(key)) = (&options.columns, &options.key) else {
        return Err(Error::new("the table has no definition")
            .hint("define it with `lalian init TABLE --key COLUMN --columns …`"));
    };
    let open = options.open.clone().unwrap_or(Some("9999-12-31".into()));
    let is_compact =
        open.as_ref().is_some_and(|marker| marker.len() == 8 && marker.bytes().all(|byte| byte.is_ascii_digit()));
    let dates = if is_compact { DateStyle::Compact } else { DateStyle::Dashes };
    // A partition for each end suits dates, not times of day.
    let has_times = columns
        .iter()
        .any(|column| Some(&column.name) == options.valid_from.as_ref() && column.kind == ColumnType::Timestamp);
    let layout = match options.layout.unwrap_or(if has_times { LayoutKind::Flat } else { LayoutKind::ActiveExpire }) {
        LayoutKind::ActiveExpire => Layout::active_expire(),
        LayoutKind::Flat => Layout::Flat,
        LayoutKind::ByEnd => Layout::by_end(open.as_deref(), dates),
    };
    let mut definition = Definition { open, dates, ..Definition::new(columns.clone(), key.clone(), layout) };
    if has_times {
        definition.ends = Ends::Exclusive;
    }
    for (name, renamed) in [(&definition.start, &options.start), (&definition.end, &options.end)] {
        let added = definition.columns[columns.len()..].iter_mut().find(|column| column.name == *name);
        added.zip(renamed.clone()).into_iter().for_each(|(column, renamed)| column.name = renamed);
    }
    if !snapshot.files().is_empty() {
        definition.dialect = Dialect::plain(b'\t');
    }
    if let Some(marker) = definition
        .open
        .as_ref()
        .filter(|marker| Moment::parse(marker.as_bytes()).is_some_and(|day| day <= Moment::today()))
    {
        return Err(Error::new(format!("the open marker {marker} is a day that a version could end on"))
            .hint("use one such as 9999-12-31"));
    }
    Ok(definition)
}

impl Options {
    fn apply_to(&self, definition: &mut Definition) {
        fn set<T>(field: &mut T, given: Option<impl Into<T>>) {
            if let Some(given) = given {
                *field = given.into();
            }
        }
        let given = self.clone();
        set(&mut definition.key, given.key);
        set(&mut definition.hash, given.hash);
        set(&mut definition.order_by, given.order_by);
        set(&mut definition.lifecycle, given.lifecycle);
        set(&mut definition.ignore, given.ignore);
        set(&mut definition.ends, given.ends);
        set(&mut definition.mode, given.mode);
        set(&mut definition.source, given.source);
        set(&mut definition.start, given.start);
        set(&mut definition.end, given.end);
        set(&mut definition.open, given.open);
        set(&mut definition.valid_from, given.valid_from);
        set(&mut definition.deleted_when, given.deleted_when);
    }
}
