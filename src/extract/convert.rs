//! One row of an extract as the table would store it, or the reason why it cannot be.

use memchr::memchr;

use super::SkippedKey;
use super::header::Shape;
use super::syntax::{Cells, SourceRecord};
use crate::model::{ColumnType, Key, Moment, Schema};
use crate::wording::{counted, quoted};

const SKIP: &str = "mend the row, or keep such rows with the run with --skip-bad-rows";

pub struct BadRow {
    pub column: Option<String>,
    pub cause: String,
    pub hint: &'static str,
    pub key: SkippedKey,
}

pub struct Converter<'a> {
    schema: &'a Schema,
    shape: &'a Shape,
    /// The chunk's plain rows are already as the table stores them.
    verbatim: bool,
    is_utf8: bool,
    row: Vec<u8>,
    key: Vec<u8>,
    spelled: Vec<u8>,
}

impl<'a> Converter<'a> {
    /// For the rows of `chunk`. What holds of all of it is checked once here.
    pub fn new(schema: &'a Schema, shape: &'a Shape, chunk: &[u8]) -> Self {
        let (source, table) = (&shape.syntax.dialect, &schema.dialect);
        let in_order = shape.fields.iter().copied().eq((0..shape.width).map(Some));
        let verbatim = in_order
            && !chunk.is_empty()
            && schema.data.iter().all(|&at| matches!(schema.columns[at].kind, ColumnType::Text | ColumnType::Other(_)))
            && (source.delimiter, &source.null) == (table.delimiter, &table.null)
            && [source.escape, table.escape].into_iter().flatten().all(|escape| memchr(escape, chunk).is_none());
        let is_utf8 = simdutf8::basic::from_utf8(chunk).is_ok();
        Self { schema, shape, verbatim, is_utf8, row: Vec::new(), key: Vec::new(), spelled: Vec::new() }
    }

    /// The row's encoded key, and its text.
    #[inline]
    pub fn convert<'s>(&'s mut self, record: &SourceRecord<'s>) -> Result<(&'s [u8], &'s [u8]), Box<BadRow>> {
        let schema = self.schema;
        if record.cells.count() != self.shape.width {
            return Err(self.unreadable(record));
        }
        let converted;
        let fields = match &record.cells {
            Cells::Plain(fields) if self.verbatim && self.is_utf8 => fields,
            cells => {
                self.write_row(cells)?;
                converted = schema.split(&self.row);
                &converted
            }
        };
        let is_missing = |&&at: &&usize| fields.get(at).is_none_or(|raw| raw.is_empty() || schema.dialect.is_null(raw));
        if let Some(&at) = schema.key_at.iter().find(is_missing) {
            let column = Some(schema.name(at).into());
            return Err(Box::new(BadRow {
                column,
                cause: "the key is NULL or empty".into(),
                hint: SKIP,
                key: SkippedKey::Missing,
            }));
        }
        if let Some(at) = schema.valid_from_at {
            let value = schema.value(fields, at);
            if value.as_deref().and_then(Moment::parse).is_none() {
                let shown = value.map_or("NULL".into(), |value| quoted(&value));
                return Err(self.bad(
                    &record.cells,
                    at,
                    format!("{shown} is not a date or a timestamp, so the version has no start"),
                    SKIP,
                ));
            }
        }
        self.key.clear();
        schema.push_key(fields, &mut self.key);
        Ok((&self.key, fields.line()))
    }

    fn write_row(&mut self, cells: &Cells<'_>) -> Result<(), Box<BadRow>> {
        self.row.clear();
        for at in 0..self.shape.fields.len() {
            if at > 0 {
                self.row.push(self.schema.dialect.delimiter);
            }
            if self.shape.fields[at].is_some() || self.schema.data.contains(&at) {
                self.write_field(cells, at).map_err(|(cause, hint)| self.bad(cells, at, cause, hint))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn write_field(&mut self, cells: &Cells<'_>, at: usize) -> Result<(), (String, &'static str)> {
        let kind = &self.schema.columns[at].kind;
        let value = self.shape.fields[at].and_then(|index| self.shape.syntax.value(cells, index));
        let value = match value.as_deref().filter(|text| !text.is_empty() || !kind.is_typed()) {
            Some(text) if !self.is_utf8 && str::from_utf8(text).is_err() => {
                return Err((
                    format!("{} is not UTF-8", quoted(text)),
                    "name the file's encoding, as in `--encoding gbk`",
                ));
            }
            Some(text) if *kind != ColumnType::Text => {
                self.spelled.clear();
                let unfit = if kind.is_typed() { "is not a valid" } else { "is too long for" };
                kind.spell(text, &mut self.spelled)
                    .ok_or_else(|| (format!("{} {unfit} {kind}", quoted(text)), SKIP))?;
                Some(&self.spelled[..])
            }
            other => other,
        };
        let unstorable = |cause| (format!("{} {cause}", quoted(value.unwrap_or_default())), SKIP);
        self.schema.dialect.encode(value, &mut self.row).map_err(unstorable)
    }

    #[cold]
    fn unreadable(&self, record: &SourceRecord<'_>) -> Box<BadRow> {
        let cause = match record.cells {
            Cells::Broken(cause) => cause.into(),
            _ => format!("the row has {}, not {}", counted(record.cells.count() as u64, "field"), self.shape.width),
        };
        Box::new(BadRow { column: None, cause, hint: SKIP, key: SkippedKey::Unreadable })
    }

    /// A row whose fields can be told apart, with a fault in the column at `at`.
    #[cold]
    fn bad(&self, cells: &Cells<'_>, at: usize, cause: String, hint: &'static str) -> Box<BadRow> {
        let key_value = |&at: &usize| {
            let (text, mut spelled) = (self.shape.syntax.value(cells, self.shape.fields[at]?)?, Vec::new());
            str::from_utf8(&text).ok()?;
            self.schema.columns[at].kind.spell(&text, &mut spelled).map(|()| spelled)
        };
        let values: Option<Vec<_>> = self.schema.key_at.iter().map(key_value).collect();
        let key = values.map_or(SkippedKey::Unreadable, |values| SkippedKey::Known(Key::from_values(values)));
        Box::new(BadRow { column: Some(self.schema.name(at).into()), cause, hint, key })
    }
}
