//! What the user says of a table.

use std::path::PathBuf;

use crate::model::{Column, Definition, DeleteMarker, Ends, Layout, Lifecycle, Mode};

/// Whatever is `None` stays as it is stored, or is worked out.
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

impl LayoutKind {
    pub(super) fn of(layout: &Layout) -> Self {
        match layout {
            Layout::ActiveExpire { .. } => Self::ActiveExpire,
            Layout::Flat => Self::Flat,
            Layout::ByEnd { .. } => Self::ByEnd,
        }
    }
}

impl Options {
    /// Sets all but the key and the columns, which depend on what the files hold.
    pub(super) fn apply_to(&self, definition: &mut Definition) {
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
