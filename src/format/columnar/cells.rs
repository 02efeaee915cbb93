//! Lines to typed columns, which both writers start from.

use super::exact::Exactness;
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, Dialect, lines};
use crate::wording::{counted, quoted};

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
    /// Of the lines that were added.
    pub size: usize,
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
    /// A nested type is kept as its text.
    pub fn new(columns: &[Column]) -> Self {
        let cells = |column: &Column| Cells::new(column.clone(), Storage::of(&column.kind).unwrap_or(Storage::Text));
        Self { columns: columns.iter().map(cells).collect(), rows: 0, size: 0 }
    }

    pub fn clear(&mut self) {
        self.columns.iter_mut().for_each(|cells| *cells = Cells::new(cells.column.clone(), cells.storage));
        (self.rows, self.size) = (0, 0);
    }

    /// Refuses a line, and says which, if a file could not hold its values.
    pub fn add_lines<'t>(
        &mut self,
        text: &'t [u8],
        dialect: &Dialect,
        mut exactness: Option<&mut Exactness>,
    ) -> Result<(), (&'t [u8], Error)> {
        const MEND: &str = "mend the row, or give the column another type with --ddl";
        let mut spelled = Vec::new();
        for (_, line) in lines(text) {
            let fields = dialect.split(line);
            if fields.count() > self.columns.len() {
                let (found, wanted) = (counted(fields.count() as u64, "field"), self.columns.len());
                let error = Error::new(format!("the row has {found}, but there are {wanted} columns to write"));
                return Err((line, error.hint("give all of the table's columns with --ddl")));
            }
            for (at, cells) in self.columns.iter_mut().enumerate() {
                let value = dialect.value(&fields, at);
                if cells.push(value.as_deref()).is_none() {
                    let (value, Column { name, kind }) = (quoted(&value.unwrap_or_default()), &cells.column);
                    return Err((
                        line,
                        Error::new(format!("in column {name}, {value} is not a valid {kind}")).hint(MEND),
                    ));
                }
                let (Some(exactness), Some(raw)) = (&mut exactness, fields.get(at)) else { continue };
                if !cells.reads_back_as(raw, fields.has_escapes(), dialect, &mut spelled) {
                    exactness.respell(self.rows, at, raw);
                }
            }
            if let Some(exactness) = exactness.as_mut().filter(|_| fields.count() < self.columns.len()) {
                exactness.shorten(self.rows, fields.count());
            }
            self.rows += 1;
        }
        self.size += text.len();
        Ok(())
    }
}

impl Cells {
    pub fn new(column: Column, storage: Storage) -> Self {
        Self { column, storage, present: Vec::new(), numbers: Vec::new(), texts: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) -> Option<()> {
        let is_text = matches!(self.storage, Storage::Text | Storage::Binary);
        let value = value.filter(|text| is_text || !text.is_empty());
        self.present.push(value.is_some());
        let Some(text) = value else { return Some(()) };
        self.numbers.push(match self.storage {
            Storage::Typed => self.column.kind.number(text)?,
            Storage::Boolean => {
                [b"false", &b"true"[..]].iter().position(|word| text.eq_ignore_ascii_case(word))? as i128
            }
            Storage::Text if !text.is_ascii() && simdutf8::basic::from_utf8(text).is_err() => return None,
            Storage::Text | Storage::Binary => {
                self.texts.extend_from_slice(text);
                text.len() as i128
            }
        });
        Some(())
    }

    /// Whether a reader spells the last value as the field `raw`, which it came from or may have.
    #[inline]
    pub fn reads_back_as(&self, raw: &[u8], has_escapes: bool, dialect: &Dialect, spelled: &mut Vec<u8>) -> bool {
        let Some(&number) = self.numbers.last().filter(|_| self.present.last() == Some(&true)) else {
            return dialect.is_null(raw);
        };
        spelled.clear();
        match self.storage {
            Storage::Boolean => spelled.extend_from_slice(if number == 1 { b"true" } else { b"false" }),
            Storage::Typed => self.column.kind.spell_number(number, spelled),
            _ if !has_escapes => return self.texts.ends_with(raw) && raw.len() == number as usize,
            _ => drop(dialect.encode(Some(&self.texts[self.texts.len() - number as usize..]), spelled)),
        }
        spelled == raw
    }
}
