//! The parts of the job that list columns: the SQL's side of [`super::wire`].

use super::ddl::partition;
use super::quote;
use super::wire::NULL;
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, Moment, NULL_PARTITION, Schema};
use crate::wording::quoted;

/// The job's own columns and variables start with this.
const RESERVED: &str = "lalian_";
const SPACES: &str = " \t\n\r\u{a0}\u{3000}";
/// A row's place in its table's files. Spark reads each piece of a file in one task, from start to end.
const FILE_ORDER: [&str; 3] = ["input_file_name()", "input_file_block_start()", "monotonically_increasing_id()"];

pub struct Columns<'s> {
    schema: &'s Schema,
    /// Of the stored columns, as SQL.
    names: Vec<String>,
    kinds: Vec<String>,
    pub partition_keys: Vec<String>,
}

impl<'s> Columns<'s> {
    pub fn of(schema: &'s Schema) -> Result<Self> {
        let kind = |column: &Column| {
            let name = quoted(column.name.as_bytes());
            match &column.kind {
                _ if column.name.to_lowercase().starts_with(RESERVED) => {
                    Err(Error::new(format!("column {name} is named as the job's own are"))
                        .hint(format!("rename it, so that it does not start with `{RESERVED}`")))
                }
                ColumnType::Other(kind) if kind != "boolean" => {
                    Err(Error::new(format!("the job cannot carry column {name}: a {kind} changes on its way to text"))
                        .hint("merge this table with `lalian merge`"))
                }
                // A cast would not check the length. The merge does.
                ColumnType::Varchar(_) => Ok("string".into()),
                kind => Ok(kind.to_string()),
            }
        };
        let keys = partition(schema, Moment::OPEN);
        Ok(Self {
            schema,
            names: schema.columns.iter().map(|column| quote::name(&column.name)).collect::<Result<_>>()?,
            kinds: schema.columns.iter().map(kind).collect::<Result<_>>()?,
            partition_keys: keys.iter().map(|(key, _)| quote::name(key)).collect::<Result<_>>()?,
        })
    }

    pub fn all(&self) -> String {
        self.names.join(", ")
    }

    pub fn data(&self) -> String {
        list(self.schema.data.iter().map(|&at| self.names[at].clone()))
    }

    pub fn key(&self) -> String {
        list(self.schema.key_at.iter().map(|&at| self.names[at].clone()))
    }

    /// As Spark's `typeof` spells a row of them, in lower case.
    pub fn row_type(&self) -> String {
        let fields = self.schema.columns.iter().zip(&self.kinds).map(|(it, kind)| format!("{}:{kind}", it.name));
        format!("struct<{}>", fields.collect::<Vec<_>>().join(",").to_lowercase())
    }

    /// The columns of a view of the stored rows, all as text.
    pub fn stored(&self) -> String {
        // For a text table, Spark gives the name of the directory for NULL as the value.
        let value = |key| format!("nullif(CAST({key} AS string), '{NULL_PARTITION}')");
        let values = self.partition_keys.iter().map(value);
        self.as_text("stored", values.chain((0..self.names.len()).map(|at| self.text_of(at, true))), true)
    }

    /// The same columns, for the source's rows. Spark knows no file order for a view of several tables.
    pub fn source(&self, needs_order: bool) -> String {
        let null = || "CAST(NULL AS string)".to_owned();
        let value = |at| if self.schema.data.contains(&at) { self.text_of(at, false) } else { null() };
        let values = self.partition_keys.iter().map(|_| null()).chain((0..self.names.len()).map(value));
        self.as_text("source", values, needs_order)
    }

    fn as_text(&self, side: &str, values: impl Iterator<Item = String>, is_ordered: bool) -> String {
        let order = if is_ordered { FILE_ORDER } else { ["''", "0", "0"] };
        let order = order.iter().zip(["file", "piece", "place"]).map(|(value, name)| format!("{value} AS {name}"));
        let plain = self.schema.key_at.iter().map(|&at| self.plain(at));
        let fields = plain.chain(values).enumerate().map(|(index, value)| format!("{value} AS f{index}"));
        [format!("'{side}' AS side"), list(order)].into_iter().chain(fields).collect::<Vec<_>>().join(",\n  ")
    }

    fn text_of(&self, at: usize, is_stored: bool) -> String {
        let name = &self.names[at];
        let text = format!("CAST({name} AS string)");
        match self.schema.columns[at].kind {
            // The merge compares a boolean as text, so it must come in one spelling.
            ColumnType::Other(_) if !is_stored => format!("CAST(CAST(nullif({text}, '') AS boolean) AS string)"),
            ColumnType::Timestamp if is_stored => {
                let cause = quote::text(&format!(
                    "lalian: column {name} has a time in an hour that this time zone has twice. \
                     Hint: run Spark in UTC, with -Duser.timezone=UTC for the driver and the executors"
                ));
                format!("if(CAST({text} AS timestamp) <> {name}, raise_error({cause}), {text})")
            }
            _ => text,
        }
    }

    /// One spelling for a key and for all that only respell it, so that the guard sees them together.
    fn plain(&self, at: usize) -> String {
        let text = self.text_of(at, false);
        match self.schema.columns[at].kind.is_typed() {
            true => format!("CAST(try_cast({text} AS {}) AS string)", self.kinds[at]),
            false => format!("lower(trim(LEADING '0' FROM btrim({text}, {})))", quote::text(SPACES)),
        }
    }

    pub fn plain_key(&self) -> String {
        list((0..self.schema.key_at.len()).map(|index| format!("f{index}")))
    }

    /// What the pipe is sent after the side.
    pub fn sent(&self) -> String {
        let count = self.schema.key_at.len() + self.partition_keys.len() + self.names.len();
        list((0..count).map(|index| format!("coalesce(hex(f{index}), '{NULL}')")))
    }

    /// The names of the stored columns as they come from the pipe, and then their values.
    pub fn received(&self) -> (String, String) {
        let value = |(at, kind): (usize, &String)| match decoded(&format!("c{at}")) {
            text if kind == "string" => text,
            text => format!("CAST({text} AS {kind})"),
        };
        (list((0..self.names.len()).map(|at| format!("c{at}"))), list(self.kinds.iter().enumerate().map(value)))
    }
}

pub fn decoded(field: &str) -> String {
    format!("CAST(unhex(nullif({field}, '{NULL}')) AS string)")
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
