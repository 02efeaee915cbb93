//! An ORC or Parquet file as lines, a batch of rows at a time.

use super::exact::Exactness;
use super::source::{Batches, Source};
use super::spell::SpelledColumn;
use crate::error::Result;
use crate::format::Arrangement;
use crate::model::{Column, Dialect};

pub struct Reader<'a> {
    /// All of the file's own.
    pub columns: Vec<Column>,
    /// The positions of those that are read, in order.
    chosen: Vec<usize>,
    /// For each field of a line, which of the chosen columns fills it.
    fields: Vec<Option<usize>>,
    batches: Batches,
    exactness: Option<Exactness>,
    dialect: &'a Dialect,
    rows_read: usize,
}

impl<'a> Reader<'a> {
    /// Columns that fill no field are not decoded.
    pub fn new(source: Source, Arrangement(fields): Arrangement, dialect: &'a Dialect) -> Result<Self> {
        let mut chosen: Vec<usize> = fields.iter().flatten().copied().collect();
        chosen.sort_unstable();
        let columns = source.columns.clone();
        let is_as_written = fields.iter().copied().eq((0..columns.len()).map(Some));
        Ok(Self {
            fields: fields.iter().map(|field| chosen.binary_search(field.as_ref()?).ok()).collect(),
            exactness: source.note.as_deref().filter(|_| is_as_written).and_then(Exactness::read),
            batches: source.batches(&chosen)?,
            columns,
            chosen,
            dialect,
            rows_read: 0,
        })
    }

    /// Appends the next rows as whole lines. Returns false at the end of the file.
    pub fn read_batch(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let Some(arrays) = self.batches.next().transpose()? else { return Ok(false) };
        let (dialect, rows) = (self.dialect, arrays.first().map_or(0, |array| array.len()));
        let spell = |(array, &at): (_, &usize)| SpelledColumn::new(array, &self.columns[at], dialect, self.rows_read);
        let spelled: Vec<SpelledColumn> = arrays.iter().zip(&self.chosen).map(spell).collect::<Result<_>>()?;
        let fields: Vec<Option<&SpelledColumn>> = self.fields.iter().map(|&field| Some(&spelled[field?])).collect();
        for row in 0..rows {
            let start = out.len();
            for field in &fields {
                match field {
                    Some(column) => column.push_field(row, out),
                    None => out.extend_from_slice(dialect.null.as_bytes()),
                }
                out.push(dialect.delimiter);
            }
            out.pop();
            if let Some(exactness) = &self.exactness {
                exactness.restore(self.rows_read + row, &self.columns, dialect, out, start);
            }
            out.push(b'\n');
        }
        self.rows_read += rows;
        Ok(true)
    }
}
