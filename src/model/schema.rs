//! A checked definition, with its columns resolved to positions, and what can be asked of one row.
//!
//! A batch's rows have the shape of stored rows, cut after the last data column and with the start, end
//! and code fields empty. So one position finds a column in both, and every method here takes either.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Deref;

use super::lanes::same_bytes;
use super::{ColumnType, Definition, Fields, Key, Moment, Value};
use crate::error::{Error, Result};
use crate::wording::{counted, key_label};

#[derive(Clone, Debug)]
pub struct Schema {
    definition: Definition,
    /// The positions of the data columns, keys included.
    pub data: Vec<usize>,
    pub key_at: Vec<usize>,
    /// The data columns whose changes make a version.
    pub compared: Vec<usize>,
    /// `None` where the recipe of the stored codes is unknown.
    pub hashed: Option<Vec<usize>>,
    pub start_at: usize,
    /// `None` where the partition holds the end.
    pub end_at: Option<usize>,
    pub code_at: Option<usize>,
    pub order_at: Option<usize>,
    pub lifecycle_at: Option<usize>,
    pub valid_from_at: Option<usize>,
    pub deleted_at: Option<usize>,
    /// How many fields every stored row has. Columns added later follow them, and older rows lack those.
    pub required_fields: usize,
}

impl Schema {
    pub fn new(definition: Definition) -> Result<Self> {
        check_names(&definition)?;
        let names = || definition.columns.iter().map(|column| &column.name);
        let find = |name: &String| {
            names().position(|n| n.eq_ignore_ascii_case(name)).ok_or_else(|| Error::unknown("column", name, names()))
        };
        let start_at = find(&definition.start)?;
        let end_at = definition.layout.stores_end_in_row().then(|| find(&definition.end)).transpose()?;
        let code_at = definition.code.as_ref().map(find).transpose()?;
        let stamps: Vec<usize> = [Some(start_at), end_at, code_at].into_iter().flatten().collect();
        let data: Vec<usize> = (0..definition.columns.len()).filter(|at| !stamps.contains(at)).collect();
        if data.len() + stamps.len() != definition.columns.len() {
            return Err(Error::new("the start, the end and the change code need a column each")
                .hint("name different columns with --start and --end"));
        }
        let find_data = |name: &String| match find(name)? {
            at if data.contains(&at) => Ok(at),
            _ => Err(Error::new(format!("`{name}` is not a data column: it is kept by the merge"))
                .hint("name one of the columns that extracts have")),
        };
        let find_all = |names: &Vec<String>| names.iter().map(find_data).collect::<Result<Vec<_>>>();
        let (key_at, ignored) = (find_all(&definition.key)?, find_all(&definition.ignore)?);
        if key_at.is_empty() {
            return Err(Error::new("the table has no key").hint("name its key columns with --key"));
        }
        if let Some(&at) = key_at.iter().find(|at| ignored.contains(at)) {
            let name = &definition.columns[at].name;
            return Err(
                Error::new(format!("the key column `{name}` cannot be ignored")).hint("take it out of --ignore")
            );
        }
        Ok(Self {
            compared: data.iter().copied().filter(|at| !ignored.contains(at)).collect(),
            hashed: definition.hash.as_ref().map(find_all).transpose()?,
            order_at: definition.order_by.as_ref().map(find_data).transpose()?,
            lifecycle_at: definition.lifecycle.as_ref().map(|cycle| find_data(&cycle.column)).transpose()?,
            valid_from_at: definition.valid_from.as_ref().map(find_data).transpose()?,
            deleted_at: definition.deleted_when.as_ref().map(|marker| find_data(&marker.column)).transpose()?,
            required_fields: stamps.iter().chain(&key_at).max().map_or(0, |last| last + 1),
            data,
            key_at,
            start_at,
            end_at,
            code_at,
            definition,
        })
    }

    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    pub fn name(&self, at: usize) -> &str {
        &self.columns[at].name
    }

