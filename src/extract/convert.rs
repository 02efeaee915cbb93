//! One row of an extract as the table would store it, or the reason why it cannot be.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

use super::shape::Shape;
use super::typed::{Fault, Habits, SKIP};
use super::{SkippedKey, SourceFile};
use crate::format::SourceRecord;
use crate::model::{ColumnType, Fields, Key, Moment, Schema, lines};
use crate::wording::{counted, quoted};

pub struct BadRow {
    pub column: Option<String>,
    pub cause: String,
    pub hint: &'static str,
    pub key: SkippedKey,
}

pub struct Converter<'a> {
    schema: &'a Schema,
    shape: &'a Shape,
    habits: Habits,
    totals: Option<usize>,
    /// No value in the chunk needs an escape, except perhaps one in quotes.
    is_clean: bool,
    is_utf8: bool,
    /// The fields are the table's, in its order.
    is_in_order: bool,
    /// The positions of the columns whose type can refuse or respell a value.
    checked: Vec<usize>,
    row: Vec<u8>,
    /// Where each stored position's field is in `row`.
    spans: Vec<Range<usize>>,
    key: Vec<u8>,
}

impl<'a> Converter<'a> {
    /// For the rows of `chunk`, or for any rows without one. What holds of all of it is checked once here.
    pub fn new(schema: &'a Schema, file: &'a SourceFile, chunk: Option<&[u8]>) -> Self {
        let SourceFile { shape, habits, .. } = file;
        let is_checked = |&at: &usize| schema.columns[at].kind != ColumnType::Text;
        Self {
            schema,
            shape,
            habits: habits.with_shown_mark(shape.shown_mark),
            totals: file.totals,
            is_clean: chunk.is_some_and(|chunk| is_clean(chunk, schema, shape)),
            is_utf8: chunk.is_some_and(|chunk| simdutf8::basic::from_utf8(chunk).is_ok()),
            is_in_order: shape.fields.iter().copied().eq((0..shape.width).map(Some)),
            checked: schema.data.iter().copied().filter(is_checked).collect(),
            row: Vec::new(),
            spans: vec![0..0; shape.fields.len()],
            key: Vec::new(),
        }
    }

