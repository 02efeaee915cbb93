//! What a table is: its columns, its conventions, and the rules of its merges.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{ColumnType, DateStyle, Dialect, Layout};

/// Columns are named here. [`super::Schema`] checks the names and resolves them to positions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    /// Every field of a stored row in file order: data, start, end and change code alike.
    pub columns: Vec<Column>,
    pub key: Vec<String>,
    pub start: String,
    /// A stored column, or the partition key in an `active-expire` table.
    pub end: String,
    /// The column that stores the change code, if one does.
    pub code: Option<String>,
    /// The columns whose md5 is the change code. `None` where no recipe fits the stored codes.
    pub hash: Option<Vec<String>>,
    /// Columns whose changes make no version.
    pub ignore: Vec<String>,
    pub order_by: Option<String>,
    pub lifecycle: Option<Lifecycle>,
    /// In a change feed, the column with each row's own time.
    pub valid_from: Option<String>,
    pub deleted_when: Option<DeleteMarker>,
    pub layout: Layout,
    pub ends: Ends,
    /// The end of an open version. `None` is NULL.
    pub open: Option<String>,
    pub dates: DateStyle,
    pub mode: Mode,
    /// Where batches arrive: absolute, or relative to the table's directory.
    pub source: Option<PathBuf>,
    pub format: FileFormat,
    /// The rules of the table's text. Other formats are read into this dialect.
    pub dialect: Dialect,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
}

/// The values that a column takes, in the order that they happen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifecycle {
    pub column: String,
    pub stages: Vec<String>,
}

/// A row with this value in this column says that its key was deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeleteMarker {
    pub column: String,
    pub value: String,
}

/// How an end is written. Inside, it is always the first moment that is no longer valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ends {
    Exclusive,
    Inclusive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// A batch has only new and changed rows.
    #[default]
    Incremental,
    /// A batch has every row, so an absent key was deleted.
    Full,
}

/// What lalian writes in this table. It reads every format, whatever this says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileFormat {
    /// Hive's text, plain or compressed.
    #[default]
    Text,
    /// An export with a header, quoted as CSV is, whatever its separator. It can only be read.
    Csv,
    Orc,
    Parquet,
}

impl Column {
    pub fn text(name: impl Into<String>) -> Self {
        Self { name: name.into(), kind: ColumnType::Text }
    }
}

impl Definition {
    /// A table as lalian creates it: the data columns, then those that the layout adds.
    pub fn new(data: Vec<Column>, key: Vec<String>, layout: Layout) -> Self {
        let (start, end) = ("start_date", "end_date");
        let code = (!layout.stores_end_in_row()).then_some("change_code");
        let hash = data.iter().map(|column| column.name.clone()).collect();
        let mut columns = data;
        columns.extend([start, code.unwrap_or(end)].map(Column::text));
        Self {
            columns,
            key,
            start: start.into(),
            end: end.into(),
            code: code.map(Into::into),
            hash: Some(hash),
            ignore: Vec::new(),
            order_by: None,
            lifecycle: None,
            valid_from: None,
            deleted_when: None,
            ends: if layout.stores_end_in_row() { Ends::Inclusive } else { Ends::Exclusive },
            layout,
            open: Some("9999-12-31".into()),
            dates: DateStyle::Dashes,
            mode: Mode::Incremental,
            source: None,
            format: FileFormat::Text,
            dialect: Dialect::escaped_tabs(),
        }
    }
}

impl fmt::Display for Ends {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Inclusive { "inclusive" } else { "exclusive" })
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Full { "full" } else { "incremental" })
    }
}