    /// The position of a data column. As in Hive, a name's case does not matter.
    pub fn find(&self, name: &str) -> Result<usize> {
        let found = self.data.iter().copied().find(|&at| self.name(at).eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::unknown("column", name, self.data.iter().map(|&at| self.name(at))))
    }

    #[inline(always)]
    pub fn split<'a>(&self, row: &'a [u8]) -> Fields<'a> {
        self.dialect.split(row)
    }

    /// As [`Schema::split`], for the hottest loops: the fields are read where they were made, and never moved.
    #[inline(always)]
    pub fn with_fields<'a, T>(&self, row: &'a [u8], read: impl FnOnce(&Fields<'a>) -> T) -> T {
        let mut fields = Fields::default();
        self.dialect.split_into(row, &mut fields);
        read(&fields)
    }

    /// A column's value. An empty field is NULL in a typed column.
    #[inline(always)]
    pub fn value<'a>(&self, fields: &Fields<'a>, at: usize) -> Value<'a> {
        self.dialect.value(fields, at).filter(|text| !text.is_empty() || !self.columns[at].kind.is_typed())
    }

    /// A column's value as a string, for showing. Bytes that are not UTF-8 become U+FFFD.
    pub fn text<'a>(&self, fields: &Fields<'a>, at: usize) -> Option<Cow<'a, str>> {
        Some(match self.value(fields, at)? {
            Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy_owned(bytes)),
        })
    }

    /// Appends the row's encoded [`Key`].
    #[inline]
    pub fn push_key(&self, fields: &Fields<'_>, out: &mut Vec<u8>) {
        for &at in &self.key_at {
            let value = self.dialect.value(fields, at);
            self.push_key_field(at, value.as_deref(), out);
        }
    }

    /// As [`Schema::push_key`], for a row that is not split yet.
    #[inline(always)]
    pub fn push_key_of(&self, row: &[u8], out: &mut Vec<u8>) {
        let dialect = &self.dialect;
        match matches!(self.key_at[..], [0]).then(|| dialect.plain_first_field(row)).flatten() {
            Some(raw) => self.push_key_field(0, Some(raw).filter(|raw| !dialect.is_null(raw)), out),
            None => self.with_fields(row, |fields| self.push_key(fields, out)),
        }
    }

    #[inline(always)]
    fn push_key_field(&self, at: usize, value: Option<&[u8]>, out: &mut Vec<u8>) {
        let kind = &self.columns[at].kind;
        match value {
            // Another tool may have spelled a typed key in its own way. A plain integer has only one spelling.
            Some(text) if kind.is_typed() && !is_plain_integer(kind, text) => {
                let mut spelled = Vec::new();
                Key::push_field(Some(kind.spell(text, &mut spelled).map_or(text, |()| &spelled)), out);
            }
            _ => Key::push_field(value, out),
        }
    }

    pub fn key_of(&self, row: &[u8]) -> Key {
        let mut bytes = Vec::new();
        self.push_key_of(row, &mut bytes);
        Key::from(&bytes[..])
    }

    /// The key with these values, one for each key column, as a user typed them.
    pub fn key_from(&self, values: &[impl AsRef<str>]) -> Result<Key> {
        if values.len() != self.key_at.len() {
            let message =
                format!("the key is {}, and you gave {}", self.key.join(", "), counted(values.len() as u64, "value"));
            return Err(Error::new(message).hint("give one value for each key column, in that order"));
        }
        let mut bytes = Vec::new();
        for (&at, value) in self.key_at.iter().zip(values) {
            self.push_key_field(at, Some(value.as_ref().as_bytes()), &mut bytes);
        }
        Ok(Key::from(&bytes[..]))
    }

    /// `None` if it is no date.
    #[inline(always)]
    pub fn start_of(&self, row: &[u8]) -> Option<Moment> {
        self.with_fields(
            row,
            #[inline(always)]
            |fields| fields.get(self.start_at),
        )
        .and_then(Moment::parse)
    }

    /// The row's key columns, for showing.
    pub fn key_values(&self, row: &[u8]) -> Vec<Option<String>> {
        let fields = self.split(row);
        self.key_at.iter().map(|&at| self.text(&fields, at).map(Cow::into_owned)).collect()
    }

    /// The row's key in one piece of text, such as `001` or `eu, 17`.
    pub fn key_label(&self, row: &[u8]) -> String {
        key_label(&self.key_values(row))
    }

    /// Whether two rows have one value in a column. A field that a row lacks equals both NULL and empty.
    #[inline(always)]
    pub fn same_in(&self, a: &Fields<'_>, b: &Fields<'_>, at: usize) -> bool {
        match (a.get(at), b.get(at)) {
            (Some(raw_a), Some(raw_b)) if same_bytes(raw_a, raw_b) => true,
            // Text with no escape has one spelling.
            (Some(_), Some(_)) if !(a.has_escapes() || b.has_escapes() || self.columns[at].kind.is_typed()) => false,
            _ => self.same_once_read(a, b, at),
        }
    }

    fn same_once_read(&self, a: &Fields<'_>, b: &Fields<'_>, at: usize) -> bool {
        match (self.value(a, at), self.value(b, at)) {
            (Some(a), Some(b)) => self.columns[at].kind.same_value(&a, &b),
            (Some(text), None) | (None, Some(text)) => text.is_empty() && at >= a.count().min(b.count()),
            (None, None) => true,
        }
    }

    /// Whether no column that makes a version differs.
    pub fn same_values(&self, a: &[u8], b: &[u8]) -> bool {
        self.with_fields(a, |a| self.with_fields(b, |b| self.same_in_all(a, b, &self.compared)))
    }

    /// The last of the columns are compared first: a key and its creation date lead, and seldom differ.
    #[inline]
    pub fn same_in_all(&self, a: &Fields<'_>, b: &Fields<'_>, columns: &[usize]) -> bool {
        columns.iter().rev().all(|&at| self.same_in(a, b, at))
    }

    /// The data columns that differ, ignored ones included.
    pub fn changed_columns(&self, a: &[u8], b: &[u8]) -> Vec<usize> {
        let (a, b) = (self.split(a), self.split(b));
        self.data.iter().copied().filter(|&at| !self.same_in(&a, &b, at)).collect()
    }

    /// Whether the row says that its key was deleted.
    #[inline(always)]
    pub fn marks_delete(&self, row: &[u8]) -> bool {
        self.deleted_at.is_some() && self.has_delete_marker(row)
    }

    #[inline(never)]
    fn has_delete_marker(&self, row: &[u8]) -> bool {
        self.deleted_at.zip(self.deleted_when.as_ref()).is_some_and(|(at, marker)| {
            let value = self.with_fields(row, |fields| self.value(fields, at));
            value.is_some_and(|value| self.columns[at].kind.same_value(&value, marker.value.as_bytes()))
        })
    }
}

fn is_plain_integer(kind: &ColumnType, text: &[u8]) -> bool {
    matches!(kind, ColumnType::Integer(_)) && !text.starts_with(b"0") && text.iter().all(u8::is_ascii_digit)
}

fn check_names(definition: &Definition) -> Result<()> {
    let end = (!definition.layout.stores_end_in_row()).then_some(&definition.end);
    if let Some(name) = end.filter(|name| name.starts_with(['_', '.'])) {
        return Err(Error::new(format!(
            "`{name}` cannot name partitions, because Hive skips directories that start so"
        ))
        .hint("choose another --end, or `--layout flat`"));
    }
    let mut seen = HashSet::new();
    for name in definition.columns.iter().map(|column| &column.name).chain(end) {
        if name.is_empty() {
            return Err(Error::new("a column has no name").hint("give every column a name"));
        }
        if !seen.insert(name.to_ascii_lowercase()) {
            return Err(Error::new(format!("two columns are named `{name}`"))
                .hint("rename one; --start and --end rename the columns that lalian adds"));
        }
    }
    Ok(())
}

impl Deref for Schema {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}