    /// The row's encoded key, and its text.
    #[inline(always)]
    pub fn convert<'s>(&'s mut self, record: &SourceRecord<'s>) -> Result<(&'s [u8], &'s [u8]), Box<BadRow>> {
        let (schema, source) = (self.schema, &self.shape.syntax.dialect);
        if Some(record.offset) == self.totals {
            let cause = "this row is the total of those above it".into();
            let hint = "remove it, or keep it with the run with --skip-bad-rows";
            return Err(Box::new(BadRow { column: None, cause, hint, key: SkippedKey::Missing }));
        }
        let fields = match &record.fields {
            Ok(fields) if fields.count() == self.shape.width && self.shape.unnamed.is_empty() => fields,
            _ => self.check_width(record)?,
        };
        let is_stored_form = record.is_bare && self.is_as_stored(fields);
        if !is_stored_form {
            self.write_row(fields)?;
        } else if source.delimiter != schema.dialect.delimiter {
            let (from, to) = (source.delimiter, schema.dialect.delimiter);
            self.row.clear();
            self.row.extend(record.raw.iter().map(|&byte| if byte == from { to } else { byte }));
        }
        let row = if is_stored_form && source.delimiter == schema.dialect.delimiter { record.raw } else { &self.row };
        self.key.clear();
        let mut has_escapes = false;
        for &at in &schema.key_at {
            let raw = if is_stored_form { fields.get(at).unwrap_or_default() } else { &row[self.spans[at].clone()] };
            if raw.is_empty() || schema.dialect.is_null(raw) {
                let (column, cause) = (Some(schema.name(at).into()), "the key is NULL or empty".into());
                return Err(Box::new(BadRow { column, cause, hint: SKIP, key: SkippedKey::Missing }));
            }
            if self.shape.may_be_name(raw) && self.shape.is_header(fields) {
                let (cause, hint) =
                    ("this is a second header, unlike the first".into(), "give each part as a file of its own");
                return Err(Box::new(BadRow { column: None, cause, hint, key: SkippedKey::Unreadable }));
            }
            has_escapes |= !is_stored_form && raw.iter().any(|&byte| Some(byte) == schema.dialect.escape);
            Key::push_field(Some(raw), &mut self.key);
        }
        if has_escapes {
            self.key.clear();
            schema.push_key(&schema.split(row), &mut self.key);
        }
        if let Some(at) = schema.valid_from_at {
            let value = schema.value(&schema.split(row), at);
            // A time that is the open marker would end the version before it with "still open".
            if value
                .as_deref()
                .filter(|time| schema.read_end(Some(time)) != Some(Moment::OPEN))
                .and_then(Moment::parse)
                .is_none()
            {
                let shown = value.map_or("NULL".into(), |value| quoted(&value));
                let cause = format!("{shown} is not a real date or timestamp, so the version has no start");
                return Err(self.bad(fields, at, (cause, SKIP)));
            }
        }
        Ok((&self.key, row))
    }

    /// Whether the row is already as the table stores it, but for the delimiter.
    #[inline(always)]
    fn is_as_stored(&self, fields: &Fields<'_>) -> bool {
        let is_spelled = |&at: &usize| {
            let (kind, raw) = (&self.schema.columns[at].kind, fields.get(at).unwrap_or_default());
            self.schema.dialect.is_null(raw) || kind.is_spelled(raw) && !self.habits.doubts(kind, raw)
        };
        self.is_in_order && self.is_clean && self.is_utf8 && self.checked.iter().all(is_spelled)
    }

    fn write_row(&mut self, fields: &Fields<'_>) -> Result<(), Box<BadRow>> {
        self.row.clear();
        let mut data = self.schema.data.iter().peekable();
        for at in 0..self.shape.fields.len() {
            let start = self.row.len();
            if data.next_if_eq(&&at).is_some() {
                self.write_field(fields, at).map_err(|fault| self.bad(fields, at, fault))?;
            }
            self.spans[at] = start..self.row.len();
            self.row.push(self.schema.dialect.delimiter);
        }
        self.row.pop();
        Ok(())
    }

    #[inline]
    fn write_field(&mut self, fields: &Fields<'_>, at: usize) -> Result<(), Fault> {
        let (kind, dialect) = (&self.schema.columns[at].kind, &self.schema.dialect);
        let value = self.shape.fields[at].and_then(|index| self.shape.syntax.value(fields, index));
        let is_bare = |text: &[u8]| {
            self.shape.fields[at].and_then(|index| fields.get(index)).map(<[u8]>::len) == Some(text.len())
        };
        match value.as_deref().filter(|text| !text.is_empty() || !kind.is_typed()) {
            None => self.row.extend_from_slice(dialect.null.as_bytes()),
            Some(text) if !self.is_utf8 && str::from_utf8(text).is_err() => {
                let cause = format!("{} is not UTF-8, nor text in an encoding that was named", quoted(text));
                return Err((cause, "name the file's encoding, as in `--encoding gbk`"));
            }
            Some(text) if kind.is_typed() => {
                let start = self.row.len();
                if !self.habits.spell(kind, text, &mut self.row)? {
                    self.row.extend_from_slice(dialect.null.as_bytes());
                } else if b" +-.:".contains(&dialect.delimiter) || dialect.delimiter.is_ascii_alphanumeric() {
                    let spelled = self.row.split_off(start);
                    self.encode(&spelled)?;
                }
            }
            Some(text) if *kind != ColumnType::Text && !kind.is_spelled(text) => {
                return Err((format!("{} is too long for {kind}", quoted(text)), SKIP));
            }
            Some(text) if self.is_clean && is_bare(text) => self.row.extend_from_slice(text),
            Some(text) => self.encode(text)?,
        }
        Ok(())
    }

    #[inline]
    fn encode(&mut self, text: &[u8]) -> Result<(), Fault> {
        self.schema
            .dialect
            .encode(Some(text), &mut self.row)
            .map_err(|cause| (format!("{} {cause}", quoted(text)), SKIP))
    }

    fn check_width<'r, 's>(&self, record: &'r SourceRecord<'s>) -> Result<&'r Fields<'s>, Box<BadRow>> {
        let Shape { width, unnamed, syntax, .. } = self.shape;
        let unreadable = |cause, hint| Box::new(BadRow { column: None, cause, hint, key: SkippedKey::Unreadable });
        let fields = record.fields.as_ref().map_err(|cause| unreadable(cause.to_string(), SKIP))?;
        if fields.count() > *width || (fields.count()..*width).any(|index| !unnamed.contains(&index)) {
            let mut cause = format!("the row has {}, not {width}", counted(fields.count() as u64, "field"));
            if let taken @ 1.. = lines(record.raw).count() as u64 - 1 {
                cause += &format!(", and a quote in it takes in the next {}", counted(taken, "line"));
            }
            return Err(unreadable(
                cause,
                match fields.count() {
                    1 => {
                        "mend the row, name the separator with --delimiter, or keep such rows with the run with --skip-bad-rows"
                    }
                    _ => SKIP,
                },
            ));
        }
        let stray =
            |&index: &usize| Some((index, syntax.value(fields, index).filter(|text| !text.trim_ascii().is_empty())?));
        match unnamed.iter().find_map(stray) {
            Some((index, text)) => Err(unreadable(
                format!("field {} holds {}, but the header gives it no name", index + 1, quoted(&text)),
                "name that column in the header, or remove it",
            )),
            None => Ok(fields),
        }
    }

    /// A row whose fields can be told apart, with a fault in the column at `at`.
    #[cold]
    fn bad(&self, fields: &Fields<'_>, at: usize, (cause, hint): Fault) -> Box<BadRow> {
        let key_value = |&at: &usize| {
            let (text, mut spelled) = (self.shape.syntax.value(fields, self.shape.fields[at]?)?, Vec::new());
            let kind = &self.schema.columns[at].kind;
            str::from_utf8(&text).ok()?;
            let is_read = match kind.is_typed() {
                true => self.habits.spell(kind, &text, &mut spelled) == Ok(true),
                false => kind.spell(&text, &mut spelled).is_some(),
            };
            is_read.then_some(spelled)
        };
        let values: Option<Vec<_>> = self.schema.key_at.iter().map(key_value).collect();
        let key = values.map_or(SkippedKey::Unreadable, |values| SkippedKey::Known(Key::from_values(values)));
        Box::new(BadRow { column: Some(self.schema.name(at).into()), cause, hint, key })
    }
}

/// Whether the chunk has none of the table's special bytes, except as separators and in fields that are `\N`.
fn is_clean(chunk: &[u8], schema: &Schema, shape: &Shape) -> bool {
    let (source, table) = (&shape.syntax.dialect, &schema.dialect);
    let is_edge = |at: usize| chunk.get(at).is_none_or(|&byte| [source.delimiter, b'\n', b'\r'].contains(&byte));
    let is_null = |at: usize| chunk[at..].starts_with(br"\N") && is_edge(at.wrapping_sub(1)) && is_edge(at + 2);
    let is_only_in_nulls = |byte| memchr_iter(byte, chunk).all(is_null);
    source.null == r"\N"
        && table.null == r"\N"
        && (source.delimiter == table.delimiter || memchr(table.delimiter, chunk).is_none())
        && [source.escape, table.escape].into_iter().flatten().all(is_only_in_nulls)
}
