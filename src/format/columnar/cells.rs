//! Lines to typed columns, which both writers start from.

use std::borrow::Cow;

use super::exact::Exactness;
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, Dialect, Fields, Value, lines};
use crate::wording::{counted, quoted};

const BOOLEANS: [&[u8]; 2] = [b"false", b"true"];

/// How a column's values are kept in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typed,
    Boolean,
    Text,
    Binary,
}

/// Rows, a column at a time.
pub struct Block {
    pub columns: Vec<Cells>,
    pub rows: usize,
}

pub struct Cells {
    pub column: Column,
    pub storage: Storage,
    /// For each row, whether it is not NULL.
    pub present: Vec<bool>,
    /// For each value, its [`ColumnType::number`], 0 or 1 for a boolean, or the length of its text.
    pub numbers: Vec<i128>,
    pub texts: Vec<u8>,
}

impl Storage {
    /// `None` for nested types, whose text does not say enough to build the value again.
    pub fn of(kind: &ColumnType) -> Option<Self> {
        match kind {
            ColumnType::Other(name) if name == "boolean" => Some(Self::Boolean),
            ColumnType::Other(name) if name == "binary" => Some(Self::Binary),
            ColumnType::Other(name) => name.starts_with("char").then_some(Self::Text),
            _ => Some(if kind.is_typed() { Self::Typed } else { Self::Text }),
        }
    }
}

impl Block {
    pub fn new(columns: &[Column]) -> Self {
        Self { columns: columns.iter().map(Cells::new).collect(), rows: 0 }
    }

    /// Refuses a line, and says which, if a file could not hold its values.
    pub fn add_lines<'t>(
        &mut self,
        text: &'t [u8],
        dialect: &Dialect,
        mut exactness: Option<&mut Exactness>,
    ) -> Result<(), (&'t [u8], Error)> {
        let rows = bytecount::count(text, b'\n');
        for cells in &mut self.columns {
            cells.present.reserve(rows);
            cells.numbers.reserve(rows);
        }
        let (is_utf8, mut spelled, mut fields) =
            (simdutf8::basic::from_utf8(text).is_ok(), Vec::new(), Fields::default());
        let width = self.columns.len();
        for (_, line) in lines(text) {
            dialect.split_into(line, &mut fields);
            if fields.count() > width {
                return Err((line, too_wide(fields.count(), width)));
            }
            for (at, (cells, raw)) in self.columns.iter_mut().zip(fields.iter()).enumerate() {
                let is_plain = !fields.has_escapes() && !dialect.is_null(raw);
                let value = if is_plain { Some(Cow::Borrowed(raw)) } else { dialect.value(&fields, at) };
                let is_text = is_utf8 || cells.storage != Storage::Text || str::from_utf8(raw).is_ok();
                if !is_text || cells.push(value.as_deref()).is_none() {
                    return Err((line, unfit(&cells.column, &value.unwrap_or_default())));
                }
                if let Some(exactness) = &mut exactness
                    && !cells.is_surely_exact(&value)
                    && cells.last_field(dialect, &mut spelled) != raw
                {
                    exactness.respell(self.rows, at, raw);
                }
            }
            if fields.count() < width {
                self.columns[fields.count()..].iter_mut().for_each(|cells| cells.present.push(false));
                exactness.iter_mut().for_each(|exactness| exactness.shorten(self.rows, fields.count()));
            }
            self.rows += 1;
        }
        Ok(())
    }
}

fn too_wide(fields: usize, columns: usize) -> Error {
    Error::new(format!("the row has {}, but there are {columns} columns to write", counted(fields as u64, "field")))
        .hint("give all of the table's columns with --ddl")
}

fn unfit(Column { name, kind }: &Column, value: &[u8]) -> Error {
    Error::new(format!("in column {name}, {} is not a valid {kind}", quoted(value)))
        .hint("mend the row, or give the column another type with --ddl")
}

impl Cells {
    /// A nested type is kept as its text.
    pub fn new(column: &Column) -> Self {
        let storage = Storage::of(&column.kind).unwrap_or(Storage::Text);
        Self { column: column.clone(), storage, present: Vec::new(), numbers: Vec::new(), texts: Vec::new() }
    }

    /// `None` if it is no value of the column's type.
    #[inline(always)]
    pub fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        let is_text = matches!(self.storage, Storage::Text | Storage::Binary);
        let value = value.filter(|text| is_text || !text.is_empty());
        self.present.push(value.is_some());
        let Some(text) = value else { return Some(()) };
        self.numbers.push(match self.storage {
            Storage::Typed => self.column.kind.number(text)?,
            Storage::Boolean => BOOLEANS.iter().position(|word| text.eq_ignore_ascii_case(word))? as i128,
            Storage::Text | Storage::Binary => {
                self.texts.extend_from_slice(text);
                text.len() as i128
            }
        });
        Some(())
    }

    /// True only if a reader gives back the field that had this value. It is quick, and says false of some that it does.
    #[inline]
    fn is_surely_exact(&self, value: &Value<'_>) -> bool {
        match (value, self.storage) {
            (None, _) | (Some(Cow::Borrowed(_)), Storage::Text | Storage::Binary) => true,
            (Some(Cow::Borrowed(raw)), Storage::Typed) => self.column.kind.is_spelled(raw),
            _ => false,
        }
    }

    /// The field that a reader makes of the last value, spelled in `buffer`.
    pub fn last_field<'b>(&self, dialect: &Dialect, buffer: &'b mut Vec<u8>) -> &'b [u8] {
        buffer.clear();
        match (self.numbers.last().filter(|_| self.present.last() == Some(&true)), self.storage) {
            (None, _) => buffer.extend_from_slice(dialect.null.as_bytes()),
            (Some(&number), Storage::Boolean) => buffer.extend_from_slice(BOOLEANS[number as usize]),
            (Some(&number), Storage::Typed) => self.column.kind.spell_number(number, buffer),
            (Some(&length), _) => _ = dialect.encode(Some(&self.texts[self.texts.len() - length as usize..]), buffer),
        }
        buffer
    }
}

/// Whether bytes are like hashes, with no repeats for a compressor to find. It goes by their start.
pub fn is_noise(bytes: &[u8]) -> bool {
    const SAMPLE: usize = 16 << 10;
    let packed = bytes.get(..SAMPLE).and_then(|sample| snap::raw::Encoder::new().compress_vec(sample).ok());
    packed.is_some_and(|packed| packed.len() > SAMPLE - SAMPLE / 16)
}
