//! How one file of an extract is laid out: its separator, its header, and which field is which column.

use super::ReadOptions;
use super::syntax::{self, SourceRecord, Syntax};
use crate::error::{Error, Result};
use crate::format::Text;
use crate::model::{Column, ColumnType, Dialect, Schema, Spelled, lines};
use crate::store::StoredFile;

const SEPARATORS: [u8; 5] = [b'\t', 1, b',', b';', b'|'];

#[derive(Clone, Debug)]
pub struct Shape {
    pub syntax: Syntax,
    /// The offset of the first row.
    pub first_row: usize,
    /// The number of fields in a row.
    pub width: usize,
    /// For each stored position up to the last data column, the field that fills it.
    pub fields: Vec<Option<usize>>,
    /// Names in the header that are no column of the table.
    pub unknown: Vec<String>,
}

impl Shape {
    pub fn of(text: &Text, schema: &Schema, options: &ReadOptions) -> Result<Self> {
        let separator = options.delimiter.or(options.dialect.as_ref().map(|dialect| dialect.delimiter));
        let syntax = Syntax::csv(separator.unwrap_or_else(|| guess_separator(text)));
        let first = syntax.records(text, 0..text.len()).next();
        let names = first.as_ref().map(|record| names_in(&syntax, record)).unwrap_or_default();
        let names_key = schema.key_at.iter().all(|&at| names.iter().any(|name| same_name(name, schema.name(at))));
        let is_hive = matches!(syntax.dialect.delimiter, b'\t' | 1) || options.dialect.is_some();
        match (first.map(|record| record.offset + record.raw.len()), options.header) {
            (Some(end), Some(true)) => Self::by_header(syntax, end, &names, schema, options),
            (Some(end), None) if names_key => Self::by_header(syntax, end, &names, schema, options),
            (Some(_), None) if !is_hive => Err(Error::new("the first line does not name the table's columns")
                .hint("if it is a row, add `--header no`; if it is a header, add `--header yes`")),
            _ if is_hive => {
                let dialect = options.dialect.clone().unwrap_or_else(|| Dialect::plain(syntax.dialect.delimiter));
                Ok(Self::by_position(Syntax { dialect, quotes: false }, 0, schema))
            }
            _ => Ok(Self::by_position(syntax, 0, schema)),
        }
    }

    fn by_position(syntax: Syntax, first_row: usize, schema: &Schema) -> Self {
        let fields = fields_by(schema, |at| schema.data.iter().position(|&data| data == at));
        Self { syntax, first_row, width: schema.data.len(), fields, unknown: Vec::new() }
    }

    fn by_header(
        syntax: Syntax,
        first_row: usize,
        names: &[String],
        schema: &Schema,
        options: &ReadOptions,
    ) -> Result<Self> {
        let fields = fields_by(schema, |at| names.iter().position(|name| same_name(name, schema.name(at))));
        if fields.iter().all(Option::is_none) {
            return Ok(Self::by_position(syntax, first_row, schema));
        }
        let unknown = names.iter().enumerate().filter(|(index, _)| !fields.contains(&Some(*index)));
        let unknown: Vec<String> = unknown.map(|(_, name)| name.clone()).collect();
        let absent: Vec<&str> =
            schema.data.iter().filter(|&&at| fields[at].is_none()).map(|&at| schema.name(at)).collect();
        if !options.evolve && (!unknown.is_empty() || !absent.is_empty()) {
            let message = format!(
                "the columns are not the table's: new [{}], absent [{}]",
                unknown.join(", "),
                absent.join(", ")
            );
            return Err(Error::new(message).hint("add --evolve to append new columns and read absent ones as NULL"));
        }
        Ok(Self { syntax, first_row, width: names.len(), fields, unknown })
    }
}

fn fields_by(schema: &Schema, field_of: impl Fn(usize) -> Option<usize>) -> Vec<Option<usize>> {
    let length = schema.data.last().map_or(0, |last| last + 1);
    (0..length).map(|at| field_of(at).filter(|_| schema.data.contains(&at))).collect()
}

fn guess_separator(text: &[u8]) -> u8 {
    let first = lines(text).map(|(_, line)| line).find(|line| !line.is_empty()).unwrap_or_default();
    SEPARATORS.into_iter().find(|separator| first.contains(separator)).unwrap_or(b'\t')
}

fn names_in(syntax: &Syntax, header: &SourceRecord<'_>) -> Vec<String> {
    let name =
        |index| String::from_utf8_lossy(&syntax.value(&header.cells, index).unwrap_or_default()).trim().to_owned();
    (0..header.cells.count()).map(name).collect()
}

fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// The columns of an extract with a header. All are text, except non-key ones that hold only ISO dates or timestamps.
pub fn guess_columns(file: &StoredFile, key: &[String], options: &ReadOptions) -> Result<Vec<Column>> {
    let text = syntax::decode(file, options)?;
    let syntax = Syntax::csv(options.delimiter.unwrap_or_else(|| guess_separator(&text)));
    let mut records = syntax.records(&text, 0..text.len());
    let names = records.next().map(|header| names_in(&syntax, &header)).unwrap_or_default();
    let is_key = |name: &String| key.iter().any(|key| same_name(key, name));
    let mut kinds: Vec<Option<ColumnType>> =
        names.iter().map(|name| is_key(name).then_some(ColumnType::Text)).collect();
    for record in records {
        for (index, kind) in kinds.iter_mut().enumerate().filter(|(_, kind)| **kind != Some(ColumnType::Text)) {
            let Some(value) = syntax.value(&record.cells, index).filter(|value| !value.is_empty()) else { continue };
            *kind = Some(match Spelled::parse(&value).filter(|_| value[4] == b'-') {
                Some(spelled) if spelled.has_time() => ColumnType::Timestamp,
                Some(_) => kind.take().unwrap_or(ColumnType::Date),
                None => ColumnType::Text,
            });
        }
    }
    Ok(names.into_iter().zip(kinds).map(|(name, kind)| Column { name, kind: kind.unwrap_or_default() }).collect())
}
